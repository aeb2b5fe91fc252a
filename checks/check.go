package checks

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Check is one question about a machine. It learns all that it knows from the
// Machine, so it judges a saved report as it does a live one. Checks are
// independent: none sees another's findings, and their order decides nothing.
type Check struct {
	// Name tells it from the other checks of its vendor or package, such as "firmware".
	Name string
	// Needs is what a command must have gathered for it to run.
	Needs Need
	// Rules are all that it can report. It does not run if --only and --skip leave none of them.
	Rules []*Rule
	// Borrows means that it also reports rules that belong to others, and so always runs.
	Borrows bool
	Run     func(*Machine) []Finding
}

// Need is a stage of a diagnosis.
type Need string

// The stages.
const (
	// NeedsLoader is only the libOpenCL that programs get. Every command knows that.
	NeedsLoader Need = "loader"
	// NeedsFiles is the file system, which a tree that is not running has too.
	NeedsFiles Need = "files"
	// NeedsHardware is a running machine. Such a check loads no driver, and so
	// also runs where that would be unsafe. It is for explaining a veto.
	NeedsHardware Need = "hardware"
	// NeedsListing is the drivers' answers about their devices.
	NeedsListing Need = "listing"
	// NeedsProbes is the battery's results.
	NeedsProbes Need = "probes"
	// NeedsDrivers is all of those, and drivers that may be tried again. Most checks need this.
	NeedsDrivers Need = "drivers"
	// NeedsFindings is also what those checks found. It is for the search for causes that they do not know.
	NeedsFindings Need = "findings"

	// NeedsBinary, NeedsSource, NeedsProgram and NeedsSimulation are a person's own work.
	NeedsBinary     Need = "binary"
	NeedsSource     Need = "source"
	NeedsProgram    Need = "program"
	NeedsSimulation Need = "simulation"
)

// Needs lists them all.
var Needs = []Need{
	NeedsLoader, NeedsFiles, NeedsHardware, NeedsListing, NeedsProbes, NeedsDrivers, NeedsFindings,
	NeedsBinary, NeedsSource, NeedsProgram, NeedsSimulation,
}

// Apply runs a check, and returns its findings with their commands written out.
// A check that panics, or reports a rule that it did not declare, gives an error.
func (m *Machine) Apply(check *Check) (found []Finding, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			found, err = nil, fmt.Errorf("%v, at %s", cause, panicSite())
		}
	}()
	found = Each(m, []*Check{check}, func(check *Check) []Finding { return check.Run(m) })
	for i, f := range found {
		if !check.Borrows && !slices.Contains(check.Rules, f.rule) {
			return nil, fmt.Errorf("it reports %s, which is not among its Rules", f.ID)
		}
		found[i] = m.withPremise(f)
		found[i].Remedy = m.spell(m.placed(found[i]))
	}
	return found, nil
}

// withPremise leaves the rule's own remedy where a saved report lacks the facts for a better one.
func (m *Machine) withPremise(f Finding) Finding {
	if f.detail != fromMessage || f.rule.Premise == nil {
		return f
	}
	var checked Finding
	if !m.Known(func() { checked = f.rule.Premise(m, f) }) {
		return f
	}
	return checked
}

// panicSite is the file and line of the panic that is being recovered from.
func panicSite() string {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	belowPanic := false
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if belowPanic && strings.HasPrefix(frame.Function, "cldoctor/") {
			return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		}
		belowPanic = belowPanic || frame.Function == "runtime.gopanic"
	}
	return "an unknown line"
}

// Each judges items one by one. If a saved report lacks a fact about one, only that one goes unjudged.
func Each[T any](m *Machine, items []T, judge func(T) []Finding) (all []Finding) {
	for _, item := range items {
		var found []Finding
		if m.Known(func() { found = judge(item) }) {
			all = append(all, found...)
		} else {
			m.Unjudged++
		}
	}
	return all
}
