package vc4

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

// stack is the graphics stack that is running, and how that shows.
type stack struct {
	name     string // "" for the legacy one
	evidence []string
}

func (s stack) kms() bool { return s.name != "" }

// enabled finds a device-tree node that is switched on. One without a status is.
func enabled(m *checks.Machine, name string) (string, bool) {
	nodes := append(m.Glob("/proc/device-tree/soc/"+name), m.Glob("/sys/firmware/devicetree/base/soc/"+name)...)
	return checks.First(nodes, func(node string) bool {
		status := m.Read(node + "/status")
		return !status.Exists() || status.Line() == "okay" || status.Line() == "ok"
	})
}

// liveStack goes by the running kernel: config.txt says only what the next boot will do.
func liveStack(m *checks.Machine) (s stack) {
	for _, device := range m.Glob(boundV3D) {
		s.evidence = append(s.evidence, "vc4_v3d is bound to "+filepath.Base(device))
	}
	for _, link := range m.Glob("/sys/bus/platform/devices/*.v3d/driver") {
		if s.evidence == nil {
			s.evidence = append(s.evidence, "a kernel driver is bound to "+filepath.Base(filepath.Dir(link)))
		}
	}
	if node, on := enabled(m, "v3d@*"); on && s.evidence == nil {
		s.evidence = append(s.evidence, node+" is enabled")
	}
	if s.evidence == nil {
		return s
	}
	s.name = "full KMS"
	if _, fake := enabled(m, "firmwarekms*"); fake {
		s.name = "fake KMS"
	}
	s.evidence[0] += " (" + s.name + ")"
	return s
}

var kmsRule = rules.Add(checks.Rule{
	ID: "vc4.kms-conflict", Severity: checks.Error, Summary: "the desktop's GL driver holds the GPU",
	Why: "The overlays vc4-kms-v3d and vc4-fkms-v3d hand the 3D block to Linux's vc4 driver. clinfo still looks perfect, but a VC4CL kernel " +
		"never finishes, and can wedge the firmware until the power is cycled. cldoctor launches nothing in this state.",
	Advice:   "Switch to the legacy graphics stack: comment out the overlay in config.txt, and reboot. This turns off desktop OpenGL.",
	Messages: []checks.Message{checks.Hint("Failed to enable QPUs"), checks.Hint("Computed '0/").Where(`correct values`)},
})

var rebootPending = rules.Add(checks.Rule{
	ID: "vc4.reboot-pending", Severity: checks.Error, Summary: "config.txt no longer asks for KMS, and the Pi has not been rebooted",
	Why:    "The firmware reads config.txt only at boot. Until then the GL driver holds the GPU, and a kernel would hang it.",
	Advice: "Reboot. If it stays so, this kernel's own device tree enables the GPU, as mainline kernels do; VC4CL needs Raspberry Pi's.", Commands: []string{"sudo reboot"},
})

func kmsOverlays(settings []setting) []setting {
	return checks.Filter(settings, func(s setting) bool {
		return s.key == "dtoverlay" && host.Matches(s.overlay(), "vc4-kms-v3d", "vc4-fkms-v3d", "vc4-kms-v3d-pi[45]", "vc4-fkms-v3d-pi[45]")
	})
}

func commentOut(m *checks.Machine, f checks.Finding, overlays []setting) checks.Finding {
	scripts := map[string][]string{}
	for _, s := range overlays {
		f = f.Seen(s.String())
		scripts[s.file] = append(scripts[s.file], fmt.Sprintf("%ds/^/#/", s.line))
	}
	commands := checks.Map(slices.Sorted(maps.Keys(scripts)), func(file string) string { return m.Edit(file, scripts[file]...) })
	return f.Fix("Switch to the legacy graphics stack. This turns off desktop OpenGL.", commands...)
}

func installed(m *checks.Machine) bool { return len(m.FilesOf(vc4cl)) > 0 }

func kmsConflict(m *checks.Machine) []checks.Finding {
	if !isOldPi(m) || !installed(m) {
		return nil
	}
	live := liveStack(m)
	if !live.kms() {
		return nil
	}
	path, settings := readConfig(m)
	f := kmsRule.Holds().Seen(live.evidence...)
	if overlays := kmsOverlays(settings); len(overlays) > 0 {
		f = commentOut(m, f, overlays)
		f.Remedy.Commands = append(f.Remedy.Commands, "sudo reboot")
	} else if path != "" {
		f = rebootPending.Found("the edit is made, and only a reboot is missing").Seen(live.evidence...).Seenf("%s loads no KMS overlay on this board", path)
	} else {
		f = f.Seen("no config.txt can be read here")
	}
	return []checks.Finding{f.Explaining(m.Stack()...).Explaining(checks.Program, firmware)}
}

// configuredKMS is for an image, which has no live stack and can go into any Pi.
func configuredKMS(m *checks.Machine) []checks.Finding {
	_, settings := readConfig(m)
	overlays := kmsOverlays(settings)
	if len(overlays) == 0 {
		return nil
	}
	f := commentOut(m, kmsRule.Found("config.txt gives the GPU to the desktop's GL driver"), overlays)
	if !slices.ContainsFunc(overlays, func(s setting) bool { return !s.unsure }) {
		f = f.Guess().As(checks.Warning)
	}
	return []checks.Finding{f}
}

// firmware is whether the firmware still answers.
const firmware checks.Subject = "firmware"

var wedgedRule = rules.Add(checks.Rule{
	ID: "vc4.mailbox-wedged", Severity: checks.Error, Summary: "the Pi's firmware has stopped answering",
	Why:    "A kernel that was launched under KMS, or that never ended, blocks the firmware's mailbox. Every later call times out.",
	Advice: "Reboot; if that hangs, cycle the power. Then run cldoctor check before any OpenCL program, to see whether KMS is the cause.", Commands: []string{"sudo reboot"},
	Messages: []checks.Message{
		checks.Sure("Failed to set mailbox property: Connection timed out"), checks.Sure("Error in mbox_property: Connection timed out"),
		checks.Sure("Firmware transaction timeout"), checks.Hint("Failed to get GPIO").Where(`\(-110 `),
	},
	Codes: []cl.Status{cl.OutOfResources},
})

func wedgeSigns(m *checks.Machine) []string {
	return checks.Filter(m.KernelLog("Firmware transaction timeout", "Failed to get GPIO"), func(line string) bool {
		return strings.Contains(line, "timeout") || strings.Contains(line, "(-110 ")
	})
}

func wedged(m *checks.Machine) []checks.Finding {
	if !isOldPi(m) || !installed(m) || len(wedgeSigns(m)) == 0 {
		return nil
	}
	return []checks.Finding{wedgedRule.Holds().Seen("kernel log: " + wedgeSigns(m)[0]).About(firmware).
		Explaining(m.Stack()...).Explaining(checks.Program)}
}

var wrongPi = rules.Add(checks.Rule{
	ID: "vc4.wrong-pi", Severity: checks.Warning, Summary: "VC4CL does not work on a Pi 4 or 5",
	Why:    "Their GPUs have another architecture. VC4CL does not check, and as root it writes to the wrong registers, so cldoctor asks it only for its name.",
	Advice: "Take VC4CL out of use, and keep the KMS overlay. Use Mesa's Rusticl (24.2 or newer) with RUSTICL_ENABLE=v3d, or build clvk.",
})

func laterPi(m *checks.Machine) (found []checks.Finding) {
	if !isLaterPi(m) || !installed(m) {
		return nil
	}
	if len(m.DriversOf(vc4cl)) == 0 {
		return []checks.Finding{wrongPi.Found("VC4CL is on disk, and must stay unregistered on a Pi 4 or 5").Seen(m.OnDisk(vc4cl)...).
			As(checks.Info).Explaining(checks.OfKind(vc4cl))}
	}
	for _, d := range m.DriversOf(vc4cl) {
		found = append(found, wrongPi.Found("VC4CL is installed on a Pi 4 or 5, whose GPU it cannot drive").Seen(m.Host.Board, d.File()).
			Run(append(m.Unregister(d), m.Install(rusticl.Packages)...)...).Explaining(m.Stack()...).Explaining(checks.OfLibrary(d.Name), checks.Program))
	}
	return found
}

var noKMS = rules.Add(checks.Rule{
	ID: "vc4.no-kms", Severity: checks.Warning, Summary: "the GPU of a Pi 4 or 5 is switched off",
	Why:    "On these boards OpenCL goes through Mesa, which needs the KMS overlay: the reverse of what VC4CL needs on older ones.",
	Advice: "Add dtoverlay=vc4-kms-v3d to config.txt and reboot. Then use Mesa's Rusticl (24.2 or newer) with RUSTICL_ENABLE=v3d, or build clvk.",
})

func laterPiGraphics(m *checks.Machine) []checks.Finding {
	if !slices.ContainsFunc(m.Hardware, isLaterBoard) || slices.ContainsFunc(m.Hardware, isV3D) {
		return nil
	}
	return []checks.Finding{noKMS.Holds().Seen("the device tree has no enabled V3D node").Explaining(checks.NoDevice)}
}
