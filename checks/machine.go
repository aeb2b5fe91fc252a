package checks

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
)

// Machine is the facts, seen with what the vendors know.
type Machine struct {
	*probe.Machine
	Vendors []*Vendor
	Kinds   []*Kind
	// Loads means that a binary was to be loaded into a card.
	Loads bool
	// Vendor is the one whose check is running.
	Vendor *Vendor
}

// NewMachine joins facts and vendors.
func NewMachine(facts *probe.Machine, vendors []*Vendor) *Machine {
	m := &Machine{Machine: facts, Vendors: vendors}
	for _, vendor := range vendors {
		for _, kind := range vendor.Kinds {
			kind.vendor, m.Kinds = vendor, append(m.Kinds, kind)
		}
	}
	return m
}

// Env is a recorded variable, and whether it is set at all.
func (m *Machine) Env(name string) (string, bool) {
	value, set := m.Host.Env[name]
	return value, set
}

// Vendor is the kind's vendor.
func (k *Kind) Vendor() *Vendor { return k.vendor }

// Drives reports whether the kind is a driver for this hardware.
func (k *Kind) Drives(h host.Hardware) bool {
	if k.Serves != nil {
		return k.Serves(h)
	}
	return k.vendor.Made(h)
}

// KindOfLibrary recognises a driver by its file name, or returns nil.
func (m *Machine) KindOfLibrary(path string) *Kind {
	kind, _ := First(m.Kinds, func(k *Kind) bool { return host.Matches(filepath.Base(path), k.Libraries...) })
	return kind
}

func (m *Machine) kindOfPlatform(p *worker.Platform) *Kind {
	kind, _ := First(m.Kinds, func(k *Kind) bool { return strings.Contains(p.Properties.Name(), k.Platform) })
	return kind
}

// KindOf recognises a driver by its file, its platform, or the file that it leads to.
func (m *Machine) KindOf(d *probe.Driver) *Kind {
	if kind := m.KindOfLibrary(d.Name); kind != nil {
		return kind
	}
	if platforms := m.PlatformsOf(d); len(platforms) > 0 {
		return m.kindOfPlatform(platforms[0])
	}
	if !d.Direct {
		return nil
	}
	for _, path := range append([]string{m.Loader.Real}, m.Library(d.Name).Dependencies...) {
		if kind := m.KindOfLibrary(path); kind != nil {
			return kind
		}
		if kind, found := First(m.Kinds, func(k *Kind) bool { return host.Matches(filepath.Base(path), k.Parts...) }); found {
			return kind
		}
	}
	return nil
}

// Decode is a fault as it really was, in a driver of this kind, which may be nil.
func (k *Kind) Decode(fault worker.Fault) worker.Fault {
	crashes := map[int]string{4: "SIGILL", 6: "SIGABRT", 8: "SIGFPE", 11: "SIGSEGV"}
	if signal := crashes[fault.ExitStatus]; k != nil && k.ExitsOnSignal && signal != "" {
		fault.Signal, fault.ExitStatus = signal, 0
	}
	return fault
}

// KindOfDevice recognises the driver that a device comes from, or returns nil.
func (m *Machine) KindOfDevice(d probe.Device) *Kind {
	if driver := m.Driver(d.Platform.Driver); driver != nil {
		return m.KindOf(driver)
	}
	return m.kindOfPlatform(d.Platform)
}

// TypeOf is what a device is, which for an emulator is not what it says.
func (m *Machine) TypeOf(d probe.Device) cl.DeviceType {
	if kind := m.KindOfDevice(d); kind != nil && kind.Emulates != nil && kind.Emulates(m, d) {
		return cl.Simulator
	}
	return d.Properties.Type()
}

// DriversOf lists the registered drivers of these kinds.
func (m *Machine) DriversOf(kinds ...*Kind) []*probe.Driver {
	return Filter(m.Drivers, func(d *probe.Driver) bool { return slices.Contains(kinds, m.KindOf(d)) })
}

// DevicesFrom lists the devices of these kinds, also those that a trial brought up.
func (m *Machine) DevicesFrom(kinds ...*Kind) []probe.Device {
	return Filter(m.Devices(), func(d probe.Device) bool { return slices.Contains(kinds, m.KindOfDevice(d)) })
}

// Empty lists the drivers of these kinds that load and yet show no device.
func (m *Machine) Empty(kinds ...*Kind) []*probe.Driver {
	return Filter(m.DriversOf(kinds...), func(d *probe.Driver) bool { return d.Loaded != "" && !d.NoEntry && len(m.DevicesOf(d)) == 0 })
}

// OnDisk lists a kind's libraries, whether or not they are registered.
func (m *Machine) OnDisk(kind *Kind) []string {
	rank := func(path string) int {
		return slices.IndexFunc(kind.Libraries, func(pattern string) bool { return host.Matches(filepath.Base(path), pattern) })
	}
	return slices.SortedStableFunc(slices.Values(m.Find(kind.Libraries, kind.Folders...)), func(a, b string) int { return rank(a) - rank(b) })
}

// LacksAll reports whether a library and its dependencies are known to define none of the symbols.
func (m *Machine) LacksAll(path string, symbols ...string) (lacks bool) {
	known := m.Optionally(func() {
		if len(m.Exports(path, symbols...)) > 0 {
			return
		}
		analysis := m.Library(path)
		defines := func(dependency string) bool { return len(m.Exports(dependency, symbols...)) > 0 }
		lacks = analysis.Defect == "" && !analysis.Opaque && !slices.ContainsFunc(analysis.Dependencies, defines)
	})
	return known && lacks
}

// OffersICD reports whether a library may have a function through which a loader can reach it.
func (m *Machine) OffersICD(path string) bool {
	return !m.LacksAll(path, "clGetExtensionFunctionAddress", "clIcdGetPlatformIDsKHR")
}

// FilesOf lists a kind's registered libraries, and then those on disk.
func (m *Machine) FilesOf(kind *Kind) []string {
	return append(Map(m.DriversOf(kind), (*probe.Driver).File), m.OnDisk(kind)...)
}

// Label names a driver for people.
func (m *Machine) Label(d *probe.Driver) string {
	if kind := m.KindOf(d); kind != nil {
		return kind.Name
	}
	return filepath.Base(d.Name)
}

// Applies reports whether the machine has anything of a vendor's.
func (m *Machine) Applies(v *Vendor) bool {
	return len(m.HardwareOf(v)) > 0 || len(m.DriversOf(v.Kinds...)) > 0 || v.Present != nil && v.Present(m)
}

// Said is all that a driver printed and logged.
func (m *Machine) Said(d *probe.Driver) []string {
	said := []string{d.LoadError, d.Output}
	for _, device := range m.DevicesOf(d) {
		said = append(said, SaidOn(device)...)
	}
	return said
}

// SaidOn is what was printed and logged when a device's probes failed.
func SaidOn(d probe.Device) []string {
	var said []string
	for _, outcome := range d.Failures() {
		said = append(said, outcome.Log, outcome.Output)
	}
	return said
}

// Behind is all that fails when a driver does.
func (m *Machine) Behind(d *probe.Driver) []Subject {
	return slices.Concat([]Subject{OfDriver(d)}, Map(m.DevicesOf(d), OfDevice), m.BehindKind(m.KindOf(d)))
}

// BehindKind is all that fails when a kind of driver, which may be nil, is not loaded.
func (m *Machine) BehindKind(kind *Kind) []Subject {
	if kind == nil {
		return []Subject{NoDevice}
	}
	return append(Map(Filter(m.Hardware, kind.Drives), OfHardware), OfKind(kind), NoDevice)
}

// Stack is all that fails when the running vendor's stack does.
func (m *Machine) Stack() []Subject {
	subjects := slices.Concat(Map(m.HardwareOf(m.Vendor), OfHardware), Map(m.DevicesFrom(m.Vendor.Kinds...), OfDevice))
	return append(append(subjects, Map(m.DriversOf(m.Vendor.Kinds...), OfDriver)...), NoDevice)
}
