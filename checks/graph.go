package checks

import (
	"slices"

	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// graph gives, for each part of one machine, those that it directly depends on.
// Parts that work independently of each other have no path between them: a
// driver's library loads whether or not its kernel driver is bound.
//
//	hardware → kernel driver → node ─┐
//	            library, setup ─────→ driver → device → feature, work
//	                                    ├─→ coverage ← registration
//	                 loader, interposer → together
//	      device, coverage, together, loader → any device → program
type graph map[Part][]Part

func (g graph) link(part Part, needs ...Part) { g[part] = append(g[part], needs...) }

// before is all that a part depends on, at any distance.
func (g graph) before(part Part) map[Part]bool {
	all := map[Part]bool{}
	for pending := slices.Clone(g[part]); len(pending) > 0; pending = pending[1:] {
		if !all[pending[0]] {
			all[pending[0]] = true
			pending = append(pending, g[pending[0]]...)
		}
	}
	return all
}

func (m *Machine) graph() graph {
	g := graph{}
	anyDevice := AnyDevice.Whole()
	g.link(Together.Whole(), Loader.Whole(), Interposer.Whole(), Resources.Whole())
	g.link(anyDevice, Together.Whole())
	g.link(Program.Whole(), anyDevice)
	g.link(Loading.Whole(), Binary.Whole())
	g.link(Work.Whole(), Loading.Whole())
	g.link(Aftermath.Whole(), Program.Whole(), Work.Whole())

	for _, v := range m.Vendors {
		g.link(KernelDriver.ofVendor(v), Hardware.ofVendor(v))
		g.link(DeviceNode.ofVendor(v), KernelDriver.ofVendor(v))
		g.link(anyDevice, DeviceNode.ofVendor(v))
	}
	for _, kind := range m.Kinds {
		g.link(Registration.OfKind(kind), Hardware.ofVendor(kind.vendor))
		g.link(anyDevice, Registration.OfKind(kind), Setup.OfKind(kind))
	}
	for _, h := range m.Hardware {
		m.linkHardware(g, h)
	}
	for _, d := range m.Drivers {
		m.linkDriver(g, d)
	}
	for _, d := range m.Devices() {
		m.linkDevice(g, d)
	}
	return g
}

func (m *Machine) linkHardware(g graph, h host.Hardware) {
	g.link(KernelDriver.OfHardware(h), Hardware.OfHardware(h))
	g.link(DeviceNode.OfHardware(h), KernelDriver.OfHardware(h))
	coverage := Coverage.OfHardware(h)
	g.link(coverage, DeviceNode.OfHardware(h))
	for _, kind := range m.Kinds {
		if kind.Drives(h) {
			g.link(coverage, Registration.OfKind(kind), Setup.OfKind(kind))
			g.link(coverage, Map(m.DriversOf(kind), Driver.OfDriver)...)
		}
	}
	g.link(AnyDevice.Whole(), coverage)
}

func (m *Machine) linkDriver(g graph, d *facts.Driver) {
	driver := Driver.OfDriver(d)
	g.link(driver, Library.OfDriver(d), Setup.OfDriver(d), Resources.Whole())
	if kind := m.KindOf(d); kind != nil {
		g.link(driver, Setup.OfKind(kind), DeviceNode.ofVendor(kind.vendor))
		for _, h := range m.Hardware {
			if kind.Drives(h) && !m.Works(h) {
				g.link(driver, DeviceNode.OfHardware(h))
			}
		}
	}
	// One that the loader merely skips does not disturb the others.
	if len(d.Faults) > 0 {
		g.link(Together.Whole(), driver)
	}
	g.link(AnyDevice.Whole(), driver)
}

func (m *Machine) linkDevice(g graph, d facts.Device) {
	device := Device.OfDevice(d)
	g.link(Feature.OfDevice(d), device)
	g.link(Work.OfDevice(d), device)
	g.link(Aftermath.Whole(), Work.OfDevice(d), Feature.OfDevice(d))
	if d.Trial != nil { // what it does there, it does with the remedy applied
		return
	}
	g.link(device, Resources.Whole())
	g.link(AnyDevice.Whole(), device)
	driver := m.Driver(d.Platform.Driver)
	if driver != nil {
		g.link(device, Setup.OfDriver(driver))
	}
	if kind := m.KindOfDevice(d); kind != nil {
		g.link(device, Setup.OfKind(kind))
	}
	// Kernels that ran have shown that its hardware is reached.
	if d.RunsKernels() {
		return
	}
	if driver != nil {
		g.link(device, Driver.OfDriver(driver))
	}
	for _, h := range m.Hardware {
		if m.StandsFor(d, h) {
			g.link(device, DeviceNode.OfHardware(h))
		}
	}
}
