package vc4

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/vendors/rusticl"
)

// On a Pi 4 or 5, OpenCL goes through Mesa.

const useMesa = "Mesa's Rusticl (24.2 or newer) with RUSTICL_ENABLE=v3d, or build clvk."

var wrongPi = rules.Add(checks.Rule{
	ID: "vc4.wrong-pi", Severity: checks.Warning,
	Summary: "VC4CL does not work on a Pi 4 or 5",
	Why: "Their GPUs have another architecture. VC4CL does not check, and as root it writes to the wrong registers, " +
		"so cldoctor asks it only for its name.",
	Advice: "Take VC4CL out of use, and keep the KMS overlay. Use " + useMesa,
})

var wrongPiCheck = &checks.Check{
	Name: "wrong-pi", Needs: checks.NeedsHardware, Rules: []*checks.Rule{wrongPi}, Run: onLaterPi,
}

func onLaterPi(m *checks.Machine) (found []checks.Finding) {
	if !isLaterPi(m) || !installed(m) {
		return nil
	}
	drivers := m.DriversOf(vc4cl)
	if len(drivers) == 0 {
		f := wrongPi.Found("VC4CL is on disk, and must stay unregistered on a Pi 4 or 5").Seen(m.OnDisk(vc4cl)...)
		return []checks.Finding{f.As(checks.Info).At(checks.Registration.OfKind(vc4cl))}
	}
	gpus := checks.Filter(m.Hardware, isV3D)
	for _, d := range drivers {
		f := wrongPi.Found("VC4CL is installed on a Pi 4 or 5, whose GPU it cannot drive").Seen(m.Host.Board, d.File())
		f = rusticl.Offer(m, f.FixBy(checks.UnregisterDriver(d)))
		// Nothing else about this driver is worth mending, and the remedy gives the GPU the one that it lacks.
		f = f.At(checks.Setup.OfDriver(d), checks.Library.OfDriver(d))
		found = append(found, f.At(checks.Map(gpus, checks.Coverage.OfHardware)...))
	}
	return found
}

var noKMS = rules.Add(checks.Rule{
	ID: "vc4.no-kms", Severity: checks.Warning,
	Summary: "the GPU of a Pi 4 or 5 is switched off",
	Why: "On these boards OpenCL goes through Mesa, which needs the KMS overlay: " +
		"the reverse of what VC4CL needs on older ones.",
	Advice: "Add dtoverlay=vc4-kms-v3d to config.txt and reboot. Then use " + useMesa,
})

var noKMSCheck = &checks.Check{
	Name: "no-kms", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{noKMS}, Run: gpuSwitchedOff,
}

func gpuSwitchedOff(m *checks.Machine) []checks.Finding {
	board, isLater := checks.First(m.Hardware, isLaterBoard)
	if !isLater || slices.ContainsFunc(m.Hardware, isV3D) {
		return nil
	}
	f := noKMS.Finding().Seen("the device tree has no enabled V3D node")
	var overlays []setting
	m.Known(func() {
		_, settings := readConfig(m)
		overlays = checks.Filter(kmsOverlays(settings), setting.sure)
	})
	if len(overlays) > 0 {
		f = f.Seen(overlays[0].String()).Fix("config.txt has the overlay already, so reboot. "+
			"If it stays so, this kernel's device tree may not take it.", checks.Reboot)
	}
	return []checks.Finding{f.At(checks.KernelDriver.OfHardware(board))}
}
