package general

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

var driverCrash = Rules.Add(checks.Rule{
	ID: "driver.crash", Severity: checks.Error, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "a driver crashes the program that calls it",
	Why: "Drivers run inside the calling program. One that crashes while it is loaded takes every OpenCL program " +
		"down, whichever device that wanted.",
	Advice: reportIt,
})

var driverExit = Rules.Add(checks.Rule{
	ID: "driver.exit", Severity: checks.Error, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "a driver ends the program that calls it",
	Why: "Some drivers call exit() where they should return an error. With status 0 the program even seems to " +
		"have succeeded.",
	Advice: reportIt,
})

var driverHang = Rules.Add(checks.Rule{
	ID: "driver.hang", Severity: checks.Error, Certainty: checks.Inferred, Generic: true,
	Summary: "a call into a driver never returns",
	Why: "The driver or the GPU is stuck. cldoctor leaves the device alone after a hang, because more calls can " +
		"make it worse.",
	Advice: "If the machine is only slow, raise --timeout. Otherwise read the kernel log and reboot. " + reportIt,
})

var devicesError = Rules.Add(checks.Rule{
	ID: "driver.devices-error", Severity: checks.Warning, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "a platform answers with an error when asked for its devices",
	Why: "Many programs stop at that error. CL_OUT_OF_HOST_MEMORY here rarely means memory: drivers use it when " +
		"they cannot open their hardware.",
	Advice: "If its hardware is not in this machine, take the driver out of use.",
	Codes:  []cl.Status{cl.OutOfHostMemory},
})

// breakdown words a fault for the driver or device that is named.
func breakdown(who string, fault facts.Fault) checks.Finding {
	where := "in " + fault.Call.String()
	if fault.Call.Function == cl.Exiting {
		where = "when the program exits"
	}
	switch {
	case fault.FromOutside():
		return Killed(who, fault)
	case fault.Unkillable:
		f := driverHang.Found("%s hangs %s", who, where)
		return f.Seen(fault.String(), "the process cannot be killed: it is stuck in the kernel")
	case fault.Hung():
		return driverHang.Found("%s hangs %s", who, where).Seen(fault.String())
	case fault.Signal != "":
		return driverCrash.Found("%s crashes with %s %s", who, fault.Signal, where).Seen(Whereabouts(fault.Crash)...)
	}
	return driverExit.Found("%s ends the program with exit status %d %s", who, fault.ExitStatus, where)
}

var driverCheck = &checks.Check{
	Name: "driver", Needs: checks.NeedsListing, Run: driverFaults,
	Rules: []*checks.Rule{driverCrash, driverExit, driverHang, devicesError, killed, libraryCrash},
}

func driverFaults(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Drivers {
		platform, refuses := checks.First(m.PlatformsOf(d), func(p *facts.Platform) bool { return p.Status != cl.Success })
		if refuses {
			f := devicesError.Found("%s answers clGetDeviceIDs with %s", m.Label(d), platform.Status)
			f = f.Seen(printed(d.Output)...).FixBy(checks.UnregisterDriver(d))
			found = append(found, f.At(checks.Driver.OfDriver(d)))
		}
		if len(d.Faults) > 0 {
			found = append(found, listingBreakdown(m, d))
		}
	}
	if m.Together != nil && len(m.Together.Faults) > 0 {
		fault := m.Together.Faults[0]
		f, is := outsiderCrash(m, "the loader", fault, m.Lists(m.Listed()).ListOnly())
		if !is {
			f = breakdown("the loader", fault)
		}
		found = append(found, f.Seen(printed(m.Together.Output)...).At(checks.Together.Whole()))
	}
	return found
}

func listingBreakdown(m *checks.Machine, d *facts.Driver) checks.Finding {
	last := len(d.Faults) - 1
	if f, is := outsiderCrash(m, m.Label(d), d.Faults[last], m.Recovers(d)); is {
		f = f.Seen(d.Faults[last].String(), "driver: "+d.File()).Seen(printed(d.Output)...)
		return f.At(checks.Driver.OfDriver(d))
	}
	f := breakdown(m.Label(d), m.KindOf(d).Decode(d.Faults[last])).At(checks.Driver.OfDriver(d))
	f = f.Seen(checks.Map(d.Faults[:last], facts.Fault.String)...).Seen("driver: " + d.File()).Seen(printed(d.Output)...)

	others := checks.Filter(m.Listed(), func(other facts.Device) bool {
		return slices.Contains(m.SoundDrivers(), m.FileOf(other))
	})
	takesOthersDown := (d.Aborted || d.Hung()) && !d.Direct && len(others) > 0
	if !takesOthersDown || IsLimit(f) {
		return f
	}
	f = f.Fix("Take it out of use, so that the other drivers work. "+reportIt, checks.UnregisterDriver(d))
	return m.Prove(f, m.Lists(others).ListOnly())
}

var driverNotICD = Rules.Add(checks.Rule{
	ID: "driver.not-icd", Severity: checks.Warning, Certainty: checks.Inferred, Generic: true,
	Summary: "a registered library is no ICD driver",
	Why: "A loader needs clIcdGetPlatformIDsKHR. A library without it is either no OpenCL driver, or one that " +
		"programs must link directly.",
	Advice: "Register the driver's ICD library in its place, or take the registration out of use.",
	Codes:  noPlatform,
})

var entryPointCheck = &checks.Check{
	Name: "entry-point", Needs: checks.NeedsDrivers, Run: entryPoints,
	Rules: []*checks.Rule{driverNotICD},
}

func entryPoints(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Drivers {
		if d.NoEntry {
			f := driverNotICD.Found("%s is no OpenCL driver that a loader can use", d.File())
			f = f.Seen("it has no function that lists platforms").FixBy(checks.UnregisterDriver(d))
			found = append(found, f.At(checks.Driver.OfDriver(d)))
		}
	}
	return found
}
