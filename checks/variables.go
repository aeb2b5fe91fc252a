package checks

import (
	"slices"

	"cldoctor/probe/facts"
)

// BlameVariables tries each driver without each variable, and reports those without
// which it gains a device or is cured. Choosing some of several devices is no fault.
func (m *Machine) BlameVariables(rule *Rule, drivers []*facts.Driver, names ...string) (found []Finding) {
	for _, d := range drivers {
		found = append(found, Each(m, names, func(name string) []Finding { return m.blame(rule, d, name) })...)
	}
	return found
}

func (m *Machine) blame(rule *Rule, d *facts.Driver, name string) []Finding {
	value, set := m.Variable(name)
	if !set || d.Path == "" {
		return nil
	}
	f := rule.Found("%s keeps %s from working", name, m.Label(d)).Seenf("%s=%s", name, value).FixBy(Unset{name})
	// Hidden devices may be another job's, so they are only listed.
	goal := m.NewDevice().Through(d).ListOnly()
	switch {
	case len(m.DevicesOf(d)) > 0 && !m.DriverFails(d):
		hidden := m.Gained(m.TrialOf(f, goal))
		f = f.Titled("%s hides %s", name, Count(len(hidden), "device")).As(Info)
		f = f.Fix("If that is not meant, unset it.", Unset{name})
	case m.assigns(name):
		f = f.Advise("If a batch scheduler set it, ask that for a GPU instead.").At(Setup.OfDriver(d))
	default:
		f, goal = f.At(Setup.OfDriver(d)), m.Recovers(d)
	}
	if f, guilty := m.Confirm(f, goal); guilty {
		return []Finding{f}
	}
	return nil
}

func (m *Machine) assigns(variable string) bool {
	return slices.ContainsFunc(m.Vendors, func(v *Vendor) bool { return slices.Contains(v.Assigning, variable) })
}

// IsSet reports whether any of the variables is set, even to nothing.
func (m *Machine) IsSet(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, set := m.Variable(name)
		return set
	})
}
