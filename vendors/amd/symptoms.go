package amd

import (
	"path/filepath"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

// These rules have no check. They are raised where a driver, the kernel log or a person's log has their message.

var _ = rules.Add(checks.Rule{
	ID: "amd.mixed-releases", Severity: checks.Error,
	Summary:   "ROCm cannot build its own kernels",
	Why:       "That points to comgr, the device libraries and LLVM being of different releases.",
	Advice:    "Its parts may be of different releases. Keep one, and take the others off LD_LIBRARY_PATH.",
	Premise:   compareParts,
	Certainty: checks.Inferred, // whatever else breaks the compiler gives this message too
	Codes:     []cl.Status{cl.BuildProgramFailure, cl.OutOfHostMemory},
	Messages: []checks.Message{
		checks.Sure("Couldn't create blit kernels"),
		checks.Hint("Linking bitcode failed"),
		checks.Hint("Creating the executable from LLVM IRs failed"),
	},
})

var _ = rules.Add(checks.Rule{
	ID: "amd.kernel-driver", Severity: checks.Error,
	Summary:   "amdgpu is not loaded, or is too old for this ROCm",
	Why:       "nomodeset, a blacklist line or a failed DKMS build keeps it from loading.",
	Advice:    "If amdgpu is not loaded, load it. If it is, this ROCm may need a newer kernel.",
	Premise:   loadedAlready,
	Actions:   []checks.Action{checks.Manual("sudo modprobe amdgpu")},
	Certainty: checks.Inferred, // it gives way to what was seen of the kernel driver itself
	Messages: []checks.Message{
		checks.Sure("ROCk module is NOT loaded"),
		checks.Sure("Incompatible kernel and userspace"),
	},
})

var _ = rules.Add(checks.Rule{
	ID: "amd.stale-binary", Severity: checks.Error,
	Summary:   "a cached kernel was built for another AMD GPU",
	Why:       "The program kept a binary from another card, or from a run with HSA_OVERRIDE_GFX_VERSION set.",
	Advice:    "Clear the program's kernel cache.",
	AtRunTime: true,
	Messages:  []checks.Message{checks.Sure("is not compatible with the device ISA")},
})

var _ = rules.Add(checks.Rule{
	ID: "amd.memory-fault", Severity: checks.Error,
	Summary:   "a kernel touched memory that the GPU has not mapped",
	Why:       "It left its buffers, or was compiled for another chip because HSA_OVERRIDE_GFX_VERSION is set.",
	Advice:    "If HSA_OVERRIDE_GFX_VERSION is set, unset it. Otherwise find the line on a simulator:",
	Actions:   []checks.Action{checks.Manual("cldoctor run --simulate -- PROGRAM")},
	AtRunTime: true,
	Messages:  []checks.Message{checks.Sure("Memory access fault by GPU node")},
})

// compareParts says where ROCm's runtimes and its compiler come from.
func compareParts(m *checks.Machine, f checks.Finding) checks.Finding {
	var paths []string
	for _, d := range m.DriversOf(rocm) {
		paths = slices.Concat(paths, []string{d.File()}, m.Library(d.Name).Dependencies)
		for _, name := range rocm.Opens[0].Names {
			paths = append(paths, m.OpenedBy(d.File(), name).Path)
		}
	}
	ofROCm := func(path string) bool { return host.Matches(filepath.Base(path), "libamd*", "libhsa*") }
	return m.OfOneRelease(f, checks.Filter(paths, ofROCm)...)
}

func loadedAlready(m *checks.Machine, f checks.Finding) checks.Finding {
	bound := boundTo(amdgpu, m.Hardware)
	if len(bound) == 0 {
		return f
	}
	f = f.Titled("ROCm does not accept the amdgpu of Linux %s", m.Host.Kernel).Seen(bound[0].String())
	return f.Fix("amdgpu is loaded, so it may be too old for this ROCm. Try a newer kernel, or an older ROCm.")
}
