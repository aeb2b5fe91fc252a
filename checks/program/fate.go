package program

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Real programs try things that are meant to fail. This file tells those failures from
// the one that stopped a process, by what the process did next.

// Failures lists those that ended a process of the program, or all its use of OpenCL. The first is the cause of the rest.
func Failures(run *facts.Run) []facts.Failure {
	ending, _ := sortFailures(run)
	return ending
}

// Survived lists the failures that the program got over, less the calls that programs make just to see whether they fail.
func Survived(run *facts.Run) []facts.Failure {
	_, survived := sortFailures(run)
	return survived
}

func sortFailures(run *facts.Run) (ending, survived []facts.Failure) {
	all := checks.Filter(run.Failures, func(failure facts.Failure) bool { return !isProbe(run, failure) })
	for i, failure := range all {
		if failure.Sequel == nil || leadsToEnd(run, all[i:]) {
			ending = append(ending, failure)
		} else {
			survived = append(survived, failure)
		}
	}
	return ending, survived
}

// isProbe reports whether a call only asked for something that may well be absent.
func isProbe(run *facts.Run, failure facts.Failure) bool {
	const noArgumentInfo = -19
	succeeded := run.ExitStatus == 0
	switch sequel := failure.Sequel; {
	case failure.Fault != nil || failure.Event || failure.Status == cl.PlatformNotFound:
		return false
	case strings.HasSuffix(failure.Function, "Info"):
		unknown := []cl.Status{cl.InvalidValue, cl.InvalidOperation, noArgumentInfo}
		return sequel == nil || slices.Contains(unknown, failure.Status)
	case looksForDevices(failure):
		if sequel != nil && sequel.FoundDevice {
			return true
		}
		// It found a device elsewhere, or does without one.
		return run.Contexts > 0 || (succeeded && failure.Status == cl.DeviceNotFound)
	case sequel == nil && failure.Binary != nil && failure.Binary.Xclbin == nil:
		// A stale cache, and then a build from source.
		return succeeded && run.Launches > 0
	}
	return false
}

// leadsToEnd reports whether the first of some failures is the last of its process and stopped it, or led to that one.
func leadsToEnd(run *facts.Run, failures []facts.Failure) bool {
	first := failures[0]
	own := checks.Filter(failures, func(f facts.Failure) bool { return sameProcess(f, first) })
	if !stops(run, own[len(own)-1]) {
		return false
	}
	chain := []facts.Failure{own[len(own)-1]}
	for _, earlier := range slices.Backward(own[1:max(1, len(own)-1)]) {
		if leadsToAny(earlier, chain) {
			chain = append(chain, earlier)
		}
	}
	return len(own) == 1 || leadsToAny(first, chain)
}

func sameProcess(a, b facts.Failure) bool {
	return a.Sequel != nil && b.Sequel != nil && a.Sequel.Process == b.Sequel.Process
}

// stops reports whether a process's last failure ended it, or left the whole program without a kernel.
func stops(run *facts.Run, last facts.Failure) bool {
	sequel := last.Sequel
	switch {
	case last.Fault != nil:
		return true
	case sequel.Launches > 0:
		return false
	case run.Refused > 0 && last.Vetoed():
		return true
	case last.Launch != nil && run.Launches == 0:
		return true
	case sequel.Progress > 0:
		return false
	case last.Launch == nil && sequel.Transfers > 0: // after a refused launch, they fetch wrong results
		return false
	}
	return run.Launches == 0 || (run.ExitStatus != 0 && endedProcess(run, last))
}

// endedProcess reports whether the process of a failure then gave up, and was not just stopped from outside.
func endedProcess(run *facts.Run, failure facts.Failure) bool {
	if failure.Sequel == nil || failure.Fault != nil {
		return true
	}
	status := failure.Sequel.ExitStatus
	return status != 0 && (run.Signal == "" || status != run.ExitStatus)
}

// makers has, for the error of a call that was given something unusable, how the names
// of the functions start that should have made it.
var makers = map[string][]string{
	"CL_INVALID_PLATFORM":           {"clGetPlatformIDs"},
	"CL_INVALID_DEVICE":             {"clGetPlatformIDs", "clGetDeviceIDs", "clCreateSubDevices"},
	"CL_INVALID_CONTEXT":            {"clCreateContext", "clCreateCommandQueue"},
	"CL_INVALID_COMMAND_QUEUE":      {"clCreateCommandQueue"},
	"CL_INVALID_MEM_OBJECT":         {"clCreateBuffer", "clCreateSubBuffer", "clCreateImage", "clCreatePipe", "clCreateFrom"},
	"CL_INVALID_SAMPLER":            {"clCreateSampler"},
	"CL_INVALID_PROGRAM":            {"clCreateProgram", "clLinkProgram"},
	"CL_INVALID_PROGRAM_EXECUTABLE": {"clCreateProgram", "clBuildProgram", "clCompileProgram", "clLinkProgram"},
	"CL_INVALID_KERNEL":             {"clCreateKernel", "clCloneKernel"},
	"CL_INVALID_KERNEL_ARGS":        {"clSetKernelArg"},
	"CL_INVALID_EVENT":              {"clEnqueue"},
	"CL_INVALID_EVENT_WAIT_LIST":    {"clEnqueue"},
}

func leadsToAny(earlier facts.Failure, later []facts.Failure) bool {
	return slices.ContainsFunc(later, func(f facts.Failure) bool { return leadsTo(earlier, f) })
}

// leadsTo reports whether a failure accounts for a later one of the same process.
func leadsTo(earlier, later facts.Failure) bool {
	if earlier.Sequel.Launches != later.Sequel.Launches { // a kernel ran in between
		return false
	}
	made := func(start string) bool { return strings.HasPrefix(earlier.Function, start) }
	if slices.ContainsFunc(makers[later.Status.Name()], made) {
		return true
	}
	if earlier.Sequel.Progress != later.Sequel.Progress {
		return false
	}
	// Once a kernel has failed, some drivers fail every call.
	sticks := isLate(earlier) && (isLate(later) || later.Status == earlier.Status)
	return later.Fault != nil || sticks || made("clGetPlatformIDs") || strings.HasPrefix(later.Function, "clRelease")
}

// isHabit reports whether a process had got over a failure like this one more than once before.
func isHabit(run *facts.Run, failure facts.Failure) bool {
	alike := func(f facts.Failure) bool { return sameProcess(f, failure) && sameKind(f, failure) }
	return len(checks.Filter(Survived(run), alike)) > 1
}

func sameKind(a, b facts.Failure) bool { return a.Function == b.Function && a.Status == b.Status }

// explainSurvived has one note for each kind of failure that the program got over.
func explainSurvived(m *checks.Machine) (found []checks.Finding) {
	survived := Survived(m.Run)
	for i, failure := range survived {
		if slices.ContainsFunc(survived[:i], func(f facts.Failure) bool { return sameKind(f, failure) }) {
			continue
		}
		d, _ := checks.First(m.Listed(), func(d facts.Device) bool { return RanOn(failure, d) })
		cause := explainFailure(m, failure, d)
		f := handled.Found("the program went on after %s", returned(failure))
		if !strings.Contains(cause.Title, returned(failure)) {
			f = f.Seen(cause.Title)
		}
		isNew := func(line string) bool { return !strings.HasPrefix(line, returned(failure)) }
		f = f.Seen(checks.Filter(cause.Evidence, isNew)...)
		if n := failure.Sequel.Launches; n > 0 {
			f = f.Seen(checks.Count(n, "kernel") + " ran after it")
		}
		found = append(found, f)
	}
	return found
}
