package checks

import (
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Hardware is unused if no driver has a device for it, and works if such a device
// has not failed to run kernels. So what does not work is unused, or its devices fail.

// HardwareOf lists a vendor's hardware.
func (m *Machine) HardwareOf(v *Vendor) []host.Hardware { return Filter(m.Hardware, v.Made) }

// OwnHardware lists the hardware of the running check's vendor.
func (m *Machine) OwnHardware() []host.Hardware {
	return Filter(m.Hardware, func(h host.Hardware) bool {
		return slices.ContainsFunc(m.ownVendors(), func(v *Vendor) bool { return v.Made(h) })
	})
}

// OwnKernelLog is the kernel's messages with the KernelWords of the running check's vendor.
func (m *Machine) OwnKernelLog() (lines []string) {
	for _, v := range m.ownVendors() {
		lines = append(lines, m.KernelLog(v.KernelWords...)...)
	}
	return lines
}

// Owner is the vendor of a piece of hardware, or nil.
func (m *Machine) Owner(h host.Hardware) *Vendor {
	owner, _ := First(m.Vendors, func(v *Vendor) bool { return v.Made(h) })
	return owner
}

// SupportFor says what hardware needs. What no vendor knows, such as a server's console chip, has no route.
func (m *Machine) SupportFor(h host.Hardware) Support {
	if owner := m.Owner(h); owner != nil && owner.Support != nil {
		return owner.Support(m, h)
	}
	return Support{Name: "unknown hardware", NoRoute: true}
}

// StandsFor reports whether a device is this hardware. Where it cannot tell two
// cards apart it says yes to both, so that neither is wrongly called unused.
func (m *Machine) StandsFor(d facts.Device, h host.Hardware) bool {
	if d.Properties.OnHost() {
		return false
	}
	// A virtual machine can show the driver other addresses than sysfs has.
	address := d.Properties.PCIAddress()
	atAddress := func(h host.Hardware) bool { return strings.HasSuffix(h.Address, address) }
	if address != "" && slices.ContainsFunc(m.Hardware, atAddress) {
		return atAddress(h)
	}
	if kind := m.KindOfDevice(d); kind != nil && kind.vendor.Owns != nil {
		return kind.vendor.Owns(h)
	}
	sameMaker := func(h host.Hardware) bool {
		return h.Bus == host.PCI && h.Vendor == d.Properties.Number("CL_DEVICE_VENDOR_ID")
	}
	return sameMaker(h) || (h.Bus != host.PCI && !slices.ContainsFunc(m.Hardware, sameMaker))
}

// DevicesOn lists the devices that drivers show for hardware as things are.
func (m *Machine) DevicesOn(h host.Hardware) []facts.Device {
	return Filter(m.Listed(), func(d facts.Device) bool {
		kind, owner := m.KindOfDevice(d), m.Owner(h)
		hidesBetter := kind != nil && kind.Obsolete && owner != nil && len(m.EmptyDrivers(owner.Drivers...)) > 0
		return m.StandsFor(d, h) && !hidesBetter
	})
}

// Unused reports whether no device stands for hardware.
func (m *Machine) Unused(h host.Hardware) bool { return len(m.DevicesOn(h)) == 0 }

// Works reports whether hardware has a device that runs kernels, or at least has not failed.
// Its node, kernel driver and firmware are then not to blame for what else goes wrong.
func (m *Machine) Works(h host.Hardware) bool {
	return slices.ContainsFunc(m.DevicesOn(h), func(d facts.Device) bool { return d.RunsKernels() || !m.DeviceFails(d) })
}

// NotWorking lists the own hardware that does not work, less what is meant for someone else.
func (m *Machine) NotWorking() []host.Hardware {
	return Filter(m.OwnHardware(), func(h host.Hardware) bool { return !m.Works(h) && !m.Reserved(h) })
}

// Reserved reports whether hardware is deliberately out of reach: handed to a
// virtual machine, or one of several cards of which this job was given others.
func (m *Machine) Reserved(h host.Hardware) bool {
	if h.Driver == "vfio-pci" || h.Driver == "pci-stub" {
		return true
	}
	if !m.Unused(h) {
		return false
	}
	inContainer := m.Host.Container != ""
	anyGPU := slices.ContainsFunc(m.Listed(), func(d facts.Device) bool { return !d.Properties.OnHost() })
	owner := m.Owner(h)
	if inContainer && anyGPU && owner != nil && len(m.DriversOf(owner.Drivers...)) == 0 && !m.NodesOpen(h) {
		return true
	}
	siblingInUse := slices.ContainsFunc(m.Hardware, func(other host.Hardware) bool {
		return other.Bus == host.PCI && other.Vendor == h.Vendor && other.Driver == h.Driver && !m.Unused(other)
	})
	deniedByCgroup := func(node string) bool { return m.Node(node).Error == host.NotPermitted }
	return siblingInUse && (inContainer || slices.ContainsFunc(m.SupportFor(h).Nodes, deniedByCgroup))
}

// Assigned reports whether a variable chooses among the GPUs of this one's vendor, so that it may be another job's.
func (m *Machine) Assigned(h host.Hardware) bool {
	owner := m.Owner(h)
	return owner != nil && m.IsSet(owner.Assigning...)
}

// NodesOpen reports whether this user can open all the nodes that hardware needs.
func (m *Machine) NodesOpen(h host.Hardware) bool {
	return !slices.ContainsFunc(m.SupportFor(h).Nodes, func(node string) bool { return m.Node(node).Error != "" })
}

// hidden reports whether a vendor is present although none of its hardware shows, as in a sandbox.
func (m *Machine) hidden(v *Vendor) bool { return len(m.HardwareOf(v)) == 0 && m.present(v) }

// HasUnusedHardware reports whether there is hardware for a kind of driver that has no device.
func (m *Machine) HasUnusedHardware(kind *DriverKind) bool {
	if kind.Serves == nil && m.hidden(kind.vendor) {
		return !slices.ContainsFunc(m.Listed(), func(d facts.Device) bool { return m.KindOfDevice(d) == kind })
	}
	return slices.ContainsFunc(m.Hardware, func(h host.Hardware) bool {
		return kind.Drives(h) && m.Unused(h) && !m.Reserved(h) && !m.SupportFor(h).NoRoute
	})
}

// WorthTrying reports whether a kind of driver, which may be nil, could give this machine something that it lacks.
func (m *Machine) WorthTrying(kind *DriverKind) bool {
	if kind == nil {
		return len(m.Listed()) == 0
	}
	barred := slices.ContainsFunc(m.Vetoes, func(v facts.Veto) bool {
		return v.Platform == kind.Platform && v.Forbids == facts.TouchHardware
	})
	return !barred && (len(m.Listed()) == 0 || m.HasUnusedHardware(kind))
}

// LacksModule reports whether the running kernel is known to have no such module, loadable or built in.
func (m *Machine) LacksModule(name string) bool {
	folder := "/lib/modules/" + m.Host.Kernel
	pattern := regexp.MustCompile(`/` + strings.ReplaceAll(name, "_", "[-_]") + `(-current|-open)?\.ko`)
	listedIn := func(file string) bool { return len(m.Strings(folder+file, pattern)) > 0 }
	return m.Exists(folder+"/modules.dep") && !listedIn("/modules.dep") && !listedIn("/modules.builtin")
}
