package intel

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// These rules need no check. The general ones raise them from a message, or from DriverKind.Opens.

const installOneRelease = "Install the runtime, IGC and gmmlib of one release, " +
	"and look for strays in /usr/local/lib and LD_LIBRARY_PATH."

var compilerRule = rules.Add(checks.Rule{
	ID:       "intel.compiler",
	Severity: checks.Error,
	Summary:  "Intel's graphics compiler is missing, or is of another release",
	Why: "The runtime opens libigc and libigdfcl at run time. " +
		"Without the right ones it aborts in built_ins.cpp, or builds return -6.",
	Advice:  installOneRelease,
	Premise: compareParts,
	Codes:   []cl.Status{cl.OutOfHostMemory},
	Messages: []checks.Message{
		checks.Sure("Installed Compiler Library").Where(`is incompatible`),
		checks.Hint("built_ins/built_ins.cpp").After("Abort was called at"),
	},
})

var _ = rules.Add(checks.Rule{
	ID:       "intel.gmmlib",
	Severity: checks.Error,
	Summary:  "Intel's runtime and gmmlib are of different releases",
	Why:      "The runtime then aborts while it starts, and takes every OpenCL program with it.",
	Advice:   installOneRelease,
	Premise:  compareParts,
	Messages: []checks.Message{checks.Sure("gmm_helper/").Where(`\.cpp\s*$`)},
})

var _ = rules.Add(checks.Rule{
	ID:       "intel.small-bar",
	Severity: checks.Warning,
	Summary:  "Resizable BAR is off, which Intel's discrete cards need",
	Why: "On the xe driver, and with runtime 25.18 on any, the card is then refused. " +
		"On i915 newer runtimes only warn.",
	Advice: "Switch on Above 4G Decoding and Resizable BAR in the firmware setup.",
	Codes:  []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{
		checks.Sure("Small BAR detected for device"),
		checks.Sure("Resizable BAR not detected for device"),
	},
})

const (
	kernelMessage  = "is not properly supported by"
	beignetMessage = "cl_get_gt_device(): error, unknown device"
)

var _ = rules.Add(checks.Rule{
	ID:       "intel.unknown-gpu",
	Severity: checks.Warning,
	Summary:  "the Intel runtime or the kernel does not know this GPU",
	Why:      "The GPU is newer than the software, or of a generation that it has dropped.",
	Advice: "Install a newer kernel and runtime; for Broadwell to Ice Lake, the legacy1 runtime. " +
		"Remove Beignet if it is installed.",
	Premise: whoDoesNotKnow,
	Codes:   []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{
		checks.Sure("FATAL: Unknown device: deviceId"),
		checks.Sure(kernelMessage),
		checks.Sure(beignetMessage),
	},
})

var _ = rules.Add(checks.Rule{
	ID:       "intel.fpga-board",
	Severity: checks.Error,
	Summary:  "the Intel FPGA runtime has no board library registered",
	Why:      "It finds a board's library through a .fcd file in its Boards folder, or because the program links it.",
	Advice:   "Register the board's library with `aocl install`, or link the program with it.",
	Messages: []checks.Message{
		checks.Sure("Did not find any board vendor files"),
		checks.Sure("Cannot find any Altera board libraries"),
	},
})
