package general

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/worker"
)

const reportIt = "Update the driver. If it stays so, send its maker the report from: cldoctor check -o report.json"

var driverCrash = Rules.Add(checks.Rule{
	ID: "driver.crash", Severity: checks.Error, Summary: "a driver crashes the program that calls it",
	Why:    "Drivers run inside the calling program. One that crashes while it is loaded takes every OpenCL program down, whichever device that wanted.",
	Advice: reportIt,
})

var driverExit = Rules.Add(checks.Rule{
	ID: "driver.exit", Severity: checks.Error, Summary: "a driver ends the program that calls it",
	Why:    "Some drivers call exit() where they should return an error. With status 0 the program even seems to have succeeded.",
	Advice: reportIt,
})

var driverHang = Rules.Add(checks.Rule{
	ID: "driver.hang", Severity: checks.Error, Summary: "a call into a driver never returns",
	Why:    "The driver or the GPU is stuck. cldoctor leaves the device alone after a hang, because more calls can make it worse.",
	Advice: "If the machine is only slow, raise --timeout. Otherwise read the kernel log and reboot. " + reportIt,
})

var devicesError = Rules.Add(checks.Rule{
	ID: "driver.devices-error", Severity: checks.Warning, Summary: "a platform answers with an error when asked for its devices",
	Why:    "Many programs stop at that error. CL_OUT_OF_HOST_MEMORY here rarely means memory: drivers use it when they cannot open their hardware.",
	Advice: "If its hardware is not in this machine, take the driver out of use.", Codes: []cl.Status{cl.OutOfHostMemory},
})

// breakdown words a fault for the driver or device that is named.
func breakdown(who string, fault worker.Fault) checks.Finding {
	where := "in " + fault.Call.String()
	if fault.Call.Function == cl.Exiting {
		where = "when the program exits"
	}
	switch {
	case fault.FromOutside():
		return Killed(who, fault)
	case fault.Unkillable:
		return driverHang.Found("%s hangs %s", who, where).Seen(fault.String(), "the process cannot be killed: it is stuck in the kernel")
	case fault.Hung():
		return driverHang.Found("%s hangs %s", who, where).Seen(fault.String())
	case fault.Signal != "":
		return driverCrash.Found("%s crashes with %s %s", who, fault.Signal, where)
	}
	return driverExit.Found("%s ends the program with exit status %d %s", who, fault.ExitStatus, where)
}

func printed(output string) []string {
	if output == "" {
		return nil
	}
	return []string{"the driver printed:", checks.Indent(output)}
}

func driverFaults(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Drivers {
		if platform, fails := checks.First(m.PlatformsOf(d), func(p *worker.Platform) bool { return p.Status != cl.Success }); fails {
			found = append(found, devicesError.Found("%s answers clGetDeviceIDs with %s", m.Label(d), platform.Status).
				Seen(printed(d.Output)...).Run(m.Unregister(d)...).About(checks.OfDriver(d)).Explaining(m.Behind(d)...))
		}
		if len(d.Faults) == 0 {
			continue
		}
		last := len(d.Faults) - 1
		f := breakdown(m.Label(d), m.KindOf(d).Decode(d.Faults[last])).Seen(checks.Map(d.Faults[:last], worker.Fault.String)...).Seen("driver: " + d.File()).Seen(printed(d.Output)...)
		others := checks.Filter(m.Listed(), func(other probe.Device) bool { return slices.Contains(m.Calm(), m.FileOf(other)) })
		if (d.Aborted || d.Hung()) && !d.Direct && len(others) > 0 && !IsLimit(f) {
			f = f.Fix("Take it out of use, so that the other drivers work. "+reportIt, m.Unregister(d)...).
				Proved(m.Shows(probe.Change{Only: m.Calm(), ListOnly: true}, others))
		}
		found = append(found, f.About(checks.OfDriver(d)).Explaining(m.Behind(d)...).Explaining(together))
	}
	if m.Together != nil && len(m.Together.Faults) > 0 {
		found = append(found, breakdown("the loader", m.Together.Faults[0]).Seen(printed(m.Together.Output)...).About(together).Explaining(checks.NoDevice))
	}
	return found
}

const aboutOpenCL = `(?i)(^\s*(\[XRT\] )?(error: )?|opencl.*)No devices? found\.?\s*$`

var noDeviceRule = Rules.Add(checks.Rule{
	ID: "opencl.no-device", Severity: checks.Error, Summary: "OpenCL programs find no device",
	Why: "\"0 platforms\" and error -1001 mean that the loader got no driver to work. That has a dozen causes, and no loader says which. " +
		"This finding stands alone only where cldoctor found no other.",
	Advice: "Find the cause on the machine where it happened.", Commands: []string{"cldoctor check"},
	Symptom: true, Codes: []cl.Status{cl.PlatformNotFound, cl.DeviceNotFound},
	Messages: []checks.Message{
		checks.Hint("Number of platforms ").Where(`Number of platforms\s+0\b`), checks.Hint("No devices found").Where(aboutOpenCL),
		checks.Hint("No device found").Where(aboutOpenCL), checks.Hint("No OpenCL device found"), checks.Hint("OpenCL device not found"), checks.Hint("no OpenCL-capable devices"),
	},
})

func emptyList(m *checks.Machine) []checks.Finding {
	if m.AnyReachable() {
		return nil
	}
	return []checks.Finding{noDeviceRule.Found("OpenCL programs find no device").Fix("Find out why.", "cldoctor check").About(checks.NoDevice)}
}

// NoDevice reports a machine on which programs have no device to use.
func NoDevice(m *checks.Machine) []checks.Finding {
	usable := func(d probe.Device) bool {
		return d.Reachable() && whyUnusable(d) == nil && worker.Forbidden(m.Vetoes, d.Platform.Properties, d.Properties, worker.Launch) == ""
	}
	wouldLoad := func(d *probe.Driver) bool { return !m.Running() && m.Library(d.Name).Sound() }
	if slices.ContainsFunc(m.Listed(), usable) || slices.ContainsFunc(m.Drivers, wouldLoad) {
		return nil
	}
	f := noDeviceRule.Found("OpenCL programs find no device that they can use").About(checks.NoDevice).Explaining(checks.NoDevice)
	if m.Together != nil && m.Together.Status != cl.Success {
		f = f.Seenf("clGetPlatformIDs returns %s", m.Together.Status)
	}
	if len(m.Drivers) == 0 && len(m.Platforms) == 0 {
		f = f.Seenf("no driver is registered in %s", m.Loader.Reads)
	}
	for _, d := range checks.Filter(m.Drivers, func(d *probe.Driver) bool { return len(m.DevicesOf(d)) == 0 }) {
		f = f.Seenf("%s shows no device", m.Label(d)).Seen(checks.Indent(d.Output))
	}
	if slices.ContainsFunc(m.Drivers, func(d *probe.Driver) bool { return m.KindOf(d) != nil && m.KindOf(d).Fallback != nil }) {
		return []checks.Finding{f.Fix("cldoctor does not know why. " + reportIt)}
	}
	return []checks.Finding{f.Fix("Install a driver. This one needs only the processor.", m.Install(m.Fallback())...)}
}
