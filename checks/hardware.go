package checks

import (
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe"
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
)

// Made reports whether hardware is the vendor's. Some vendors make none.
func (v *Vendor) Made(h host.Hardware) bool { return v.Owns != nil && v.Owns(h) }

// HardwareOf lists a vendor's hardware.
func (m *Machine) HardwareOf(v *Vendor) []host.Hardware {
	return Filter(m.Hardware, v.Made)
}

// Owner is the vendor of a piece of hardware, or nil.
func (m *Machine) Owner(h host.Hardware) *Vendor {
	owner, _ := First(m.Vendors, func(v *Vendor) bool { return v.Made(h) })
	return owner
}

// SupportFor says what hardware needs. What no vendor knows, such as a server's console chip, has no route.
func (m *Machine) SupportFor(h host.Hardware) Support {
	if owner := m.Owner(h); owner != nil {
		return owner.Support(m, h)
	}
	return Support{Name: "unknown hardware", NoRoute: true}
}

// StandsFor reports whether a device is this hardware. Where it cannot tell two
// cards apart it says yes to both, so that neither is wrongly called unused.
func (m *Machine) StandsFor(d probe.Device, h host.Hardware) bool {
	if d.Properties.OnHost() {
		return false
	}
	// A virtual machine can show the driver other addresses than sysfs has.
	address := d.Properties.PCIAddress()
	if at := func(h host.Hardware) bool { return strings.HasSuffix(h.Address, address) }; address != "" && slices.ContainsFunc(m.Hardware, at) {
		return at(h)
	}
	if kind := m.KindOfDevice(d); kind != nil && kind.vendor.Owns != nil {
		return kind.vendor.Owns(h)
	}
	madeIt := func(h host.Hardware) bool {
		return h.Bus == host.PCI && h.Vendor == d.Properties.Number("CL_DEVICE_VENDOR_ID")
	}
	return madeIt(h) || h.Bus != host.PCI && !slices.ContainsFunc(m.Hardware, madeIt)
}

// DevicesOn lists the devices that drivers show for hardware as things are.
func (m *Machine) DevicesOn(h host.Hardware) []probe.Device {
	return Filter(m.Listed(), func(d probe.Device) bool {
		kind, owner := m.KindOfDevice(d), m.Owner(h)
		return m.StandsFor(d, h) && (kind == nil || !kind.Vestigial || owner == nil || len(m.Empty(owner.Kinds...)) == 0)
	})
}

// Idle reports whether no device stands for hardware.
func (m *Machine) Idle(h host.Hardware) bool { return len(m.DevicesOn(h)) == 0 }

// Troubled reports whether hardware is idle, or no device on it runs kernels. One that
// does is reached, so its node, kernel driver and firmware are not to blame for what else fails.
func (m *Machine) Troubled(h host.Hardware) bool {
	return !slices.ContainsFunc(m.DevicesOn(h), func(d probe.Device) bool { return d.RunsKernels() || !m.Failing(d) })
}

// Failing reports whether a device fails a probe at every try, or its driver broke down while listing it.
func (m *Machine) Failing(d probe.Device) bool {
	driver := m.Driver(d.Platform.Driver)
	return len(d.SteadyFailures()) > 0 || driver != nil && driver.Aborted
}

// InTrouble lists the running vendor's troubled hardware, less what is meant for someone else.
func (m *Machine) InTrouble() []host.Hardware {
	return Filter(m.HardwareOf(m.Vendor), func(h host.Hardware) bool { return m.Troubled(h) && !m.Reserved(h) })
}

// Reserved reports whether hardware is deliberately out of reach: handed to a
// virtual machine, or one of several cards of which this job was given others.
func (m *Machine) Reserved(h host.Hardware) bool {
	if h.Driver == "vfio-pci" || h.Driver == "pci-stub" {
		return true
	}
	anyGPU := slices.ContainsFunc(m.Listed(), func(d probe.Device) bool { return !d.Properties.OnHost() })
	if owner := m.Owner(h); m.Host.Container != "" && anyGPU && owner != nil && len(m.DriversOf(owner.Kinds...)) == 0 && m.Idle(h) && !m.Open(h) {
		return true
	}
	siblingWorks := slices.ContainsFunc(m.Hardware, func(other host.Hardware) bool {
		return other.Bus == host.PCI && other.Vendor == h.Vendor && other.Driver == h.Driver && !m.Idle(other)
	})
	if !siblingWorks || !m.Idle(h) {
		return false
	}
	return m.Host.Container != "" || slices.ContainsFunc(m.SupportFor(h).Nodes, func(node string) bool { return m.Node(node).Error == host.NotPermitted })
}

// Assigned reports whether a variable chooses among the GPUs of this one's vendor, so that it may be another job's.
func (m *Machine) Assigned(h host.Hardware) bool {
	owner := m.Owner(h)
	return owner != nil && slices.ContainsFunc(owner.Assigning, func(name string) bool { _, set := m.Env(name); return set })
}

// Open reports whether this user can open all the nodes that hardware needs.
func (m *Machine) Open(h host.Hardware) bool {
	return !slices.ContainsFunc(m.SupportFor(h).Nodes, func(node string) bool { return m.Node(node).Error != "" })
}

// Blocks is all that fails when hardware cannot be reached.
func (m *Machine) Blocks(h host.Hardware) []Subject {
	subjects := append(Map(m.DevicesOn(h), OfDevice), OfHardware(h), NoDevice)
	for _, driver := range m.Drivers {
		if kind := m.KindOf(driver); kind != nil && kind.Drives(h) {
			subjects = append(subjects, OfDriver(driver))
		}
	}
	return subjects
}

// AnyReachable reports whether programs see a device at all.
func (m *Machine) AnyReachable() bool { return slices.ContainsFunc(m.Listed(), probe.Device.Reachable) }

// Wanted reports whether a kind of driver, which may be nil, could give this
// machine something that it lacks. Only then is it worth a trial.
func (m *Machine) Wanted(kind *Kind) bool {
	if kind == nil {
		return len(m.Listed()) == 0
	}
	barred := slices.ContainsFunc(m.Vetoes, func(v worker.Veto) bool { return v.Platform == kind.Platform && v.Forbids == worker.Hardware })
	return !barred && (len(m.Listed()) == 0 || m.Awaited(kind))
}

// Awaited reports whether there is hardware for a kind of driver that goes unused.
func (m *Machine) Awaited(kind *Kind) bool {
	if v := kind.vendor; kind.Serves == nil && len(m.HardwareOf(v)) == 0 && v.Present != nil && v.Present(m) {
		return !slices.ContainsFunc(m.Listed(), func(d probe.Device) bool { return m.KindOfDevice(d) == kind })
	}
	return slices.ContainsFunc(m.Hardware, func(h host.Hardware) bool {
		return kind.Drives(h) && m.Idle(h) && !m.Reserved(h) && !m.SupportFor(h).NoRoute
	})
}

// Ailing reports whether a driver that loads then fails, or finds nothing although its hardware is here.
func (m *Machine) Ailing(d *probe.Driver) bool {
	devices, kind := m.DevicesOf(d), m.KindOf(d)
	return len(d.Faults) > 0 || slices.ContainsFunc(devices, m.Failing) || d.Loaded != "" && len(devices) == 0 && kind != nil && m.Awaited(kind)
}

// LacksModule reports whether the running kernel is known to have no such module, loadable or built in.
func (m *Machine) LacksModule(name string) bool {
	folder := "/lib/modules/" + m.Host.Kernel
	pattern := regexp.MustCompile(`/` + strings.ReplaceAll(name, "_", "[-_]") + `(-current|-open)?\.ko`)
	return m.Exists(folder+"/modules.dep") && len(m.Strings(folder+"/modules.dep", pattern))+len(m.Strings(folder+"/modules.builtin", pattern)) == 0
}
