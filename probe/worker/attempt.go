package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
)

// Subject is a device and the way to it.
type Subject struct {
	Target
	Position
	Platform, Device cl.Properties
}

// attempt is what one worker got done on a device.
type attempt struct {
	done      []Outcome
	workGroup *battery.WorkGroup
	kernels   []Kernel
	log       string
	// failure is what ended the worker early, while it served suspects.
	failure  *Outcome
	suspects []string
}

func (r *Runner) attempt(ctx context.Context, s Subject, j job) attempt {
	a := attempt{suspects: []string{battery.Context}}
	j.Device, j.Known = &s.Position, s.Device
	fault, output := r.run(ctx, s.Target, j, r.kernelDeadline(s.Platform), func(e event) {
		switch {
		case e.Begin != nil:
			a.suspects = e.Begin
			r.Progress(s.Device.Name(), stepName(e.Begin))
		case e.Done != nil:
			a.done = append(a.done, *e.Done)
		case e.Kernel != nil:
			a.kernels = append(a.kernels, *e.Kernel)
		}
		a.failure, a.workGroup, a.log = cmp.Or(a.failure, e.Failed), cmp.Or(a.workGroup, e.WorkGroup), cmp.Or(a.log, e.Log)
	})
	if fault != nil && (a.failure == nil || fault.Hung()) {
		a.failure = new(fault.outcome())
	}
	if a.failure != nil {
		a.failure.Log, a.failure.Output = Excerpt(a.log), output
	}
	if i := slices.IndexFunc(a.done, Outcome.Bad); i >= 0 {
		a.done[i].Output = output
	}
	return a
}

func (r *Runner) kernelDeadline(platform cl.Properties) time.Duration {
	if slices.ContainsFunc(r.SlowPlatforms, func(name string) bool { return strings.Contains(platform.Name(), name) }) {
		return r.deadline(slowDeadline)
	}
	return r.deadline(kernelDeadline)
}

func stepName(cases []string) string {
	if len(cases) == 1 {
		return cases[0]
	}
	return fmt.Sprintf("%s and %d more", cases[0], len(cases)-1)
}

// NoCompiler is why a device cannot build from source, or "".
func (r *Runner) NoCompiler(s Subject) string {
	if reason := Forbidden(r.Vetoes, s.Platform, s.Device, Compile); reason != "" {
		return reason
	}
	if _, said := s.Device["CL_DEVICE_COMPILER_AVAILABLE"]; said && !s.Device.Bool("CL_DEVICE_COMPILER_AVAILABLE") {
		return "the device has no compiler"
	}
	return ""
}
