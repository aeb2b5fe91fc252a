// Package require holds a machine against what a job needs of it.
package require

import (
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
)

// Rules are this package's findings.
var Rules checks.Rules

// UnmetID is the finding for a requirement that is missed.
const UnmetID = "require.unmet"

var unmet = Rules.Add(checks.Rule{
	ID: UnmetID, Severity: checks.Error, Summary: "no device meets the requirements",
	Why:    "A requirement is met only by a device that satisfies all the terms, that programs can reach, and that has just run kernels.",
	Advice: "Fix any fault above, run the job on another machine, or ask for less.",
})

// Requirement is all the terms of --require.
type Requirement struct {
	terms   []term
	devices int
}

type term struct {
	text string
	test test
}

// Parse reads the terms of --require.
func Parse(texts []string) (Requirement, error) {
	var r Requirement
	for _, text := range texts {
		key, value, hasValue := strings.Cut(strings.ToLower(text), "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		t, err := term{text: strings.TrimSpace(text)}, error(nil)
		if r.devices = max(r.devices, 1); key == "devices" {
			var count int
			count, err = positive(value)
			r.devices = max(r.devices, count)
		} else {
			t.test, err = parseTerm(key, value, hasValue)
			r.terms = append(r.terms, t)
		}
		if err != nil {
			return r, fmt.Errorf("--require %q: %w", text, err)
		}
	}
	return r, nil
}

// Measures reports whether a term needs the work-group limit to be measured.
func (r Requirement) Measures() bool {
	return slices.ContainsFunc(r.terms, func(t term) bool { return strings.HasPrefix(strings.ToLower(t.text), "work-group") })
}

func (r Requirement) lacks(m *checks.Machine, d probe.Device) (lacks []string) {
	for _, t := range r.terms {
		if met, has := t.test(m, d); !met {
			lacks = append(lacks, t.text+": "+has)
		}
	}
	switch {
	case !d.RunsKernels():
		lacks = append(lacks, "it has not run kernels")
	case !d.Reachable():
		lacks = append(lacks, "programs do not reach it until another finding is fixed")
	}
	return lacks
}

// Check reports the requirement if too few devices meet it.
func (r Requirement) Check(m *checks.Machine) []checks.Finding {
	var meeting, missing []probe.Device
	for _, d := range m.Devices() {
		// Two drivers for one card are one device.
		twin := func(other probe.Device) bool {
			return d.Properties.PCIAddress() != "" && other.Properties.PCIAddress() == d.Properties.PCIAddress()
		}
		if len(r.lacks(m, d)) > 0 {
			missing = append(missing, d)
		} else if !slices.ContainsFunc(meeting, twin) {
			meeting = append(meeting, d)
		}
	}
	if len(meeting) >= r.devices {
		return nil
	}
	wanted := strings.Join(append(checks.Map(r.terms, func(t term) string { return t.text }), "working kernels"), ", ")
	f := unmet.Found("no device has all of: %s", wanted)
	if len(meeting) > 0 {
		f = unmet.Found("%d devices are required, and only %d can be used", r.devices, len(meeting)).
			Seenf("with %s: %s", wanted, strings.Join(checks.Map(meeting, probe.Device.Name), ", "))
	}
	if len(missing) == 0 {
		return []checks.Finding{f.Seenf("the machine has %s", checks.Count(len(meeting), "device"))}
	}
	closest := slices.MinFunc(missing, func(a, b probe.Device) int { return len(r.lacks(m, a)) - len(r.lacks(m, b)) })
	return []checks.Finding{f.Seenf("closest is %s, which lacks:", closest.Name()).Seen(checks.Map(r.lacks(m, closest), checks.Indent)...)}
}
