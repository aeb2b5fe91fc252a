package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/checks/require"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/library"
	"cldoctor/probe/worker"
)

// verdict sums a result up. m is nil for a log.
func verdict(m *checks.Machine, result *checks.Result) checks.Verdict {
	v := checks.Verdict{Drivers: []checks.DriverVerdict{}, Devices: []checks.DeviceVerdict{}}
	v.OK = !slices.ContainsFunc(result.Findings, func(f checks.Finding) bool { return f.Severity.AtLeast(result.Request.FailOn) })
	if m == nil {
		v.Summary = "Nothing in the log is recognised. On that machine, try cldoctor check, or cldoctor run -- PROGRAM."
		if len(result.Findings) > 0 {
			v.Summary = "The log has " + checks.Count(len(result.Findings), "lead") + ", the likeliest first. To be sure, run cldoctor check on that machine."
		}
		return v
	}
	for _, d := range m.Drivers {
		if status, detail := driverStanding(m, d); detail != "" {
			v.Drivers = append(v.Drivers, checks.DriverVerdict{Name: m.Label(d), Status: status, Detail: detail})
		}
	}
	for _, d := range m.Devices() {
		driver := d.Platform.Properties.Name()
		if kind := m.KindOfDevice(d); kind != nil {
			driver = kind.Name
		}
		status, detail := standing(m, d, slices.ContainsFunc(result.Findings, general.IsLimit))
		v.Devices = append(v.Devices, checks.DeviceVerdict{
			Number: d.Number, Name: d.Name(), Type: m.TypeOf(d), Status: status, Detail: detail,
			Driver: strings.TrimSpace(driver + " " + d.Properties.Text("CL_DRIVER_VERSION")),
		})
	}
	v.Summary = summary(m, result, v.Devices)
	return v
}

func driverStanding(m *checks.Machine, d *probe.Driver) (checks.Status, string) {
	switch devices := m.DevicesOf(d); {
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
	case d.LoadError != "" || d.NoEntry:
		return checks.Fails, "does not load"
	case len(devices) > 0:
		return checks.Works, strings.TrimPrefix(devices[0].Properties.Text("CL_DRIVER_VERSION")+", "+checks.Count(len(devices), "device"), ", ")
	case d.Loaded != "":
		return checks.Untested, "no device"
	}
	return checks.Untested, "" // it was not tried
}

// standing is how a device stands. limited means that a resource limit explains failures.
func standing(m *checks.Machine, d probe.Device, limited bool) (checks.Status, string) {
	passed := checks.Count(len(checks.Filter(d.Probes, func(o worker.Outcome) bool { return o.Result == worker.Passed })), "probe")
	failures := checks.Filter(d.Failures(), func(o worker.Outcome) bool { return o.Probe != probe.ThroughLoader })
	failing := "fails " + checks.Some(checks.Map(failures, func(o worker.Outcome) string { return o.Probe }), 2)
	if len(d.SteadyFailures()) == 0 {
		failing += " now and then"
	}
	switch {
	case len(failures) > 0 && !d.RunsKernels() && (failures[0].FromOutside() || limited):
		return checks.Untested, "not tested: a limit stopped " + failures[0].Probe
	case len(failures) > 0 && !d.RunsKernels():
		return checks.Fails, failing
	case d.Outcome(probe.ThroughLoader).Bad():
		return checks.WorksAfterFix, "works alone, and fails through the loader"
	case len(failures) > 0 && d.Reachable():
		return checks.WorksWithFaults, "works, with faults: " + failing + "; " + passed + " passed"
	case len(failures) > 0:
		return checks.WorksAfterFix, "works after the fix, with faults: " + failing + "; " + passed + " passed"
	case m.Failing(d):
		return checks.Fails, "its driver broke down while listing it"
	case d.Passed() && d.Reachable():
		return checks.Works, passed + " passed"
	case d.Passed():
		return checks.WorksAfterFix, "works after the fix; " + passed + " passed"
	case d.Program != nil && d.Program.Probe == worker.Answering && d.Program.Result == worker.Passed:
		return checks.Works, "ran a kernel of the binary, with the right answer"
	case d.Trial != nil && d.Trial.Change.ListOnly:
		return checks.Untested, "only listed, in a trial"
	case d.Outcome(battery.Fresh).Detail == "" && len(d.Probes) > 0:
		return checks.Untested, passed + " passed, but nothing was compiled afresh"
	}
	return checks.Untested, "not tested: " + cmp.Or(d.Outcome(battery.Fresh).Detail, "not asked for")
}

func summary(m *checks.Machine, result *checks.Result, devices []checks.DeviceVerdict) string {
	count := func(severity checks.Severity) int {
		return len(checks.Filter(result.Findings, func(f checks.Finding) bool { return f.Severity == severity }))
	}
	errors := count(checks.Error)
	var tally []string
	for _, severity := range []checks.Severity{checks.Error, checks.Warning} {
		if count(severity) > 0 {
			tally = append(tally, checks.Count(count(severity), string(severity)))
		}
	}
	sentence := func(lead string, more ...string) string {
		return strings.TrimSuffix(lead+": "+strings.Join(append(tally, more...), ", "), ": ") + "."
	}
	switch command := result.Request.Command; {
	case command == checks.DevicesCommand:
		return sentence(fmt.Sprintf("%s on %s", checks.Count(len(devices), "device"), checks.Count(len(m.Platforms), "platform")))
	case command == checks.BuildCommand && m.Source != nil:
		tried := m.Programmed()
		built := checks.Filter(tried, func(d probe.Device) bool { return d.Program.Result == worker.Passed })
		return sentence(fmt.Sprintf("%s builds on %d of %s", m.Source.Path, len(built), checks.Count(len(tried), "device")))
	case command == checks.XclbinCommand && errors > 0:
		return sentence("The xclbin is valid, and does not work here")
	case command == checks.XclbinCommand:
		return sentence("The xclbin is valid")
	case command == checks.RunCommand && m.Run != nil:
		return sentence(runSummary(m, len(tally) == 0))
	case !m.Running() && errors > 0:
		return sentence("OpenCL will not work in this tree")
	case !m.Running():
		return sentence("The tree's files let OpenCL load; nothing was run")
	}

	having := func(status checks.Status) int {
		return len(checks.Filter(devices, func(d checks.DeviceVerdict) bool { return d.Status == status }))
	}
	working := having(checks.Works) + having(checks.WorksWithFaults)
	ran := fmt.Sprintf("%d of %s ran kernels", working, checks.Count(cmp.Or(len(m.Listed()), len(devices)), "device"))
	if working > 0 && m.Host.Root {
		ran += " as root"
	}
	switch {
	case working > 0 && errors == 1 && result.Findings[0].ID == require.UnmetID:
		return sentence("OpenCL works here, but not as required", ran)
	case having(checks.WorksWithFaults) > 0 && having(checks.Fails) == 0:
		return sentence("OpenCL works here, with faults", ran)
	case working > 0 && errors > 0:
		return sentence("OpenCL works only in part here", ran)
	case working > 0:
		return sentence("OpenCL works here", ran)
	case errors > 0 && result.Findings[0].ID != noMatch.ID && result.Findings[0].ID != nothingRan.ID && !general.IsLimit(result.Findings[0]):
		return sentence("OpenCL does not work here", ran)
	}
	return sentence("OpenCL is untested here")
}

func runSummary(m *checks.Machine, clean bool) string {
	run := m.Run
	ended := fmt.Sprint("exited with ", run.ExitStatus)
	if run.Signal != "" {
		ended = "died of " + run.Signal
	}
	switch {
	case run.Withheld:
		return "The program was not started"
	case run.Refused > 0:
		return "The program " + ended + ", and its kernels were withheld"
	case run.Unseen != "":
		return "The program " + ended + ", unseen"
	case run.Library == "":
		return "The program " + ended + ", and no OpenCL call of it was seen"
	case clean:
		return fmt.Sprintf("The program %s; no OpenCL call failed, and %s ran", ended, checks.Count(run.Launches, "kernel"))
	}
	return "The program " + ended
}
