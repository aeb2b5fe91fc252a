package general

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
)

// wants is what a search could find a driver for.
type wants struct {
	hardware []host.Hardware
	// kinds are drivers for a GPU that a sandbox keeps out of the list of hardware.
	kinds []*checks.DriverKind
	// anyDevice means that there is none, and that no registered driver is to blame for that.
	anyDevice bool
}

// wanted leaves out what the cured kinds of driver will provide.
func wanted(m *checks.Machine, cured []*checks.DriverKind) wants {
	unreadable := func(entry icd.Entry) bool { return entry.File.Error == host.Denied }
	if m.Loader.ReadsError == host.Denied || slices.ContainsFunc(m.Loader.Entries, unreadable) {
		return wants{} // any driver could be the one that it names
	}
	lacksDriver := func(h host.Hardware) bool {
		drives := func(kind *checks.DriverKind) bool { return kind.Drives(h) }
		return m.Unused(h) && !slices.ContainsFunc(cured, drives)
	}
	shouldHaveDevice := func(d *facts.Driver) bool {
		kind := m.KindOf(d)
		if kind == nil { // a stale .icd file names no driver at all
			return len(d.Faults) > 0 || (d.Path != "" && d.LoadError != "")
		}
		broken := d.LoadError != "" || len(d.Faults) > 0
		return !m.Running() || broken || kind.Fallback != nil || m.HasUnusedHardware(kind)
	}
	awaitedUnseen := func(kind *checks.DriverKind) bool {
		absent := kind.ICDFile != "" && len(m.DriversOf(kind)) == 0 && !slices.Contains(cured, kind)
		return absent && !slices.ContainsFunc(m.Hardware, kind.Drives) && m.HasUnusedHardware(kind) && len(m.OnDisk(kind)) == 0
	}
	return wants{
		kinds:     checks.Filter(m.Kinds, awaitedUnseen),
		hardware:  checks.Filter(notWorking(m), lacksDriver),
		anyDevice: len(m.Listed()) == 0 && len(cured) == 0 && !slices.ContainsFunc(m.Drivers, shouldHaveDevice),
	}
}

// after is what is still wanted once programs have the devices that a trial gained.
func (w wants) after(m *checks.Machine, trial *facts.Trial) wants {
	for _, d := range m.Gained(trial) {
		w = wants{
			hardware: checks.Filter(w.hardware, func(h host.Hardware) bool { return !m.StandsFor(d, h) }),
			kinds:    checks.Filter(w.kinds, func(kind *checks.DriverKind) bool { return kind != m.KindOfDevice(d) }),
		}
	}
	return w
}

func (w wants) nothing() bool { return !w.anyDevice && len(w.hardware)+len(w.kinds) == 0 }

func (w wants) couldComeFrom(kind *checks.DriverKind) bool {
	return w.anyDevice || slices.Contains(w.kinds, kind) || slices.ContainsFunc(w.hardware, kind.Drives)
}

// servedBy lists the wanted hardware that a trial gained a device for, and reports whether it gained anything wanted.
func (w wants) servedBy(m *checks.Machine, trial *facts.Trial) (served []host.Hardware, serves bool) {
	gained := m.Gained(trial)
	served = checks.Filter(w.hardware, func(h host.Hardware) bool {
		return slices.ContainsFunc(gained, func(d facts.Device) bool { return m.StandsFor(d, h) })
	})
	fits := func(d facts.Device) bool { return w.anyDevice || slices.Contains(w.kinds, m.KindOfDevice(d)) }
	return served, len(served) > 0 || slices.ContainsFunc(gained, fits)
}
