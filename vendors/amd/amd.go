// Package amd knows AMD's GPUs and ROCm.
package amd

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

var rules checks.Rules

var (
	rocm = &checks.Kind{
		Name: "ROCm", Libraries: []string{"libamdocl64.so", "libamdocl64.so.*", "libamdocl32.so*"}, Platform: "AMD Accelerated Parallel Processing", ICDFile: "amdocl64.icd",
		Folders:    []string{"/opt/rocm/lib", "/opt/rocm*/lib", "/opt/rocm*/opencl/lib", "/opt/rocm*/core*/lib/opencl", "/opt/rocm*/core*/lib"},
		Companions: []checks.Companion{{Names: []string{"libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so.1", "libamd_comgr.so"}, Missing: noComgr}},
		Verbose:    verbose,
	}
	orca = &checks.Kind{
		Name: "amdgpu-pro", Libraries: []string{"libamdocl-orca*.so"}, Platform: rocm.Platform, ICDFile: "amdocl-orca64.icd",
		Folders: []string{"/opt/amdgpu-pro/lib/*", "/opt/amdgpu-pro/lib64"},
	}
	verbose = map[string]string{"AMD_LOG_LEVEL": "1"}
)

// Vendor is AMD.
var Vendor = &checks.Vendor{
	Name: "AMD", Rules: &rules, Kinds: []*checks.Kind{rocm, orca},
	Owns: func(h host.Hardware) bool {
		return h.Vendor == 0x1002 && h.Computes() && !slices.Contains(serverChips, h.Device)
	},
	Support: support,
	Variables: []string{
		"ROC_ENABLE_PRE_VEGA", "GPU_DEVICE_ORDINAL", visibleVariable, overrideVariable, overrideVariable + "_*", "AMD_LOG_LEVEL", "HSA_ENABLE_SDMA", "HSA_XNACK",
		"AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND", "GPU_MAX_WORKGROUP_SIZE", "GPU_MAX_HEAP_SIZE", "GPU_SINGLE_ALLOC_PERCENT", "GPU_ENABLE_PAL",
	},
	Assigning:      []string{visibleVariable, "GPU_DEVICE_ORDINAL"},
	CacheVariables: []string{"AMD_COMGR_CACHE_DIR"},
	LoaderFolders:  []string{"/opt/rocm/lib", "/opt/rocm/opencl/lib"},
	KernelWords:    []string{"kfd", "support provided by radeon"},
	Vetoes:         vetoes,
	Hazards:        []checks.Check{overridden},
	Checks:         []checks.Check{onRadeon, withoutKFD, outsideKFD, variables, oldTargets, clangHeaders},
}

// serverChips are the ATI console chips of old servers: ES1000, Rage XL and Radeon 7000.
var serverChips = []uint64{0x515E, 0x5969, 0x4752, 0x5159}

var rocmPackages = checks.Packages{
	checks.Debian: "rocm-opencl-runtime|rocm-opencl-icd", checks.Fedora: "rocm-opencl", checks.Arch: "rocm-opencl-runtime",
	checks.SUSE: "rocm-opencl", checks.NixOS: "rocmPackages.clr.icd",
	// There ROCm's package and Mesa's or PoCL's remove each other.
	checks.Debian13: "rocm-opencl-icd|mesa-opencl-icd",
	// These have no package of their own.
	checks.Debian11: "rocm-opencl-runtime", checks.Debian12: "rocm-opencl-runtime",
	checks.Ubuntu20: "rocm-opencl-runtime", checks.Ubuntu22: "rocm-opencl-runtime",
}

const conflict = " On Debian 13, installing ROCm's OpenCL removes Mesa's and PoCL, and the reverse."

func support(m *checks.Machine, h host.Hardware) checks.Support {
	target := targetOf(m, h)
	s := rusticl.Support(strings.TrimSpace("AMD GPU "+target.String()), host.Hardware{Driver: "amdgpu", RenderNode: h.RenderNode}, "23.1")
	s.Module, s.NoRoute = "amdgpu", h.Driver == "radeon" && !isEarlyGCN(h) // older chips have only an experimental driver
	if len(m.DriversOf(rocm)) > 0 && h.Driver == "amdgpu" {
		s.Nodes = append([]string{"/dev/kfd"}, s.Nodes...)
	}
	if target.major() < 9 {
		return s
	}
	s.Install = rocmPackages
	switch base := m.BaseRelease(); {
	case base == checks.Debian13:
		s.Advice = "Install ROCm's OpenCL, or Mesa's Rusticl with RUSTICL_ENABLE=radeonsi set." + conflict
	case rocmPackages[base] != "":
		s.Advice = "Add AMD's own repository and install ROCm's OpenCL from there; this release has no package of it. " + s.Advice
	default:
		s.Advice = "Install ROCm's OpenCL. With AMD's own repository the package is rocm-opencl-runtime."
	}
	return s
}

// useMesa completes a finding about a GPU that ROCm will not drive.
func useMesa(m *checks.Machine, f checks.Finding, h host.Hardware) checks.Finding {
	if m.BaseRelease() == checks.Debian13 {
		f.Remedy.Text += conflict
	}
	return f.Seen(h.String()).Run(m.Install(rusticl.Packages)...).Explaining(m.Blocks(h)...)
}

// awaiting lists the idle GPUs, if ROCm is there to drive them.
func awaiting(m *checks.Machine) []host.Hardware {
	return checks.Filter(m.InTrouble(), func(h host.Hardware) bool { return m.Idle(h) && len(m.DriversOf(rocm)) > 0 })
}

var radeonBound = rules.Add(checks.Rule{
	ID: "amd.radeon", Severity: checks.Warning, Summary: "the GPU is on the radeon driver, which ROCm cannot use",
	Why:    "ROCm needs amdgpu. The oldest GCN chips can be moved there with radeon.si_support=0 amdgpu.si_support=1, but ROCm still does not support them.",
	Advice: "Use Mesa's Rusticl, with RUSTICL_ENABLE=radeonsi set.", Codes: []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Hint("support provided by radeon")},
})

func onRadeon(m *checks.Machine) (found []checks.Finding) {
	for _, h := range checks.Filter(awaiting(m), func(h host.Hardware) bool { return h.Driver == "radeon" }) {
		found = append(found, useMesa(m, radeonBound.Holds(), h))
	}
	return found
}

var noAtomics = rules.Add(checks.Rule{
	ID: "amd.pcie-atomics", Severity: checks.Warning, Summary: "the GPU's slot lacks PCIe atomics, which ROCm needs for it",
	Why:    "gfx8 cards, and gfx10 cards with old firmware, need PCIe 3.0 atomics. Slots behind the chipset, risers and many virtual machines have none.",
	Advice: "Move the card to a slot that is wired to the processor, update its firmware, or use Mesa's Rusticl with RUSTICL_ENABLE=radeonsi.",
	Codes:  []cl.Status{cl.DeviceNotFound}, Messages: []checks.Message{checks.Sure("PCI rejects atomics")},
})

var notInKFD = rules.Add(checks.Rule{
	ID: "amd.not-in-kfd", Severity: checks.Warning, Summary: "the kernel's compute driver has refused the GPU",
	Why:    "ROCm sees only the GPUs in the KFD topology. The chip is too old for it, or newer than the kernel. No user-space package helps.",
	Advice: "For a new chip, install a newer kernel. For an old one, use Mesa's Rusticl with RUSTICL_ENABLE=radeonsi.",
	Codes:  []cl.Status{cl.DeviceNotFound}, Messages: []checks.Message{checks.Sure("not supported in kfd"), checks.Sure("NOT added due to errors")},
})

var noKFD = rules.Add(checks.Rule{
	ID: "amd.no-kfd", Severity: checks.Warning, Summary: "this kernel has no compute driver for AMD GPUs",
	Why:    "ROCm needs KFD, a part of amdgpu that kernels built without CONFIG_HSA_AMD lack, as 32-bit and some vendors' and appliances' kernels are.",
	Advice: "Boot a kernel that has CONFIG_HSA_AMD, or use Mesa's Rusticl with RUSTICL_ENABLE=radeonsi.", Codes: []cl.Status{cl.DeviceNotFound},
})

// lacksKFD reports whether there is no topology at all. With KFD it has at least the processor.
func lacksKFD(m *checks.Machine) bool {
	return len(m.Glob(topologyNodes)) == 0 && m.Host.Container == "" && m.Node("/dev/kfd").Error == host.NotFound &&
		len(checks.Filter(m.KernelLog(m.Vendor.KernelWords...), func(line string) bool { return strings.Contains(line, "kfd") })) == 0
}

func withoutKFD(m *checks.Machine) []checks.Finding {
	gpus := checks.Filter(awaiting(m), func(h host.Hardware) bool { return h.Driver == "amdgpu" })
	if len(gpus) == 0 || !lacksKFD(m) {
		return nil
	}
	f := useMesa(m, noKFD.Holds().Seen("there is no /dev/kfd, and no KFD topology in /sys"), gpus[0])
	return []checks.Finding{f.Explaining(m.Stack()...).Explaining(checks.OfNode("/dev/kfd"))}
}

func outsideKFD(m *checks.Machine) (found []checks.Finding) {
	for _, h := range awaiting(m) {
		if _, listed := topologyOf(m, h); listed || h.Driver != "amdgpu" || topologyHidden(m) || lacksKFD(m) {
			continue
		}
		log, id := m.KernelLog(m.Vendor.KernelWords...), fmt.Sprintf("%x:%x", h.Vendor, h.Device)
		f := notInKFD.Holds().Seen(notInKFD.Heard(log...)...)
		if lines := checks.Filter(noAtomics.Heard(log...), func(line string) bool { return strings.Contains(line, id) }); len(lines) > 0 {
			f = noAtomics.Holds().Seen(lines...)
		}
		found = append(found, useMesa(m, f.Seen("it has no node in the KFD topology"), h).Explaining(checks.OfNode("/dev/kfd")))
	}
	return found
}

var preVega = rules.Add(checks.Rule{
	ID: "amd.pre-vega", Severity: checks.Warning, Summary: "this ROCm hides gfx8 GPUs unless a variable is set",
	Why:    "ROCm 4.5 to 5.7 show Polaris and Fiji to OpenCL only with ROC_ENABLE_PRE_VEGA=1. \"yes\" and \"on\" count as false.",
	Advice: "Set the variable; for every login, in /etc/environment.", Commands: []string{"export ROC_ENABLE_PRE_VEGA=1"}, Codes: []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Hint("Unsupported HSA device gfx8")},
})

var unsupported = rules.Add(checks.Rule{
	ID: "amd.unsupported-target", Severity: checks.Warning, Summary: "this ROCm release does not support the GPU",
	Why:    "ROCm 6.0 dropped gfx8 from OpenCL, and each release knows only the chips that existed when it was made.",
	Advice: "For an old GPU, use Mesa's Rusticl with RUSTICL_ENABLE=radeonsi, or ROCm 5.7. For a new one, install a newer ROCm.",
	Codes:  []cl.Status{cl.DeviceNotFound}, Messages: []checks.Message{checks.Sure("Unsupported HSA device"), checks.Sure("The GPU node has an unrecognized id")},
})

func oldTargets(m *checks.Machine) (found []checks.Finding) {
	for _, h := range awaiting(m) {
		target, driver := targetOf(m, h), m.DriversOf(rocm)[0]
		if _, listed := topologyOf(m, h); !listed || target == 0 || target.major() > 8 || driver.Loaded == "" || !m.Open(h) {
			continue
		}
		version := rocmVersion(m, driver)
		facts := "the GPU is " + target.String() + ", and ROCm is " + cmp.Or(version, "of an unknown release")
		change := probe.Change{Driver: driver.File(), ListOnly: true} // AMD has not supported gfx8 since ROCm 4.0
		switch {
		case target.major() == 8 && (version == "" || checks.Before(version, 6)) && m.Reveals(change.Setting("ROC_ENABLE_PRE_VEGA", "1")) == checks.Proven:
			found = append(found, preVega.Found("ROCm hides this %s unless ROC_ENABLE_PRE_VEGA is set", target).Seen(facts, h.String()).Proved(checks.Proven).Explaining(m.Blocks(h)...))
		case version != "" && !checks.Before(version, 6):
			found = append(found, useMesa(m, unsupported.Found("ROCm %s no longer supports %s", version, target).Seen(facts), h))
		}
	}
	return found
}

var noComgr = rules.Add(checks.Rule{
	ID: "amd.comgr", Severity: checks.Error, Summary: "ROCm's compiler library, comgr, is missing",
	Why:    "ROCm's OpenCL opens libamd_comgr at run time, and shows no device without it. rocminfo works all the same.",
	Advice: "Install comgr of the same ROCm release.", Codes: []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Sure("Failed to load COMGR library"), checks.Sure("Code object manager initialization failed")},
})

var noHeaders = rules.Add(checks.Rule{
	ID: "amd.clang-headers", Severity: checks.Error, Summary: "ROCm's compiler lacks clang's OpenCL headers",
	Why: "comgr carries them precompiled, and opens the originals for a kernel that uses one of their macros, such as CLK_LOCAL_MEM_FENCE. " +
		"So the simplest kernels build, and most real ones do not. Debian 13's package does not depend on them.",
	Advice: "Install the headers of the clang that the message names; on Debian that is libclang-common-N-dev.", Codes: []cl.Status{cl.BuildProgramFailure},
	InSource: true,
	Messages: []checks.Message{checks.Sure("referenced by AST file").Where(`could not find file '[^']*opencl-c[^']*'.*comgr`)},
})

var clangRelease = regexp.MustCompile(`/usr/lib/llvm-(\d+)/`)

func clangHeaders(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.DriversOf(rocm) {
		lines := noHeaders.Heard(m.Said(d)...)
		if len(lines) == 0 {
			continue
		}
		f := noHeaders.Holds().Seen(lines[0]).Explaining(m.Behind(d)...)
		if release := clangRelease.FindStringSubmatch(lines[0]); release != nil {
			f = f.Fix("Install them.", m.Install(checks.Packages{checks.Debian: "libclang-common-" + release[1] + "-dev"})...)
		}
		found = append(found, f)
	}
	return found
}

var _ = rules.Add(checks.Rule{
	ID: "amd.mixed-releases", Severity: checks.Error, Summary: "ROCm cannot build its own kernels",
	Why:    "That points to comgr, the device libraries and LLVM being of different releases.",
	Advice: "Reinstall one ROCm release, and take the others off LD_LIBRARY_PATH.", Codes: []cl.Status{cl.BuildProgramFailure, cl.OutOfHostMemory},
	Messages: []checks.Message{
		checks.Sure("Couldn't create blit kernels"), checks.Hint("Linking bitcode failed"), checks.Hint("Creating the executable from LLVM IRs failed"),
	},
})

var _ = rules.Add(checks.Rule{
	ID: "amd.kernel-driver", Severity: checks.Error, Summary: "amdgpu is not loaded, or is too old for this ROCm",
	Why:    "nomodeset, a blacklist line or a failed DKMS build keeps it from loading.",
	Advice: "Load amdgpu, or install a newer kernel.", Commands: []string{"sudo modprobe amdgpu"},
	Messages: []checks.Message{checks.Sure("ROCk module is NOT loaded"), checks.Sure("Incompatible kernel and userspace")},
})

var _ = rules.Add(checks.Rule{
	ID: "amd.stale-binary", Severity: checks.Error, Summary: "a cached kernel was built for another AMD GPU",
	Why:    "The program kept a binary from another card, or from a run with HSA_OVERRIDE_GFX_VERSION set.",
	Advice: "Clear the program's kernel cache.", AtRunTime: true,
	Messages: []checks.Message{checks.Sure("is not compatible with the device ISA")},
})

var _ = rules.Add(checks.Rule{
	ID: "amd.memory-fault", Severity: checks.Error, Summary: "a kernel touched memory that the GPU has not mapped",
	Why:    "It left its buffers, or was compiled for another chip because HSA_OVERRIDE_GFX_VERSION is set.",
	Advice: "Unset that variable if it is set. Otherwise find the line on a simulator:", Commands: []string{"cldoctor run --simulate -- PROGRAM"}, AtRunTime: true,
	Messages: []checks.Message{checks.Sure("Memory access fault by GPU node")},
})
