// Package require holds a machine against what a job needs of it.
package require

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// Rules are this package's findings.
var Rules checks.Rules

// UnmetID is the finding for a requirement that is missed.
const UnmetID = "require.unmet"

var unmet = Rules.Add(checks.Rule{
	ID: UnmetID, Severity: checks.Error,
	Summary: "no device meets the requirements",
	Why: "A requirement is met only by a device that satisfies all the terms, that programs can reach, " +
		"and that has just run kernels.",
	Advice: "Fix any fault above, run the job on another machine, or ask for less.",
})

// Requirement is all the terms of --require. The zero value asks for nothing.
type Requirement struct {
	terms []term
	// devices is how many devices must each meet all the terms.
	devices int
}

type term struct {
	// text is the term as it was typed, and key its part before the =.
	text, key string
	test      test
}

// Parse reads the terms of --require.
func Parse(texts []string) (Requirement, error) {
	var r Requirement
	for _, text := range texts {
		if err := r.add(text); err != nil {
			return Requirement{}, fmt.Errorf("--require %q: %w", text, err)
		}
	}
	return r, nil
}

func (r *Requirement) add(text string) error {
	key, value, hasValue := strings.Cut(strings.ToLower(text), "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	if key == "devices" {
		count, err := parsePositive(value)
		r.devices = max(r.devices, count)
		return err
	}
	test, err := parseTerm(key, value, hasValue)
	r.terms = append(r.terms, term{text: strings.TrimSpace(text), key: key, test: test})
	r.devices = max(r.devices, 1)
	return err
}

// Measures reports whether a term needs the work-group limit to be measured.
func (r Requirement) Measures() bool {
	return slices.ContainsFunc(r.terms, func(t term) bool { return t.key == "work-group" })
}

// Check reports the requirement if too few devices meet it.
func (r Requirement) Check() *checks.Check {
	return &checks.Check{Name: "require", Needs: checks.NeedsProbes, Rules: []*checks.Rule{unmet}, Run: r.judge}
}

// candidate is a device, held against the requirement.
type candidate struct {
	facts.Device
	// missed has a line for each term that it does not meet.
	missed []string
	// unusable is why a job could not use it whatever the terms, or "".
	unusable string
	// selected is false if --device left it out, so that it was never tried.
	selected bool
}

func (r Requirement) assess(m *checks.Machine, d facts.Device) candidate {
	c := candidate{Device: d, selected: m.Request.Device.Selects(d)}
	for _, t := range r.terms {
		if met, has := t.test(m, d); !met {
			c.missed = append(c.missed, t.text+": "+has)
		}
	}
	if !d.RunsKernels() {
		c.unusable = "it has not run kernels"
	} else if !d.Reachable() {
		c.unusable = "programs do not reach it until another finding is fixed"
	}
	return c
}

func (c candidate) lacks() []string {
	if c.unusable == "" {
		return c.missed
	}
	return append(slices.Clone(c.missed), c.unusable)
}

// closerFirst goes by the terms before all else: a GPU that fails is closer to type=gpu than a processor that works.
func closerFirst(a, b candidate) int {
	order := cmp.Or(len(a.missed)-len(b.missed), len(a.lacks())-len(b.lacks()))
	switch {
	case order != 0 || a.selected == b.selected:
		return order
	case a.selected:
		return -1
	}
	return 1
}

// candidates lists the devices, the closest first. Two drivers for one card are one device, and the closer one counts.
func (r Requirement) candidates(m *checks.Machine) (all []candidate) {
	assessed := checks.Map(m.Devices(), func(d facts.Device) candidate { return r.assess(m, d) })
	slices.SortStableFunc(assessed, closerFirst)
	listed := map[string]bool{}
	for _, c := range assessed {
		address := c.Properties.PCIAddress()
		if address == "" || !listed[address] {
			all = append(all, c)
		}
		listed[address] = true
	}
	return all
}

func (r Requirement) judge(m *checks.Machine) []checks.Finding {
	var meeting []string
	var others []candidate
	for _, c := range r.candidates(m) {
		if len(c.lacks()) == 0 {
			meeting = append(meeting, c.Name())
		} else {
			others = append(others, c)
		}
	}
	if len(meeting) >= r.devices {
		return nil
	}

	texts := checks.Map(r.terms, func(t term) string { return t.text })
	wanted := strings.Join(append(texts, "working kernels"), ", ")
	f := unmet.Found("no device has all of: %s", wanted)
	if len(meeting) > 0 {
		f = f.Titled("%d devices are required, and only %d can be used", r.devices, len(meeting))
		f = f.Seenf("with %s: %s", wanted, strings.Join(meeting, ", "))
	}
	if len(others) == 0 {
		return []checks.Finding{f.Seenf("the machine has %s", checks.Count(len(meeting), "device"))}
	}
	closest := others[0]
	f = f.Seenf("closest is %s, which lacks:", closest.Name())
	f = f.Seen(checks.Map(closest.lacks(), checks.Indent)...)

	// It follows from the faults of devices only if mending those would meet the requirement.
	broken := checks.Filter(others, candidate.onlyBroken)
	if short := r.devices - len(meeting); len(broken) >= short {
		for _, c := range broken[:short] {
			f = f.At(checks.Work.OfDevice(c.Device)).Known(checks.Unexplained)
		}
	}
	return []checks.Finding{f}
}

// onlyBroken reports whether a device meets every term, and was wanted, but runs no kernels.
func (c candidate) onlyBroken() bool { return len(c.missed) == 0 && c.selected && !c.RunsKernels() }
