package general

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/icd"
)

var (
	loaderPackages = checks.Packages{
		checks.Debian: "ocl-icd-libopencl1", checks.Fedora: "ocl-icd", checks.Arch: "ocl-icd", checks.SUSE: "libOpenCL1",
		checks.Alpine: "opencl-icd-loader", checks.NixOS: "ocl-icd", checks.Conda: "ocl-icd", checks.Termux: "ocl-icd",
	}
	developmentPackages = checks.Packages{
		checks.Debian: "ocl-icd-opencl-dev", checks.Fedora: "ocl-icd-devel", checks.Arch: "ocl-icd",
		checks.SUSE: "ocl-icd-devel", checks.Alpine: "opencl-icd-loader-dev", checks.Conda: "ocl-icd",
	}
)

func describeLoader(l icd.Loader) string { return l.Path + " is " + l.Family.Description() }

var loaderMissing = Rules.Add(checks.Rule{
	ID: "loader.missing", Severity: checks.Error, Generic: true,
	Summary: "no OpenCL library is installed",
	Why: "Programs reach OpenCL through libOpenCL.so.1, the loader, which passes their calls to the installed " +
		"drivers. Some driver packages do not pull it in.",
	Advice:   "Install the loader, and a driver if there is none.",
	Messages: []checks.Message{checks.Sure("libOpenCL.so.1: cannot open shared object file")},
})

var loaderCheck = &checks.Check{
	Name: "loader", Needs: checks.NeedsLoader, Run: noLoader,
	Rules: []*checks.Rule{loaderMissing},
}

func noLoader(m *checks.Machine) []checks.Finding {
	if m.Loader.Path != "" {
		return nil
	}
	f := loaderMissing.Finding().Seen("libOpenCL.so.1 is not on the library search path").At(checks.Loader.Whole())
	if stray := m.Library("libOpenCL.so.1"); stray.Path != "" {
		f = f.Seenf("%s cannot be used: %s", stray.Path, describeDefect(m, stray))
	}
	for _, other := range m.OtherLoaders {
		f = f.Seenf("%s is a copy that only its own programs find", other.Path)
	}
	// Where a trial has brought up a device, its finding says how to get that driver into use.
	hasDriver := len(m.Drivers) > 0 || len(m.Devices()) > 0
	if len(m.Drivers) == 0 {
		f = f.Seenf("no driver is registered in %s either", icd.SystemFolder)
	}
	if restored, lost := m.RestoringLibraries(f, "", "libOpenCL.so.1"); lost {
		if !hasDriver {
			restored = restored.AlsoBy(checks.Provide{m.Fallback()}).Advise("Add a driver that runs on the processor.")
		}
		return one(restored)
	}
	if hasDriver {
		return one(f.Fix("Install the loader.", checks.Provide{loaderPackages}))
	}
	const advice = "Install the loader, and a driver that runs on the processor."
	search, _ := searchEvidence(m)
	return one(f.Seen(search...).Fix(advice, checks.Provide{loaderPackages, m.Fallback()}))
}

var noDevelopmentLink = Rules.Add(checks.Rule{
	ID: "loader.no-dev-link", Severity: checks.Info,
	Summary: "libOpenCL.so, the development link, is missing",
	Why: "Most programs use libOpenCL.so.1. Linking with -lOpenCL needs the name without a number, and so do a " +
		"few programs that open it at run time.",
	Advice: "To build OpenCL programs, or if one asks for libOpenCL.so, install the development package.",
	Messages: []checks.Message{
		checks.Hint("libOpenCL.so: cannot open shared object file"),
		checks.Hint("cannot find -lOpenCL"),
	},
})

var developmentLinkCheck = &checks.Check{
	Name: "development-link", Needs: checks.NeedsFiles, Run: DevelopmentLink,
	Rules: []*checks.Rule{noDevelopmentLink},
}

// DevelopmentLink reports a loader that is installed only under its versioned name.
func DevelopmentLink(m *checks.Machine) []checks.Finding {
	if m.Resolve("libOpenCL.so") != "" || m.Resolve("libOpenCL.so.1") == "" {
		return nil
	}
	f := noDevelopmentLink.Found("libOpenCL.so is missing; only libOpenCL.so.1 is installed")
	return one(f.FixBy(checks.Suggest{developmentPackages}))
}

var loaderStub = Rules.Add(checks.Rule{
	ID: "loader.stub", Severity: checks.Error,
	Summary: "programs get a libOpenCL that is only for linking",
	Why: "Some toolkits ship an empty libOpenCL so that programs can be linked on a machine without OpenCL. At " +
		"run time it finds nothing.",
	Advice:   "Take the stub off the library search path, and use the real loader.",
	Codes:    []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{checks.Sure("from stub libOpenCL.so library called")},
})

var loaderShadowed = Rules.Add(checks.Rule{
	ID: "loader.shadowed", Severity: checks.Warning,
	Summary: "another libOpenCL hides the system's loader",
	Why: "The dynamic linker takes the first libOpenCL.so.1 that it finds. A vendor's driver or an old loader " +
		"under that name hides the other drivers, and programs built against the system's loader may not start.",
	Advice:   "Let the system's loader win: remove the other copy, or take its folder off the library search path.",
	Codes:    []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{checks.Sure("not defined in file libOpenCL.so")},
})

var shadowCheck = &checks.Check{
	Name: "shadow", Needs: checks.NeedsFiles, Run: shadowedLoader,
	Rules: []*checks.Rule{loaderStub, loaderShadowed},
}

func shadowedLoader(m *checks.Machine) []checks.Finding {
	if m.Loader.Path == "" {
		return nil
	}
	inUse := m.Library(m.Loader.Path)
	hidden, exists := checks.First(m.OtherLoaders, func(l icd.Loader) bool {
		return l.OnPath && l.LoadsDrivers() && len(m.Library(l.Path).Versions) > 0
	})
	if m.Loader.Family == icd.Stub {
		f := loaderStub.Found("%s is a stub that is only for linking", m.Loader.Path).At(checks.Loader.Whole())
		if !exists {
			return one(f.FixBy(waysAside(m, "")[0], checks.Provide{loaderPackages}))
		}
		return one(settingAside(m, f.Seenf("it hides %s", hidden.Path), hidden, m.NewDevice()))
	}

	_, outgrown := newerPlatform(m)
	adequate := m.Loader.LoadsDrivers() && inUse.Sound() && len(inUse.Versions) > 0 && !outgrown
	if !exists || adequate {
		return nil
	}
	// A vendor's own library is in the way only if the loader does better.
	if !m.Loader.LoadsDrivers() && inUse.Defect == "" {
		trial := m.Try(facts.Change{Loader: hidden.Path})
		if len(trial.Faults) > 0 || !m.Lists(m.Listed()).Met(trial) {
			return nil
		}
	}
	f := loaderShadowed.Found("%s hides the loader %s", m.Loader.Path, hidden.Path)
	f = f.Seen(describeLoader(m.Loader), describeLoader(hidden))
	f = f.At(checks.Loader.Whole(), checks.Library.OfFile(m.Loader.Path))
	switch {
	case inUse.Defect != "":
		f = f.Seenf("the first one is %s", describeDefect(m, inUse))
	case len(inUse.Versions) == 0:
		f = f.Seen("the first one has no symbol versions")
	}
	goal := m.Lists(m.Listed())
	listed := goal.Met
	goal.Met = func(t *facts.Trial) bool {
		return filepath.Clean(t.Loaded) != filepath.Clean(m.Loader.Path) && listed(t)
	}
	return one(settingAside(m, f, hidden, goal))
}

// waysAside lists what takes the libOpenCL in use off the search path, the gentlest first.
func waysAside(m *checks.Machine, next string) []checks.Action {
	const variable = "LD_LIBRARY_PATH"
	move := checks.MoveLoaderAside{Next: next}
	folders := filepath.SplitList(m.Getenv(variable))
	rest := checks.Filter(folders, func(folder string) bool { return filepath.Clean(folder) != filepath.Dir(m.Loader.Path) })
	switch len(rest) {
	case len(folders):
		return []checks.Action{move}
	case 0:
		return []checks.Action{checks.Unset{variable}, move}
	}
	return []checks.Action{checks.Set{variable: strings.Join(rest, ":")}, move}
}

// settingAside picks the first way that cures. Leaving a folder out does not, if a driver is found in it too.
func settingAside(m *checks.Machine, f checks.Finding, hidden icd.Loader, goal checks.Goal) checks.Finding {
	ways := waysAside(m, hidden.Path)
	for _, way := range ways {
		if tried := m.Prove(f.FixBy(way), goal); tried.Remedy.Proof != checks.ProofInsufficient {
			return tried
		}
	}
	return m.Prove(f.FixBy(ways[0]), goal)
}

var loaderTooOld = Rules.Add(checks.Rule{
	ID: "loader.too-old", Severity: checks.Warning,
	Summary: "the loader is older than a platform",
	Why: "A loader has only the functions of the OpenCL version that it was written for. Programs that use newer " +
		"ones do not start, whatever the driver offers.",
	Advice:   "Install a newer loader.",
	Messages: []checks.Message{checks.Sure("version `OPENCL_").Where(`not found`)},
})

var loaderUnversioned = Rules.Add(checks.Rule{
	ID: "loader.no-symbol-versions", Severity: checks.Info,
	Summary: "libOpenCL has no symbol versions",
	Why: "Programs built against a distribution's loader then print \"no version information available\". That " +
		"message alone is harmless, but an older glibc can refuse such a program with a relocation error.",
	Advice: "Nothing needs doing if programs run. The distribution's loader ends the message.",
})

var loaderVersionCheck = &checks.Check{
	Name: "loader-version", Needs: checks.NeedsFiles, Run: loaderVersions,
	Rules: []*checks.Rule{loaderTooOld, loaderUnversioned},
}

// loaderVersion is the newest OpenCL version that the loader has symbols for, or 0.
func loaderVersion(m *checks.Machine) cl.Version {
	return slices.Max(append(checks.Map(m.Library(m.Loader.Path).Versions, cl.ParseVersion), 0))
}

// newerPlatform finds one that offers functions which the loader lacks.
func newerPlatform(m *checks.Machine) (*facts.Platform, bool) {
	const lastWithManyFunctions cl.Version = 30
	return checks.First(m.Platforms, func(p *facts.Platform) bool {
		offered := min(p.Properties.Version(), lastWithManyFunctions)
		return len(p.Devices) > 0 && loaderVersion(m) > 0 && offered > loaderVersion(m)
	})
}

func loaderVersions(m *checks.Machine) []checks.Finding {
	hidesLoader := slices.ContainsFunc(m.OtherLoaders, func(l icd.Loader) bool { return l.OnPath && l.LoadsDrivers() })
	if m.Loader.Path == "" || (!m.Loader.LoadsDrivers() && !hidesLoader) || !m.Library(m.Loader.Path).Sound() {
		return nil
	}
	if platform, newer := newerPlatform(m); newer && m.Loader.LoadsDrivers() {
		f := loaderTooOld.Found("the loader stops at OpenCL %s, and %s offers %s",
			loaderVersion(m), platform.Properties.Name(), platform.Properties.Version())
		f = f.Seen(describeLoader(m.Loader)).FixBy(checks.Provide{loaderPackages})
		return one(f.RemarkOn(checks.Loader.Whole()))
	}
	if loaderVersion(m) == 0 {
		return one(loaderUnversioned.Found("%s has no symbol versions", m.Loader.Path).RemarkOn(checks.Loader.Whole()))
	}
	return nil
}
