package vc4

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

// An old Pi is one up to the 3, with a VideoCore IV. A later one is a 4 or 5, whose GPU is called V3D.

// The GPU of an old Pi has no device of its own in legacy mode, so the board stands for it.
func isVideoCore4(h host.Hardware) bool {
	return h.Bus == host.Board && h.Is("brcm,bcm283[567]", "brcm,bcm270[89]", "brcm,bcm2710") && !isLaterBoard(h)
}

func isLaterBoard(h host.Hardware) bool { return h.Bus == host.Board && h.Is("brcm,bcm271[12]") }

func isV3D(h host.Hardware) bool { return h.Is("brcm,271[12]-v3d") }

func isOldPi(m *checks.Machine) bool {
	chip, known := chipByRevision(m)
	if slices.ContainsFunc(m.Hardware, isVideoCore4) || (known && chip < bcm2711) {
		return true
	}
	return len(m.Glob(boundV3D)) > 0
}

func isLaterPi(m *checks.Machine) bool {
	chip, _ := chipByRevision(m)
	return chip >= bcm2711 || slices.ContainsFunc(m.Hardware, isLaterBoard) || slices.ContainsFunc(m.Hardware, isV3D)
}

// The chips, as a revision code numbers them.
const (
	bcm2835 = 0
	bcm2711 = 3
)

var revisionLine = regexp.MustCompile(`^Revision\s*:`)

// chipByRevision is for containers, which hide the device tree.
func chipByRevision(m *checks.Machine) (chip uint64, known bool) {
	const (
		newStyle            = 1 << 23 // before it there was only the BCM2835
		chipShift, chipMask = 12, 0xF
	)
	if m.Host.Board != "" {
		return 0, false
	}
	// Other ARM boards have such a line too.
	if !m.Exists("/dev/vcio") && !m.Exists("/dev/vchiq") {
		return 0, false
	}
	lines := m.Lines("/proc/cpuinfo", revisionLine)
	if len(lines) == 0 {
		return 0, false
	}
	_, digits, _ := strings.Cut(lines[len(lines)-1], ":")
	code, err := strconv.ParseUint(strings.TrimSpace(digits), 16, 32)
	switch {
	case err != nil:
		return 0, false
	case code&newStyle == 0:
		return bcm2835, true
	}
	return (code >> chipShift) & chipMask, true
}
