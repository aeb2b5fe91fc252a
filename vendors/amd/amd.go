// Package amd knows AMD's GPUs and ROCm.
package amd

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

var rules checks.Rules

const pciVendor = 0x1002

// The kernel drivers.
const (
	amdgpu = "amdgpu"
	radeon = "radeon"
)

// kfdNode leads to KFD, the part of amdgpu that ROCm computes through.
const kfdNode = "/dev/kfd"

var rocm = &checks.DriverKind{
	Name:      "ROCm",
	Libraries: []string{"libamdocl64.so", "libamdocl64.so.*", "libamdocl32.so*"},
	Platform:  "AMD Accelerated Parallel Processing",
	ICDFile:   "amdocl64.icd",
	Folders: []string{
		"/opt/rocm/lib", "/opt/rocm*/lib", "/opt/rocm*/opencl/lib",
		"/opt/rocm*/core*/lib/opencl", "/opt/rocm*/core*/lib",
	},
	Opens: []checks.RuntimeLibrary{{
		Names:   []string{"libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so.1", "libamd_comgr.so"},
		Missing: noComgr,
	}},
	Verbose: map[string]string{"AMD_LOG_LEVEL": "1", "HSAKMT_DEBUG_LEVEL": "3"}, // both mean errors only
}

// orca is the closed driver for the GPUs before Vega.
var orca = &checks.DriverKind{
	Name:      "amdgpu-pro",
	Libraries: []string{"libamdocl-orca*.so"},
	Platform:  rocm.Platform,
	ICDFile:   "amdocl-orca64.icd",
	Folders:   []string{"/opt/amdgpu-pro/lib/*", "/opt/amdgpu-pro/lib64"},
}

// Vendor is AMD.
var Vendor = &checks.Vendor{
	Name:    "AMD",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{rocm, orca},
	Checks: []*checks.Check{
		radeonCheck, noKFDCheck, notInKFDCheck, oldTargetCheck, headersCheck, variablesCheck, overrideCheck,
	},
	Owns:    isGPU,
	Support: support,
	Usage:   usage,
	Variables: []string{
		preVegaVariable, ordinalVariable, visibleVariable, overrideVariable, overrideVariable + "_*",
		"AMD_LOG_LEVEL", "HSA_ENABLE_SDMA", "HSA_XNACK", "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND",
		"GPU_MAX_WORKGROUP_SIZE", "GPU_MAX_HEAP_SIZE", "GPU_SINGLE_ALLOC_PERCENT", "GPU_ENABLE_PAL",
	},
	Assigning:      []string{visibleVariable, ordinalVariable},
	CacheVariables: []string{"AMD_COMGR_CACHE_DIR"},
	LoaderFolders:  []string{"/opt/rocm/lib", "/opt/rocm/opencl/lib"},
	KernelWords:    []string{"kfd", "support provided by radeon"},
	Shielding:      []string{"HSA_OVERRIDE_GFX_VERSION*"},
	Vetoes:         vetoes,
}

// consoleChips are the PCI IDs of the ATI console chips of old servers: ES1000, Rage XL and Radeon 7000.
var consoleChips = []uint64{0x515E, 0x5969, 0x4752, 0x5159}

func isGPU(h host.Hardware) bool {
	return h.Vendor == pciVendor && h.Computes() && !slices.Contains(consoleChips, h.Device)
}

// hasROCm reports whether ROCm is registered and installed. What it needs does not
// matter on a machine where it was removed and only its .icd file is left.
func hasROCm(m *checks.Machine) bool {
	registered := m.DriversOf(rocm)
	if len(registered) == 0 {
		return false
	}
	if slices.ContainsFunc(registered, func(d *facts.Driver) bool { return d.Path != "" }) {
		return true
	}
	installed := false
	known := m.Known(func() { installed = len(m.OnDisk(rocm)) > 0 })
	return installed || !known
}

// boundTo keeps the GPUs that a kernel driver is bound to.
func boundTo(kernelDriver string, gpus []host.Hardware) []host.Hardware {
	return checks.Filter(gpus, func(h host.Hardware) bool { return h.Driver == kernelDriver })
}

// unusedGPUs lists the GPUs that have no device, if ROCm is there to drive them.
func unusedGPUs(m *checks.Machine) []host.Hardware {
	if !hasROCm(m) {
		return nil
	}
	return checks.Filter(m.NotWorking(), m.Unused)
}

var rocmPackages = checks.Packages{
	checks.Debian: "rocm-opencl-runtime|rocm-opencl-icd",
	checks.Fedora: "rocm-opencl",
	checks.Arch:   "rocm-opencl-runtime",
	checks.SUSE:   "rocm-opencl",
	checks.NixOS:  "rocmPackages.clr.icd",
	// There ROCm's package and Mesa's or PoCL's remove each other.
	checks.Debian13: "rocm-opencl-icd|mesa-opencl-icd",
	// These have no package of their own.
	checks.Debian11: "rocm-opencl-runtime",
	checks.Debian12: "rocm-opencl-runtime",
	checks.Ubuntu20: "rocm-opencl-runtime",
	checks.Ubuntu22: "rocm-opencl-runtime",
}

const useRadeonSI = "Mesa's Rusticl does without ROCm: use it with RUSTICL_ENABLE=radeonsi set."

const packageConflict = "On Debian 13, installing ROCm's OpenCL removes Mesa's and PoCL, and the reverse."

// support recommends ROCm from Vega on, and Mesa for older or unknown chips.
func support(m *checks.Machine, h host.Hardware) checks.Support {
	target := targetOf(m, h)
	name := strings.TrimSpace("AMD GPU " + target.String())
	s := rusticl.Support(name, host.Hardware{Driver: amdgpu, RenderNode: h.RenderNode}, "23.1")
	s.Module = amdgpu
	s.NoRoute = h.Driver == radeon && !isEarlyGCN(h) // older chips have only an experimental driver
	if hasROCm(m) && h.Driver == amdgpu {
		s.Nodes = append([]string{kfdNode}, s.Nodes...)
	}
	if target.generation() < vega {
		return s
	}

	s.Install = rocmPackages
	release := m.BaseRelease()
	switch {
	case release == checks.Debian13:
		s.Advice = "Install ROCm's OpenCL, or Mesa's Rusticl with RUSTICL_ENABLE=radeonsi set. " + packageConflict
	case rocmPackages[release] != "":
		s.Advice = "Add AMD's own repository and install ROCm's OpenCL from there; " +
			"this release has no package of it. " + s.Advice
	default:
		s.Advice = "Install ROCm's OpenCL. With AMD's own repository the package is rocm-opencl-runtime."
	}
	return s
}

// useMesa gives a finding about a GPU that ROCm will not drive its remedy.
func useMesa(m *checks.Machine, f checks.Finding) checks.Finding {
	if m.BaseRelease() == checks.Debian13 && !rusticl.Installed(m) {
		f = f.Advise(packageConflict)
	}
	return rusticl.Offer(m, f)
}
