package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// attempt is what one worker got done on a device. It is the battery's Observer.
type attempt struct {
	progress func(step string)

	done      []facts.Outcome
	workGroup *battery.WorkGroup
	log       string
	// failure is what ended the worker early, and suspects are the cases that it was running then.
	failure  *facts.Outcome
	suspects []string
}

func (a *attempt) Begin(cases []string) {
	a.suspects = cases
	if len(cases) == 1 {
		a.progress(cases[0])
	} else {
		a.progress(fmt.Sprintf("%s and %d more", cases[0], len(cases)-1))
	}
}

func (a *attempt) Suspect(cases []string)           { a.suspects = cases }
func (a *attempt) Compiled(log string)              { a.log = buildlog.Tidy(log) }
func (a *attempt) Measured(found battery.WorkGroup) { a.workGroup = &found }

func (a *attempt) Done(name string, wrong error) {
	outcome := outcomeOf(name, wrong)
	outcome.Completed = true
	a.done = append(a.done, outcome)
}

func outcomeOf(name string, err error) facts.Outcome {
	if err == nil {
		return facts.Outcome{Probe: name, Result: facts.Passed}
	}
	outcome := facts.Outcome{Probe: name, Result: facts.Failed, Detail: err.Error()}
	if failed, ok := errors.AsType[*cl.Error](err); ok {
		outcome.Call, outcome.Status = failed.Function, failed.Status
	}
	if unsteady, ok := errors.AsType[battery.Unsteady](err); ok {
		outcome = outcome.Counted(unsteady.Failures, unsteady.Launches)
	}
	return outcome
}

// attempt does work in a new worker, with a context on the subject.
func (r *Runner) attempt(ctx context.Context, s probe.Subject, work func(*cl.Context, *attempt) error) *attempt {
	a := &attempt{progress: func(step string) { r.Progress(s.Device.Name(), step) }}
	deadline := func(call cl.Call) time.Duration { return r.deadlineOf(call, s, a.suspects) }
	fault, output := r.run(ctx, s.Load, deadline, func(p cl.Process) {
		a.Begin([]string{battery.Context})
		context, err := openContext(s, p)
		if err == nil {
			err = work(context, a)
		}
		if err != nil {
			a.failure = new(outcomeOf("", err))
		}
		beginCleanup := func(step string) {
			if a.failure == nil && p.Err() == nil {
				a.Begin([]string{step})
			}
		}
		beginCleanup(facts.Release)
		if context != nil {
			context.Release()
		}
		beginCleanup(facts.Exit)
	})
	// A crash after a failed call is only a consequence of it. A hang always counts.
	callFailed := a.failure != nil && a.failure.Call != ""
	if fault != nil && (!callFailed || fault.Hung()) {
		a.failure = new(fault.Outcome())
	}
	if a.failure != nil {
		a.failure.Log, a.failure.Output = Excerpt(a.log), output
	}
	if i := slices.IndexFunc(a.done, facts.Outcome.Bad); i >= 0 {
		a.done[i].Output = output
	}
	return a
}

// mayBeCompiling reports whether a call that does not return can be a slow compiler,
// and no stuck GPU. Some drivers compile only at a kernel's creation or first launch.
func mayBeCompiling(call cl.Call, device cl.Properties) bool {
	switch call.Function {
	case "clBuildProgram", "clCreateKernel", "clGetKernelWorkGroupInfo", "clEnqueueNDRangeKernel":
		return true
	case "clFinish":
		return device.OnHost()
	}
	return false
}

// deadlineOf gives up sooner on a compile that can be tried again smaller.
func (r *Runner) deadlineOf(call cl.Call, s probe.Subject, suspects []string) time.Duration {
	const shortestCompileDeadline = 30 * time.Second
	deadline := r.kernelDeadline(s.Platform)
	switch {
	case call.Function == cl.Exiting:
		return r.listingDeadline(call)
	case len(suspects) > 1 && mayBeCompiling(call, s.Device):
		return max(deadline/4, min(deadline, shortestCompileDeadline))
	}
	return deadline
}

var errGone = errors.New("the device was listed a moment ago and is gone")

func openContext(s probe.Subject, p cl.Process) (*cl.Context, error) {
	library, listing := open(s.Load, p)
	if library == nil {
		return nil, cmp.Or(p.Err(), errors.New(listing.LoadError))
	}
	platforms, err := library.Platforms()
	// ocl-icd sorts platforms by their devices, so a private cache that revives one moves the others.
	for i := range platforms {
		platform := platforms[(s.Position.Platform+i)%len(platforms)]
		devices, failure := platform.Devices(s.Device.Type() == cl.Custom)
		err = cmp.Or(err, failure)
		if s.Position.Device >= len(devices) {
			continue
		}
		// Going by the name also keeps another device from slipping past a veto.
		device, answers := devices[s.Position.Device], newAnswers()
		survived := ask(answers, device.Query, cl.DeviceQueries(cl.Identity), nil)
		if survived && answers.Properties.Name() == s.Device.Name() {
			return device.NewContext()
		}
	}
	return nil, cmp.Or(p.Err(), errors.Join(errGone, err))
}

// NoCompiler is why a device cannot build from source, or "".
func (r *Runner) NoCompiler(s probe.Subject) string {
	if reason := facts.Forbidden(r.Vetoes, s.Platform, s.Device, facts.Compile); reason != "" {
		return reason
	}
	switch {
	case s.Device.Type() == cl.Custom:
		return "a custom device does not take OpenCL C"
	case s.Device.Denies("CL_DEVICE_COMPILER_AVAILABLE"):
		return "the device has no compiler"
	}
	return ""
}
