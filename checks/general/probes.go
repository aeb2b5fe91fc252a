package general

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/worker"
)

var contextFailed = Rules.Add(checks.Rule{
	ID: "context.failed", Severity: checks.Error, Summary: "a device is listed, and no context can be created on it",
	Why:    "Listing a device needs little. A context opens the hardware, which fails if it is busy, locked by another process, or its kernel driver does not fit.",
	Advice: "Stop other programs that use the device, and read the kernel log. " + reportIt,
	Codes:  []cl.Status{cl.DeviceNotAvailable, cl.OutOfHostMemory},
})

var bufferFailed = Rules.Add(checks.Rule{
	ID: "buffer.failed", Severity: checks.Error, Summary: "a buffer cannot be written, read, copied or mapped",
	Why:    "The device's memory is used up, or the driver moves data wrongly.",
	Advice: "Stop other programs that use the device. " + reportIt,
})

var buildFailed = Rules.Add(checks.Rule{
	ID: "kernel.build-failed", Severity: checks.Error, Summary: "the driver cannot compile the simplest kernel",
	Why:    "The kernel is valid everywhere, so the compiler is broken or a file that it needs is missing. Programs whose kernels are cached can still seem to work.",
	Advice: "Act on the build log, or reinstall the driver with all its parts.", Codes: []cl.Status{cl.BuildProgramFailure},
})

var launchFailed = Rules.Add(checks.Rule{
	ID: "kernel.launch-failed", Severity: checks.Error, Summary: "the simplest kernel builds and does not run",
	Why:    "The launch was refused, or its event reported an error. clFinish can return success all the same.",
	Advice: "Read the kernel log. " + reportIt, Codes: []cl.Status{cl.OutOfResources, cl.FailedEventInWaitList},
})

var wrongResult = Rules.Add(checks.Rule{
	ID: "kernel.wrong-result", Severity: checks.Error, Summary: "the simplest kernel reports success and gives wrong values",
	Why:    "The driver did not run the kernel, or ran it wrongly. No result from this device can be trusted.",
	Advice: reportIt,
})

var vectorFailed = Rules.Add(checks.Rule{
	ID: "vector.failed", Severity: checks.Error, Summary: "the driver mishandles a vector type",
	Why:    "cldoctor's vector kernels stay in bounds and pass on other drivers, so this is the driver's fault and not a program's.",
	Advice: "Avoid the failing form: pass scalar pointers and use vloadN and vstoreN, or the reverse. " + reportIt,
})

var featureFailed = Rules.Add(checks.Rule{
	ID: "kernel.feature-failed", Severity: checks.Error, Summary: "a feature that the device advertises does not work",
	Why:    "Simple kernels run, but one that is launched over many work-items, or that uses local or constant memory, work-group shapes, a struct, arithmetic, atomics or images does not.",
	Advice: reportIt,
})

var repeatFailed = Rules.Add(checks.Rule{
	ID: "kernel.repeat-failed", Severity: checks.Error, Summary: "launches stop working after the first few of a process",
	Why:    "The same kernel passed and then failed, in each of several processes. The driver runs out of something, or loses the device.",
	Advice: "Read the kernel log. " + reportIt, Commands: []string{"sudo dmesg | tail"},
})

var combinedFailed = Rules.Add(checks.Rule{
	ID: "kernel.combined-failed", Severity: checks.Warning, Summary: "probes that pass alone fail together",
	Why: "They fail every time that they share a kernel or a process, and never alone. " +
		"So each feature works, and the driver mishandles a combination that a larger program can meet too.",
	Advice: "If a program of yours gives wrong results here, try its kernels in smaller parts. " + reportIt,
})

func failedProbes(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Devices() {
		// Probes that fail alike have one cause.
		var groups [][]worker.Outcome
		for _, outcome := range d.SteadyFailures() {
			i := slices.IndexFunc(groups, func(group []worker.Outcome) bool { return family(group[0]) == family(outcome) })
			switch {
			case outcome.Probe == probe.ThroughLoader:
			case i < 0:
				groups = append(groups, []worker.Outcome{outcome})
			default:
				groups[i] = append(groups[i], outcome)
			}
		}
		for _, group := range groups {
			f := weigh(m, d, probeFinding(m, d, group)).About(checks.OfDevice(d))
			if battery.Fundamental(group[0].Probe) || group[0].Probe == battery.Repeat {
				f = f.Explaining(checks.OfDevice(d))
			}
			found = append(found, f.Explaining(checks.NoDevice, checks.OfWorkOn(d)))
		}
	}
	return found
}

// weigh keeps a device that only a trial saw from failing a machine that works.
func weigh(m *checks.Machine, d probe.Device, f checks.Finding) checks.Finding {
	if d.Trial != nil && m.AnyReachable() && f.Severity == checks.Error {
		return f.As(checks.Warning)
	}
	return f
}

func family(o worker.Outcome) string {
	if o.Fault != nil {
		return o.Fault.String()
	}
	if slices.Contains([]string{battery.Repeat, worker.Combined}, o.Probe) {
		return o.Probe
	}
	first, _, _ := strings.Cut(o.Probe, ".")
	return first
}

var vectorForms = map[string]string{"value": "by value", "pointer": "by pointer", "vload": "with vload and vstore"}

// probeName words a probe, and for vectors the types and the form.
func probeName(o worker.Outcome) string {
	parts := strings.Split(o.Probe, ".")
	if parts[0] != "vector" || len(parts) != 3 {
		return o.Probe
	}
	return cmp.Or(strings.Join(o.Vectors, ", "), parts[2]+" vectors") + " " + vectorForms[parts[1]]
}

func probeFinding(m *checks.Machine, d probe.Device, group []worker.Outcome) checks.Finding {
	first, name := group[0], d.Name()
	var f checks.Finding
	switch {
	case first.Fault != nil:
		f = breakdown(name, m.KindOfDevice(d).Decode(*first.Fault))
	case first.Probe == battery.Context:
		f = contextFailed.Found("no context can be created on %s", name)
	case first.Probe == battery.LargeBuffer:
		f = bufferFailed.Found("a buffer of realistic size does not work on %s", name)
	case first.Probe == battery.LargeKernel:
		f = featureFailed.Found("%s runs small launches, and fails one of realistic size", name)
	case first.Probe == battery.Repeat:
		f = repeatFailed.Found("%s runs a kernel, and then fails the same launch", name)
	case first.Probe == worker.Combined:
		f = combinedFailed.Found("%s fails some work only in combination", name)
	case family(first) == "buffer":
		f = bufferFailed.Found("buffers do not work on %s", name)
	case family(first) == "vector":
		f = vectorFailed.Found("%s fails on %s", name, checks.Some(checks.Map(group, probeName), 1))
	case !battery.Fundamental(first.Probe):
		f = featureFailed.Found("%s fails %s", name, checks.Some(checks.Map(group, probeName), 3))
	case first.Call == "clBuildProgram" || first.Call == "clCreateProgramWithSource":
		f = buildFailed.Found("%s cannot compile the simplest kernel", name)
	case first.Call == "":
		f = wrongResult.Found("%s reports success and gives wrong values", name)
	default:
		f = launchFailed.Found("%s cannot run the simplest kernel", name)
	}
	for _, outcome := range group {
		f = f.Seen(fmt.Sprintf("%s: %s", probeName(outcome), outcome.Detail))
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
