package nvidia

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

var nouveauRule = rules.Add(checks.Rule{
	ID:       "nvidia.nouveau",
	Severity: checks.Warning,
	Summary:  "nouveau holds the card, so NVIDIA's driver cannot",
	Why:      "Whichever module loads first keeps the card, and nouveau is usually in the initramfs.",
	Advice: "Blacklist nouveau, rebuild the initramfs and reboot. " +
		"Or stay with it, and use Mesa's Rusticl with RUSTICL_ENABLE=nouveau.",
	Codes:    []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{checks.Hint("The NVIDIA probe routine was not called")},
})

var nouveauCheck = &checks.Check{
	Name: "nouveau", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{nouveauRule}, Run: nouveau,
}

// nouveau is a fault only where somebody has installed NVIDIA's library, and so means to use it.
func nouveau(m *checks.Machine) []checks.Finding {
	cards := checks.Filter(m.NotWorking(), func(h host.Hardware) bool { return h.Driver == "nouveau" })
	if len(cards) == 0 || len(m.FilesOf(driver)) == 0 {
		return nil
	}
	f := nouveauRule.Finding().Seen(checks.Map(cards, host.Hardware.String)...)
	f = f.At(checks.Map(cards, checks.KernelDriver.OfHardware)...)
	if m.LacksModule(moduleName) { // without nouveau there would be no graphics at all
		f = f.Titled("nouveau holds the card, and NVIDIA's kernel module is not installed")
		return []checks.Finding{f.Fix("Install NVIDIA's whole driver for this kernel, and reboot. " +
			"Or use Mesa's Rusticl with RUSTICL_ENABLE=nouveau.")}
	}
	blacklist := checks.NewFile{Path: "/etc/modprobe.d/blacklist-nouveau.conf", Line: "blacklist nouveau"}
	return []checks.Finding{f.FixBy(blacklist, rebuildInitramfs(m), checks.Reboot)}
}

func rebuildInitramfs(m *checks.Machine) checks.Action {
	switch m.Distro() {
	case checks.Debian, checks.Ubuntu:
		return checks.Manual("sudo update-initramfs -u")
	case checks.Arch:
		return checks.Manual("sudo mkinitcpio -P")
	}
	return checks.Manual("sudo dracut --force")
}
