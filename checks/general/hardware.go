package general

import (
	"path/filepath"
	"regexp"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

// needy lists the hardware that could run OpenCL here and does not.
func needy(m *checks.Machine) []host.Hardware {
	return checks.Filter(m.Hardware, func(h host.Hardware) bool { return m.Troubled(h) && !m.SupportFor(h).NoRoute && !m.Reserved(h) })
}

// kernelSaid is the last few kernel messages about a piece of hardware.
func kernelSaid(m *checks.Machine, h host.Hardware) []string {
	const most = 4
	trouble := regexp.MustCompile(`(?i)fail|error|not |unable|cannot|timeout|timed out`)
	lines := checks.Filter(m.KernelLog(h.Address), trouble.MatchString)
	return checks.Map(lines[max(0, len(lines)-most):], func(line string) string { return "kernel log: " + line })
}

var noKernelDriver = Rules.Add(checks.Rule{
	ID: "hardware.no-kernel-driver", Severity: checks.Warning, Summary: "no kernel driver is bound to a GPU or accelerator",
	Why:    "The module is not installed for this kernel, is blacklisted or unsigned, or failed to start the hardware. No OpenCL package helps until it is bound.",
	Advice: "Load the module. If that fails, its message and the kernel log say why.", Codes: []cl.Status{cl.PlatformNotFound, cl.DeviceNotFound},
	Messages: []checks.Message{checks.Hint("Key was rejected by service")},
})

func kernelDrivers(m *checks.Machine) (found []checks.Finding) {
	for _, h := range needy(m) {
		support := m.SupportFor(h)
		if h.Driver != "" || support.Module == "" {
			continue
		}
		f := noKernelDriver.Found("no kernel driver is bound to the %s", support.Name).Seen(h.String()).Seen(kernelSaid(m, h)...).
			Run(checks.Sudo("modprobe", support.Module))
		blacklist := regexp.MustCompile(`^\s*blacklist\s+` + regexp.QuoteMeta(support.Module) + `\s*$`)
		for _, file := range m.Glob("/etc/modprobe.d/*.conf") {
			if len(m.Lines(file, blacklist)) > 0 {
				f = f.Seenf("%s blacklists %s", file, support.Module)
				f.Remedy.Text = "Load the module, and remove its line from " + file + " so that it loads at boot."
			}
		}
		if m.LacksModule(support.Module) {
			f = f.Seenf("Linux %s has no module %s", m.Host.Kernel, support.Module).
				Fix("Install the kernel driver for this kernel; if it is built with DKMS, install the kernel's headers and build it again. "+support.Advice, m.Install(support.Install)...)
		}
		if len(m.Strings("/proc/cmdline", regexp.MustCompile(`\bnomodeset\b`))) > 0 {
			f = f.Seen("the kernel was started with nomodeset").Fix("Remove nomodeset from the kernel's command line, and reboot.")
		}
		found = append(found, f.About(checks.OfHardware(h)).Explaining(m.Blocks(h)...).Explaining(siblings(m, h)...))
	}
	return found
}

var hardwareUnused = Rules.Add(checks.Rule{
	ID: "hardware.unused", Severity: checks.Warning, Summary: "a GPU or accelerator has no OpenCL device",
	Why:    "The hardware is here and OpenCL drivers exist for it, but none that is installed shows it. Graphics drivers and OpenCL drivers are separate packages.",
	Advice: "Install its OpenCL driver.", Codes: []cl.Status{cl.PlatformNotFound, cl.DeviceNotFound},
})

func unusedHardware(m *checks.Machine) (found []checks.Finding) {
	for _, h := range needy(m) {
		if slices.ContainsFunc(m.Devices(), func(d probe.Device) bool { return m.StandsFor(d, h) }) {
			continue
		}
		support := m.SupportFor(h)
		f := hardwareUnused.Found("the %s has no OpenCL device", support.Name).Seen(h.String()).Fix(support.Advice, m.Install(support.Install)...)
		for _, d := range m.DriversOf(m.Owner(h).Kinds...) {
			if d.Loaded != "" && m.KindOf(d).Drives(h) {
				f = f.Seenf("%s is installed, and does not show it", filepath.Base(d.File())).Seen(d.Output).Seen(kernelSaid(m, h)...).
					Fix("cldoctor does not know why. Update that driver and the kernel; if it stays so, send the driver's maker the report from: cldoctor check -o report.json")
			}
		}
		found = append(found, f.About(checks.OfHardware(h)).Explaining(checks.NoDevice).Explaining(siblings(m, h)...))
	}
	return found
}

// siblings are the cards that are just like h, and so share its fault.
func siblings(m *checks.Machine, h host.Hardware) []checks.Subject {
	return checks.Map(checks.Filter(m.Hardware, func(other host.Hardware) bool {
		return other.Vendor == h.Vendor && other.Device == h.Device && other.Driver == h.Driver && slices.Equal(other.Compatible, h.Compatible)
	}), checks.OfHardware)
}
