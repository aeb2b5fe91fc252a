package vc4

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

// KMS is the graphics stack in which Linux drives the GPU. VC4CL needs the legacy one, in which the firmware does.

var kmsConflict = rules.Add(checks.Rule{
	ID: "vc4.kms-conflict", Severity: checks.Error,
	Summary: "the desktop's GL driver holds the GPU",
	Why: "The overlays vc4-kms-v3d and vc4-fkms-v3d hand the 3D block to Linux's vc4 driver. " +
		"clinfo still looks perfect, but a VC4CL kernel never finishes, " +
		"and can wedge the firmware until the power is cycled. cldoctor launches nothing in this state.",
	Advice: "Switch to the legacy graphics stack: comment out the overlay in config.txt, and reboot. " +
		"This turns off desktop OpenGL.",
	Messages: []checks.Message{
		checks.Hint("Failed to enable QPUs"),
		checks.Hint("Computed '0/").Where(`correct values`),
	},
})

var rebootPending = rules.Add(checks.Rule{
	ID: "vc4.reboot-pending", Severity: checks.Error,
	Summary: "config.txt no longer asks for KMS, and the Pi has not been rebooted",
	Why: "The firmware reads config.txt only at boot. " +
		"Until then the GL driver holds the GPU, and a kernel would hang it.",
	Advice: "Reboot. If it stays so, this kernel's own device tree enables the GPU, as mainline kernels do; " +
		"VC4CL needs Raspberry Pi's.",
	Actions: []checks.Action{checks.Reboot},
})

var liveKMSCheck = &checks.Check{
	Name: "live-kms", Needs: checks.NeedsHardware, Rules: []*checks.Rule{kmsConflict, rebootPending}, Run: liveKMS,
}

func liveKMS(m *checks.Machine) []checks.Finding {
	if !isOldPi(m) || !installed(m) || !underKMS(m) {
		return nil
	}
	signs := kmsSigns(m)
	signs[0] += " (" + kmsName(m) + ")"
	path, settings := readConfig(m)
	overlays := kmsOverlays(settings)

	f := kmsConflict.Finding().Seen(signs...)
	switch {
	case len(overlays) > 0:
		f = commentOut(f, overlays).AlsoBy(checks.Reboot)
	case path != "":
		f = rebootPending.Found("the edit is made, and only a reboot is missing").Seen(signs...)
		f = f.Seenf("%s loads no KMS overlay on this board", path)
	default:
		f = f.Seen("no config.txt can be read here")
	}
	return []checks.Finding{f.At(piSetup)}
}

var configuredKMSCheck = &checks.Check{
	Name: "configured-kms", Needs: checks.NeedsFiles, Rules: []*checks.Rule{kmsConflict}, Run: configuredKMS,
}

// configuredKMS is for an image, which has no running kernel and can go into any Pi.
func configuredKMS(m *checks.Machine) []checks.Finding {
	if m.Running() {
		return nil
	}
	_, settings := readConfig(m)
	overlays := kmsOverlays(settings)
	if len(overlays) == 0 {
		return nil
	}
	f := commentOut(kmsConflict.Found("config.txt gives the GPU to the desktop's GL driver"), overlays)
	if !slices.ContainsFunc(overlays, setting.sure) {
		f = f.Guess().As(checks.Warning)
	}
	return []checks.Finding{f}
}

const boundV3D = "/sys/bus/platform/drivers/vc4_v3d/*.v3d"

func underKMS(m *checks.Machine) bool { return len(kmsSigns(m)) > 0 }

// kmsSigns goes by the running kernel: config.txt says only what the next boot will do.
func kmsSigns(m *checks.Machine) []string {
	if bound := m.Glob(boundV3D); len(bound) > 0 {
		return checks.Map(bound, func(device string) string { return "vc4_v3d is bound to " + filepath.Base(device) })
	}
	if links := m.Glob("/sys/bus/platform/devices/*.v3d/driver"); len(links) > 0 {
		return []string{"a kernel driver is bound to " + filepath.Base(filepath.Dir(links[0]))}
	}
	if node, on := enabledNode(m, "v3d@*"); on {
		return []string{node + " is enabled"}
	}
	return nil
}

func kmsName(m *checks.Machine) string {
	if _, on := enabledNode(m, "firmwarekms*"); on {
		return "fake KMS"
	}
	return "full KMS"
}

// enabledNode finds a device-tree node that is switched on. One without a status is.
func enabledNode(m *checks.Machine, name string) (string, bool) {
	nodes := append(m.Glob("/proc/device-tree/soc/"+name), m.Glob("/sys/firmware/devicetree/base/soc/"+name)...)
	return checks.First(nodes, func(node string) bool {
		status := m.Read(node + "/status")
		return !status.Exists() || status.Line() == "okay" || status.Line() == "ok"
	})
}

func kmsOverlays(settings []setting) []setting {
	names := []string{"vc4-kms-v3d", "vc4-fkms-v3d", "vc4-kms-v3d-pi[45]", "vc4-fkms-v3d-pi[45]"}
	return checks.Filter(settings, func(s setting) bool {
		return s.key == "dtoverlay" && host.Matches(s.overlay(), names...)
	})
}

// commentOut gives a finding the overlays' lines as evidence, and the remedy that switches them off.
func commentOut(f checks.Finding, overlays []setting) checks.Finding {
	scripts := map[string][]string{}
	for _, s := range overlays {
		f = f.Seen(s.String())
		scripts[s.file] = append(scripts[s.file], fmt.Sprintf("%ds/^/#/", s.line))
	}
	var edits []checks.Action
	for _, file := range slices.Sorted(maps.Keys(scripts)) {
		edits = append(edits, checks.EditLines{Path: file, Scripts: scripts[file]})
	}
	return f.Fix("Switch to the legacy graphics stack. This turns off desktop OpenGL.", edits...)
}
