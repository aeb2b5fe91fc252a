package checks

import (
	"cldoctor/probe"
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
)

// Check turns facts into findings. It asks the machine for what it needs, and
// has no other input, so a saved report can be judged again.
type Check func(*Machine) []Finding

// Vendor is what cldoctor knows of one maker's hardware and drivers.
type Vendor struct {
	Name  string
	Rules *Rules
	Kinds []*Kind

	// Owns recognises its hardware with no OpenCL installed, and Support says what that needs.
	Owns    func(host.Hardware) bool
	Support func(*Machine, host.Hardware) Support
	// Present, if set, finds the vendor on machines that show none of its hardware.
	Present func(*Machine) bool

	// Variables are patterns for those to record, and CacheVariables those that move its kernel cache.
	Variables, CacheVariables []string
	// Assigning are those of its variables with which a scheduler gives a job its own GPUs.
	Assigning []string
	// LoaderFolders is where its toolkits keep a libOpenCL.
	LoaderFolders []string
	// KernelWords pick its lines out of the kernel log.
	KernelWords []string

	// Before asks for the facts that loading its driver would change.
	Before func(*Machine)
	// Vetoes is called on every machine before any driver is loaded, and under run for each process's variables.
	Vetoes func(*Machine) []worker.Veto
	// Checks run where its hardware or a driver of its is. TreeChecks need only
	// files, and take their place on a root file system that is not running.
	Checks, TreeChecks []Check
	// Hazards explain its vetoes from files alone. They run before Checks, and
	// also where no driver may be loaded.
	Hazards []Check
	// SimulationChecks judge a program's run on its simulator.
	SimulationChecks []Check
	// BinaryChecks hold a precompiled binary against its cards, and Load picks
	// the device to load that binary into.
	BinaryChecks []Check
	Load         func(*Machine, []probe.Device) (probe.Device, worker.Program, bool)
}

// Kind is one of a vendor's OpenCL drivers.
type Kind struct {
	Name string
	// Libraries are patterns for its file name, the best one to register first.
	Libraries []string
	// Parts are patterns for libraries of its own that it links, by which it is known under the name libOpenCL.
	Parts []string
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
	// Vestigial marks a driver whose devices must not hide the failure of a better one.
	Vestigial bool
	// Slow marks a compiler that takes minutes.
	Slow bool
	// ExitsOnSignal marks a driver that catches a crash, and exits with the signal's number.
	ExitsOnSignal bool
	// MostPieces is how many of the battery's pieces its compiler takes in one kernel, if it is known to be few.
	MostPieces int
	// Emulates reports whether a device that calls itself hardware is computed by the processor.
	Emulates func(*Machine, probe.Device) bool
	// Needs gives what else it takes for the library at path to work: as a change
	// to try, and as commands. There are no commands if it takes nothing.
	Needs func(m *Machine, path string) (probe.Change, []string)
	// Companions are libraries that it opens at run time, where ldd does not see them.
	Companions []Companion
	// Verbose is the variables that make it say why it fails.
	Verbose map[string]string

	vendor *Vendor
}

// Companion is a library that a driver opens by itself.
type Companion struct {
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
	// Advice and Install say how to get a driver.
	Advice  string
	Install Packages
}
