package checks

import (
	"slices"

	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Part is one thing that can be broken: a node in the graph of causes. graph.go has the edges.
type Part struct {
	Layer Layer
	// Name tells it from the others of its layer.
	Name string
}

// Layer is a kind of part.
type Layer string

// The layers.
const (
	// Resources are the limits that cldoctor runs under.
	Resources Layer = "resources"
	// Hardware is the chip or board itself, which may not suit a driver at all.
	Hardware Layer = "hardware"
	// KernelDriver is the module that is bound to it, with its firmware and boot settings.
	KernelDriver Layer = "kernel-driver"
	// DeviceNode is its files in /dev.
	DeviceNode Layer = "node"
	// Library is whether the dynamic linker loads a driver's file.
	Library Layer = "library"
	// Setup is what a driver needs once it is loaded: the right release, its compiler, folders and variables.
	Setup Layer = "setup"
	// Registration is whether the loader is told of a driver.
	Registration Layer = "registration"
	// Loader is the libOpenCL that programs get.
	Loader Layer = "loader"
	// Interposer is the OpenCL layers that the loader puts before the drivers.
	Interposer Layer = "interposer"
	// Driver is how a loaded driver behaves when it is asked for its devices.
	Driver Layer = "driver"
	// Together is all drivers in one process, through the loader.
	Together Layer = "together"
	// Coverage is whether some driver has a device for a piece of hardware.
	Coverage Layer = "coverage"
	// Device is whether a device runs kernels at all.
	Device Layer = "device"
	// Feature is the rest of the battery on it.
	Feature Layer = "feature"
	// Capability is what it does not claim to have.
	Capability Layer = "capability"
	// AnyDevice is whether programs have a device to use.
	AnyDevice Layer = "any-device"
	// Binary is whether a precompiled binary suits a card, and Loading whether the card took it.
	Binary  Layer = "binary"
	Loading Layer = "loading"
	// Work is what a person wants of one device, and Program of OpenCL as a whole.
	Work    Layer = "work"
	Program Layer = "program"
	// Aftermath is a program's failures after its first.
	Aftermath Layer = "aftermath"
)

// Layers lists them from the foundations up.
var Layers = []Layer{
	Resources, Hardware, KernelDriver, DeviceNode, Library, Setup, Registration, Loader, Interposer, Driver, Together,
	Coverage, Device, Feature, Capability, AnyDevice, Binary, Loading, Work, Program, Aftermath,
}

// Whole is the part of a layer that has only one.
func (l Layer) Whole() Part { return Part{Layer: l} }

// OfHardware is a part in the layers Hardware, KernelDriver, DeviceNode and Coverage.
func (l Layer) OfHardware(h host.Hardware) Part { return Part{l, "hardware " + h.Address} }

// OfDriver is a registered driver's part in the layers Library, Setup and Driver.
func (l Layer) OfDriver(d *facts.Driver) Part { return l.OfFile(d.Name) }

// OfFile is OfDriver for a library by its name, also in the layer Registration.
func (l Layer) OfFile(name string) Part { return Part{l, "file " + name} }

// OfKind is a part in the layers Setup and Registration, whether or not such a driver is registered.
func (l Layer) OfKind(kind *DriverKind) Part { return Part{l, "kind " + kind.Name} }

// OfDevice is a part in the layers Device, Feature, Capability and Work.
func (l Layer) OfDevice(d facts.Device) Part { return Part{l, "device " + d.Key} }

// ofVendor stands for a vendor's hardware where the machine does not show it, as in a container.
func (l Layer) ofVendor(v *Vendor) Part { return Part{l, "vendor " + v.Name} }

// Own lists all the parts of the running check's vendor in one layer. It serves the
// layers Hardware, KernelDriver, DeviceNode, Library, Setup, Registration and Driver.
func (m *Machine) Own(layer Layer) (parts []Part) {
	for _, v := range m.ownVendors() {
		switch layer {
		case Hardware, KernelDriver, DeviceNode:
			parts = slices.Concat(parts, []Part{layer.ofVendor(v)}, Map(m.HardwareOf(v), layer.OfHardware))
		default:
			parts = slices.Concat(parts, Map(v.Drivers, layer.OfKind), Map(m.DriversOf(v.Drivers...), layer.OfDriver))
		}
	}
	return parts
}

// RegistrationOf is the part for a library that is, or should be, registered.
func (m *Machine) RegistrationOf(library string) Part {
	if kind := m.KindOfLibrary(library); kind != nil {
		return Registration.OfKind(kind)
	}
	return Registration.OfFile(library)
}
