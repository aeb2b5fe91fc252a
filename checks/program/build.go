package program

import (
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
	byCause := map[*checks.Rule][]build{}
	for _, d := range m.Programmed() {
		found = append(found, localMemoryOverruns(d)...)

		result := d.Program
		b := build{
			name: m.Source.Path, options: m.Source.Options, device: d,
			status: result.Status, log: result.Log, diagnostics: result.Diagnostics,
		}
		switch {
		case result.Result == facts.Passed && len(b.diagnostics) > 0:
			b.device = facts.Device{} // no device refused it
			byCause[sourceWarnings] = append(byCause[sourceWarnings], b)
		case !result.Bad():
			// It built cleanly, or was not tried.
		case len(d.SteadyFailures()) > 0:
			// The compiler fails cldoctor's own kernel too, which has a finding of its own.
		case result.FromOutside():
			found = append(found, general.Killed(d.Name(), *result.Fault))
		case result.Fault != nil:
			fault := m.KindOfDevice(d).Decode(*result.Fault)
			f := compilerCrash.Found("the compiler of %s breaks down on %s", d.Name(), b.name)
			f = f.Seen(fault.String()).Seen(general.Whereabouts(fault.Crash)...)
			found = append(found, f.Seen(checks.Indent(result.Output)))
		default:
			cause := b.cause(m)
			byCause[cause] = append(byCause[cause], b)
		}
	}
	for _, rule := range slices.Concat(vendorsSourceRules(m), Rules) {
		if builds := byCause[rule]; len(builds) > 0 {
			found = append(found, describeBuilds(rule, builds))
		}
	}

	tried := func(d facts.Device) bool { return d.Program.Result != facts.Skipped }
	if m.AnyReachable() && !slices.ContainsFunc(m.Programmed(), tried) {
		f := nothingBuilt.Found("no device could compile %s", m.Source.Path)
		found = append(found, f.At(checks.Program.Whole()))
	}
	return found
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
