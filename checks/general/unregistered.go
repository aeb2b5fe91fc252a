package general

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/icd"
)

var icdUnregistered = Rules.Add(checks.Rule{
	ID: "icd.unregistered", Severity: checks.Warning, Generic: true, Usual: true,
	Summary: "a driver is installed, and no .icd file names it",
	Why: "The loader knows only the drivers that a file in its vendors folder names. Containers, board images " +
		"and installers often bring the library without that file.",
	Advice:   "Register the driver.",
	Codes:    noPlatform,
	Messages: []checks.Message{checks.Hint("Failed to find ").Where(`Failed to find \w+ platform`)},
})

var unregisteredCheck = &checks.Check{
	Name: "unregistered", Needs: checks.NeedsFiles, Run: unregistered,
	Rules: []*checks.Rule{icdUnregistered, libraryUnused},
}

// unregistered looks for the known drivers by their names, and then for any by what it exports.
func unregistered(m *checks.Machine) []checks.Finding {
	if !m.Loader.LoadsDrivers() {
		return nil
	}
	var cured []*checks.DriverKind
	found := checks.Each(m, m.Kinds, func(kind *checks.DriverKind) []checks.Finding {
		if kind.ICDFile == "" || len(m.DriversOf(kind)) > 0 || namesKind(m, m.Loader.Registry, kind) {
			return nil
		}
		path, exists := checks.First(m.OnDisk(kind), m.OffersICD)
		if !exists || (m.Loader.Variable != "" && namesKind(m, m.Registry(m.Loader.Folder), kind)) {
			return nil
		}
		f := unregisteredLibrary(m, kind, path)
		if f.Remedy.Proof == checks.ProofProven {
			cured = append(cured, kind)
		}
		return one(f)
	})
	return checks.Map(append(found, strayDrivers(m, cured)...), func(f checks.Finding) checks.Finding {
		return withLostRegistrations(m, f)
	})
}

// withLostRegistrations names the files that a package had, where no driver is registered at all.
func withLostRegistrations(m *checks.Machine, f checks.Finding) checks.Finding {
	if len(m.Drivers) > 0 || f.Severity == checks.Info {
		return f
	}
	m.Known(func() {
		for _, file := range m.LostRegistrations(m.Loader.Reads) {
			f = f.Seenf("%s of the installed package %s is missing", file.Path, file.Package)
		}
	})
	return f
}

// namesKind reports whether some entry is meant for a kind of driver. If that is faulty, it has a finding of its own.
func namesKind(m *checks.Machine, registry icd.Registry, kind *checks.DriverKind) bool {
	return slices.ContainsFunc(registry.Entries, func(entry icd.Entry) bool {
		isOfKind := func(name string) bool { return m.KindOfLibrary(name) == kind }
		return meantKind(m, entry) == kind || slices.ContainsFunc(entry.Names(), isOfKind)
	})
}

func unregisteredLibrary(m *checks.Machine, kind *checks.DriverKind, path string) checks.Finding {
	f := icdUnregistered.Found("%s is installed, and no .icd file names it", kind.Name).Seenf("%s exists", path)
	f = f.FixBy(checks.Register{Library: path})
	if m.WorthTrying(kind) {
		f = registering(m, f, path)
	} else {
		f = f.At(checks.Registration.OfKind(kind))
	}
	treesOnlyDriver := !m.Running() && len(m.Drivers) == 0
	if f.Remedy.Proof == checks.ProofProven || m.HasUnusedHardware(kind) || treesOnlyDriver {
		return f
	}
	f = icdUnregistered.Found("%s is installed, and not registered", kind.Name).Seenf("%s exists", path).As(checks.Info)
	f = f.Fix("No hardware here is waiting for it. To see whether it would work, without registering it:",
		checks.Manual("OCL_ICD_VENDORS=%s cldoctor check", path))
	return f.RemarkOn(checks.Registration.OfKind(kind))
}

// registering completes and tries a remedy that gets libraries loaded.
func registering(m *checks.Machine, f checks.Finding, paths ...string) checks.Finding {
	wanted := false
	for _, path := range paths {
		f = f.At(m.RegistrationOf(path))
		kind := m.KindOfLibrary(path)
		wanted = wanted || kind == nil || m.HasUnusedHardware(kind)
		if kind == nil || kind.Needs == nil {
			continue
		}
		if actions := kind.Needs(m, path); len(actions) > 0 {
			f = f.AlsoBy(actions...).Advise("From then on every OpenCL program needs its variable, " +
				"so set that for logins (/etc/environment) and services too.")
		}
	}

	var trial *facts.Trial
	m.Known(func() { trial = m.TrialOf(f, m.NewDevice()) })
	if len(trial.Faults) > 0 && !trial.Faults[0].FromOutside() {
		f = f.Seen("once the loader has it, programs end with "+trial.Faults[0].String(), checks.Indent(trial.Output))
		return f.Fix("Do not register this library as it is: that would break every OpenCL program. " +
			"Install a build of the driver that works here.")
	}
	tried := m.Prove(f, m.NewDevice())
	if tried.Remedy.Proof == checks.ProofInsufficient && !wanted { // a driver for hardware that is not here
		return f
	}
	return tried.Seen(trial.LoadError)
}
