package general

import (
	"cmp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/icd"
	"cldoctor/probe/packages"
)

const sendReport = "Try a newer loader. If it stays so, send the makers of the driver and the loader a report:"

var saveReport = checks.Manual("cldoctor check -o report.json")

// jointFailure is a failure that drivers have through the loader, and not alone.
type jointFailure struct {
	// goal is that it is gone. Without a remedy, its trial repeats the failure.
	goal     checks.Goal
	evidence []string
}

func findJointFailure(m *checks.Machine) (jointFailure, bool) {
	crashesAlone := func(d *facts.Driver) bool { return len(d.Faults) > 0 }
	if m.Together == nil || slices.ContainsFunc(m.Drivers, crashesAlone) {
		return jointFailure{}, false
	}
	goal := checks.Goal{Met: func(t *facts.Trial) bool { return !breaks(t) }}
	if len(m.Together.Faults) > 0 {
		return jointFailure{goal.ListOnly(), []string{m.Together.Faults[0].String(), m.Together.Output}}, true
	}
	for _, d := range m.Listed() {
		if outcome := d.Outcome(facts.ThroughLoader); outcome.Bad() {
			goal.Start.Retest = []string{d.Key}
			return jointFailure{goal, []string{d.Name() + ": " + outcome.Detail, outcome.Log, outcome.Output}}, true
		}
	}
	return jointFailure{}, false
}

func breaks(trial *facts.Trial) bool {
	fails := func(d facts.Device) bool { return len(d.SteadyFailures()) > 0 }
	return len(trial.Faults) > 0 || slices.ContainsFunc(trial.Devices(), fails)
}

var driverClash = Rules.Add(checks.Rule{
	ID: "driver.clash", Severity: checks.Error,
	Summary: "drivers that work alone fail together",
	Why: "The loader puts every driver into every program. Two that bring LLVM, for example, register its " +
		"options twice and abort.",
	Advice: "Keep only one of them registered.",
	Messages: []checks.Message{
		checks.Sure("registered more than once"),
		checks.Sure("inconsistency in registered CommandLine options"),
	},
})

var loaderCrash = Rules.Add(checks.Rule{
	ID: "loader.crash", Severity: checks.Error, Certainty: checks.Inferred,
	Summary: "a driver works alone and fails through the loader",
	Why:     "The loader is damaged, or is too old or too new for the driver.",
	Advice:  "The loader may be at fault. Try the distribution's current one.",
})

var clashCheck = &checks.Check{
	Name: "clash", Needs: checks.NeedsDrivers, Run: clash,
	Rules: []*checks.Rule{driverClash, loaderCrash},
}

func clash(m *checks.Machine) []checks.Finding {
	failure, found := findJointFailure(m)
	if !found || slices.ContainsFunc(m.Listed(), facts.Device.Hung) { // nothing may be tried after a hang
		return nil
	}
	files := smallestFailingSet(m, failure.goal.Start)
	culprits := checks.Filter(m.Drivers, func(d *facts.Driver) bool { return slices.Contains(files, d.File()) })
	if len(culprits) < 2 {
		return one(loaderFailure(m, failure, culprits).At(checks.Together.Whole()))
	}

	const gpuWorth = 100
	worth := func(d *facts.Driver) int {
		return len(m.DevicesOf(d)) + gpuWorth*len(checks.Filter(m.DevicesOf(d), offHost))
	}
	spare := slices.MinFunc(culprits, func(a, b *facts.Driver) int { return worth(a) - worth(b) })
	f := driverClash.Found("%s work alone and fail together", strings.Join(checks.Map(culprits, m.Label), " and "))
	f = f.Seen(failure.evidence...).Seen(files...).At(checks.Together.Whole())
	f = f.Fix("Keep only one of them registered; "+m.Label(spare)+" has the least to offer.", checks.UnregisterDriver(spare))
	return one(m.Prove(f, failure.goal))
}

// smallestFailingSet leaves out each driver in turn, for as long as the rest still fail.
func smallestFailingSet(m *checks.Machine, change facts.Change) []string {
	files := m.SoundDrivers()
	for _, file := range m.SoundDrivers() {
		change.Only = checks.Filter(files, func(other string) bool { return other != file })
		if len(change.Only) > 0 && breaks(m.Try(change)) {
			files = change.Only
		}
	}
	return files
}

func loaderFailure(m *checks.Machine, failure jointFailure, culprits []*facts.Driver) checks.Finding {
	f := loaderCrash.Found("OpenCL fails through %s, and each driver works alone", m.Loader.Path).Seen(failure.evidence...)
	if len(culprits) == 1 && len(m.SoundDrivers()) > 1 {
		const advice = "The fault may lie in that driver or in the loader, so try a newer release of each. " +
			"Until then, take the driver out of use."
		tried := m.Prove(f.Fix(advice, checks.UnregisterDriver(culprits[0])), failure.goal)
		if tried.Remedy.Proof == checks.ProofProven {
			return tried.Seenf("it fails with %s, and works with the other drivers", culprits[0].File())
		}
	}
	if restored, damaged := m.Restoring(f, m.Loader.Path); damaged {
		return restored
	}
	var owner packages.File
	m.Known(func() { owner = m.PackageOf(m.Loader.Path) })
	if owner.State != packages.Intact {
		return f.FixBy(checks.Install{loaderPackages})
	}
	f = f.Seen(checks.Provenance(m.Loader.Path, owner))
	return f.Fix("Installing this loader again would change nothing. "+sendReport, saveReport)
}

var badLayer = Rules.Add(checks.Rule{
	ID: "loader.layer", Severity: checks.Warning,
	Summary: "an OpenCL layer is missing or breaks programs",
	Why: "Loaders put the libraries named in OPENCL_LAYERS, and in the .lay files of /etc/OpenCL/layers, between " +
		"every program and its driver.",
	Advice: "Stop loading the layer.",
})

var layerCheck = &checks.Check{
	Name: "layer", Needs: checks.NeedsDrivers, Run: layers,
	Rules: []*checks.Rule{badLayer},
}

func layerFiles(m *checks.Machine) []string {
	return m.Glob(cmp.Or(m.Getenv("OPENCL_LAYER_PATH"), "/etc/OpenCL/layers") + "/*.lay")
}

func layers(m *checks.Machine) (found []checks.Finding) {
	if m.Loader.Family != icd.OclICD && m.Loader.Family != icd.Khronos {
		return nil
	}
	named := list(m, "OPENCL_LAYERS")
	files := layerFiles(m)
	if failure, fails := findJointFailure(m); fails && len(named)+len(files) > 0 {
		f := badLayer.Found("a layer breaks OpenCL programs").Seen(slices.Concat(failure.evidence, named, files)...)
		f = f.As(checks.Error).At(checks.Interposer.Whole()).FixBy(checks.DisableLayers{Files: files})
		if f, cures := m.Confirm(f, failure.goal); cures {
			return one(f)
		}
	}
	for _, layer := range named {
		if analysis := m.Library(layer); analysis.Defect != "" {
			f := badLayer.Found("OPENCL_LAYERS names %s, which is %s", layer, describeDefect(m, analysis))
			found = append(found, f.FixBy(checks.Unset{"OPENCL_LAYERS"}))
		}
	}
	return found
}

var driverDropped = Rules.Add(checks.Rule{
	ID: "driver.dropped", Severity: checks.Warning,
	Summary: "a driver works alone, and the loader leaves it out",
	Why: "Loaders skip a platform that does not advertise cl_khr_icd or does not answer " +
		"CL_PLATFORM_ICD_SUFFIX_KHR, and say nothing.",
	Advice: "Get a build of the driver that is made for an ICD loader.",
	Codes:  noPlatform,
})

var droppedCheck = &checks.Check{
	Name: "dropped", Needs: checks.NeedsDrivers, Run: dropped,
	Rules: []*checks.Rule{driverDropped},
}

func dropped(m *checks.Machine) []checks.Finding {
	if m.Together == nil || m.Together.Aborted || m.Together.Loaded == "" {
		return nil
	}
	return checks.Each(m, m.Drivers, func(d *facts.Driver) []checks.Finding {
		platform, lost := checks.First(m.PlatformsOf(d), func(p *facts.Platform) bool {
			return p.Number == "" && len(p.Devices) > 0
		})
		if !lost {
			return nil
		}
		f := driverDropped.Found("%s works alone, and the loader leaves it out", m.Label(d)).Seen(describeLoader(m.Loader))
		return one(whyDropped(m, f.At(m.RegistrationOf(d.Name)), d, platform))
	})
}

func whyDropped(m *checks.Machine, f checks.Finding, d *facts.Driver, platform *facts.Platform) checks.Finding {
	goal := m.Lists(m.DevicesOf(d))
	_, hasSuffix := platform.Properties["CL_PLATFORM_ICD_SUFFIX_KHR"]
	tried := f
	switch {
	case !platform.Properties.Has("cl_khr_icd"):
		f = f.Seen("its platform does not advertise cl_khr_icd")
		tried = f.Fix("Tell the loader to take it anyway.", checks.Set{"OCL_ICD_ASSUME_ICD_EXTENSION": "1"})
		tried = m.Prove(tried, goal.Through(d))
	case !hasSuffix:
		f = f.Seen("its platform does not answer CL_PLATFORM_ICD_SUFFIX_KHR")
	case len(m.Drivers) > 1 && m.Loader.Family == icd.OclICD:
		tried = f.Seen("the loader lists it when it is the only driver")
		tried = tried.Fix("Give the programs that need it no other driver.", checks.Set{"OCL_ICD_VENDORS": d.File()})
		tried = m.Prove(tried, goal.ListOnly())
	}
	if tried.Remedy.Proof == checks.ProofProven {
		return tried
	}
	if hasSuffix && platform.Properties.Has("cl_khr_icd") {
		f = f.Seen("its platform advertises cl_khr_icd and has a suffix, as loaders demand")
		return f.Fix("cldoctor does not know why. "+sendReport, saveReport)
	}
	return f
}
