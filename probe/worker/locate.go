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

// failedCases are those that did not pass in one worker, before it is known which of them is at fault.
type failedCases struct {
	// job is all that the worker was to run.
	job      []string
	suspects []string
	outcomes map[string]facts.Outcome
}

func (s *failedCases) add(name string, outcome facts.Outcome) {
	s.suspects = append(s.suspects, name)
	s.outcomes[name] = outcome
}

func (s *failedCases) first() facts.Outcome { return s.outcomes[s.suspects[0]] }

// recursIn reports whether one of the suspects failed in another attempt too.
func (s *failedCases) recursIn(a *attempt) bool {
	suspected := func(name string) bool { return slices.Contains(s.suspects, name) }
	if a.failure != nil && slices.ContainsFunc(a.suspects, suspected) {
		return true
	}
	return slices.ContainsFunc(a.done, func(o facts.Outcome) bool { return o.Bad() && suspected(o.Probe) })
}

// prerequisites come first in their worker, and nothing after them can pass without them.
// Each has the reason for skipping the rest.
var prerequisites = map[string]string{
	battery.Context: "no context could be created",
	battery.Fresh:   "the simplest kernel fails",
}

// locate finds which of the suspects is at fault, and records that.
func (e *exercise) locate(s failedCases) {
	name := s.suspects[0]
	switch {
	case e.abandoned != "":
		e.recordAsIs(s)
	case prerequisites[name] != "":
		s.job = s.suspects
		e.confirm(s)
		if e.outcomes[name].Steady() {
			e.abandoned = cmp.Or(e.abandoned, prerequisites[name])
		}
	case len(s.job) == 1 || name == facts.Release || name == facts.Exit:
		e.confirm(s)
	default:
		e.narrow(s)
	}
	// A device that fails at random would seem to have faults that it does not have.
	const mostIntermittent = 2
	if e.intermittentFailures() > mostIntermittent {
		e.abandoned = cmp.Or(e.abandoned, "the device fails now and then")
	}
}

func (e *exercise) intermittentFailures() (count int) {
	for _, outcome := range e.outcomes {
		count += outcome.Failures
	}
	return count
}

// recordAsIs records the suspects' outcomes with no further try.
func (e *exercise) recordAsIs(s failedCases) {
	for _, name := range e.untried(s.suspects) {
		outcome := s.outcomes[name]
		if len(s.suspects) > 1 && !outcome.Completed {
			outcome.Vectors = []string{} // it is not known which
		}
		e.outcomes[name] = outcome
	}
}

// runAgain runs the job once more. If it had crashed, this worker records where.
func (e *exercise) runAgain(s failedCases) *attempt {
	placing := *e
	placing.subject.PlaceCrash = unplaced(s.first().Fault)
	a := placing.runCases(s.job)
	if a.failure != nil {
		copyPlace(s.first().Fault, a.failure.Fault)
	}
	return a
}

// repeat runs the job again, and returns its outcome with the count if it does not always fail.
func (e *exercise) repeat(s failedCases) facts.Outcome {
	failures := 1
	for tries := 2; tries <= mostTries; tries++ {
		a := e.runAgain(s)
		if a.failure != nil && a.failure.Result == facts.TimedOut {
			e.abandoned = "the device is left alone after " + a.failure.Detail
			return *a.failure
		}
		if !s.recursIn(a) {
			return s.first().Counted(failures, tries)
		}
		failures++
	}
	return s.first()
}

// confirm repeats a failure that cannot be narrowed any further, and records it.
func (e *exercise) confirm(s failedCases) {
	name, outcome := s.suspects[0], e.repeat(s)
	if outcome.Intermittent() && outcome.FromOutside() { // and without that, it passed
		outcome = facts.Outcome{Result: facts.Passed}
	}
	if earlier := e.outcomes[name]; earlier.Intermittent() && outcome.Intermittent() {
		outcome = outcome.Counted(earlier.Failures+outcome.Failures, earlier.Tries+outcome.Tries)
	}
	e.outcomes[name] = outcome
}

// narrow tries the suspects again in smaller groups.
func (e *exercise) narrow(s failedCases) {
	const mostNarrowed = 2 // enough to show a pattern; each costs five builds
	last := s.suspects[len(s.suspects)-1]
	if !strings.HasPrefix(last, "buffer.") && last != battery.Repeat {
		e.try([]string{battery.Simplest})
	}
	// Where only values are wrong, it is still worth knowing what builds and launches.
	switch outcome := e.outcomes[battery.Simplest]; {
	case !outcome.Steady():
	case !outcome.Completed:
		e.abandoned = cmp.Or(e.abandoned, "the simplest kernel fails")
		return
	case s.first().Completed:
		e.recordAsIs(s)
		return
	}

	suspects := e.untried(s.suspects)
	if len(suspects) > 1 && e.caseOf(suspects[0]).Probe == e.caseOf(suspects[len(suspects)-1]).Probe {
		e.narrowed++
		if e.narrowed > mostNarrowed {
			e.recordAsIs(s)
			return
		}
	}
	for _, part := range split(suspects) {
		e.try(part)
	}
	allPassed := !slices.ContainsFunc(s.suspects, func(name string) bool {
		return e.outcomes[name].Result != facts.Passed
	})
	if allPassed {
		e.explainTogether(s)
	}
}

// explainTogether records a failure that none of its suspects has in a smaller group.
func (e *exercise) explainTogether(s failedCases) {
	if e.outcomes[facts.Combined].Steady() || s.first().FromOutside() {
		return
	}
	outcome := e.repeat(s)
	if outcome.Intermittent() {
		tries := outcome.Tries + 1 // the smaller groups were a try too
		e.outcomes[failureName(s.suspects)] = outcome.Counted(outcome.Failures, tries)
		return
	}
	// A refusal of the same kernel in a worker of its own only means that it was too large.
	if outcome.Call != "" && e.abandoned == "" && s.recursIn(e.runCases(s.suspects)) {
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
				index[key] = len(parts)
				parts = append(parts, nil)
			}
			parts[index[key]] = append(parts[index[key]], name)
		}
		if len(parts) > 1 {
			return parts
		}
	}
	return [][]string{names}
}
