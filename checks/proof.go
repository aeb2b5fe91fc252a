package checks

import (
	"maps"
	"slices"
	"strings"

	"cldoctor/probe"
)

// Proof is how a trial of a remedy went; "" means that it was not tried.
type Proof string

// The proofs.
const (
	Proven Proof = "proven"
	// Insufficient means that it was tried, and did not help on its own.
	Insufficient Proof = "insufficient"
)

// ProofOf judges a trial by whether it reached its goal.
func ProofOf(trial *probe.Trial, reached bool) Proof {
	switch {
	case trial.Refused != "":
		return ""
	case reached && len(trial.Faults) == 0:
		return Proven
	}
	return Insufficient
}

// Reveals tries whether a change brings up a device that no driver lists now.
func (m *Machine) Reveals(change probe.Change) Proof {
	trial := m.Try(change)
	return ProofOf(trial, len(m.Gained(trial)) > 0)
}

// Shows tries whether a change lists the given devices, or new ones, with no crash.
func (m *Machine) Shows(change probe.Change, devices []probe.Device) Proof {
	trial := m.Try(change)
	return ProofOf(trial, len(m.Gained(trial)) > 0 || len(devices) > 0 && !slices.ContainsFunc(devices, func(d probe.Device) bool {
		_, listed := in(trial, d)
		return !listed
	}))
}

// Cures tries whether a device passes under a change that was begun with Again.
func (m *Machine) Cures(change probe.Change, d probe.Device) Proof {
	trial := m.Try(change)
	again, listed := in(trial, d)
	return ProofOf(trial, listed && len(again.Probes) > 0 && len(again.SteadyFailures()) == 0)
}

func in(trial *probe.Trial, d probe.Device) (probe.Device, bool) {
	return First(trial.Devices(), func(other probe.Device) bool { return other.Key == d.Key })
}

// About is the change that tries a driver again, to which a remedy is then added.
func About(d *probe.Driver) probe.Change { return probe.Change{Driver: d.File()} }

// Without is the change with variables unset.
func Without(change probe.Change, names ...string) probe.Change {
	change.Unset = slices.Concat(change.Unset, names)
	return change
}

// With is the change with variables set.
func With(change probe.Change, variables map[string]string) probe.Change {
	for name, value := range variables {
		change = change.Setting(name, value)
	}
	return change
}

// Prepending is the change with elements put before a list such as LD_PRELOAD, and the command that does so.
func (m *Machine) Prepending(change probe.Change, name string, elements ...string) (probe.Change, string) {
	value := strings.Join(elements, ":")
	if m.Host.Env[name] == "" {
		return change.Setting(name, value), Export(name, value)
	}
	return change.Setting(name, value+":"+m.Host.Env[name]), Export(name, value) + `:"$` + name + `"`
}

// Exports is the commands that set variables.
func Exports(variables map[string]string) []string {
	return Map(slices.Sorted(maps.Keys(variables)), func(name string) string { return Export(name, variables[name]) })
}

// Retry is the change that tries an ailing driver again, and how to judge it.
func (m *Machine) Retry(d *probe.Driver) (probe.Change, func(probe.Change) Proof) {
	if device, fails := First(m.DevicesOf(d), func(d probe.Device) bool { return len(d.SteadyFailures()) > 0 }); fails {
		return m.Again(device), func(change probe.Change) Proof { return m.Cures(change, device) }
	}
	return About(d), func(change probe.Change) Proof { return m.Shows(change, m.DevicesOf(d)) }
}

// Blame tries each driver without each variable, and reports those without which it
// gains a device or cures one. Choosing some of several devices is no fault.
func (m *Machine) Blame(rule *Rule, drivers []*probe.Driver, names ...string) (found []Finding) {
	for _, d := range drivers {
		for _, name := range names {
			if f, guilty := m.blame(rule, d, name); guilty {
				found = append(found, f)
			}
		}
	}
	return found
}

func (m *Machine) blame(rule *Rule, d *probe.Driver, name string) (f Finding, guilty bool) {
	value, set := m.Env(name)
	if !set || d.Path == "" {
		return f, false
	}
	f = rule.Found("%s keeps %s from working", name, m.Label(d)).Seenf("%s=%s", name, value).Run(Unset(name)).Proved(Proven)
	// Hidden devices may be another job's, so they are only listed.
	listing := Without(probe.Change{Driver: d.File(), ListOnly: true}, name)
	if devices := m.DevicesOf(d); len(devices) > 0 && !m.Ailing(d) {
		hidden := m.Gained(m.Try(listing))
		f.Title, f.Remedy.Text = name+" hides "+Count(len(hidden), "device"), "If that is not meant, unset it."
		return f.As(Info), len(hidden) > 0
	}
	if m.Vendor != nil && slices.Contains(m.Vendor.Assigning, name) {
		f.Remedy.Text += " If a scheduler set it, ask that for a GPU instead."
		return f.Explaining(m.Behind(d)...), m.Reveals(listing) == Proven
	}
	change, prove := m.Retry(d)
	return f.Explaining(m.Behind(d)...), prove(Without(change, name)) == Proven
}
