package worker

import (
	"context"
	"path/filepath"

	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/crash"
	"cldoctor/probe/facts"
	"cldoctor/probe/process"
)

// readCrash is where a worker crashed with a signal, if it left a record of that in its folder.
func readCrash(scratch, signal string) *facts.Crash {
	records, _ := filepath.Glob(scratch + "/*" + crash.Suffix)
	if scratch == "" || len(records) != 1 { // with several, a fork of it crashed too
		return nil
	}
	recorded, place := crash.Read(records[0], process.Self())
	if recorded != signal {
		return nil
	}
	return place
}

// placeBuildCrash builds a source again, to learn where the compiler crashed on it.
func (r *Runner) placeBuildCrash(ctx context.Context, s probe.Subject, program facts.Program, fault *facts.Fault) {
	s.PlaceCrash = true
	again := r.attempt(ctx, s, func(context *cl.Context, a *attempt) error {
		_, err := buildSource(program, context, s.Device, a)
		return err
	})
	if again.failure != nil {
		copyPlace(fault, again.failure.Fault)
	}
}

// copyPlace gives a fault the place of its repeat, if that ended in the same way. Either may be nil.
func copyPlace(first, repeat *facts.Fault) {
	if first != nil && repeat != nil && first.Crash == nil && first.String() == repeat.String() {
		first.Crash = repeat.Crash
	}
}

// unplaced reports whether a repeat could tell where a fault happened. The fault may be nil.
func unplaced(fault *facts.Fault) bool {
	return fault != nil && fault.Signal != "" && !fault.FromOutside() && fault.Crash == nil
}
