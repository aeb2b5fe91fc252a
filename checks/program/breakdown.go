package program

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// explainBreakdown words a late error, a crash or a hang. None of them says whose
// fault it is, so the evidence adds what cldoctor's own kernels do on the device.
func explainBreakdown(m *checks.Machine, failure facts.Failure, d facts.Device) checks.Finding {
	var f checks.Finding
	switch {
	case failure.Forked:
		f = forked.Found("OpenCL fails in a child that was forked after the parent had used it")
	case failure.Fault == nil:
		f = lateError.Found("kernel %s failed while it ran", strings.Join(failure.InFlight, " or "))
		f = f.FixBy(simulate(m.Run))
	case failure.Hung():
		f = hung.Found("the program hangs in %s", failure.Function)
	case failure.Function == "clBuildProgram" || failure.Function == "clCompileProgram":
		f = compilerCrash.Found("the compiler crashed on the program's kernel")
	default:
		f = explainCrash(m.Run, failure)
	}

	f = f.Seen(whatHappened(failure))
	if len(failure.InFlight) > 0 {
		f = f.Seen("last launched: " + strings.Join(failure.InFlight, ", "))
	}
	if d.Known() && d.Passed() && !f.Is(compilerCrash) {
		return f.Seenf("cldoctor's own kernels pass on %s, vector arguments included: "+
			"that points to the program, not the driver", d.Name())
	}
	if failure.Device != "" {
		f = f.Seen("on " + failure.Device)
	}
	return f
}

func explainCrash(run *facts.Run, failure facts.Failure) checks.Finding {
	f := crashed.Found("the program ended with %s", whatHappened(failure))
	if failure.Fault.Vanished && run.ExitStatus == 0 { // its parent may have stopped it on purpose
		f = f.Titled("a child process of the program crashed in %s", failure.Function).As(checks.Warning).Guess()
	}
	switch {
	case len(failure.InFlight) == 0:
		return f.Fix("No kernel had been launched. " +
			"Check the pointers and sizes that the program passes, with a debugger.")
	case failure.Function == "" && failure.Fault.Signal == "SIGABRT":
		return f.Fix("If it printed why it gave up, that is the cause. "+
			"If that was a corrupted heap, look for a kernel's bad index:", simulate(run))
	}
	return f.FixBy(simulate(run))
}

func whatHappened(failure facts.Failure) string {
	switch {
	case failure.Fault != nil && failure.Function == "":
		return failure.Fault.Signal + " outside any OpenCL call"
	case failure.Fault != nil:
		return failure.Fault.String()
	case failure.Event:
		return "a command's event reported " + failure.Status.String()
	}
	return returned(failure)
}

// simulate runs the same program on the simulator. Its arguments may be private, and are left to the person.
func simulate(run *facts.Run) checks.Action {
	return checks.Manual("cldoctor run --simulate -- %s # and its arguments", run.Program)
}
