package checks

import (
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Vendor is what cldoctor knows of one maker's hardware and drivers.
type Vendor struct {
	Name    string
	Rules   *Rules
	Drivers []*DriverKind
	// Checks run where its hardware or one of its drivers is, or where Present says so.
	Checks []*Check

	// Owns recognises its hardware with no OpenCL installed, and Support says what that needs. They go together.
	Owns    func(host.Hardware) bool
	Support func(*Machine, host.Hardware) Support
	// Present, if set, finds the vendor on machines that show none of its hardware.
	Present func(*Machine) bool

	// Variables are patterns for those that every report records, and that run takes
	// from its program. One that a check asks for is recorded in any case.
	Variables []string
	// CacheVariables are those that move its kernel cache.
	CacheVariables []string
	// Assigning are those with which a scheduler gives a job its own GPUs.
	Assigning []string
	// Shielding are patterns for those that keep its driver off the hardware. No experiment unsets one.
	Shielding []string
	// Inert are those of Variables that its driver does not read, such as a container runtime's.
	Inert []string
	// LoaderFolders is where its toolkits keep a libOpenCL.
	LoaderFolders []string
	// KernelWords pick its lines out of the kernel log.
	KernelWords []string

	// Before asks for the facts that loading its driver would change.
	Before func(*Machine)
	// Vetoes is called on every machine before any driver is loaded, and under run for each process's variables.
	Vetoes func(*Machine) []facts.Veto
	// Usage, if set, adds what only the vendor's driver can tell of who uses a device.
	Usage func(*Machine, facts.Device, *Usage)
	// Load picks the device to load a precompiled binary into.
	Load func(*Machine, []facts.Device) (facts.Device, facts.Program, bool)
	// Explain, if set, is asked about each failure under run, on any machine, before the general explanations.
	Explain Explainer
}

// Explainer words a program's failure, if it knows the cause. The failure has a History, and the Device can be unknown.
type Explainer func(*Machine, facts.Failure, facts.Device) (f Finding, explained bool)

// DriverKind is one of a vendor's OpenCL drivers, such as ROCm, wherever and however often it is installed.
type DriverKind struct {
	Name string
	// Libraries are patterns for its file name, the best one to register first.
	Libraries []string
	// Links are patterns for libraries of its own that it links, by which it is known under the name libOpenCL.
	Links []string
	// Folders is where else than on the search path it gets installed.
	Folders []string
	// Platform is part of its platform's name.
	Platform string
	// ICDFile is the usual name of its registration. Tools that are meant to
	// stay unregistered have none.
	ICDFile string
	// Serves says which hardware it drives, if that is not just the vendor's own.
	Serves func(host.Hardware) bool
	// Fallback is the packages of a driver that needs only a processor.
	Fallback Packages
	// OnProcessor reports whether it should show the processor as a device. See Always.
	OnProcessor func(*Machine) bool
	// Obsolete marks a driver whose devices must not hide the failure of a better one.
	Obsolete bool
	// Slow marks a compiler that takes minutes.
	Slow bool
	// ExitsOnSignal marks a driver that catches a crash, and exits with the signal's number.
	ExitsOnSignal bool
	// MostPieces is how many of the battery's pieces its compiler takes in one kernel, if it is known to be few.
	MostPieces int
	// Emulates reports whether a device that calls itself hardware is computed by the processor.
	Emulates func(*Machine, facts.Device) bool
	// Needs gives what else than a registration it takes for the library at path to work.
	Needs func(m *Machine, path string) []Action
	// Opens are libraries that it opens at run time, where ldd does not see them.
	Opens []RuntimeLibrary
	// Verbose is the variables that make it say why it fails.
	Verbose map[string]string

	vendor *Vendor
}

// Always is OnProcessor for a driver that has no switch for it.
func Always(*Machine) bool { return true }

// RuntimeLibrary is a library that a driver opens by itself.
type RuntimeLibrary struct {
	// Names are its names in different releases.
	Names []string
	// Missing is the finding for when none of them is found.
	Missing *Rule
}

// Support is what a piece of hardware needs for OpenCL.
type Support struct {
	Name string
	// NoRoute means that no OpenCL driver exists for it, so that going unused is no fault.
	NoRoute bool
	// Module is the kernel module that should be bound, if one must be.
	Module string
	// Nodes are those that its driver opens.
	Nodes []string
	// PassWith is the container option that brings them, where --device does not do.
	PassWith string
	// NodeMaker is the command with which root creates those that the driver makes on first use.
	NodeMaker string
	// Extension is the one that brings its driver into a Flatpak, if the runtime does not.
	Extension string
	// Advice and Install say how to get a driver.
	Advice  string
	Install Packages
}

// Made reports whether hardware is the vendor's. Some vendors make none.
func (v *Vendor) Made(h host.Hardware) bool { return v.Owns != nil && v.Owns(h) }

// Vendor is the kind's vendor.
func (k *DriverKind) Vendor() *Vendor { return k.vendor }

// Drives reports whether the kind is a driver for this hardware.
func (k *DriverKind) Drives(h host.Hardware) bool {
	if k.Serves != nil {
		return k.Serves(h)
	}
	return k.vendor.Made(h)
}

// Decode is a fault as it really was, in a driver of this kind, which may be nil.
func (k *DriverKind) Decode(fault facts.Fault) facts.Fault {
	crashes := map[int]string{4: "SIGILL", 6: "SIGABRT", 8: "SIGFPE", 11: "SIGSEGV"}
	if signal := crashes[fault.ExitStatus]; k != nil && k.ExitsOnSignal && signal != "" {
		fault.Signal, fault.ExitStatus = signal, 0
	}
	return fault
}
