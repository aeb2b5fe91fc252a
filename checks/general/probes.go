package general

import (
	"cmp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

var contextFailed = Rules.Add(checks.Rule{
	ID: "context.failed", Severity: checks.Error, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "a device is listed, and no context can be created on it",
	Why: "Listing a device needs little. A context opens the hardware, which fails if it is busy, locked by " +
		"another process, or its kernel driver does not fit.",
	Advice:  "Read the kernel log. " + reportIt,
	Actions: []checks.Action{checks.Manual("sudo dmesg | tail")},
	Codes:   []cl.Status{cl.DeviceNotAvailable, cl.OutOfHostMemory},
})

var bufferFailed = Rules.Add(checks.Rule{
	ID: "buffer.failed", Severity: checks.Error, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "a buffer cannot be written, read, copied or mapped",
	Why:     "The device's memory is used up, or the driver moves data wrongly.",
	Advice:  "Read the kernel log. " + reportIt,
	Actions: []checks.Action{checks.Manual("sudo dmesg | tail")},
})

var buildFailed = Rules.Add(checks.Rule{
	ID: "kernel.build-failed", Severity: checks.Error, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "the driver cannot compile the simplest kernel",
	Why: "The kernel is valid everywhere, so the compiler is broken or a file that it needs is missing. Programs " +
		"whose kernels are cached can still seem to work.",
	Advice: "The build log is the best clue. " + reportIt,
	Codes:  []cl.Status{cl.BuildProgramFailure},
})

var launchFailed = Rules.Add(checks.Rule{
	ID: "kernel.launch-failed", Severity: checks.Error, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "the simplest kernel builds and does not run",
	Why:     "The launch was refused, or its event reported an error. clFinish can return success all the same.",
	Advice:  "Read the kernel log. " + reportIt,
	Actions: []checks.Action{checks.Manual("sudo dmesg | tail")},
	Codes:   []cl.Status{cl.OutOfResources, cl.FailedEventInWaitList},
})

var wrongResult = Rules.Add(checks.Rule{
	ID: "kernel.wrong-result", Severity: checks.Error, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "the simplest kernel reports success and gives wrong values",
	Why:     "The driver did not run the kernel, or ran it wrongly. No result from this device can be trusted.",
	Advice:  reportIt,
})

var vectorFailed = Rules.Add(checks.Rule{
	ID: "vector.failed", Severity: checks.Error, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "the driver mishandles a vector type",
	Why: "cldoctor's vector kernels stay in bounds and pass on other drivers, so this is the driver's fault and " +
		"not a program's.",
	Advice: "Avoid the failing form: pass scalar pointers and use vloadN and vstoreN, or the reverse. " + reportIt,
})

var featureFailed = Rules.Add(checks.Rule{
	ID: "kernel.feature-failed", Severity: checks.Error, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "a feature that the device advertises does not work",
	Why: "Simple kernels run, but one that is launched over many work-items, or that uses local or constant " +
		"memory, work-group shapes, a struct, arithmetic, atomics or images does not.",
	Advice: reportIt,
})

var repeatFailed = Rules.Add(checks.Rule{
	ID: "kernel.repeat-failed", Severity: checks.Error, Certainty: checks.Inferred, Generic: true, Open: true,
	Summary: "launches stop working after the first few of a process",
	Why: "The same kernel passed and then failed, in each of several processes. The driver runs out of " +
		"something, or loses the device.",
	Advice:  "Read the kernel log. " + reportIt,
	Actions: []checks.Action{checks.Manual("sudo dmesg | tail")},
})

var combinedFailed = Rules.Add(checks.Rule{
	ID: "kernel.combined-failed", Severity: checks.Warning, Certainty: checks.Inferred, Generic: true,
	Summary: "probes that pass alone fail together",
	Why: "They fail every time that they share a kernel or a process, and never alone. So each feature works, " +
		"and the driver mishandles a combination that a larger program can meet too.",
	Advice: "If a program of yours gives wrong results here, try its kernels in smaller parts. " + reportIt,
})

var probeCheck = &checks.Check{
	Name: "probes", Needs: checks.NeedsProbes, Run: failedProbes,
	Rules: []*checks.Rule{
		contextFailed, bufferFailed, buildFailed, launchFailed, wrongResult, vectorFailed, featureFailed,
		repeatFailed, combinedFailed, driverCrash, driverExit, driverHang,
		killed, libraryCrash,
	},
}

func failedProbes(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Devices() {
		groups := failureGroups(m, d)
		// Nothing else can pass after the first fundamental failure, so the rest follow from it.
		root := slices.IndexFunc(groups, func(group []facts.Outcome) bool {
			return battery.Fundamental(group[0].Probe) || group[0].Probe == battery.Repeat
		})
		for i, group := range groups {
			part := checks.Feature.OfDevice(d)
			if i == root {
				part = checks.Device.OfDevice(d)
			}
			found = append(found, weigh(m, d, probeFinding(m, d, group)).At(part))
		}
	}
	return found
}

// failureGroups puts together the probes that fail alike, which have one cause.
func failureGroups(m *checks.Machine, d facts.Device) (groups [][]facts.Outcome) {
	for _, outcome := range d.SteadyFailures() {
		i := slices.IndexFunc(groups, func(group []facts.Outcome) bool { return family(group[0]) == family(outcome) })
		switch {
		case outcome.Probe == facts.ThroughLoader, metInListing(m, d, outcome): // other checks report these
		case i < 0:
			groups = append(groups, []facts.Outcome{outcome})
		default:
			groups[i] = append(groups[i], outcome)
		}
	}
	return groups
}

// metInListing reports whether the driver broke down in the same way when it was only listed.
func metInListing(m *checks.Machine, d facts.Device, o facts.Outcome) bool {
	driver := m.Driver(d.Platform.Driver)
	if driver == nil || o.Fault == nil || d.Trial != nil {
		return false
	}
	return slices.ContainsFunc(driver.Faults, func(fault facts.Fault) bool { return fault.String() == o.Fault.String() })
}

func family(o facts.Outcome) string {
	if o.Fault != nil {
		return o.Fault.String()
	}
	if o.Probe == battery.Repeat || o.Probe == facts.Combined {
		return o.Probe
	}
	first, _, _ := strings.Cut(o.Probe, ".")
	return first
}

// weigh keeps a device that only a trial saw from failing a machine that works.
func weigh(m *checks.Machine, d facts.Device, f checks.Finding) checks.Finding {
	if d.Trial != nil && m.AnyReachable() && f.Severity == checks.Error {
		return f.As(checks.Warning)
	}
	return f
}

var vectorForms = map[string]string{"value": "by value", "pointer": "by pointer", "vload": "with vload and vstore"}

// probeName words a probe, and for vectors the types and the form.
func probeName(o facts.Outcome) string {
	parts := strings.Split(o.Probe, ".")
	if parts[0] != "vector" || len(parts) != 3 {
		return o.Probe
	}
	return cmp.Or(strings.Join(o.Vectors, ", "), parts[2]+" vectors") + " " + vectorForms[parts[1]]
}

func probeFinding(m *checks.Machine, d facts.Device, group []facts.Outcome) checks.Finding {
	f, first := headline(m, d, group), group[0]
	for _, outcome := range group {
		f = f.Seenf("%s: %s", probeName(outcome), outcome.Detail)
	}
	if first.Log != "" {
		f = f.Seen("the build log:", checks.Indent(first.Log))
	}
	if file := m.FileOf(d); file != "" {
		f = f.Seen("driver: " + file)
	}
	if d.Trial != nil {
		f = f.Seen("this showed in a trial of another finding's remedy")
	}
	return f.Seen(printed(first.Output)...)
}

// headline chooses the rule and the title for probes that fail alike.
func headline(m *checks.Machine, d facts.Device, group []facts.Outcome) checks.Finding {
	first, name := group[0], d.Name()
	switch {
	case first.Fault != nil:
		placed, found := checks.First(group, func(o facts.Outcome) bool { return o.Fault.Crash != nil })
		if found {
			first = placed
		}
		if f, is := outsiderCrash(m, name, *first.Fault, m.Passes(d)); is {
			return f
		}
		return breakdown(name, m.KindOfDevice(d).Decode(*first.Fault))
	case first.Probe == battery.Context:
		return contextFailed.Found("no context can be created on %s", name)
	case first.Probe == battery.LargeBuffer:
		return bufferFailed.Found("a buffer of realistic size does not work on %s", name)
	case first.Probe == battery.LargeKernel:
		return featureFailed.Found("%s runs small launches, and fails one of realistic size", name)
	case first.Probe == battery.Repeat:
		return repeatFailed.Found("%s runs a kernel, and then fails the same launch", name)
	case first.Probe == facts.Combined:
		return combinedFailed.Found("%s fails some work only in combination", name)
	case family(first) == "buffer":
		return bufferFailed.Found("buffers do not work on %s", name)
	case family(first) == "vector":
		return vectorFailed.Found("%s fails on %s", name, checks.Some(checks.Map(group, probeName), 1))
	case !battery.Fundamental(first.Probe):
		return featureFailed.Found("%s fails %s", name, checks.Some(checks.Map(group, probeName), 3))
	case first.Call == "clBuildProgram" || first.Call == "clCreateProgramWithSource":
		return buildFailed.Found("%s cannot compile the simplest kernel", name)
	case first.Call == "":
		return wrongResult.Found("%s reports success and gives wrong values", name)
	}
	return launchFailed.Found("%s cannot run the simplest kernel", name)
}
