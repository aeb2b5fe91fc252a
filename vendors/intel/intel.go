// Package intel knows Intel's GPUs, its runtime for processors, and the messages of its FPGA runtime.
package intel

import (
	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

const pciVendor = 0x8086

// Vendor is Intel.
var Vendor = &checks.Vendor{
	Name:    "Intel",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{neo, neoLegacy, beignet, processor},
	Checks:  []*checks.Check{affinityMaskCheck, addressSpaceCheck, byPathCheck, oldGPUCheck, legacyGPUCheck},
	Owns:    isGPU,
	Support: support,
	Explain: explainOtherBoard,
	Variables: []string{
		"NEOReadDebugKeys", "OverrideGpuAddressSpace", "OverrideDefaultFP64Settings", "IGC_EnableDPEmulation",
		"NEO_FP64_EMULATION", maskVariable,
	},
	CacheVariables: []string{"NEO_CACHE_DIR"},
	Assigning:      []string{maskVariable},
	LoaderFolders:  []string{"/opt/intel/oneapi/compiler/latest/lib"},
	KernelWords:    []string{"i915", "xe 0000"},
}

var rules checks.Rules

// The names of the two halves of the graphics compiler, IGC.
var (
	compilerNames = []string{"libigc.so.2", "libigc.so.1"}
	frontEndNames = []string{"libigdfcl.so.2", "libigdfcl.so.1"}
)

// neo is the compute runtime for GPUs, which Intel calls NEO. Its older releases drive the legacy GPUs too.
var neo = &checks.DriverKind{
	Name:      "Intel GPU runtime",
	Libraries: []string{"libigdrcl.so"},
	Folders:   []string{"intel-opencl", "/usr/local/lib/intel-opencl"},
	Platform:  "Intel(R) OpenCL Graphics",
	ICDFile:   "intel.icd",
	Serves:    func(h host.Hardware) bool { return isGPU(h) && generationOf(h) >= legacy },
	Opens: []checks.RuntimeLibrary{
		{Names: compilerNames, Missing: compilerRule},
		{Names: frontEndNames, Missing: compilerRule},
	},
	Verbose: map[string]string{"NEOReadDebugKeys": "1", "PrintDebugMessages": "1"},
}

var neoLegacy = &checks.DriverKind{
	Name:      "Intel legacy GPU runtime",
	Libraries: []string{"libigdrcl_legacy1.so"},
	Folders:   neo.Folders,
	Platform:  "Intel(R) OpenCL HD Graphics",
	ICDFile:   "intel_legacy1.icd",
	Serves:    func(h host.Hardware) bool { return isGPU(h) && generationOf(h) == legacy },
	Verbose:   neo.Verbose,
}

// beignet is abandoned. It has no ICDFile, so that nobody is told to register it.
var beignet = &checks.DriverKind{
	Name:      "Beignet",
	Libraries: []string{"libcl.so"},
	Platform:  "Intel Gen OCL Driver",
	Serves:    func(h host.Hardware) bool { return isGPU(h) && generationOf(h) == beignetOnly },
	Verbose:   map[string]string{"OCL_OUTPUT_BUILD_LOG": "1"},
}

var processor = &checks.DriverKind{
	Name:      "Intel CPU runtime",
	Libraries: []string{"libintelocl.so", "libintelocl.so.*"},
	Folders: []string{
		"/opt/intel/oneapi/compiler/latest/lib", "/opt/intel/oneapi/lib", "/opt/intel/oneapi/tbb/latest/lib",
	},
	Platform: "Intel(R) OpenCL",
	ICDFile:  "intel64.icd",
	Serves:   func(host.Hardware) bool { return false },

	OnProcessor: checks.Always,
}

func isGPU(h host.Hardware) bool { return h.Vendor == pciVendor && h.IsDisplay() }

func support(_ *checks.Machine, h host.Hardware) checks.Support {
	s := checks.Support{
		Name:    "Intel GPU",
		NoRoute: generationOf(h) < legacy,
		Module:  moduleFor(h),
		Nodes:   rusticl.Nodes(h),
		Advice: "Install Intel's compute runtime, in a release that is newer than the GPU. " +
			"Where the distribution has none, as Debian 13, take Intel's own packages, " +
			"or Mesa's Rusticl with RUSTICL_ENABLE=iris set.",
		Install: checks.Packages{
			checks.Debian:   "intel-opencl-icd",
			checks.Debian13: "intel-opencl-icd|mesa-opencl-icd",
			checks.Fedora:   "intel-opencl",
			checks.Arch:     "intel-compute-runtime",
			checks.SUSE:     "intel-opencl",
			checks.Alpine:   "intel-compute-runtime",
			checks.NixOS:    "intel-compute-runtime",
		},
	}
	if generationOf(h) == legacy {
		s.Advice, s.Install = legacyGPURule.Advice, firstLegacyPackages()
	}
	return s
}

// emptyRuntimes lists the GPU runtimes that load and show no device.
func emptyRuntimes(m *checks.Machine) []*facts.Driver { return m.EmptyDrivers(neo, neoLegacy) }

// passedOver lists the GPUs that an installed runtime can open, and still does not show.
func passedOver(m *checks.Machine) []host.Hardware {
	if len(emptyRuntimes(m)) == 0 {
		return nil
	}
	return checks.Filter(m.NotWorking(), func(h host.Hardware) bool {
		return h.Driver != "" && m.Unused(h) && m.NodesOpen(h)
	})
}
