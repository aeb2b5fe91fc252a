package worker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cldoctor/probe/battery"
	"cldoctor/probe/facts"
)

// mostTries is how often in a row something must fail to count as always failing.
const mostTries = 3

// setback is cases that did not pass in one worker, before anything is blamed for it.
type setback struct {
	// job is all that the worker was to run.
	job      []string
	suspects []string
	outcomes map[string]facts.Outcome
}

func (s *setback) add(name string, outcome facts.Outcome) {
	s.suspects, s.outcomes[name] = append(s.suspects, name), outcome
}

func (s *setback) first() facts.Outcome { return s.outcomes[s.suspects[0]] }

// in reports whether an attempt met the setback again.
func (s *setback) in(a *attempt) bool {
	suspected := func(name string) bool { return slices.Contains(s.suspects, name) }
	if a.failure != nil && slices.ContainsFunc(a.suspects, suspected) {
		return true
	}
	return slices.ContainsFunc(a.done, func(o facts.Outcome) bool { return o.Bad() && suspected(o.Probe) })
}

// foundations come first in their worker, and nothing after them can pass without them.
var foundations = map[string]string{battery.Context: "no context could be created", battery.Fresh: "the simplest kernel fails"}

// locate finds which of the suspects a setback belongs to, and records that.
func (e *exercise) locate(s setback) {
	name := s.suspects[0]
	switch {
	case e.abandoned != "":
		e.blame(s)
	case foundations[name] != "":
		s.job = s.suspects
		e.confirm(s)
		if e.outcomes[name].Steady() {
			e.abandoned = cmp.Or(e.abandoned, foundations[name])
		}
	case len(s.job) == 1 || name == facts.Release || name == facts.Exit:
		e.confirm(s)
	default:
		e.narrow(s)
	}
	// Failing all over the place, it would seem to have faults that it does not have.
	if e.intermittentFailures() > 2 {
		e.abandoned = cmp.Or(e.abandoned, "the device fails now and then")
	}
}

func (e *exercise) intermittentFailures() (count int) {
	for _, outcome := range e.outcomes {
		count += outcome.Failures
	}
	return count
}

// blame takes a setback as it stands.
func (e *exercise) blame(s setback) {
	for _, name := range e.untried(s.suspects) {
		outcome := s.outcomes[name]
		if len(s.suspects) > 1 && !outcome.Completed {
			outcome.Vectors = []string{} // it is not known which
		}
		e.outcomes[name] = outcome
	}
}

// repeat runs a setback's job again, and returns its outcome with the count if it does not always fail.
func (e *exercise) repeat(s setback) facts.Outcome {
	failures := 1
	for tries := 2; tries <= mostTries; tries++ {
		a := e.runCases(s.job)
		if a.failure != nil && a.failure.Result == facts.TimedOut {
			e.abandoned = "the device is left alone after " + a.failure.Detail
			return *a.failure
		}
		if !s.in(a) {
			return s.first().Counted(failures, tries)
		}
		failures++
	}
	return s.first()
}

// confirm is for a setback that cannot be made any smaller.
func (e *exercise) confirm(s setback) {
	name, outcome := s.suspects[0], e.repeat(s)
	if outcome.Intermittent() && outcome.FromOutside() { // and without that, it passed
		outcome = facts.Outcome{Result: facts.Passed}
	}
	if earlier := e.outcomes[name]; earlier.Intermittent() && outcome.Intermittent() {
		outcome = outcome.Counted(earlier.Failures+outcome.Failures, earlier.Tries+outcome.Tries)
	}
	e.outcomes[name] = outcome
}

// narrow tries the suspects again in smaller company.
func (e *exercise) narrow(s setback) {
	const mostNarrowed = 2 // enough to show a pattern; each costs five builds
	if last := s.suspects[len(s.suspects)-1]; !strings.HasPrefix(last, "buffer.") && last != battery.Repeat {
		e.try([]string{battery.Simplest})
	}
	// Where only values are wrong, it is still worth knowing what builds and launches.
	switch outcome := e.outcomes[battery.Simplest]; {
	case !outcome.Steady():
	case !outcome.Completed:
		e.abandoned = cmp.Or(e.abandoned, "the simplest kernel fails")
		return
	case s.first().Completed:
		e.blame(s)
		return
	}

	suspects := e.untried(s.suspects)
	if len(suspects) > 1 && e.caseOf(suspects[0]).Probe == e.caseOf(suspects[len(suspects)-1]).Probe {
		if e.narrowed++; e.narrowed > mostNarrowed {
			e.blame(s)
			return
		}
	}
	for _, part := range split(suspects) {
		e.try(part)
	}
	if !slices.ContainsFunc(s.suspects, func(name string) bool { return e.outcomes[name].Result != facts.Passed }) {
		e.explainTogether(s)
	}
}

// explainTogether is for a setback that none of its suspects has in smaller company.
func (e *exercise) explainTogether(s setback) {
	if e.outcomes[facts.Combined].Steady() || s.first().FromOutside() {
		return
	}
	outcome := e.repeat(s)
	if outcome.Intermittent() {
		e.outcomes[standIn(s.suspects)] = outcome.Counted(outcome.Failures, outcome.Tries+1) // the parts were a try too
		return
	}
	// A refusal of the same kernel in a worker of its own only means that it was too large.
	if outcome.Call != "" && e.abandoned == "" && s.in(e.runCases(s.suspects)) {
		return
	}
	who := s.suspects[0]
	if len(s.suspects) > 1 {
		who = fmt.Sprintf("%s and %d more", who, len(s.suspects)-1)
	}
	outcome.Detail = fmt.Sprintf("%s, only together with other probes: %s", who, outcome.Detail)
	e.outcomes[facts.Combined] = outcome
}

// caseOf is the zero Case for one that was not asked for.
func (e *exercise) caseOf(name string) battery.Case {
	if i := slices.IndexFunc(e.cases, func(c battery.Case) bool { return c.Name == name }); i >= 0 {
		return e.cases[i]
	}
	return battery.Case{}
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
	return [][]string{names}
}
