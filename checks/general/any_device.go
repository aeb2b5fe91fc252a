package general

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

const aboutOpenCL = `(?i)(^\s*(\[XRT\] )?(error: )?|opencl.*)No devices? found\.?\s*$`

var noDevice = Rules.Add(checks.Rule{
	ID: "opencl.no-device", Severity: checks.Error, Certainty: checks.Unexplained, Symptom: true, Open: true,
	Summary: "OpenCL programs find no device",
	Why: "\"0 platforms\" and error -1001 mean that the loader got no driver to work. That has a dozen causes, " +
		"and no loader says which. This finding stands alone only where cldoctor found no other.",
	Advice:  "Find the cause on the machine where it happened.",
	Actions: []checks.Action{checks.Manual("cldoctor check")},
	Codes:   []cl.Status{cl.PlatformNotFound, cl.DeviceNotFound},
	Messages: []checks.Message{
		checks.Hint("Number of platforms ").Where(`Number of platforms\s+0\b`),
		checks.Hint("No devices found").Where(aboutOpenCL),
		checks.Hint("No device found").Where(aboutOpenCL),
		checks.Hint("No OpenCL device found"),
		checks.Hint("OpenCL device not found"),
		checks.Hint("no OpenCL-capable devices"),
	},
})

// EmptyList is for a mere listing, which says that there is no device and leaves the why to check.
var EmptyList = &checks.Check{
	Name: "empty-list", Needs: checks.NeedsListing, Run: emptyList,
	Rules: []*checks.Rule{noDevice},
}

func emptyList(m *checks.Machine) []checks.Finding {
	if m.AnyReachable() {
		return nil
	}
	f := noDevice.Found("OpenCL programs find no device").Fix("Find out why.", noDevice.Actions...)
	return one(f.At(checks.AnyDevice.Whole()))
}

var anyDeviceCheck = &checks.Check{
	Name: "any-device", Needs: checks.NeedsFiles, Run: anyDevice,
	Rules: []*checks.Rule{noDevice},
}

func anyDevice(m *checks.Machine) []checks.Finding {
	usable := func(d facts.Device) bool {
		veto := facts.Forbidden(m.Vetoes, d.Platform.Properties, d.Properties, facts.Launch)
		return d.Reachable() && whyUnusable(d) == nil && veto == ""
	}
	wouldLoad := func(d *facts.Driver) bool { return !m.Running() && m.Library(d.Name).Sound() }
	if slices.ContainsFunc(m.Listed(), usable) || slices.ContainsFunc(m.Drivers, wouldLoad) {
		return nil
	}

	f := noDevice.Found("OpenCL programs find no device that they can use").At(checks.AnyDevice.Whole())
	if m.Together != nil && m.Together.Status != cl.Success {
		f = f.Seenf("clGetPlatformIDs returns %s", m.Together.Status)
	}
	if len(m.Drivers) == 0 && len(m.Platforms) == 0 {
		f = f.Seenf("no driver is registered in %s", m.Loader.Reads)
	}
	hasFallback := false
	for _, d := range m.Drivers {
		if len(m.DevicesOf(d)) == 0 {
			f = f.Seenf("%s shows no device", m.Label(d)).Seen(checks.Indent(d.Output))
		}
		hasFallback = hasFallback || (m.KindOf(d) != nil && m.KindOf(d).Fallback != nil)
	}
	if hasFallback {
		return one(f.Fix("cldoctor does not know why. " + reportIt))
	}
	advice := "Install a driver. This one needs only the processor."
	search, foundOne := searchEvidence(m)
	if len(m.Drivers) > 0 || foundOne {
		advice = "No installed driver has a usable device here. This one needs only the processor."
	}
	return one(f.Seen(search...).Fix(advice, checks.Provide{m.Fallback()}))
}
