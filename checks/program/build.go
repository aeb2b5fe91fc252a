package program

import (
	"cmp"
	"slices"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/probe/facts"
)

var nothingBuilt = Rules.Add(checks.Rule{
	ID: "source.not-built", Severity: checks.Error,
	Summary:   "no device could compile the file",
	Why:       "FPGAs have no compiler, and cldoctor does not use a device that it could harm.",
	Advice:    "Find out what the devices here can do.",
	Actions:   []checks.Action{checks.Manual("cldoctor check")},
	Certainty: checks.Unexplained,
})

// explainSource says how a person's file built on each device. Devices that refuse it for one cause share a finding.
func explainSource(m *checks.Machine) (found []checks.Finding) {
	var causes []checks.Finding
	byTitle := map[string][]build{}
	add := func(cause checks.Finding, b build) {
		if byTitle[cause.Title] == nil {
			causes = append(causes, cause)
		}
		byTitle[cause.Title] = append(byTitle[cause.Title], b)
	}
	for _, d := range m.Programmed() {
		found = append(found, localMemoryOverruns(d)...)

		result, b := d.Program, buildOn(m, d)
		switch {
		case result.Result == facts.Passed && len(b.diagnostics) > 0:
			add(sourceWarnings.Finding(), build{name: b.name, options: b.options, diagnostics: b.diagnostics})
		case !result.Bad():
			// It built cleanly, or was not tried.
		case len(d.SteadyFailures()) > 0:
			// The compiler fails cldoctor's own kernel too, which has a finding of its own.
		case result.FromOutside():
			found = append(found, general.Killed(d.Name(), *result.Fault))
		case result.Fault != nil:
			found = append(found, b.breakdown(m.KindOfDevice(d).Decode(*result.Fault)))
		default:
			add(b.cause(m), b)
		}
	}
	for _, cause := range causes {
		found = append(found, describeBuilds(cause, byTitle[cause.Title]))
	}

	tried := func(d facts.Device) bool { return d.Program.Result != facts.Skipped }
	if m.AnyReachable() && !slices.ContainsFunc(m.Programmed(), tried) {
		found = append(found, notBuilt(m).At(checks.Program.Whole()))
	}
	return found
}

func buildOn(m *checks.Machine, d facts.Device) build {
	result := d.Program
	built := checks.Filter(m.Programmed(), func(other facts.Device) bool { return other.Program.Result == facts.Passed })
	return build{
		name: m.Source.Path, options: m.Source.Options, spirv: m.Source.SPIRV, device: d,
		status: result.Status, log: result.Log, output: result.Output, diagnostics: result.Diagnostics,
		rebuilds: *cmp.Or(result.Rebuilds, &facts.Rebuilds{}), buildsOn: checks.Map(built, facts.Device.Name),
	}
}

// breakdown is the finding for a compiler that crashed or hung on a file.
func (b build) breakdown(fault facts.Fault) checks.Finding {
	f := compilerCrash.Found("the compiler of %s breaks down on %s", b.device.Name(), b.name)
	f = f.Seen(fault.String()).Seen(general.Whereabouts(fault.Crash)...)
	f = f.Seen(checks.Indent(b.output), b.describeDevice(f)).Seen(b.experiments()...)
	switch {
	case fault.Hung():
		f = f.Titled("the compiler of %s does not finish %s", b.device.Name(), b.name)
		return f.Fix("It may only be slow, so give it more time with --timeout. If that does not help, " + cutDown)
	case b.rebuilds.Cured:
		return f.Fix("Leave out the options without which it builds, and send the driver's maker the source.")
	case b.spirv != nil:
		return f.Fix("Drivers crash on a module that is not valid. If this one is, send it to the driver's maker.",
			checks.Manual("spirv-val %s", b.name))
	}
	return f
}

// notBuilt is the finding for a file that was handed to no compiler.
func notBuilt(m *checks.Machine) checks.Finding {
	takesSPIRV := func(d facts.Device) bool { return d.Properties.TakesSPIRV() }
	if m.Source.SPIRV == nil || len(m.Programmed()) == 0 || slices.ContainsFunc(m.Programmed(), takesSPIRV) {
		return nothingBuilt.Found("no device could compile %s", m.Source.Path)
	}
	f := noSPIRV.Found("%s is SPIR-V, which no device that was tried takes", m.Source.Path)
	for _, d := range m.Programmed() {
		f = f.Seenf("%s lists no SPIR-V in CL_DEVICE_IL_VERSION", d.Name())
	}
	return f
}

// localMemoryOverruns finds the kernels that built, and yet can never be launched on the device.
func localMemoryOverruns(d facts.Device) (found []checks.Finding) {
	limit := d.Properties.Number("CL_DEVICE_LOCAL_MEM_SIZE")
	for _, kernel := range d.Program.Kernels {
		if limit > 0 && kernel.LocalMemory > limit {
			found = append(found, launchLocalMemory.Found("kernel %s needs %d bytes of local memory, and %s has %d",
				kernel.Name, kernel.LocalMemory, d.Name(), limit))
		}
	}
	return found
}
