package program

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

var historyRules = []*checks.Rule{released, staleBinary, outOfMemory, kernelName, imageRefused, untimed, noSPIRV}

var mistakesCheck = &checks.Check{
	Name: "mistakes", Needs: checks.NeedsProgram, Run: noteMistakes,
	Rules: []*checks.Rule{released, launchArguments, launchLocalMemory},
}

var released = Rules.Add(checks.Rule{
	ID: "program.released", Severity: checks.Error,
	Summary: "the program uses an object that it has released",
	Why:     "The driver may have freed it. A kernel does not keep the buffers that are its arguments.",
	Advice:  "Release it after its last use, or retain it for each owner.",
	Codes: []cl.Status{
		cl.InvalidContext, cl.InvalidCommandQueue, cl.InvalidMemObject, cl.InvalidSampler, cl.InvalidProgram,
		cl.InvalidKernel, cl.InvalidEventWaitList, cl.InvalidEvent,
	},
})

var staleBinary = Rules.Add(checks.Rule{
	ID: "program.stale-binary", Severity: checks.Error,
	Summary: "the driver cannot use a binary that the program loads",
	Why:     "A binary suits one device and release of a driver. A cached one can also be cut short by a full disk.",
	Advice:  "Empty the program's kernel cache, or get a binary for this device and driver.",
	Codes:   []cl.Status{cl.InvalidBinary},
})

var outOfMemory = Rules.Add(checks.Rule{
	ID: "program.out-of-memory", Severity: checks.Error,
	Summary: "the program's buffers do not fit the device",
	Why:     "Many drivers find room for a buffer only at its first use, so a launch or a copy fails.",
	Advice:  "Release the buffers that are done with, or work on the data in parts.",
	Codes:   []cl.Status{cl.AllocationFailure},
})

var kernelName = Rules.Add(checks.Rule{
	ID: "program.kernel-name", Severity: checks.Error,
	Summary: "the program asks for a kernel that was not built",
	Why:     "The name is mistyped, the function lacks __kernel, or an #if leaves it out.",
	Advice:  "Correct the name, or see that the kernel is compiled.",
	Codes:   []cl.Status{cl.InvalidKernelName},
})

var imageRefused = Rules.Add(checks.Rule{
	ID: "program.image", Severity: checks.Error,
	Summary: "the device has no image of that format or size",
	Why:     "Few formats are on every device, and they differ for reading and writing.",
	Advice:  "Choose a format that clGetSupportedImageFormats lists.",
	Codes:   []cl.Status{cl.ImageFormatNotSupported, cl.InvalidImageFormat, cl.InvalidImageSize, cl.InvalidOperation},
})

var untimed = Rules.Add(checks.Rule{
	ID: "program.profiling", Severity: checks.Error,
	Summary: "an event has no profiling times",
	Why:     "Only a finished command of a queue with CL_QUEUE_PROFILING_ENABLE has them.",
	Advice:  "Ask for the times of such a command.",
	Codes:   []cl.Status{cl.ProfilingNotAvailable},
})
