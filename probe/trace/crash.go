package trace

import (
	"math"
	"path/filepath"
	"slices"

	"cldoctor/probe/crash"
	"cldoctor/probe/facts"
)

// crashOf is the signal that a process crashed with, and where. They are "" and nil if they are not known.
func (r record) crashOf(pid int) (signal string, place *facts.Crash) {
	for _, file := range r.files(crash.Suffix) {
		if pidOf(file) == pid {
			return crash.Read(file, filepath.Join(string(r), shimName))
		}
	}
	return "", nil
}

// earlyCrashes lists those of processes that had made no OpenCL call yet, and that may have been loading a driver.
func (r record) earlyCrashes(env map[string]string) (failures []facts.Failure) {
	states := r.files(".state")
	for _, file := range r.files(crash.Suffix) {
		if slices.ContainsFunc(states, func(state string) bool { return pidOf(state) == pidOf(file) }) {
			continue
		}
		if signal, place := r.crashOf(pidOf(file)); place != nil && place.Loading {
			fault := facts.Fault{Signal: signal, Crash: place}
			failures = append(failures, facts.Failure{Fault: &fault, Environment: env, Time: math.MaxUint64})
		}
	}
	return failures
}
