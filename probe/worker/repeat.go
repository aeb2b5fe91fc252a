package worker

// #include "server.h"
import "C"

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/watch"
)

// Repeat runs a step in one worker, whatever comes of it.
func (r *Runner) Repeat(ctx context.Context, step probe.Step, watched bool) facts.Watch {
	var seen facts.Watch
	if watched {
		step.Observed = &seen
	}
	repeat := r.repeatProbe
	if step.Probe == "" {
		repeat = r.repeatListing
	}
	outcome := repeat(ctx, step)
	seen.Passed, seen.Hung = outcome.Result == facts.Passed, outcome.Result == facts.TimedOut
	seen.Stopped, seen.Gone = outcome.Bad() && !outcome.Completed, strings.HasPrefix(outcome.Detail, errGone.Error())
	seen.Output = timeStamp.ReplaceAllString(strings.TrimSpace(outcome.Log+"\n"+outcome.Output), "")
	return seen
}

// timeStamp starts the lines of debug output, and would make two reports of one machine differ.
var timeStamp = regexp.MustCompile(`(?m)^\[\d{4}-\d\d-\d\d[ T][\d:.]+\] ?`)

// repeatListing passes if the driver shows a device.
func (r *Runner) repeatListing(ctx context.Context, step probe.Step) facts.Outcome {
	r.Progress(step.Library, "looking for the cause")
	l := r.listOnce(ctx, step.Load, lister{depth: cl.Everything, vetoes: r.Vetoes})
	outcome := facts.Outcome{Result: facts.Failed}
	switch {
	case l.fault != nil:
		outcome = l.fault.Outcome()
	case slices.ContainsFunc(l.platforms, func(p *facts.Platform) bool { return len(p.Devices) > 0 }):
		outcome.Result = facts.Passed
	}
	outcome.Log, outcome.Output = l.LoadError, l.Output
	return outcome
}

func (r *Runner) repeatProbe(ctx context.Context, step probe.Step) facts.Outcome {
	e := exercise{Runner: r, ctx: ctx, subject: step.Subject, mostPieces: r.compilerOf(step.Platform).MostPieces}
	var names []string
	for _, c := range battery.Cases(step.Device) {
		if c.Probe == step.Probe && cmp.Or(r.whySkipped(step.Subject, c), c.Unsupported) == "" {
			names = append(names, c.Name)
		}
	}
	if names == nil {
		return facts.Outcome{Result: facts.Skipped}
	}
	a := e.runCases(names)
	if a.failure != nil {
		return *a.failure
	}
	if i := slices.IndexFunc(a.done, facts.Outcome.Bad); i >= 0 {
		return a.done[i]
	}
	return facts.Outcome{Result: facts.Passed}
}

// stages are the calls that show that a device was listed, and that a context, a program and a kernel were made.
var stages = []string{"clGetDeviceInfo", "clCreateCommandQueue", "clCreateKernel", "clSetKernelArg"}

// observe starts to watch a worker. The function that it returns fills in what was seen, once that has ended.
func (w *worker) observe(seen *facts.Watch, env []string, scratch string) (finish func()) {
	pid := cl.ReportVariables(w)
	if w.err != nil {
		return func() {}
	}
	seen.Limits = host.LimitsOf(pid)
	watcher, err := watch.Attach(pid)
	ahead := slices.Clone(stages)
	w.announced = func(call cl.Call) {
		if i := slices.Index(ahead, call.Function); i >= 0 && err == nil {
			ahead = slices.Delete(ahead, i, i+1)
			watcher.Advance()
		}
	}
	return func() {
		seen.Asked, seen.Unset = w.variablesAsked(env)
		if err != nil {
			seen.Blind = err.Error()
			return
		}
		seen.Used, seen.Refusals = watcher.Seen()
		leaveOut(seen, scratch)
	}
}

func (w *worker) variablesAsked(env []string) (set, unset []string) {
	notes := strings.Split(w.notes.String(), "\x00")
	slices.Sort(notes)
	for _, note := range slices.Compact(notes) {
		name, isVariable := strings.CutPrefix(note, string(rune(C.VARIABLE_MARK)))
		switch {
		case !isVariable:
		case slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }):
			set = append(set, name)
		default:
			unset = append(unset, name)
		}
	}
	return set, unset
}

// leaveOut takes the worker's own folder out of what was seen. What could not be written there is the fault of its parent.
func leaveOut(seen *facts.Watch, scratch string) {
	inScratch := func(path string) bool { return scratch != "" && strings.HasPrefix(path+"/", scratch+"/") }
	seen.Used = slices.DeleteFunc(seen.Used, inScratch)
	seen.Refusals = slices.DeleteFunc(seen.Refusals, func(r facts.Refusal) bool {
		return inScratch(r.Path) && (r.Act != facts.Write || r.Error == host.NotFound)
	})
	for i, refusal := range seen.Refusals {
		if inScratch(refusal.Path) {
			seen.Refusals[i].Path = filepath.Dir(scratch)
		}
	}
}
