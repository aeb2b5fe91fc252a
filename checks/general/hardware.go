package general

import (
	"path/filepath"
	"regexp"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// notWorking lists the hardware that could run OpenCL here and does not.
func notWorking(m *checks.Machine) []host.Hardware {
	return checks.Filter(m.NotWorking(), func(h host.Hardware) bool { return !m.SupportFor(h).NoRoute })
}

// alike groups cards of one model and state, which share their fault.
func alike(hardware []host.Hardware) (groups [][]host.Hardware) {
	for _, h := range hardware {
		i := slices.IndexFunc(groups, func(group []host.Hardware) bool {
			other := group[0]
			sameModel := other.Vendor == h.Vendor && other.Device == h.Device && slices.Equal(other.Compatible, h.Compatible)
			return sameModel && other.Driver == h.Driver
		})
		if i < 0 {
			groups = append(groups, []host.Hardware{h})
		} else {
			groups[i] = append(groups[i], h)
		}
	}
	return groups
}

var trouble = regexp.MustCompile(`(?i)fail|error|not |unable|cannot|timeout|timed out`)

// kernelComplaints is the last few kernel messages about trouble with a piece of hardware.
func kernelComplaints(m *checks.Machine, h host.Hardware) []string {
	const most = 4
	lines := checks.Filter(m.KernelLog(h.Address), trouble.MatchString)
	return checks.Map(lines[max(0, len(lines)-most):], func(line string) string { return "kernel log: " + line })
}

var noKernelDriver = Rules.Add(checks.Rule{
	ID: "hardware.no-kernel-driver", Severity: checks.Warning, Generic: true,
	Summary: "no kernel driver is bound to a GPU or accelerator",
	Why: "The module is not installed for this kernel, is blacklisted or unsigned, or failed to start the " +
		"hardware. No OpenCL package helps until it is bound.",
	Advice:   "Load the module. If that fails, its message and the kernel log say why.",
	Codes:    []cl.Status{cl.PlatformNotFound, cl.DeviceNotFound},
	Messages: []checks.Message{checks.Hint("Key was rejected by service")},
})

var kernelDriverCheck = &checks.Check{
	Name: "kernel-driver", Needs: checks.NeedsDrivers, Run: kernelDrivers,
	Rules: []*checks.Rule{noKernelDriver},
}

func kernelDrivers(m *checks.Machine) []checks.Finding {
	return checks.Each(m, alike(notWorking(m)), func(cards []host.Hardware) []checks.Finding {
		h := cards[0]
		if h.Driver != "" || m.SupportFor(h).Module == "" {
			return nil
		}
		return one(unbound(m, h).At(checks.Map(cards, checks.KernelDriver.OfHardware)...))
	})
}

var noModeSetting = regexp.MustCompile(`\bnomodeset\b`)

func unbound(m *checks.Machine, h host.Hardware) checks.Finding {
	support := m.SupportFor(h)
	load := checks.Manual("sudo modprobe %s", support.Module)
	f := noKernelDriver.Found("no kernel driver is bound to the %s", support.Name).FixBy(load)
	f = f.Seen(h.String()).Seen(kernelComplaints(m, h)...)

	blacklisting := regexp.MustCompile(`^\s*blacklist\s+` + regexp.QuoteMeta(support.Module) + `\s*$`)
	for _, file := range m.Glob("/etc/modprobe.d/*.conf") {
		if len(m.Lines(file, blacklisting)) > 0 {
			f = f.Seenf("%s blacklists %s", file, support.Module)
			f = f.Fix("Load the module, and remove its line from "+file+" so that it loads at boot.", load)
		}
	}
	if m.LacksModule(support.Module) {
		const advice = "Install the kernel driver for this kernel; if it is built with DKMS, " +
			"install the kernel's headers and build it again. "
		f = f.Seenf("Linux %s has no module %s", m.Host.Kernel, support.Module)
		f = f.Fix(advice+support.Advice, checks.Install{support.Install})
	}
	if len(m.Strings("/proc/cmdline", noModeSetting)) > 0 {
		f = f.Seen("the kernel was started with nomodeset")
		f = f.Fix("Remove nomodeset from the kernel's command line, and reboot.")
	}
	return f
}

var hardwareUnused = Rules.Add(checks.Rule{
	ID: "hardware.unused", Severity: checks.Warning, Certainty: checks.Unexplained, Open: true,
	Summary: "a GPU or accelerator has no OpenCL device",
	Why: "The hardware is here and OpenCL drivers exist for it, but none that is installed shows it. Graphics " +
		"drivers and OpenCL drivers are separate packages.",
	Advice: "Install its OpenCL driver.",
	Codes:  []cl.Status{cl.PlatformNotFound, cl.DeviceNotFound},
})

var coverageCheck = &checks.Check{
	Name: "coverage", Needs: checks.NeedsProbes, Run: coverage,
	Rules: []*checks.Rule{hardwareUnused},
}

func coverage(m *checks.Machine) []checks.Finding {
	unused := checks.Filter(notWorking(m), func(h host.Hardware) bool {
		return !slices.ContainsFunc(m.Devices(), func(d facts.Device) bool { return m.StandsFor(d, h) })
	})
	return checks.Each(m, alike(unused), func(cards []host.Hardware) []checks.Finding {
		h := cards[0]
		support := m.SupportFor(h)
		f := hardwareUnused.Found("the %s has no OpenCL device", support.Name).Seen(h.String())
		f = f.Fix(support.Advice, checks.Provide{support.Install})
		if len(m.DriversOf(m.Owner(h).Drivers...)) == 0 {
			search, _ := searchEvidence(m)
			f = f.Seen(search...)
		}
		for _, d := range m.DriversOf(m.Owner(h).Drivers...) {
			if d.Loaded != "" && m.KindOf(d).Drives(h) {
				f = f.Seenf("%s is installed, and does not show it", filepath.Base(d.File()))
				f = f.Seen(d.Output).Seen(kernelComplaints(m, h)...)
				f = f.Fix("cldoctor does not know why. See whether that release of the driver supports this GPU. " + reportIt)
			}
		}
		return one(f.At(checks.Map(cards, checks.Coverage.OfHardware)...))
	})
}
