package worker

import (
	"cmp"
	"context"
	"slices"

	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// exercise is the battery's progress on one device.
type exercise struct {
	*Runner
	ctx       context.Context // an exercise lives for one call
	subject   probe.Subject
	cases     []battery.Case
	outcomes  map[string]facts.Outcome
	workGroup *battery.WorkGroup
	// mostPieces is the most that go into one kernel, or 0 for as many as fit.
	mostPieces int
	// abandoned is why the cases not yet tried never will be.
	abandoned string
	// narrowed counts the probes that were split into their widths.
	narrowed int
}

// Exercise runs the probes that wanted selects and returns their outcomes. They
// share one worker and one build, and are split only to locate a failure.
func (r *Runner) Exercise(
	ctx context.Context, s probe.Subject, wanted func(probe string) bool,
) ([]facts.Outcome, *battery.WorkGroup) {
	e := exercise{Runner: r, ctx: ctx, subject: s, outcomes: map[string]facts.Outcome{}}
	e.mostPieces = r.compilerOf(s.Platform).MostPieces
	var pending []string
	for _, c := range battery.Cases(s.Device) {
		if !wanted(c.Probe) {
			continue
		}
		e.cases = append(e.cases, c)
		if reason := cmp.Or(r.whySkipped(s, c), c.Unsupported); reason != "" {
			e.outcomes[c.Name] = facts.Outcome{Result: facts.Skipped, Detail: reason}
		} else {
			pending = append(pending, c.Name)
		}
	}
	e.try(pending)
	return e.byProbe(), e.workGroup
}

// whySkipped is why a case must not or cannot run on a device, or "".
func (r *Runner) whySkipped(s probe.Subject, c battery.Case) string {
	if s.Device.Unavailable() {
		return "the device says that it is not available"
	}
	reason := facts.Forbidden(r.Vetoes, s.Platform, s.Device, facts.Launch)
	if reason != "" || c.Name == battery.Context {
		return reason
	}
	return r.NoCompiler(s) // an FPGA has no buffers either, until it is programmed
}

// runCases runs cases in one worker, and records nothing.
func (e *exercise) runCases(names []string) *attempt {
	return e.attempt(e.ctx, e.subject, func(context *cl.Context, a *attempt) error {
		return battery.Run(context, e.subject.Device, battery.Job{Cases: names, MostPieces: e.mostPieces}, a)
	})
}

func (e *exercise) untried(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, tried := e.outcomes[name]
		return tried
	})
}

// try gives each of the cases an outcome, unless the device is abandoned first.
func (e *exercise) try(names []string) {
	for names = e.untried(names); len(names) > 0 && e.abandoned == ""; names = e.untried(names) {
		a := e.runCases(names)
		e.workGroup = cmp.Or(a.workGroup, e.workGroup)
		wrong := failedCases{job: names, outcomes: map[string]facts.Outcome{}}
		for _, outcome := range a.done {
			if outcome.Bad() && !outcome.Intermittent() {
				wrong.add(outcome.Probe, outcome)
			} else {
				e.outcomes[outcome.Probe] = outcome
			}
		}
		if a.failure == nil && wrong.suspects == nil {
			return
		}
		// A hang comes first, because it can forbid trying anything again.
		hung := a.failure != nil && a.failure.Result == facts.TimedOut
		if hung {
			e.afterHang(a.suspects, *a.failure)
		}
		if wrong.suspects != nil {
			e.locate(wrong)
		}
		if a.failure != nil && !hung && e.abandoned == "" {
			stopped := failedCases{job: names, outcomes: map[string]facts.Outcome{}}
			for _, name := range a.suspects {
				stopped.add(name, *a.failure)
			}
			e.locate(stopped)
		}
	}
}

// afterHang puts fewer pieces into each kernel if the compiler may only be slow, and otherwise abandons the device.
func (e *exercise) afterHang(suspects []string, hang facts.Outcome) {
	const fewPieces = 8
	slow := len(suspects) > 1 && mayBeCompiling(hang.Fault.Call, e.subject.Device) && !hang.Fault.Unkillable
	switch {
	case slow && e.mostPieces == 0 && len(suspects) > fewPieces:
		e.mostPieces = fewPieces
	case slow && e.mostPieces != 1:
		e.mostPieces = 1
	default:
		e.outcomes[failureName(suspects)] = hang
		e.abandoned = "the device is left alone after " + hang.Detail
	}
}

// failureName is the name under which a failure of the cases is recorded.
func failureName(cases []string) string {
	if len(cases) == 1 {
		return cases[0]
	}
	return facts.Combined
}

// byProbe gives each probe the worst outcome of its cases, and says which widths had it.
func (e *exercise) byProbe() []facts.Outcome {
	var probes []facts.Outcome
	type failure struct {
		probe   string
		gravity int
	}
	widths := map[failure][]string{}
	for _, c := range e.cases {
		outcome, tried := e.outcomes[c.Name]
		if !tried {
			outcome = facts.Outcome{Result: facts.Skipped, Detail: e.abandoned}
		}
		outcome.Probe = c.Probe
		if outcome.Bad() && c.Vector != "" && outcome.Vectors == nil {
			kind := failure{c.Probe, outcome.Rank()}
			widths[kind] = append(widths[kind], c.Vector)
		}
		last := len(probes) - 1
		switch {
		case last < 0 || probes[last].Probe != c.Probe:
			probes = append(probes, outcome)
		case outcome.WorseThan(probes[last]):
			probes[last] = outcome
		}
	}
	for i, outcome := range probes {
		probes[i].Vectors = widths[failure{outcome.Probe, outcome.Rank()}]
	}
	// These can fail without having been asked for.
	for _, name := range []string{battery.Context, battery.Simplest, facts.Combined, facts.Release, facts.Exit} {
		outcome := e.outcomes[name]
		outcome.Probe = name
		if outcome.Bad() && !slices.ContainsFunc(probes, func(o facts.Outcome) bool { return o.Probe == name }) {
			probes = append(probes, outcome)
		}
	}
	return probes
}
