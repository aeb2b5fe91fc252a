package general

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/worker"
)

// together is what happens to the drivers inside the loader.
const together checks.Subject = "together"

var driverClash = Rules.Add(checks.Rule{
	ID: "driver.clash", Severity: checks.Error, Summary: "drivers that work alone fail together",
	Why:    "The loader puts every driver into every program. Two that bring LLVM, for example, register its options twice and abort.",
	Advice: "Keep only one of them registered.",
	Messages: []checks.Message{
		checks.Sure("registered more than once"), checks.Sure("inconsistency in registered CommandLine options"),
	},
})

var loaderCrash = Rules.Add(checks.Rule{
	ID: "loader.crash", Severity: checks.Error, Summary: "a driver works alone and fails through the loader",
	Why:    "The loader is damaged, or is too old or too new for the driver.",
	Advice: "Install the distribution's current loader.",
})

// brokenTogether is the change that repeats a failure that only the loader has, if there is one.
func brokenTogether(m *checks.Machine) (change probe.Change, failure string, broken bool) {
	if slices.ContainsFunc(m.Drivers, func(d *probe.Driver) bool { return len(d.Faults) > 0 }) || m.Together == nil {
		return change, "", false
	}
	if len(m.Together.Faults) > 0 {
		return probe.Change{ListOnly: true}, m.Together.Faults[0].String() + "\n" + m.Together.Output, true
	}
	for _, d := range m.Listed() {
		if outcome := d.Outcome(probe.ThroughLoader); outcome.Bad() {
			return probe.Change{Retest: []string{d.Key}}, strings.Join([]string{d.Name() + ": " + outcome.Detail, outcome.Log, outcome.Output}, "\n"), true
		}
	}
	return change, "", false
}

func breaks(trial *probe.Trial) bool {
	return len(trial.Faults) > 0 || slices.ContainsFunc(trial.Devices(), func(d probe.Device) bool { return len(d.SteadyFailures()) > 0 })
}

func mends(trial *probe.Trial) checks.Proof { return checks.ProofOf(trial, !breaks(trial)) }

func clash(m *checks.Machine) []checks.Finding {
	change, failure, broken := brokenTogether(m)
	if !broken || slices.ContainsFunc(m.Listed(), probe.Device.Hung) { // nothing may be tried after a hang
		return nil
	}
	all := m.Calm()
	only := func(files []string) *probe.Trial {
		change.Only = files
		return m.Try(change)
	}
	except := func(files []string, file string) []string {
		return checks.Filter(files, func(f string) bool { return f != file })
	}
	culprits := all
	for _, file := range all {
		if rest := except(culprits, file); len(rest) > 0 && breaks(only(rest)) {
			culprits = rest
		}
	}
	drivers := checks.Filter(m.Drivers, func(d *probe.Driver) bool { return slices.Contains(culprits, d.File()) })
	if len(drivers) < 2 {
		f := loaderCrash.Found("OpenCL fails through %s, and each driver works alone", m.Loader.Path).Seen(failure).Run(m.Install(loaderPackages)...)
		if len(drivers) == 1 && len(all) > 1 && mends(only(except(all, culprits[0]))) == checks.Proven {
			f = f.Seenf("it fails with %s, and works with the other drivers", culprits[0]).
				Fix("Update that driver or the loader. Until then, take the driver out of use.", m.Unregister(drivers[0])...).Proved(checks.Proven)
		}
		return []checks.Finding{f.About(together).Explaining(together, checks.NoDevice)}
	}

	// Give up the driver that has the least to offer.
	worth := func(d *probe.Driver) int {
		return len(m.DevicesOf(d)) + 100*len(checks.Filter(m.DevicesOf(d), offHost))
	}
	spare := slices.MinFunc(drivers, func(a, b *probe.Driver) int { return worth(a) - worth(b) })
	trial := only(except(all, spare.File()))
	return []checks.Finding{driverClash.Found("%s work alone and fail together", strings.Join(checks.Map(drivers, m.Label), " and ")).
		Seen(failure).Seen(culprits...).Fix("Keep only one of them registered; "+m.Label(spare)+" has the least to offer.", m.Unregister(spare)...).
		Proved(mends(trial)).About(together).Explaining(together, checks.NoDevice)}
}

var driverDropped = Rules.Add(checks.Rule{
	ID: "driver.dropped", Severity: checks.Warning, Summary: "a driver works alone, and the loader leaves it out",
	Why:    "Loaders skip a platform that does not advertise cl_khr_icd or does not answer CL_PLATFORM_ICD_SUFFIX_KHR, and say nothing.",
	Advice: "Get a build of the driver that is made for an ICD loader.", Codes: noPlatform,
})

func dropped(m *checks.Machine) (found []checks.Finding) {
	if m.Together == nil || m.Together.Aborted || m.Together.Loaded == "" {
		return nil
	}
	for _, d := range m.Drivers {
		platform, lost := checks.First(m.PlatformsOf(d), func(p *worker.Platform) bool { return p.Number == "" && len(p.Devices) > 0 })
		if !lost {
			continue
		}
		f := driverDropped.Found("%s works alone, and the loader leaves it out", m.Label(d)).Seen(describeLoader(m.Loader)).About(checks.OfDriver(d)).Explaining(checks.NoDevice)
		const assume = "OCL_ICD_ASSUME_ICD_EXTENSION"
		_, hasSuffix := platform.Properties["CL_PLATFORM_ICD_SUFFIX_KHR"]
		switch {
		case !platform.Properties.Has("cl_khr_icd"):
			f = f.Seen("its platform does not advertise cl_khr_icd")
			if m.Shows(checks.About(d).Setting(assume, "1"), m.DevicesOf(d)) == checks.Proven {
				f = f.Fix("Tell the loader to take it anyway.", checks.Export(assume, "1")).Proved(checks.Proven)
			}
		case !hasSuffix:
			f = f.Seen("its platform does not answer CL_PLATFORM_ICD_SUFFIX_KHR")
		case len(m.Drivers) > 1 && m.Shows(probe.Change{Only: []string{d.File()}, ListOnly: true}, m.DevicesOf(d)) == checks.Proven:
			f = f.Seen("the loader lists it when it is the only driver").
				Fix("Give the programs that need it a vendors folder with only its .icd file in it, through OCL_ICD_VENDORS.").Proved(checks.Proven)
		}
		found = append(found, f)
	}
	return found
}

var driverNotICD = Rules.Add(checks.Rule{
	ID: "driver.not-icd", Severity: checks.Warning, Summary: "a registered library is no ICD driver",
	Why:    "A loader needs clIcdGetPlatformIDsKHR. A library without it is either no OpenCL driver, or one that programs must link directly.",
	Advice: "Register the driver's ICD library in its place, or take the registration out of use.", Codes: noPlatform,
})

func notICD(m *checks.Machine) (found []checks.Finding) {
	for _, d := range checks.Filter(m.Drivers, func(d *probe.Driver) bool { return d.NoEntry }) {
		found = append(found, driverNotICD.Found("%s is no OpenCL driver that a loader can use", d.File()).
			Seen("it has no function that lists platforms").Run(m.Unregister(d)...).About(checks.OfDriver(d)).Explaining(m.Behind(d)...))
	}
	return found
}
