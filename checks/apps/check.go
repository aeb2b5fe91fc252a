package apps

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Checks say why an application does not use a device that works.
var Checks = []*checks.Check{
	{Name: "saved settings", Needs: checks.NeedsDrivers, Borrows: true, Run: savedSettings},
	{Name: "application", Needs: checks.NeedsProgram, Borrows: true, Run: explainRun},
}

// savedSettings is for check. They may be meant, so they are only worth knowing.
func savedSettings(m *checks.Machine) (found []checks.Finding) {
	gpus := checks.Filter(reachable(m), isAccelerated)
	if m.Run != nil || len(gpus) == 0 {
		return nil
	}
	for _, a := range All {
		for _, s := range a.switches(m) {
			if s.Saved && slices.ContainsFunc(gpus, s.bars) {
				found = append(found, s.As(checks.Info))
			}
		}
	}
	return found
}

// switches is empty where a saved report lacks the facts.
func (a *App) switches(m *checks.Machine) (all []Switch) {
	if a.Switches == nil || !m.Known(func() { all = a.Switches(m) }) {
		return nil
	}
	return all
}

func (s Switch) bars(d facts.Device) bool { return s.Bars == nil || s.Bars(d) }

func reachable(m *checks.Machine) []facts.Device {
	return checks.Filter(m.Listed(), facts.Device.Reachable)
}

func isAccelerated(d facts.Device) bool { return !d.Properties.OnHost() }

// NeedDevices reports whether the devices must be listed to judge a run, even if kernels ran.
func NeedDevices(run *facts.Run) bool {
	return slices.ContainsFunc(Of(run), func(a *App) bool {
		endedLate := func(n Need) bool { return n.Late != nil && n.Late(run) }
		return run.Library != "" && (a.Remembers || slices.ContainsFunc(a.Needs, endedLate))
	})
}

func explainRun(m *checks.Machine) (found []checks.Finding) {
	otherFiles := m.Run.Elsewhere != nil && m.Run.Elsewhere.Unchecked != ""
	if m.Run.Story == nil || m.Run.Simulation != nil || otherFiles {
		return nil
	}
	wanted := checks.Filter(reachable(m), isAccelerated)
	if len(wanted) == 0 {
		wanted = reachable(m)
	}
	for _, a := range Of(m.Run) {
		found = append(found, use{m, a, wanted}.explain()...)
	}
	return found
}

// use is one run of an application.
type use struct {
	*checks.Machine
	app *App
	// wanted are the devices that a person would want it to use: the processor only if there is no other.
	wanted []facts.Device
}

func (u use) explain() (found []checks.Finding) {
	// A setting is beside the point for a device that the application could not use anyway.
	var suitable []facts.Device
	for _, d := range u.wanted {
		if f, lacks := u.shortfall(d); lacks {
			found = append(found, f)
		} else {
			suitable = append(suitable, d)
		}
	}
	for _, s := range u.app.switches(u.Machine) {
		if u.heldBackBy(s, suitable) {
			found = append(found, u.graded(s.Finding, s.Bars == nil))
		}
	}
	return checks.Map(found, func(f checks.Finding) checks.Finding { return f.At(checks.Program.Whole()) })
}

// heldBackBy reports whether a switch is why the application left some of the devices alone.
func (u use) heldBackBy(s Switch, devices []facts.Device) bool {
	spares := func(d facts.Device) bool { return !s.bars(d) }
	switch {
	case s.Saved && s.Bars == nil:
		return true
	case s.Saved:
		return slices.ContainsFunc(devices, func(d facts.Device) bool { return s.bars(d) && !u.opened(d) })
	case u.openedWanted():
		return false
	case s.Bars == nil:
		return true
	}
	// To choose among devices is no fault while one of those that are wanted is left.
	return u.Run.Library != "" && len(devices) > 0 && !slices.ContainsFunc(devices, spares)
}

// shortfall is the finding for a device that the application came across, and that lacks what it needs.
func (u use) shortfall(d facts.Device) (f checks.Finding, lacks bool) {
	unmet := checks.Filter(u.app.Needs, func(n Need) bool {
		if n.Late != nil {
			return u.opened(d) && n.Late(u.Run) && n.Lacking(d)
		}
		return !u.opened(d) && metPlatform(u.Run, d) && n.Lacking(d)
	})
	if len(unmet) == 0 {
		return f, false
	}
	first := unmet[0]
	f = first.Rule.Found("%s cannot use %s: it needs %s", u.app.Name, d.Name(), first.What)
	for _, n := range unmet {
		f = f.Seenf("%s; it needs %s", answer(d, n.Property), n.What)
	}
	if first.Advice != "" {
		f = f.Fix(first.Advice)
	}
	switch {
	case first.Late != nil:
		return f, true
	case !isAccelerated(d) && !u.app.Insists: // nothing is lost, and whatever hides a GPU says more
		return f.Known(checks.Inferred).As(checks.Info), true
	}
	return u.graded(f, false), true
}

// graded gives a finding the severity of what came of it. total means that it rules out every device.
func (u use) graded(f checks.Finding, total bool) checks.Finding {
	switch {
	case f.Severity == checks.Info, u.openedWanted() && !total:
		return f.As(checks.Info)
	case u.app.Insists && u.Run.ExitStatus != 0 && u.Run.Contexts == 0:
		return f.As(checks.Error)
	}
	return f.As(checks.Warning)
}

func (u use) opened(d facts.Device) bool { return met(u.Run, d).Opened }

// openedWanted needs no list of the devices, which a run that went well does not have.
func (u use) openedWanted() bool {
	openedGPU := slices.ContainsFunc(u.Run.Story.Devices, func(d facts.MetDevice) bool {
		return d.Opened && d.Type != cl.CPU
	})
	return openedGPU || slices.ContainsFunc(u.wanted, u.opened)
}

// met is what a run did with a device. It has no name if the program never asked about it.
func met(run *facts.Run, d facts.Device) facts.MetDevice {
	found, _ := checks.First(run.Story.Devices, func(met facts.MetDevice) bool { return met.Is(d) })
	return found
}

func metPlatform(run *facts.Run, d facts.Device) bool {
	return slices.ContainsFunc(run.Story.Platforms, func(p facts.MetPlatform) bool {
		return p.Name == d.Platform.Properties.Name()
	})
}
