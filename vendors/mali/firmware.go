package mali

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

const firmwareFile = "/lib/firmware/mali_csffw.bin"

var badFirmware = rules.Add(checks.Rule{
	ID: "mali.firmware", Severity: checks.Error,
	Summary: "the Mali GPU's firmware is missing or does not fit",
	Why: "kbase loads " + firmwareFile + " at the first open of the GPU, " +
		"and it must be of the kernel driver's release. panthor wants another file of the same name, " +
		"under /lib/firmware/arm/mali. It belongs on the host, not in a container.",
	Advice: "For kbase, install the libmali package for this GPU, which brings the file. " +
		"For panthor, update linux-firmware. Then reboot.",
	Codes: []cl.Status{cl.OutOfHostMemory},
	Messages: []checks.Message{
		checks.Sure("mali_csffw.bin").Where(`(?i)fail`),
		checks.Sure("Incorrect firmware magic"),
		checks.Sure("Firmware header version").Where(`not understood`),
		checks.Sure("Firmware initialization failed").Where(`mali`),
	},
})

var firmwareCheck = &checks.Check{
	Name: "firmware", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{badFirmware}, Run: firmware,
}

func firmware(m *checks.Machine) []checks.Finding {
	if len(m.NotWorking()) == 0 {
		return nil
	}
	if signs := badFirmware.Signs(m.OwnKernelLog()...); len(signs) > 0 {
		return []checks.Finding{firmwareRemedy(m, badFirmware.Finding().Seen(signs...)).At(m.Own(checks.KernelDriver)...)}
	}
	if !mayLackFirmware(m) {
		return nil
	}
	// On this part the guess gives way to a libmali that is known to be wrong, and stands beside a bare error code.
	f := firmwareRemedy(m, badFirmware.Finding().Seen(firmwareFile+" does not exist").Guess())
	return []checks.Finding{f.At(checks.Setup.OfKind(libmali))}
}

// firmwareRemedy goes by the kernel driver, and by whether the file is there.
func firmwareRemedy(m *checks.Machine, f checks.Finding) checks.Finding {
	if m.Host.Container != "" { // its files say nothing about the host's
		return f
	}
	ofPanthor := func(line string) bool { return strings.Contains(line, "panthor") }
	if slices.ContainsFunc(f.Evidence, ofPanthor) {
		return f.Fix("Install or update linux-firmware, which has panthor's file. Then reboot.")
	}
	if restored, damaged := m.Restoring(f, firmwareFile); damaged {
		return restored.AlsoBy(checks.Reboot)
	}
	var exists bool
	m.Known(func() { exists = m.Exists(firmwareFile) })
	if exists {
		return f.Seen(firmwareFile + " exists").Fix("It may be of another release than the kernel driver, or missing " +
			"from the initramfs. Take the file that goes with this kernel, rebuild the initramfs, and reboot.")
	}
	return f
}

// mayLackFirmware reports whether a missing file could be why libmali fails.
// The firmware can also be built into the kernel, so that is never more than a guess.
func mayLackFirmware(m *checks.Machine) bool {
	gpu, fails := failingOnKbase(m)
	if !fails || m.Host.Container != "" {
		return false
	}
	needsFirmware := isCSF(gpu) || host.Matches(family(m), "valhall-g[3567]1[05]")
	libmaliLoads := slices.ContainsFunc(m.DriversOf(libmali), func(d *facts.Driver) bool { return d.Loaded != "" })
	if !needsFirmware || !libmaliLoads || firmwareRuns(m) {
		return false
	}
	return m.Node(node).Error != host.Denied && len(m.Glob(firmwareFile+"*")) == 0
}

// firmwareRuns reports whether the GPU gave a context, or the kernel has said that it found the firmware.
func firmwareRuns(m *checks.Machine) bool {
	gaveContext := func(d facts.Device) bool { return d.Outcome(battery.Context).Result == facts.Passed }
	found := func(line string) bool { return strings.Contains(line, "Loading Mali firmware") }
	return slices.ContainsFunc(m.DevicesFrom(libmali), gaveContext) || slices.ContainsFunc(m.OwnKernelLog(), found)
}
