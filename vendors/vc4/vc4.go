// Package vc4 knows the Raspberry Pi, and VC4CL, the driver for its VideoCore IV.
package vc4

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
	"cldoctor/vendors/rusticl"
)

var rules checks.Rules

var vc4cl = &checks.Kind{
	Name: "VC4CL", Libraries: []string{"libVC4CL.so", "libVC4CL.so.*"}, Platform: "VideoCore IV", ICDFile: "VC4CL.icd",
	Serves: isVideoCore4, Slow: true, Emulates: emulates, ExitsOnSignal: true,
}

// Vendor is the Raspberry Pi.
var Vendor = &checks.Vendor{
	Name: "Broadcom", Rules: &rules, Kinds: []*checks.Kind{vc4cl},
	Owns:    func(h host.Hardware) bool { return isVideoCore4(h) || isLaterBoard(h) || isV3D(h) },
	Support: support,
	Variables: []string{
		"VC4CL_EXECUTE_REGISTER_POKING", "VC4CL_EXECUTE_MAILBOX", "VC4CL_EXECUTE_VCHI", "VC4CL_MEMORY_CMA", "VC4CL_MEMORY_VCSM", "VC4CL_MEMORY_MAILBOX",
		"VC4CL_NO_MAILBOX", "VC4CL_NO_V3D", "VC4CL_NO_VCSM", "VC4CL_NO_VCHI", "VC4CL_CACHE_FORCE", "VC4CL_EMULATOR", "VC4CL_DEBUG",
	},
	KernelWords: []string{"raspberrypi-", "vc4"},
	Vetoes:      vetoes,
	Hazards:     []checks.Check{laterPi, kmsConflict, wedged},
	Checks:      []checks.Check{emulator, gpuMemory, contiguousMemory, noICDInterface, needsRoot, missingCompiler, clang, stdlib, laterPiGraphics},
	TreeChecks:  []checks.Check{configuredKMS, gpuMemory, noICDInterface, missingCompiler},
}

// The GPU of a Pi up to the 3 has no device of its own in legacy mode, so the board stands for it.
func isVideoCore4(h host.Hardware) bool {
	return h.Bus == host.Board && h.Is("brcm,bcm283[567]", "brcm,bcm270[89]", "brcm,bcm2710") && !isLaterBoard(h)
}

func isV3D(h host.Hardware) bool { return h.Is("brcm,271[12]-v3d") }

func isOldPi(m *checks.Machine) bool {
	chip, known := chipByRevision(m)
	return slices.ContainsFunc(m.Hardware, isVideoCore4) || known && chip < bcm2711 || len(m.Glob(boundV3D)) > 0
}

const (
	boundV3D = "/sys/bus/platform/drivers/vc4_v3d/*.v3d"
	bcm2711  = 3
)

var revisionLine = regexp.MustCompile(`^Revision\s*:`)

// chipByRevision is for containers, which hide the device tree.
func chipByRevision(m *checks.Machine) (chip uint64, known bool) {
	if m.Host.Board != "" || !m.Exists("/dev/vcio") && !m.Exists("/dev/vchiq") {
		return 0, false
	}
	for _, line := range m.Lines("/proc/cpuinfo", revisionLine) {
		_, digits, _ := strings.Cut(line, ":")
		const newStyle = 1 << 23 // before it there was only the BCM2835
		code, err := strconv.ParseUint(strings.TrimSpace(digits), 16, 32)
		if chip, known = 0, err == nil; code&newStyle != 0 {
			chip = code >> 12 & 0xF
		}
	}
	return chip, known
}

func isLaterBoard(h host.Hardware) bool { return h.Bus == host.Board && h.Is("brcm,bcm271[12]") }

func isLaterPi(m *checks.Machine) bool {
	chip, _ := chipByRevision(m)
	return chip >= bcm2711 || slices.ContainsFunc(m.Hardware, isLaterBoard) || slices.ContainsFunc(m.Hardware, isV3D)
}

func support(m *checks.Machine, h host.Hardware) checks.Support {
	if isLaterBoard(h) {
		return checks.Support{Name: "Raspberry Pi", NoRoute: true} // its V3D is the GPU
	}
	if isV3D(h) {
		h.Driver = "v3d"
		s := rusticl.Support("Raspberry Pi's V3D GPU", h, "24.2")
		s.Module, s.Advice = "v3d", s.Advice+" With an older Mesa, build clvk, which runs on Vulkan."
		return s
	}
	s := checks.Support{
		Name: "VideoCore IV GPU",
		Advice: "Build VC4CLStdLib, VC4C and VC4CL from github.com/doe300, the last with -DBUILD_ICD=ON. " +
			"They need the legacy graphics stack, and these packages.",
		Install: checks.Packages{checks.Debian: "cmake clang ocl-icd-opencl-dev ocl-icd-dev opencl-headers libraspberrypi-dev"},
	}
	if len(m.DriversOf(vc4cl)) > 0 {
		s.Nodes = nodes(m)
	}
	return s
}

func vetoes(m *checks.Machine) []worker.Veto {
	veto := func(step worker.Step, reason string) []worker.Veto {
		return []worker.Veto{{Platform: vc4cl.Platform, Forbids: step, Reason: reason}}
	}
	switch {
	case isLaterPi(m):
		return veto(worker.Hardware, "VC4CL would write to the registers of another GPU")
	case !isOldPi(m):
		return nil
	case len(wedgeSigns(m)) > 0:
		return veto(worker.Hardware, "the firmware has stopped answering")
	case liveStack(m).kms():
		return veto(worker.Launch, "a kernel would hang the GPU")
	}
	return nil
}
