package amd

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// These rules have no check. They are raised where a driver, the kernel log or a person's log has their message.

var _ = rules.Add(checks.Rule{
	ID: "amd.mixed-releases", Severity: checks.Error,
	Summary:   "ROCm cannot build its own kernels",
	Why:       "That points to comgr, the device libraries and LLVM being of different releases.",
	Advice:    "Reinstall one ROCm release, and take the others off LD_LIBRARY_PATH.",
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
	Advice:    "Load amdgpu, or install a newer kernel.",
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
	Advice:    "Unset that variable if it is set. Otherwise find the line on a simulator:",
	Actions:   []checks.Action{checks.Manual("cldoctor run --simulate -- PROGRAM")},
	AtRunTime: true,
	Messages:  []checks.Message{checks.Sure("Memory access fault by GPU node")},
})
