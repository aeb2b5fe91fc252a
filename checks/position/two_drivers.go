package position

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var twoDrivers = Rules.Add(checks.Rule{
	ID: "device.two-drivers", Severity: checks.Info,
	Summary: "one GPU is offered by two drivers",
	Why: "Programs see it as two devices. Some then use it twice, some take the lesser driver, and some fail, as " +
		"DaVinci Resolve has with Rusticl beside ROCm.",
	Advice: "If an application fails or lists the GPU twice, leave it one driver.",
})

var twoDriversCheck = &checks.Check{
	Name: "two-drivers", Needs: checks.NeedsDrivers, Run: offeredTwice, Rules: []*checks.Rule{twoDrivers},
}

func offeredTwice(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.Hardware, func(h host.Hardware) []checks.Finding {
		// A device that could as well be another card proves nothing.
		devices := checks.Filter(m.Listed(), func(d facts.Device) bool {
			fitting := checks.Filter(m.Hardware, func(other host.Hardware) bool { return m.StandsFor(d, other) })
			return d.Reachable() && len(fitting) == 1 && fitting[0].Address == h.Address
		})
		platforms := distinct(checks.Map(devices, func(d facts.Device) string { return d.Platform.Properties.Name() }))
		if len(platforms) < 2 {
			return nil
		}
		numbers := checks.Map(devices, func(d facts.Device) string { return d.Number })
		f := twoDrivers.Found("%s are one GPU, under %s", strings.Join(numbers, " and "), strings.Join(platforms, " and "))
		f = f.Seen(h.String())
		for _, d := range devices {
			f = f.Seenf("%s is %s", d.Number, d.Name())
		}
		// The maker's own driver is the one that applications are tested with.
		isMakers := func(d facts.Device) bool { return m.KindOfDevice(d) != nil && m.KindOfDevice(d).Vendor().Made(h) }
		if !slices.ContainsFunc(devices, func(d facts.Device) bool { return isMakers(d) && d.RunsKernels() }) {
			return one(f)
		}
		for _, d := range devices {
			if driver := m.Driver(d.Platform.Driver); !isMakers(d) && driver != nil && len(m.DevicesOf(driver)) == 1 {
				f = f.AlsoBy(checks.UnregisterDriver(driver))
			}
		}
		return one(f)
	})
}
