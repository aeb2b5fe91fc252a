package checks

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/discover"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Machine is the facts, seen with what the vendors know.
type Machine struct {
	*probe.Machine
	Vendors []*Vendor
	Kinds   []*DriverKind
	Request Request
	// Wants reports whether findings with an ID were asked for. No remedy of another is tried.
	Wants func(id string) bool
	// Vendor is the one whose check is running, or nil for a check that is the same for all.
	Vendor *Vendor
	// Earlier is what the other checks found, for one that NeedsFindings.
	Earlier []Finding
	// Unjudged counts what the checks had to leave out, because a saved report lacks the facts.
	Unjudged int
}

// NewMachine joins facts and vendors.
func NewMachine(machine *probe.Machine, vendors []*Vendor) *Machine {
	m := &Machine{Machine: machine, Vendors: vendors, Wants: func(string) bool { return true }}
	for _, vendor := range vendors {
		for _, kind := range vendor.Drivers {
			kind.vendor = vendor
			m.Kinds = append(m.Kinds, kind)
		}
	}
	return m
}

// ownVendors is the running check's vendor, or all for a check that has none.
func (m *Machine) ownVendors() []*Vendor {
	if m.Vendor == nil {
		return m.Vendors
	}
	return []*Vendor{m.Vendor}
}

// Applies reports whether the machine has anything of a vendor's.
func (m *Machine) Applies(v *Vendor) bool {
	return len(m.HardwareOf(v)) > 0 || len(m.DriversOf(v.Drivers...)) > 0 || m.present(v)
}

// present is false where a report from before the vendor was added cannot tell.
func (m *Machine) present(v *Vendor) (is bool) {
	return v.Present != nil && m.Known(func() { is = v.Present(m) }) && is
}

// KindOfLibrary recognises a driver by its file name, or returns nil.
func (m *Machine) KindOfLibrary(path string) *DriverKind {
	kind, _ := First(m.Kinds, func(k *DriverKind) bool { return host.Matches(filepath.Base(path), k.Libraries...) })
	return kind
}

// kindOfPlatform takes the longest name that fits, since one can be part of another.
func (m *Machine) kindOfPlatform(p *facts.Platform) (best *DriverKind) {
	for _, kind := range m.Kinds {
		fits := kind.Platform != "" && strings.Contains(p.Properties.Name(), kind.Platform)
		if fits && (best == nil || len(kind.Platform) > len(best.Platform)) {
			best = kind
		}
	}
	return best
}

// KindOf recognises a driver by its file, its platform, or the files that it leads to. It returns nil otherwise.
func (m *Machine) KindOf(d *facts.Driver) *DriverKind {
	if kind := m.KindOfLibrary(d.Name); kind != nil {
		return kind
	}
	if platforms := m.PlatformsOf(d); len(platforms) > 0 {
		return m.kindOfPlatform(platforms[0])
	}
	if !d.Direct {
		return nil
	}
	paths := []string{m.Loader.Real}
	m.Known(func() { paths = append(paths, m.Library(d.Name).Dependencies...) })
	for _, path := range paths {
		for _, kind := range m.Kinds {
			if host.Matches(filepath.Base(path), slices.Concat(kind.Libraries, kind.Links)...) {
				return kind
			}
		}
	}
	return nil
}

// KindOfDevice recognises the driver that a device comes from, or returns nil.
func (m *Machine) KindOfDevice(d facts.Device) *DriverKind {
	if driver := m.Driver(d.Platform.Driver); driver != nil {
		return m.KindOf(driver)
	}
	return m.kindOfPlatform(d.Platform)
}

// TypeOf is what a device is, which for an emulator is not what it says.
func (m *Machine) TypeOf(d facts.Device) cl.DeviceType {
	if kind := m.KindOfDevice(d); kind != nil && kind.Emulates != nil && kind.Emulates(m, d) {
		return cl.Simulator
	}
	return d.Properties.Type()
}

// Label names a driver for people.
func (m *Machine) Label(d *facts.Driver) string {
	if kind := m.KindOf(d); kind != nil {
		return kind.Name
	}
	return filepath.Base(d.Name)
}

// DriversOf lists the registered drivers of these kinds.
func (m *Machine) DriversOf(kinds ...*DriverKind) []*facts.Driver {
	return Filter(m.Drivers, func(d *facts.Driver) bool { return slices.Contains(kinds, m.KindOf(d)) })
}

// DevicesFrom lists the devices of these kinds, also those that a trial brought up.
func (m *Machine) DevicesFrom(kinds ...*DriverKind) []facts.Device {
	return Filter(m.Devices(), func(d facts.Device) bool { return slices.Contains(kinds, m.KindOfDevice(d)) })
}

// EmptyDrivers lists the drivers of these kinds that load and yet show no device.
func (m *Machine) EmptyDrivers(kinds ...*DriverKind) []*facts.Driver {
	return Filter(m.DriversOf(kinds...), func(d *facts.Driver) bool {
		return d.Loaded != "" && !d.NoEntry && len(m.DevicesOf(d)) == 0
	})
}

// OnDisk lists a kind's libraries, whether or not they are registered, the best one first.
func (m *Machine) OnDisk(kind *DriverKind) []string {
	rank := func(path string) int {
		return slices.IndexFunc(kind.Libraries, func(pattern string) bool { return host.Matches(filepath.Base(path), pattern) })
	}
	paths := m.Installed(kind.Libraries)
	slices.SortStableFunc(paths, func(a, b string) int { return rank(a) - rank(b) })
	return paths
}

// FoundElsewhere searches the machine for a kind's driver that OnDisk misses. It is for a check that would call it absent.
func (m *Machine) FoundElsewhere(kind *DriverKind) (found bool) {
	m.Known(func() {
		found = slices.ContainsFunc(m.Discover().Libraries, func(l discover.Library) bool {
			return m.KindOfLibrary(l.Path) == kind || m.KindOfLibrary(l.Soname) == kind
		})
	})
	return found
}

// FilesOf lists a kind's registered libraries, and then those on disk.
func (m *Machine) FilesOf(kind *DriverKind) []string {
	return append(Map(m.DriversOf(kind), (*facts.Driver).File), m.OnDisk(kind)...)
}

// LacksAll reports whether a library and its dependencies are known to define none of the symbols.
func (m *Machine) LacksAll(path string, symbols ...string) (lacks bool) {
	defines := func(file string) bool { return len(m.Exports(file, symbols...)) > 0 }
	known := m.Known(func() {
		if !defines(path) {
			analysis := m.Library(path)
			lacks = analysis.Defect == "" && !analysis.Opaque && !slices.ContainsFunc(analysis.Dependencies, defines)
		}
	})
	return known && lacks
}

// OffersICD reports whether a library may have a function through which a loader can reach it.
func (m *Machine) OffersICD(path string) bool {
	return !m.LacksAll(path, "clGetExtensionFunctionAddress", "clIcdGetPlatformIDsKHR")
}

// AnyReachable reports whether programs see a device at all.
func (m *Machine) AnyReachable() bool { return slices.ContainsFunc(m.Listed(), facts.Device.Reachable) }

// DeviceFails reports whether a device fails a probe at every try, or its driver broke down while listing it.
func (m *Machine) DeviceFails(d facts.Device) bool {
	driver := m.Driver(d.Platform.Driver)
	return len(d.SteadyFailures()) > 0 || (driver != nil && driver.Aborted)
}

// DriverFails reports whether a driver crashes, has a device that fails, or shows none although it has something to drive.
func (m *Machine) DriverFails(d *facts.Driver) bool {
	devices, kind := m.DevicesOf(d), m.KindOf(d)
	if len(d.Faults) > 0 || slices.ContainsFunc(devices, m.DeviceFails) {
		return true
	}
	if d.Loaded == "" || len(devices) > 0 || kind == nil {
		return false
	}
	return (kind.OnProcessor != nil && kind.OnProcessor(m)) || m.HasUnusedHardware(kind)
}

// OutputOf is all that a driver printed and logged.
func (m *Machine) OutputOf(d *facts.Driver) []string {
	output := []string{d.LoadError, d.Output}
	for _, device := range m.DevicesOf(d) {
		output = append(output, OutputOn(device)...)
	}
	return append(output, m.Lookups.Watches[d.Name].Output)
}

// OutputOn is what was printed and logged when a device's probes failed.
func OutputOn(d facts.Device) (output []string) {
	for _, outcome := range d.Failures() {
		output = append(output, outcome.Log, outcome.Output)
	}
	return output
}
