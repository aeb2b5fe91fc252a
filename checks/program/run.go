package program

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/trace"
	"cldoctor/probe/worker"
)

var noDevice = Rules.Add(checks.Rule{
	ID: "program.no-device", Severity: checks.Error, Summary: "the program found no device",
	Why:    "It may ask for a type of device that this machine lacks, look only at the first platform, or have a libOpenCL of its own.",
	Advice: "Choose another platform or device type in the program. To see what there is:", Commands: []string{"cldoctor devices"},
})

var tooLarge = Rules.Add(checks.Rule{
	ID: "program.buffer-size", Severity: checks.Error, Usual: true, Summary: "a buffer is empty or beyond the allocation limit",
	Why:    "One buffer can have at most CL_DEVICE_MAX_MEM_ALLOC_SIZE bytes, which is often a quarter of the device's memory.",
	Advice: "Split the data over several buffers, or work on it in parts.", Codes: []cl.Status{-61, -4},
})

var lateError = Rules.Add(checks.Rule{
	ID: "program.kernel-failed", Severity: checks.Error, Usual: true, Summary: "a kernel failed while it ran",
	Why: "Kernels run after their launch has returned, so the error shows at a later read or wait. " +
		"The usual cause is an index outside a buffer; the next is a kernel that outlasts the GPU's watchdog.",
	Advice: "Find bad indexes by running the program on a simulator:", Commands: []string{"cldoctor run --simulate -- PROGRAM"},
	Codes: []cl.Status{cl.FailedEventInWaitList, cl.OutOfResources, nvidiaIllegalAccess, invalidQueue},
})

var crashed = Rules.Add(checks.Rule{
	ID: "program.crash", Severity: checks.Error, Summary: "the program crashed while it used OpenCL",
	Why: "On a CPU device a kernel that leaves its buffers crashes the program. So does a host pointer that is too small or already freed, " +
		"and on PoCL a launch with more local memory than the device has.",
	Advice: lateError.Advice, Commands: lateError.Commands,
})

var hung = Rules.Add(checks.Rule{
	ID: "program.hang", Severity: checks.Error, Summary: "an OpenCL call of the program does not return",
	Why:    "A kernel loops forever or not all its work-items reach a barrier, or the GPU is stuck. cldoctor probes nothing after a hang.",
	Advice: "Look at the kernel's loops and barriers. To test the device itself, reboot and run:", Commands: []string{"cldoctor check"},
})

var forked = Rules.Add(checks.Rule{
	ID: "program.fork", Severity: checks.Error, Summary: "the program uses OpenCL in a forked child",
	Why:    "A driver's threads and GPU state do not survive fork(). Python's multiprocessing forks by default.",
	Advice: "Make the first OpenCL call after the fork, or start children afresh: in Python, multiprocessing.set_start_method(\"spawn\").",
	Codes:  []cl.Status{cl.OutOfResources},
})

var callFailed = Rules.Add(checks.Rule{
	ID: "program.call-failed", Severity: checks.Error, Summary: "an OpenCL call of the program returned an error",
	Why:    "cldoctor has no rule for this call and code, beyond what the code means.",
	Advice: "Check the call's arguments against what the code means.",
})

var unseen = Rules.Add(checks.Rule{
	ID: "program.unseen", Severity: checks.Warning, Summary: "the program's OpenCL calls could not be seen",
	Why:    "cldoctor watches calls through LD_PRELOAD, which does not reach setuid, static, sandboxed or foreign-architecture programs.",
	Advice: "Run cldoctor where the program runs, built for the same architecture, or give it the program's output: cldoctor explain --log FILE",
})

var withheld = Rules.Add(checks.Rule{
	ID: "program.withheld", Severity: checks.Error, Summary: "the program or its launches were withheld, because a kernel could wedge this machine",
	Why:    "Killing the program would not undo it. --simulate is safe only for a program that links OpenCL itself, since a wrapper can drop the simulator.",
	Advice: "Fix the cause first. To start it all the same, add --force.",
})

const (
	nvidiaIllegalAccess cl.Status = -9999
	invalidQueue        cl.Status = -36
)

// afterFork are the errors of a driver whose state did not survive.
var afterFork = []cl.Status{cl.OutOfResources, cl.OutOfHostMemory, cl.DeviceNotAvailable, invalidQueue, nvidiaIllegalAccess}

// compilerCodes mean that the compiler ran; the others, that the call's arguments were wrong.
var compilerCodes = []cl.Status{cl.BuildProgramFailure, -15, -17, invalidBuildOptions, -66, -67}

func looksForDevices(f trace.Failure) bool {
	return f.Fault == nil && slices.Contains([]string{"clGetPlatformIDs", "clGetDeviceIDs", "clCreateContextFromType"}, f.Function)
}

// Failures lists a run's failures, less the calls that programs make just to see whether they fail.
func Failures(run *trace.Run) []trace.Failure {
	return checks.Filter(run.Failures, func(f trace.Failure) bool {
		switch {
		case f.Fault != nil || f.Event || f.Status == cl.PlatformNotFound:
			return true
		case strings.HasSuffix(f.Function, "Info"):
			return false
		case looksForDevices(f):
			return run.Contexts == 0 && (run.ExitStatus != 0 || f.Status != cl.DeviceNotFound)
		case f.Binary != nil && f.Binary.Xclbin == nil: // a stale cache, and then a build from source
			return run.Launches == 0 || run.ExitStatus != 0
		}
		return true
	})
}

// Need is how much of the machine must be tested to explain a failure.
type Need int

// The needs.
const (
	// Nothing means that the record says it all, or that testing could do harm.
	Nothing Need = iota
	Compiler
	Device
	Machine
)

// NeedOf says what to test after a failure.
func NeedOf(f trace.Failure) Need {
	switch {
	case f.Hung():
		return Nothing
	case looksForDevices(f) || f.Device == "" && !f.Forked:
		return Machine
	case f.Build != nil:
		return Compiler
	case f.Fault != nil || isLate(f) || strings.HasPrefix(f.Function, "clCreateCo") || refusedSize(f) && len(brokenRules(f.Launch)) == 0:
		return Device
	}
	return Nothing
}

func isLate(f trace.Failure) bool {
	return len(f.InFlight) > 0 && (f.Event || slices.Contains(lateError.Codes, f.Status))
}

// RanOn reports whether a failure happened on this device, or one just like it.
func RanOn(f trace.Failure, d probe.Device) bool {
	return d.Properties.Name() == strings.TrimSpace(f.Device) && d.Platform.Properties.Name() == strings.TrimSpace(f.Platform)
}

// Run explains a program's first failure, with the later ones folded under it.
func Run(m *checks.Machine) (found []checks.Finding) {
	reasons := slices.Compact(checks.Map(checks.Filter(m.Vetoes, worker.Veto.Wedges), reasonOf))
	switch run := m.Run; {
	case run.Withheld:
		f := withheld.Found("the program was not started; --force starts it all the same")
		return []checks.Finding{f.Seen(reasons...).About(checks.NoDevice)}
	case run.Refused > 0:
		f := withheld.Found("cldoctor refused the program's launches; --force lets them through")
		return []checks.Finding{f.Seen(reasons...).About(checks.NoDevice)}
	case run.Unseen != "":
		return []checks.Finding{unseen.Found("the OpenCL calls of %s could not be seen", run.Program).Seen(run.Unseen)}
	}
	for i, failure := range Failures(m.Run) {
		d, _ := checks.First(m.Listed(), func(d probe.Device) bool { return RanOn(failure, d) })
		f := explainFailure(m, failure, d).About(checks.Program).Explaining(checks.Program)
		switch {
		case i > 0 || failure.Binary != nil:
		case NeedOf(failure) == Machine:
			f = f.About(checks.NoDevice)
		case d.Device != nil && NeedOf(failure) != Nothing:
			f = f.About(checks.OfWorkOn(d))
		}
		found = append(found, f)
	}
	return found
}

func reasonOf(v worker.Veto) string { return v.Reason }

func explainFailure(m *checks.Machine, failure trace.Failure, d probe.Device) checks.Finding {
	if failure.Fault != nil || isLate(failure) || failure.Forked && slices.Contains(afterFork, failure.Status) {
		return breakdown(m, failure, d)
	}
	returned := failure.Function + " returned " + failure.Status.String()
	switch {
	case looksForDevices(failure):
		f := noDevice.Found("the program finds no device through %s", m.Run.Library).Seen(returned)
		for _, d := range checks.Filter(m.Listed(), probe.Device.Reachable) {
			f = f.Seenf("that library offers %s %s (%s)", d.Number, d.Name(), d.Properties.Type())
		}
		return f
	case failure.Build != nil && slices.Contains(compilerCodes, failure.Status):
		b := build{"<source>", failure.Build.Options, failure.Build.Log, failure.Status, failure.Build.Diagnostics, d}
		f := explain(b.cause(m), []build{b})
		f.Remedy.Text += " --save-source FILE saves the whole source."
		return f.Seen(returned)
	case failure.Argument != nil:
		return refusedArgument(failure).Seen(returned)
	case failure.Buffer != nil && failure.Buffer.Size == 0:
		return tooLarge.Found("the program asks for a buffer of 0 bytes").Seen(returned).Fix("Create no buffer for empty data, or give it at least one byte.")
	case failure.Buffer != nil && failure.Buffer.Size > failure.Buffer.Limit:
		return tooLarge.Found("a buffer of %s is beyond the limit of %s", humanize.IBytes(failure.Buffer.Size), humanize.IBytes(failure.Buffer.Limit)).
			Seen(returned).Seenf("%d bytes were asked for; %s allows %d", failure.Buffer.Size, failure.Device, failure.Buffer.Limit)
	case failure.Launch != nil:
		if f, explained := refusedLaunch(failure, d); explained {
			return f.Seen(returned + " on " + failure.Device)
		}
	}
	f := callFailed.Found("%s", returned).Fix(cmp.Or(checks.Meaning(failure.Status), callFailed.Advice))
	if failure.Kernel != "" {
		f = f.Seen("kernel " + failure.Kernel)
	}
	if failure.Binary != nil && failure.Binary.Xclbin != nil {
		f = f.Seen("the binary is an xclbin for " + failure.Binary.Xclbin.Shell)
	}
	return f
}

// breakdown explains a late error, a crash or a hang by what cldoctor's own kernels do on the device.
func breakdown(m *checks.Machine, failure trace.Failure, d probe.Device) (f checks.Finding) {
	fault, what := failure.Fault, failure.Function+" returned "+failure.Status.String()
	switch {
	case fault == nil && failure.Event:
		what = "a command's event reported " + failure.Status.String()
	case fault == nil:
	case failure.Function == "":
		what = fault.Signal + " outside any OpenCL call"
	default:
		what = fault.String()
	}
	switch {
	case failure.Forked:
		f = forked.Found("OpenCL fails in a child that was forked after the parent had used it")
	case fault == nil:
		f = lateError.Found("kernel %s failed while it ran", strings.Join(failure.InFlight, " or "))
	case fault.Hung():
		f = hung.Found("the program hangs in %s", failure.Function)
	case failure.Function == "clBuildProgram" || failure.Function == "clCompileProgram":
		f = compilerCrash.Found("the compiler crashed on the program's kernel")
	case fault.Vanished && m.Run.ExitStatus == 0: // its parent may have stopped it on purpose
		f = crashed.Found("a child process of the program crashed in %s", failure.Function).As(checks.Warning).Guess()
	case failure.Function == "" && fault.Signal == "SIGABRT":
		f = crashed.Found("the program ended with %s", what).Fix("If it printed why it gave up, that is the cause. "+
			"If that was a corrupted heap, look for a kernel's bad index:", crashed.Commands...)
	default:
		f = crashed.Found("the program ended with %s", what)
	}
	f = f.Seen(what)
	if len(failure.InFlight) > 0 {
		f = f.Seen("last launched: " + strings.Join(failure.InFlight, ", "))
	} else if f.ID == crashed.ID {
		f = f.Fix("No kernel had been launched. Check the pointers and sizes that the program passes, with a debugger.")
	}
	if d.Device != nil && d.Passed() && f.ID != compilerCrash.ID {
		f = f.Seenf("cldoctor's own kernels pass on %s, vector arguments included: that points to the program, not the driver", d.Name())
	} else if failure.Device != "" {
		f = f.Seen("on " + failure.Device)
	}
	f.Remedy.Commands = checks.Map(f.Remedy.Commands, func(command string) string {
		if strings.HasSuffix(command, " PROGRAM") {
			return strings.TrimSuffix(command, "PROGRAM") + checks.Quote(m.Run.Program) + " # and its arguments"
		}
		return command
	})
	return f
}
