package checks

import (
	"slices"

	"cldoctor/probe/facts"
)

// Proof is how the trial of a remedy went; "" means that it was not tried.
type Proof string

// The proofs.
const (
	// ProofProven means that the fault repeats without the remedy, and is gone with it.
	ProofProven Proof = "proven"
	// ProofInsufficient means that it was tried, and did not help on its own.
	ProofInsufficient Proof = "insufficient"
)

// Reach is how far a driver got in a trial.
type Reach string

// The reaches.
const (
	Loads       Reach = "loads"
	ListsDevice Reach = "lists-device"
	RunsKernels Reach = "runs-kernels"
)

// Goal says what a remedy must bring about.
type Goal struct {
	// Start is what the trial and its control share, such as the driver that they are about.
	Start facts.Change
	// Met reports whether the fault is gone in a trial that did not crash.
	Met func(*facts.Trial) bool
	// failing is a probe that shows the fault, so that the control need not run all.
	failing string
}

// ListOnly is the goal for devices on which no kernel may be run.
func (g Goal) ListOnly() Goal {
	g.Start.ListOnly = true
	return g
}

// Through is the goal for one driver, with those that crash left out so that they spoil nothing.
func (g Goal) Through(d *facts.Driver) Goal {
	g.Start.Driver = d.File()
	return g
}

// NewDevice is the goal that a device appears which no driver lists now.
func (m *Machine) NewDevice() Goal {
	return Goal{Met: func(t *facts.Trial) bool { return len(m.Gained(t)) > 0 }}
}

// Lists is the goal that programs see all of these devices, or a new one.
func (m *Machine) Lists(devices []facts.Device) Goal {
	return Goal{Met: func(t *facts.Trial) bool {
		missing := func(d facts.Device) bool { return !sameIn(t, d).Known() }
		return len(m.Gained(t)) > 0 || (len(devices) > 0 && !slices.ContainsFunc(devices, missing))
	}}
}

// Passes is the goal that a device which fails now passes every probe.
func (m *Machine) Passes(d facts.Device) Goal {
	goal := Goal{Start: facts.Change{Driver: m.FileOf(d)}}
	if d.Trial != nil {
		goal.Start = d.Trial.Change
	}
	goal.Start.Retest = []string{d.Key}
	goal.Met = func(t *facts.Trial) bool {
		again := sameIn(t, d)
		if !again.Known() { // a variable can be part of its name
			again, _ = First(m.Gained(t), func(other facts.Device) bool {
				return other.Platform.Properties.Name() == d.Platform.Properties.Name() && other.Index == d.Index &&
					other.Properties.Type() == d.Properties.Type()
			})
		}
		return again.Known() && len(again.Probes) > 0 && len(again.SteadyFailures()) == 0
	}
	if first, found := First(d.SteadyFailures(), facts.Outcome.InBattery); found {
		goal.failing = first.Probe
	}
	return goal
}

// Recovers is the goal for a driver that fails in any way: to pass its probes, or else to list its devices.
func (m *Machine) Recovers(d *facts.Driver) Goal {
	for _, device := range m.DevicesOf(d) {
		if len(device.SteadyFailures()) > 0 {
			return m.Passes(device)
		}
	}
	return m.Lists(m.DevicesOf(d)).Through(d)
}

func sameIn(trial *facts.Trial, d facts.Device) facts.Device {
	same, _ := First(trial.Devices(), func(other facts.Device) bool { return other.Key == d.Key })
	return same
}

func (g Goal) metIn(trial *facts.Trial) bool { return len(trial.Faults) == 0 && g.Met(trial) }

// TrialOf tries a finding's remedy. It is refused unless every action can be tried, and the finding was asked for.
func (m *Machine) TrialOf(f Finding, goal Goal) *facts.Trial {
	change := goal.Start
	for _, action := range f.Remedy.actions {
		step, can := action.(triable)
		if !can {
			return &facts.Trial{Refused: "the remedy cannot be tried"}
		}
		step.apply(m, &change)
	}
	if len(f.Remedy.actions) == 0 || !m.Wants(f.ID) {
		return &facts.Trial{Refused: "there is nothing to try"}
	}
	return m.Try(change)
}

// Prove tries a finding's remedy, and records how that went. It is the only way to a proof.
// The finding stands either way, also in a saved report that does not hold the trial.
func (m *Machine) Prove(f Finding, goal Goal) Finding {
	m.Known(func() { f, _ = m.Confirm(f, goal) })
	return f
}

// Confirm is Prove for a finding that holds only if its remedy cures.
func (m *Machine) Confirm(f Finding, goal Goal) (tried Finding, cures bool) {
	trial := m.TrialOf(f, goal)
	switch {
	case trial.Refused != "":
		return f, false
	case !goal.metIn(trial):
		f.Remedy.Proof = ProofInsufficient
		return f, false
	case m.goneAnyway(goal):
		return f, false
	}
	if slices.ContainsFunc(f.Remedy.actions, m.overridden) { // there is nothing to type that was tried
		f = f.Seen("the program's own command sets the variable; with the change below, the fault was gone")
	} else {
		f.Remedy.Proof, f.Remedy.Reached = ProofProven, m.reach(trial, goal)
	}
	// A failure that a remedy only gets round can still follow from another fault.
	if f.Certainty == Observed || f.Certainty == Guessed {
		f.Certainty, f.Suspected = Proven, false
	}
	return f, true
}

// goneAnyway runs the control: the same trial without the remedy. Where that would
// hang, or a saved report lacks it, the first sight of the fault is the control.
func (m *Machine) goneAnyway(goal Goal) (gone bool) {
	control := goal.Start
	control.Probe = goal.failing
	m.Known(func() {
		trial := m.Try(control)
		gone = trial.Refused == "" && goal.metIn(trial)
	})
	return gone
}

func (m *Machine) reach(trial *facts.Trial, goal Goal) Reach {
	tested := Filter(trial.Devices(), func(d facts.Device) bool { return len(d.Probes) > 0 })
	switch {
	case len(tested) > 0 && len(Filter(tested, facts.Device.RunsKernels)) == len(tested):
		return RunsKernels
	case len(m.Gained(trial)) > 0 || len(tested) > 0:
		return ListsDevice
	}
	// Other drivers' devices say nothing about the one that the trial is about.
	for _, d := range m.Listed() {
		if sameIn(trial, d).Known() && (goal.Start.Driver == "" || goal.Start.Driver == m.FileOf(d)) {
			return ListsDevice
		}
	}
	return Loads
}
