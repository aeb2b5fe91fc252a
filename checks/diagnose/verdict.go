package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/probe/battery"
	"cldoctor/probe/facts"
	"cldoctor/probe/library"
)

func newVerdict(result *checks.Result) checks.Verdict {
	fails := func(f checks.Finding) bool { return f.Severity.AtLeast(result.Request.FailOn) }
	return checks.Verdict{
		OK: !slices.ContainsFunc(result.Findings, fails), Drivers: []checks.DriverVerdict{}, Devices: []checks.DeviceVerdict{},
	}
}

func logVerdict(result *checks.Result) checks.Verdict {
	v := newVerdict(result)
	v.Summary = "Nothing in the log is recognised. On that machine, try cldoctor check, or cldoctor run -- PROGRAM."
	if len(result.Findings) > 0 {
		v.Summary = "The log has " + checks.Count(len(result.Findings), "lead") +
			", the likeliest first. To be sure, run cldoctor check on that machine."
	}
	return v
}

// verdict says how each driver and device stands, and sums that up.
func verdict(m *checks.Machine, result *checks.Result) checks.Verdict {
	v := newVerdict(result)
	v.OK = v.OK && (m.Run == nil || m.Run.ExitStatus == 0)
	for _, d := range m.Drivers {
		if status, detail := driverStatus(m, d); detail != "" {
			v.Drivers = append(v.Drivers, checks.DriverVerdict{Name: m.Label(d), Status: status, Detail: detail})
		}
	}
	limited := slices.ContainsFunc(result.Findings, general.IsLimit)
	for _, d := range m.Devices() {
		driver := d.Platform.Properties.Name()
		if kind := m.KindOfDevice(d); kind != nil {
			driver = kind.Name
		}
		status, detail := deviceStatus(m, d, limited)
		v.Devices = append(v.Devices, checks.DeviceVerdict{
			Number: d.Number, Name: d.Name(), Type: m.TypeOf(d), Status: status, Detail: detail,
			Driver: strings.TrimSpace(driver + " " + d.Properties.Text("CL_DRIVER_VERSION")),
		})
	}
	v.Summary = summary(m, result.Findings, v.Devices)
	return v
}

// driverStatus has no detail for a driver that was not tried.
func driverStatus(m *checks.Machine, d *facts.Driver) (status checks.Status, detail string) {
	devices := m.DevicesOf(d)
	switch {
	case !m.Running() && m.Library(d.Name).Sound():
		return checks.Untested, "its libraries are complete"
	case !m.Running():
		return checks.Fails, "would not load"
	case len(d.Faults) > 0 && d.Faults[0].FromOutside():
		return checks.Untested, "cldoctor's worker was ended by " + d.Faults[0].Signal
	case len(d.Faults) > 0:
		return checks.Fails, d.Faults[0].String()
	case d.LoadError != "" && m.Library(d.Name).Defect == library.WrongArch:
		return checks.Untested, "for " + m.Library(d.Name).Arch + " programs"
	case d.LoadError != "":
		return checks.Fails, "does not load"
	case d.NoEntry:
		return checks.Fails, "offers no OpenCL"
	case len(devices) > 0:
		version := devices[0].Properties.Text("CL_DRIVER_VERSION")
		return checks.Works, strings.TrimPrefix(version+", "+checks.Count(len(devices), "device"), ", ")
	case d.Loaded != "":
		return checks.Untested, "no device"
	}
	return checks.Untested, ""
}

// deviceStatus is how a device stands. limited means that a resource limit explains failures.
func deviceStatus(m *checks.Machine, d facts.Device, limited bool) (status checks.Status, detail string) {
	passes := checks.Filter(d.Probes, func(o facts.Outcome) bool { return o.Result == facts.Passed })
	passed := checks.Count(len(passes), "probe") + " passed"
	failures := checks.Filter(d.Failures(), func(o facts.Outcome) bool { return o.Probe != facts.ThroughLoader })
	failing := "fails " + checks.Some(checks.Map(failures, func(o facts.Outcome) string { return o.Probe }), 2)
	if len(d.SteadyFailures()) == 0 {
		failing += " now and then"
	}
	switch {
	case len(failures) > 0 && !d.RunsKernels() && (failures[0].FromOutside() || limited):
		return checks.Untested, "not tested: a limit stopped " + failures[0].Probe
	case len(failures) > 0 && !d.RunsKernels():
		return checks.Fails, failing
	case d.Outcome(facts.ThroughLoader).Bad():
		return checks.WorksAfterFix, "works alone, and fails through the loader"
	case len(failures) > 0 && d.Reachable():
		return checks.WorksWithFaults, "works, with faults: " + failing + "; " + passed
	case len(failures) > 0:
		return checks.WorksAfterFix, "works after the fix, with faults: " + failing + "; " + passed
	case m.DeviceFails(d):
		return checks.Fails, "its driver broke down while listing it"
	case d.Passed() && d.Reachable():
		return checks.Works, passed
	case d.Passed():
		return checks.WorksAfterFix, "works after the fix; " + passed
	case d.Program != nil && d.Program.Probe == facts.Answering && d.Program.Result == facts.Passed:
		return checks.Works, "ran a kernel of the binary, with the right answer"
	case d.Trial != nil && d.Trial.Change.ListOnly:
		return checks.Untested, "only listed, in a trial"
	case d.Outcome(battery.Fresh).Detail == "" && len(d.Probes) > 0:
		return checks.Untested, passed + ", but nothing was compiled afresh"
	}
	return checks.Untested, "not tested: " + cmp.Or(d.Outcome(battery.Fresh).Detail, "not asked for")
}
