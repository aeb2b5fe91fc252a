package vivante

import (
	"cldoctor/checks"
	"cldoctor/probe/host"
)

// lacksOpenCL recognises the chips whose GPU has no OpenCL with any driver.
func lacksOpenCL(h host.Hardware) bool {
	byItsMaker := h.Is("fsl,imx6sl", "fsl,imx7*", "fsl,imx8mm", "st,stm32mp15*")
	return h.Bus == host.Board && (byItsMaker || noneIsKnown(h))
}

// noneIsKnown recognises those of them whose maker does not say so.
func noneIsKnown(chip host.Hardware) bool { return chip.Is("fsl,imx6dl", "fsl,imx6s", "fsl,imx6sx") }

var noOpenCL = rules.Add(checks.Rule{
	ID: "vivante.no-opencl", Severity: checks.Info,
	Summary: "this chip's Vivante GPU has no OpenCL",
	Why: "NXP ships no OpenCL for the i.MX6 SoloLite, i.MX7 and i.MX8M Mini, nor ST for the STM32MP15, " +
		"and none is known for the i.MX6 Solo, DualLite and SoloX.",
	Advice: "Use a driver that runs on the processor.",
})

var chipCheck = &checks.Check{
	Name: "chip", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{noOpenCL}, Run: chipWithoutOpenCL,
}

func chipWithoutOpenCL(m *checks.Machine) []checks.Finding {
	chip, found := checks.First(m.Hardware, lacksOpenCL)
	if !found || len(m.DevicesFrom(runtime)) > 0 {
		return nil
	}
	f := m.OfferFallback(noOpenCL.Finding().Seen(chip.String()))
	if noneIsKnown(chip) {
		f = f.Guess()
	}
	// Registering Vivante's library would not help.
	return []checks.Finding{f.At(m.Own(checks.Hardware)...).At(checks.Registration.OfKind(runtime))}
}

var embeddedLimits = rules.Add(checks.Rule{
	ID: "vivante.embedded-profile", Severity: checks.Info,
	Summary: "this Vivante GPU has only the embedded profile",
	Why: "The GC2000 has OpenCL 1.1 without long, double or atomics, " +
		"and its compiler takes only short kernels with few macros.",
	Advice: "Keep kernels small, use int and float, and ask CL_KERNEL_WORK_GROUP_SIZE for each kernel.",
})

var embeddedProfileCheck = &checks.Check{
	Name: "embedded-profile", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{embeddedLimits}, Run: embeddedProfile,
}

func embeddedProfile(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.DevicesFrom(runtime) {
		if !d.Properties.Embedded() || !d.Passed() {
			continue
		}
		f := embeddedLimits.Found("%s has OpenCL %s in the embedded profile", d.Name(), d.Properties.Version())
		f = f.Seen("extensions: " + d.Properties.Text("CL_DEVICE_EXTENSIONS"))
		found = append(found, f.At(checks.Capability.OfDevice(d)))
	}
	return found
}
