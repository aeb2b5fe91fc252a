package program

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/probe/facts"
)

// explainBreakdown words a late error, a crash or a hang. None of them says whose
// fault it is, so the evidence adds what cldoctor's own kernels do on the device.
func explainBreakdown(m *checks.Machine, failure facts.Failure, d facts.Device) checks.Finding {
	crash := crashOf(failure)
	site, _ := crash.Site()
	var f checks.Finding
	switch {
	case followsFromBinding(crash):
		return general.Interposed(m, crash).Seen(whatHappened(failure))
	case failure.Forked && !site.Program:
		f = forked.Found("OpenCL fails in a child that was forked after the parent had used it")
	case failure.Fault == nil:
		f = lateError.Found("kernel %s failed while it ran", strings.Join(failure.InFlight, " or "))
		f = f.FixBy(simulate(m.Run))
	case failure.Hung():
		f = hung.Found("the program hangs in %s", failure.Function)
	default:
		f = explainCrash(m, failure, d)
	}
	if f.Is(crashed) && failure.Fault.Vanished && m.Run.ExitStatus == 0 { // its parent may have stopped it on purpose
		f = f.Titled("a child process of the program crashed in %s", failure.Function).As(checks.Warning).Guess()
	}

	f = f.Seen(whatHappened(failure)).Seen(general.Whereabouts(crash)...)
	if len(failure.InFlight) > 0 {
		f = f.Seen("last launched: " + strings.Join(failure.InFlight, ", "))
	}
	passes := d.Known() && d.Passed() && !f.Is(compilerCrash)
	switch {
	case passes && site.Library != "": // the place says more
		return f.Seenf("cldoctor's own kernels pass on %s", d.Name())
	case passes:
		return f.Seenf("cldoctor's own kernels pass on %s, vector arguments included: "+
			"that points to the program, not the driver", d.Name())
	case failure.Device != "":
		return f.Seen("on " + failure.Device)
	}
	return f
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
