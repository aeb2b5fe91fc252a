package nvidia

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// These rules need no check. The general ones raise them from a message, or from DriverKind.Opens.

var compilerRule = rules.Add(checks.Rule{
	ID:       "nvidia.compiler-missing",
	Severity: checks.Error,
	Summary:  "a part of NVIDIA's OpenCL compiler is missing",
	Why: "The driver opens libnvidia-nvvm and libnvidia-ptxjitcompiler only when it builds. " +
		"Without them every build returns -11 with an empty log. " +
		"Old versions of Apptainer do not bind NVVM, and Debian keeps it off the search path.",
	Advice: "Install the library in the driver's version; on Debian NVVM is libnvidia-nvvm4. " +
		"For a container, update Apptainer or the container toolkit.",
	Codes: []cl.Status{cl.BuildProgramFailure},
})

var _ = rules.Add(checks.Rule{
	ID:       "nvidia.module",
	Severity: checks.Error,
	Summary:  "NVIDIA's kernel module is not loaded, or does not support the card",
	Why: "It was not built for this kernel, is unsigned under Secure Boot, " +
		"or is of a branch that has dropped the card. The open module needs Turing or newer.",
	Advice:  "Install the kernel's headers and rebuild the module, or install the branch that supports the card.",
	Premise: builtAlready,
	Codes:   []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{
		checks.Sure("Module nvidia not found in directory"),
		checks.Sure("is not supported by").Where(`NVRM`),
		checks.Hint("couldn't communicate with the NVIDIA driver"),
	},
})

var _ = rules.Add(checks.Rule{
	ID:       "nvidia.xid",
	Severity: checks.Error,
	Summary:  "the NVIDIA GPU reported a fault",
	Why: "Xid 13, 31 and 43 usually mean that a kernel left its buffers. " +
		"Others, such as 79, point to the hardware.",
	Advice:    "If cldoctor check passes, find the line on a simulator:",
	Actions:   []checks.Action{checks.Manual("cldoctor run --simulate -- PROGRAM")},
	Codes:     []cl.Status{cl.IllegalAccess},
	Messages:  []checks.Message{checks.Sure("NVRM: Xid")},
	AtRunTime: true,
})

// builtAlready knows that a module which refuses a card was built and loaded.
func builtAlready(_ *checks.Machine, f checks.Finding) checks.Finding {
	if !strings.Contains(strings.Join(f.Evidence, "\n"), "NVRM") {
		return f
	}
	f = f.Titled("NVIDIA's kernel module does not support the card")
	return f.Fix("Rebuilding it would change nothing. Install the branch that supports the card, " +
		"with the closed module if the card is older than Turing.")
}
