package program

import (
	"path/filepath"
	"slices"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/probe/facts"
)

// explainCrash words a program's crash by the place where it happened.
func explainCrash(m *checks.Machine, failure facts.Failure, d facts.Device) checks.Finding {
	crash := failure.Fault.Crash
	site, placed := crash.Site()
	if !placed || site.Library == "" {
		return explainByCall(m.Run, failure)
	}
	name := filepath.Base(site.Library)
	outsider, isOutsider := general.OutsiderOf(m, site.Library)
	driver, inDriver := driverIn(m, crash)
	switch {
	case site.Program:
		f := crashed.Found("the program crashed in its own code")
		return withDebugger(f, m.Run, failure, d)
	case isOutsider && (inDriver || outsider.Preloaded || failure.Function != ""):
		f := crashed.Found("the program crashed in %s, which %s", name, outsider.Origin)
		return f.Fix("Try the program without that library.", outsider.Removal)
	case compiles(failure):
		return explainByCall(m.Run, failure)
	case inDriver:
		return explainInDriver(m.Run, failure, driver)
	case site.Library == m.Loader.Real:
		f := crashed.Found("the program crashed in the OpenCL loader, with %s", whatHappened(failure))
		return f.Fix("A loader does little but follow the handles that it is given. "+
			"Look for one that was released or never set:", debug(m.Run))
	}
	return withDebugger(crashed.Found("the program crashed in %s", name), m.Run, failure, d)
}

// explainByCall has only the call to go by, and the kernels that had been launched.
func explainByCall(run *facts.Run, failure facts.Failure) checks.Finding {
	if compiles(failure) {
		return compilerCrash.Found("the compiler crashed on the program's kernel")
	}
	f := crashed.Found("the program ended with %s", whatHappened(failure))
	switch {
	case len(failure.InFlight) == 0:
		return f.Fix("No kernel had been launched, and it was not seen whose code failed. A debugger shows that:", debug(run))
	case failure.Function == "" && failure.Fault.Signal == "SIGABRT":
		return f.Fix("If it printed why it gave up, that is the cause. "+
			"If that was a corrupted heap, look for a kernel's bad index:", simulate(run))
	}
	return f.FixBy(simulate(run))
}

func explainInDriver(run *facts.Run, failure facts.Failure, driver string) checks.Finding {
	listing := failure.Function == "clGetPlatformIDs" || failure.Function == "clGetDeviceIDs"
	if failure.Device == "" && (listing || failure.Fault.Crash.Loading) {
		f := crashed.Found("%s crashed as it started inside the program", driver)
		return f.Fix("The program had given it no work yet. If `cldoctor check` passes, what differs is the libraries "+
			"that the program brings. List them, and try without those that the system has too:",
			checks.Manual("LD_DEBUG=libs %s 2>&1 | grep 'calling init' # with its arguments", run.Program))
	}
	f := crashed.Found("the program crashed inside %s, with %s", driver, whatHappened(failure))
	return f.Fix("A driver crashes on faults of its own, and also on a program's mistakes. A simulator tells them apart: "+
		"if it finds none, send the driver's maker the place of the crash.", simulate(run))
}

// withDebugger is the remedy for a crash outside OpenCL.
func withDebugger(f checks.Finding, run *facts.Run, failure facts.Failure, d facts.Device) checks.Finding {
	const text = "If it printed why it gave up, that is the cause. Otherwise find the line with a debugger."
	if len(failure.InFlight) > 0 && (!d.Known() || d.Properties.OnHost()) {
		return f.Fix(text+" On a CPU device a kernel's bad index can also spoil the program's memory.",
			debug(run), simulate(run))
	}
	return f.Fix(text, debug(run))
}

// driverIn names the driver whose code was running at a crash.
func driverIn(m *checks.Machine, crash *facts.Crash) (label string, found bool) {
	frames := crash.Outside()
	for _, frame := range checks.Filter(frames, func(f facts.Frame) bool { return f.Library != "" }) {
		is := func(path string) bool { return m.Stat(path).Real == frame.Library }
		if d, found := checks.First(m.Drivers, func(d *facts.Driver) bool { return is(d.File()) }); found {
			return m.Label(d), true
		}
		if kind := m.KindOfLibrary(frame.Library); kind != nil {
			return kind.Name, true
		}
	}
	// A library that a driver needs can be the program's too. It is the driver's
	// where the program did not call it: as it loads, and on a thread of its own.
	calledByProgram := !crash.Loading && slices.ContainsFunc(frames, func(f facts.Frame) bool { return f.Program })
	if calledByProgram || frames[0].Library == m.Loader.Real {
		return "", false
	}
	isSite := func(path string) bool { return m.Stat(path).Real == frames[0].Library }
	for _, d := range m.Drivers {
		if slices.ContainsFunc(m.Library(d.Name).Dependencies, isSite) {
			return m.Label(d), true
		}
	}
	return "", false
}

// standsAlone reports whether a crash has its cause in the program, whatever is broken on the machine.
func standsAlone(m *checks.Machine, failure facts.Failure) bool {
	crash := crashOf(failure)
	if followsFromBinding(crash) {
		return !general.MetByWorkers(m, *crash.Interposed)
	}
	site, _ := crash.Site()
	return site.Program && failure.Fault.Signal != "SIGABRT" // a program also aborts on a device's wrong values
}

// followsFromBinding reports whether a symbol that went to another copy is the likeliest cause of a crash, which may
// be nil. While a library loads, the program has had no chance to pass it anything wrong.
func followsFromBinding(crash *facts.Crash) bool {
	return crash != nil && crash.Interposed != nil && (crash.Interposed.Entered || crash.Loading)
}

// crashOf is nil for a failure that is no crash, or whose place is not known.
func crashOf(failure facts.Failure) *facts.Crash {
	if failure.Fault == nil {
		return nil
	}
	return failure.Fault.Crash
}

func compiles(failure facts.Failure) bool {
	return failure.Function == "clBuildProgram" || failure.Function == "clCompileProgram"
}

func debug(run *facts.Run) checks.Action {
	return checks.Manual("gdb -ex run -ex backtrace --args %s # and its arguments", run.Program)
}
