package worker

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"cldoctor/probe/battery"
)

// Combined stands for a crash or hang of probes that ran together.
const Combined = "kernel.combined"

// exercise is the battery's progress on one device.
type exercise struct {
	*Runner
	subject   Subject
	cases     []battery.Case
	outcomes  map[string]Outcome
	workGroup *battery.WorkGroup
	// abandoned is why the cases not yet tried never will be.
	abandoned string
	// narrowed counts the probes that were split into their widths.
	narrowed int
}

// Exercise runs the probes that wanted selects and returns their outcomes. They
// share one worker and one build, and are split only to locate a failure.
func (r *Runner) Exercise(ctx context.Context, s Subject, wanted func(probe string) bool) ([]Outcome, *battery.WorkGroup) {
	e := exercise{Runner: r, subject: s, outcomes: map[string]Outcome{}}
	var pending []string
	for _, c := range battery.Cases(s.Device) {
		if !wanted(c.Probe) {
			continue
		}
		e.cases = append(e.cases, c)
		if reason := cmp.Or(r.obstacle(s, c), c.Unsupported); reason != "" {
			e.outcomes[c.Name] = Outcome{Result: Skipped, Detail: reason}
		} else {
			pending = append(pending, c.Name)
		}
	}
	e.try(ctx, pending)
	return e.byProbe(), e.workGroup
}

func (r *Runner) obstacle(s Subject, c battery.Case) string {
	if reason := Forbidden(r.Vetoes, s.Platform, s.Device, Launch); reason != "" || c.Name == battery.Context {
		return reason
	}
	return r.NoCompiler(s) // an FPGA has no buffers either, until it is programmed
}

func (e *exercise) untried(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, tried := e.outcomes[name]
		return tried
	})
}

func (e *exercise) try(ctx context.Context, names []string) {
	for names = e.untried(names); len(names) > 0 && e.abandoned == ""; names = e.untried(names) {
		a := e.attempt(ctx, e.subject, job{Cases: names})
		for _, outcome := range a.done {
			e.outcomes[outcome.Probe] = outcome
		}
		e.workGroup = cmp.Or(a.workGroup, e.workGroup)
		if a.failure == nil {
			return
		}
		e.locate(ctx, a.suspects, *a.failure)
	}
}

// locate finds which of the suspects a failure belongs to.
func (e *exercise) locate(ctx context.Context, suspects []string, failure Outcome) {
	const mostNarrowed = 2 // enough to show a pattern; each costs five builds
	if suspects[0] == battery.Context {
		e.outcomes[battery.Context], e.abandoned = failure, "no context could be created"
		return
	}
	suspects = e.untried(suspects)
	parts := split(suspects)
	if len(parts) > 1 && failure.Result != TimedOut && e.probeOf(suspects[0]) == e.probeOf(suspects[len(suspects)-1]) {
		if e.narrowed++; e.narrowed > mostNarrowed {
			failure.Vectors = []string{} // it is not known which
			for _, name := range suspects {
				e.outcomes[name] = failure
			}
			return
		}
	}
	switch {
	case len(suspects) == 1:
		e.outcomes[suspects[0]] = failure
	case failure.Result == TimedOut || len(suspects) == 0:
		e.outcomes[Combined] = failure
	default:
		e.try(ctx, []string{battery.Simplest})
		if e.outcomes[battery.Simplest].Result != Passed {
			e.abandoned = cmp.Or(e.abandoned, "the simplest kernel fails")
		}
		for _, part := range parts {
			e.try(ctx, part)
		}
		// An error that no part repeats only means that the kernel was too large.
		if failure.Result == Crashed && !slices.ContainsFunc(suspects, func(name string) bool { return e.outcomes[name].Result != Passed }) {
			e.outcomes[Combined] = failure
		}
	}
	if failure.Result == TimedOut || len(suspects) == 0 {
		e.abandoned = "the device is left alone after " + failure.Detail
	}
}

func (e *exercise) probeOf(name string) string {
	return e.cases[slices.IndexFunc(e.cases, func(c battery.Case) bool { return c.Name == name })].Probe
}

// split groups names by the first of their dotted parts that differs.
func split(names []string) [][]string {
	for depth := 1; len(names) > 1; depth++ {
		var parts [][]string
		index := map[string]int{}
		for _, name := range names {
			words := strings.Split(name, ".")
			key := strings.Join(words[:min(depth, len(words))], ".")
			if _, seen := index[key]; !seen {
				index[key], parts = len(parts), append(parts, nil)
			}
			parts[index[key]] = append(parts[index[key]], name)
		}
		if len(parts) > 1 {
			return parts
		}
	}
	return nil
}

// byProbe gives each probe the worst outcome of its cases, and says which widths had it.
func (e *exercise) byProbe() []Outcome {
	var probes []Outcome
	widths := map[string][]string{}
	for _, c := range e.cases {
		outcome, tried := e.outcomes[c.Name]
		if !tried {
			outcome = Outcome{Result: Skipped, Detail: e.abandoned}
		}
		if outcome.Probe = c.Probe; outcome.Bad() && c.Vector != "" && outcome.Vectors == nil {
			widths[c.Probe] = append(widths[c.Probe], c.Vector)
		}
		switch last := len(probes) - 1; {
		case last < 0 || probes[last].Probe != c.Probe:
			probes = append(probes, outcome)
		case outcome.Bad() && !probes[last].Bad():
			probes[last] = outcome
		}
	}
	for i, outcome := range probes {
		probes[i].Vectors = widths[outcome.Probe]
	}
	// These can fail without having been asked for.
	for _, name := range []string{battery.Context, battery.Simplest, Release, Combined} {
		outcome, tried := e.outcomes[name]
		if outcome.Probe = name; tried && outcome.Bad() && !slices.ContainsFunc(probes, func(o Outcome) bool { return o.Probe == name }) {
			probes = append(probes, outcome)
		}
	}
	return probes
}
