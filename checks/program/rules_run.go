package program

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

const simulateAdvice = "Find bad indexes by running the program on a simulator:"

var simulateAnyProgram = checks.Manual("cldoctor run --simulate -- PROGRAM")

var noDevice = Rules.Add(checks.Rule{
	ID: "program.no-device", Severity: checks.Error,
	Summary: "the program found no device",
	Why: "It may ask for a type of device that this machine lacks, look only at the first platform, " +
		"or have a libOpenCL of its own.",
	Advice:  "Choose another platform or device type in the program. To see what there is:",
	Actions: []checks.Action{checks.Manual("cldoctor devices")},
})

var bufferSize = Rules.Add(checks.Rule{
	ID: "program.buffer-size", Severity: checks.Error,
	Summary: "a buffer is empty or beyond the allocation limit",
	Why: "One buffer can have at most CL_DEVICE_MAX_MEM_ALLOC_SIZE bytes, " +
		"which is often a quarter of the device's memory.",
	Advice: "Split the data over several buffers, or work on it in parts.",
	Codes:  []cl.Status{cl.InvalidBufferSize, cl.AllocationFailure},
	Usual:  true,
})

var lateError = Rules.Add(checks.Rule{
	ID: "program.kernel-failed", Severity: checks.Error,
	Summary: "a kernel failed while it ran",
	Why: "Kernels run after their launch has returned, so the error shows at a later read or wait. " +
		"The usual cause is an index outside a buffer; the next is a kernel that outlasts the GPU's watchdog.",
	Advice:  simulateAdvice,
	Actions: []checks.Action{simulateAnyProgram},
	Codes:   []cl.Status{cl.FailedEventInWaitList, cl.OutOfResources, cl.IllegalAccess, cl.InvalidCommandQueue},
	Usual:   true,
})

var crashed = Rules.Add(checks.Rule{
	ID: "program.crash", Severity: checks.Error,
	Summary: "the program crashed while it used OpenCL",
	Why: "The evidence says in whose code, where that was seen. " +
		"On a CPU device a kernel that leaves its buffers crashes the program. " +
		"So does a host pointer that is too small or already freed, " +
		"and on PoCL a launch with more local memory than the device has.",
	Advice:  simulateAdvice,
	Actions: []checks.Action{simulateAnyProgram},
})

var hung = Rules.Add(checks.Rule{
	ID: "program.hang", Severity: checks.Error,
	Summary: "an OpenCL call of the program does not return",
	Why: "A kernel loops forever or not all its work-items reach a barrier, or the GPU is stuck. " +
		"cldoctor probes nothing after a hang.",
	Advice:  "Look at the kernel's loops and barriers. To test the device itself, reboot and run:",
	Actions: []checks.Action{checks.Manual("cldoctor check")},
})

var forked = Rules.Add(checks.Rule{
	ID: "program.fork", Severity: checks.Error,
	Summary: "the program uses OpenCL in a forked child",
	Why:     "A driver's threads and GPU state do not survive fork(). Python's multiprocessing forks by default.",
	Advice: "Make the first OpenCL call after the fork, or start children afresh: " +
		`in Python, multiprocessing.set_start_method("spawn").`,
	Codes: []cl.Status{cl.OutOfResources},
})

var callFailed = Rules.Add(checks.Rule{
	ID: "program.call-failed", Severity: checks.Error,
	Summary: "an OpenCL call of the program returned an error",
	Why:     "cldoctor has no rule for this call and code, beyond what the code means.",
	Advice:  "Check the call's arguments against what the code means.",
})

var unseen = Rules.Add(checks.Rule{
	ID: "program.unseen", Severity: checks.Warning,
	Summary: "the program's OpenCL calls could not be seen",
	Why: "cldoctor watches calls through LD_PRELOAD, " +
		"which does not reach setuid, static, sandboxed or foreign-architecture programs.",
	Advice: "Run cldoctor where the program runs, built for the same architecture, " +
		"or give it the program's output: cldoctor explain --log FILE",
})

var withheld = Rules.Add(checks.Rule{
	ID: "program.withheld", Severity: checks.Error,
	Summary: "the program or its launches were withheld, because a kernel could wedge this machine",
	Why: "Killing the program would not undo it. " +
		"--simulate is safe only for a program that links OpenCL itself, since a wrapper can drop the simulator.",
	Advice:    "Fix the cause first. To start it all the same, add --force.",
	Certainty: checks.Unexplained,
})
