// Package vc4 knows the Raspberry Pi, and VC4CL, the driver for its VideoCore IV.
package vc4

import (
	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

var rules checks.Rules

var vc4cl = &checks.DriverKind{
	Name:          "VC4CL",
	Libraries:     []string{"libVC4CL.so", "libVC4CL.so.*"},
	Platform:      "VideoCore IV",
	ICDFile:       "VC4CL.icd",
	Serves:        isVideoCore4,
	Slow:          true,
	ExitsOnSignal: true,
	Emulates:      emulates,
	Verbose:       map[string]string{"VC4CL_DEBUG": "system"}, // "perf" and "all" would make it map /dev/mem
}

// Vendor is the Raspberry Pi.
var Vendor = &checks.Vendor{
	Name:    "Broadcom",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{vc4cl},
	Checks: []*checks.Check{
		wrongPiCheck, noKMSCheck, liveKMSCheck, configuredKMSCheck, wedgedCheck, firmwareAccessCheck,
		gpuMemoryCheck, contiguousMemoryCheck, needsRootCheck, emulatorCheck, icdInterfaceCheck,
		compilerCheck, clangCheck, stdlibCheck,
	},
	Owns:    func(h host.Hardware) bool { return isVideoCore4(h) || isLaterBoard(h) || isV3D(h) },
	Support: support,
	Variables: []string{
		"VC4CL_EXECUTE_REGISTER_POKING", "VC4CL_EXECUTE_MAILBOX", "VC4CL_EXECUTE_VCHI",
		"VC4CL_MEMORY_CMA", "VC4CL_MEMORY_VCSM", "VC4CL_MEMORY_MAILBOX",
		"VC4CL_NO_MAILBOX", "VC4CL_NO_V3D", "VC4CL_NO_VCSM", "VC4CL_NO_VCHI",
		"VC4CL_CACHE_FORCE", "VC4CL_EMULATOR", "VC4CL_DEBUG",
	},
	KernelWords: []string{"raspberrypi-", "vc4"},
	Shielding:   []string{"VC4CL_*"},
	Vetoes:      vetoes,
}

// piSetup is the part that a wrong boot setting or a stuck firmware breaks. It is not the kernel driver:
// VC4CL goes round that, and its nodes are the firmware's, so a missing node is a second cause.
var piSetup = checks.Setup.OfKind(vc4cl)

func installed(m *checks.Machine) bool { return len(m.FilesOf(vc4cl)) > 0 }

func support(m *checks.Machine, h host.Hardware) checks.Support {
	if isLaterBoard(h) {
		return checks.Support{Name: "Raspberry Pi", NoRoute: true} // its V3D is the GPU
	}
	if isV3D(h) {
		h.Driver = "v3d"
		s := rusticl.Support("Raspberry Pi's V3D GPU", h, "24.2")
		s.Module = "v3d"
		s.Advice += " With an older Mesa, build clvk, which runs on Vulkan."
		return s
	}
	s := checks.Support{
		Name: "VideoCore IV GPU",
		Advice: "Build VC4CLStdLib, VC4C and VC4CL from github.com/doe300, the last with -DBUILD_ICD=ON. " +
			"They need the legacy graphics stack, and these packages.",
		Install: checks.Packages{
			checks.Debian: "cmake clang ocl-icd-opencl-dev ocl-icd-dev opencl-headers libraspberrypi-dev",
		},
	}
	if len(m.DriversOf(vc4cl)) > 0 {
		s.Nodes = nodes(m)
	}
	return s
}

const wedgedReason = "the firmware has stopped answering"

func vetoes(m *checks.Machine) []facts.Veto {
	veto := func(step facts.Step, reason string) []facts.Veto {
		return []facts.Veto{{Platform: vc4cl.Platform, Forbids: step, Reason: reason}}
	}
	switch {
	case isLaterPi(m):
		return veto(facts.TouchHardware, "VC4CL would write to the registers of another GPU")
	case !isOldPi(m):
		return nil
	case len(wedgeSigns(m)) > 0:
		return veto(facts.TouchHardware, wedgedReason)
	case underKMS(m):
		return veto(facts.Launch, "a kernel would hang the GPU")
	}
	return nil
}
