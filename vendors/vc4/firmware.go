package vc4

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// VC4CL gets its memory and its launches from the Pi's firmware, through a mailbox.

var mailboxWedged = rules.Add(checks.Rule{
	ID: "vc4.mailbox-wedged", Severity: checks.Error,
	Summary: "the Pi's firmware has stopped answering",
	Why: "A kernel that was launched under KMS, or that never ended, blocks the firmware's mailbox. " +
		"Every later call times out.",
	Advice: "Reboot; if that hangs, cycle the power. " +
		"Then run cldoctor check before any OpenCL program, to see whether KMS is the cause.",
	Actions: []checks.Action{checks.Reboot},
	Messages: []checks.Message{
		checks.Sure("Failed to set mailbox property: Connection timed out"),
		checks.Sure("Error in mbox_property: Connection timed out"),
		checks.Sure("Firmware transaction timeout"),
		checks.Hint("Failed to get GPIO").Where(`\(-110 `),
	},
	Codes: []cl.Status{cl.OutOfResources},
})

var wedgedCheck = &checks.Check{
	Name: "wedged", Needs: checks.NeedsHardware, Rules: []*checks.Rule{mailboxWedged}, Run: wedged,
}

func wedged(m *checks.Machine) []checks.Finding {
	if !isOldPi(m) || !installed(m) {
		return nil
	}
	signs := wedgeSigns(m)
	if len(signs) == 0 {
		return nil
	}
	f := mailboxWedged.Finding().Seen("kernel log: " + signs[0])

	// The vetoes date from before any driver was loaded.
	wedgedBefore := slices.ContainsFunc(m.Vetoes, func(v facts.Veto) bool { return v.Reason == wedgedReason })
	if !wedgedBefore {
		f = f.Seen("that line appeared while cldoctor ran")
		f = f.Fix("Reboot; if that hangs, cycle the power. The same work may wedge it again.", checks.Reboot)
	}

	// Under KMS any launch leads to this, and the remedy for KMS has the reboot.
	kms := false
	m.Known(func() { kms = underKMS(m) })
	if kms {
		return []checks.Finding{f.RemarkOn(piSetup)}
	}
	return []checks.Finding{f.At(piSetup)}
}

// wedgeSigns are the kernel's messages about calls to the firmware that timed out. -110 is ETIMEDOUT.
func wedgeSigns(m *checks.Machine) []string {
	lines := m.KernelLog("Firmware transaction timeout", "Failed to get GPIO")
	return checks.Filter(lines, func(line string) bool {
		return strings.Contains(line, "timeout") || strings.Contains(line, "(-110 ")
	})
}

var _ = rules.Add(checks.Rule{
	ID: "vc4.userland", Severity: checks.Error,
	Summary: "VC4CL does not find the Pi's firmware libraries",
	Why: "It opens libbcm_host.so and libvcsm.so, without a version, " +
		"and only from /opt/vc/lib and /usr/lib/arm-linux-gnueabihf. " +
		"A 64-bit system has neither folder, and Bookworm images no longer ship the libraries.",
	Advice:  "Install them, on a 32-bit system.",
	Actions: []checks.Action{checks.Manual("sudo apt install libraspberrypi-dev")},
	Premise: userlandPossible,
	Messages: []checks.Message{
		checks.Sure("Could not find supported libbcm_host"),
		checks.Sure("Could not find supported libvcsm"),
	},
})

func userlandPossible(m *checks.Machine, f checks.Finding) checks.Finding {
	if strings.Contains(m.Host.Arch, "aarch64") {
		return f.Seen("programs here are " + m.Host.Arch).Fix("No package puts them there on this system. Use a 32-bit one.")
	}
	f, _ = m.Restoring(f, "/usr/lib/arm-linux-gnueabihf/libbcm_host.so", "/usr/lib/arm-linux-gnueabihf/libvcsm.so")
	return f
}

var noFirmwareAccess = rules.Add(checks.Rule{
	ID: "vc4.firmware-access", Severity: checks.Error,
	Summary: "VC4CL cannot reach the Pi's firmware",
	Why: "A user needs /dev/vchiq and /dev/vcsm-cma, and root /dev/vcio, /dev/vchiq and /dev/mem. " +
		"The first three belong to the video group, are missing in containers, and do not exist on mainline kernels.",
	Advice:    "Join the video group and log in again, or pass the nodes into the container.",
	Actions:   []checks.Action{checks.JoinGroups{"video"}},
	Certainty: checks.Inferred, // a finding about one of the nodes says it better
	Messages: []checks.Message{
		checks.Sure("Can't open device file: /dev/vcio"),
		checks.Sure("failed to open vchiq instance"),
		checks.Sure("Failed to initialize VCHI interface"),
		checks.Sure("Failed to initialize VCSM"),
	},
})

var _ = rules.Add(checks.Rule{
	ID: "vc4.no-mailbox", Severity: checks.Error,
	Summary: "what is behind /dev/vcio is not the Pi's firmware mailbox",
	Why: "VC4CL gets its buffers from the firmware, through a driver that only Raspberry Pi's own kernels have. " +
		"On others the compiler works, and the node refuses every request.",
	Advice: "Use Raspberry Pi OS, or its kernel, firmware and userland libraries.",
	Messages: []checks.Message{
		checks.Sure(": Inappropriate ioctl for device").Where(`mbox_propert|mailbox property`),
	},
})

var firmwareAccessCheck = &checks.Check{
	Name: "firmware-access", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{noFirmwareAccess}, Run: firmwareAccess,
}

// firmwareAccess keeps the message from passing for a consequence of KMS where no finding names a node:
// in a container that hides the board, or where the veto leaves the device untested, so that it has not failed.
func firmwareAccess(m *checks.Machine) []checks.Finding {
	for _, h := range m.NotWorking() {
		if !m.NodesOpen(h) {
			return nil
		}
	}
	return checks.Each(m, m.DriversOf(vc4cl), func(d *facts.Driver) []checks.Finding {
		signs := noFirmwareAccess.Signs(m.OutputOf(d)...)
		if len(signs) == 0 || !m.DriverFails(d) || !isOldPi(m) {
			return nil
		}
		f := noFirmwareAccess.Finding().Seen(signs...).Known(checks.Observed)
		denied := false
		for _, path := range nodes(m) {
			var node host.Node
			m.Known(func() { node = m.Node(path) })
			denied = denied || node.Error == host.Denied
			if node.Error != "" {
				f = f.Seenf("opening %s gives %s", path, node.Error)
			}
		}
		if m.Host.Root || !denied { // no group can help
			f = f.Fix("Pass the nodes into the container, or boot Raspberry Pi's own kernel, which has them.")
		}
		return []checks.Finding{f.At(checks.Driver.OfDriver(d))}
	})
}
