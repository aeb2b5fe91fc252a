package checks

import (
	"slices"

	"cldoctor/probe/facts"
)

// Explained reports whether an earlier finding has seen a fault that accounts for a driver's failure.
// Only a check that NeedsFindings may ask.
func (m *Machine) Explained(d *facts.Driver) bool {
	g := m.graph()
	parts := m.partsOf(d)
	return slices.ContainsFunc(m.Earlier, func(f Finding) bool {
		seen := f.Certainty.rank() >= Observed.rank() && !f.remark && !f.IsOpen()
		return seen && slices.ContainsFunc(parts, func(part Part) bool {
			before := g.before(part)
			return slices.ContainsFunc(f.parts, func(broken Part) bool { return before[broken] || broken == part })
		})
	})
}

// Concerns reports whether a finding is about a driver or its devices, or about something that waits for those.
func (m *Machine) Concerns(f Finding, d *facts.Driver) bool {
	g := m.graph()
	own := slices.Concat(m.partsOf(d), []Part{Library.OfDriver(d), Setup.OfDriver(d)}, Map(m.DevicesOf(d), Feature.OfDevice))
	return slices.ContainsFunc(f.parts, func(part Part) bool {
		waits := part.Layer == Coverage || part.Layer == AnyDevice
		return slices.Contains(own, part) || (waits && g.before(part)[Driver.OfDriver(d)])
	})
}

// partsOf lists a driver and those of its devices that fail.
func (m *Machine) partsOf(d *facts.Driver) []Part {
	return append(Map(Filter(m.DevicesOf(d), m.DeviceFails), Device.OfDevice), Driver.OfDriver(d))
}
