package general

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/library"
	"cldoctor/probe/packages"
)

var libraryDamaged = Rules.Add(checks.Rule{
	ID: "library.damaged", Severity: checks.Warning, Generic: true,
	Summary: "a library is truncated, unreadable or no library at all",
	Why: "A full disk or a broken copy leaves a file that the dynamic linker refuses, or that kills the program " +
		"with SIGBUS.",
	Advice: "Reinstall the package that it belongs to, or copy it again from where it came.",
	Codes:  noPlatform,
	Messages: []checks.Message{
		checks.Hint(": file too short"),
		checks.Hint(": invalid ELF header"),
	},
})

var wrongArchitecture = Rules.Add(checks.Rule{
	ID: "library.wrong-architecture", Severity: checks.Warning, Generic: true,
	Summary: "a driver is built for another architecture",
	Why: "A program loads only libraries of its own processor and word size. For another processor the linker's " +
		"message is a misleading \"No such file\".",
	Advice:   "Install the driver's build for this system.",
	Codes:    noPlatform,
	Messages: []checks.Message{checks.Hint("wrong ELF class: ELFCLASS")},
})

var missingDependency = Rules.Add(checks.Rule{
	ID: "library.missing-dependency", Severity: checks.Warning, Generic: true, Usual: true,
	Summary: "a library that a driver needs is not installed",
	Why:     "The loader skips a driver that cannot be loaded, and says nothing.",
	Advice:  "Find the package that has the library, and install it.",
	Codes:   noPlatform,
	Messages: []checks.Message{
		checks.Sure("dlerror: ").Where(`cannot open shared object file`),
		checks.Hint(": cannot open shared object file").Where(`lib([^O]|O[^p])[^ /]*: cannot open`),
	},
})

var offPath = Rules.Add(checks.Rule{
	ID: "library.off-path", Severity: checks.Warning, Generic: true,
	Summary: "a library that a driver needs is not on the search path",
	Why: "The library is installed in a folder that the dynamic linker does not search. sudo and services drop " +
		"LD_LIBRARY_PATH, so it may work in one shell only.",
	Advice: "Put its folder on the search path. For every user, name the folder in a file in /etc/ld.so.conf.d and " +
		"run ldconfig.",
	Codes: noPlatform,
})

var symbolVersion = Rules.Add(checks.Rule{
	ID: "library.symbol-version", Severity: checks.Warning, Generic: true,
	Summary: "a driver needs a newer version of a library",
	Why: "The driver was built on a newer system than this one, or an older copy of the library comes first on " +
		"the search path.",
	Advice:   "Install the driver's build for this release of the system, or remove the older copy.",
	Codes:    noPlatform,
	Messages: []checks.Message{checks.Hint("' not found (required by").Where("version `(GLIBC|CXXABI|LLVM)")},
})

var undefinedSymbol = Rules.Add(checks.Rule{
	ID: "library.undefined-symbol", Severity: checks.Warning, Generic: true,
	Summary: "a driver uses a symbol that none of its libraries defines",
	Why: "Either it was linked without one of its libraries, or its files come from different releases. ocl-icd " +
		"binds lazily, so the driver loads and the program dies at the call; Khronos loaders skip it.",
	Advice:   "Its files may be of different releases. Take the driver and its libraries from one.",
	Codes:    noPlatform,
	Messages: []checks.Message{checks.Hint("undefined symbol: ")},
})

var loadFailed = Rules.Add(checks.Rule{
	ID: "library.load-failed", Severity: checks.Warning, Generic: true, Open: true,
	Summary: "the dynamic linker refuses a library",
	Why: "Its files look whole, so the linker's own message is the best clue. A noexec mount or a security " +
		"policy can do this.",
	Advice: "Act on the linker's message. Look for noexec among the mount's options, and for a denial in the kernel log.",
	Codes:  noPlatform,
})

var executableStack = Rules.Add(checks.Rule{
	ID: "library.executable-stack", Severity: checks.Warning, Generic: true,
	Summary: "a driver asks for an executable stack, which this glibc refuses",
	Why: "From glibc 2.41 on, dlopen no longer makes the stack executable for a library that is marked as " +
		"needing it. Most such marks are accidents of old builds.",
	Advice: "Get a newer build of the driver, or clear the mark on a copy of the library with patchelf " +
		"--clear-execstack. Until then:",
	Actions: []checks.Action{checks.Prepend{Variable: "GLIBC_TUNABLES", Elements: []string{"glibc.rtld.execstack=2"}}},
	Codes:   noPlatform,
	Messages: []checks.Message{
		checks.Sure("cannot enable executable stack as shared object requires: Invalid argument"),
	},
})

// The inquiry reports this one.
var _ = Rules.Add(checks.Rule{
	ID: "library.foreign", Severity: checks.Warning,
	Summary: "LD_LIBRARY_PATH or LD_PRELOAD breaks a driver",
	Why: "The variable puts libraries of another release, or of a conda environment, in place of those that the " +
		"driver was built with.",
	Advice:    "Unset the variable for OpenCL programs, or take the stale folder out of it.",
	Variables: []string{"LD_LIBRARY_PATH", "LD_PRELOAD"},
	Codes:     noPlatform,
	Messages:  []checks.Message{checks.Hint("symbol lookup error").Where(`LLVM|clang`)},
})

var libraryCheck = &checks.Check{
	Name: "library", Needs: checks.NeedsFiles, Run: libraries,
	Rules: []*checks.Rule{
		libraryDamaged, wrongArchitecture, missingDependency, offPath, symbolVersion, undefinedSymbol,
		executableStack, loadFailed,
	},
}

// libraries says why the loader or a driver does not load.
func libraries(m *checks.Machine) []checks.Finding {
	found := checks.Each(m, m.Drivers, func(d *facts.Driver) []checks.Finding {
		return whyNotLoaded(m, d, checks.Library.OfDriver(d))
	})
	loaderFailed := m.Together != nil && m.Together.Loaded == ""
	if m.Loader.Path == "" || !m.Loader.LoadsDrivers() || (m.Running() && !loaderFailed) {
		return found
	}
	loader := &facts.Driver{Name: m.Loader.Path, Path: m.Loader.Path, Direct: true}
	if m.Together != nil {
		loader.Listing = *m.Together
	}
	return append(found, whyNotLoaded(m, loader, checks.Loader.Whole())...)
}

func whyNotLoaded(m *checks.Machine, d *facts.Driver, part checks.Part) []checks.Finding {
	if m.Running() && d.Loaded != "" && d.StrictError == "" {
		return nil
	}
	analysis := m.Library(d.Name)
	f, faulty := judgeLibrary(m, d, analysis)
	if !faulty && d.LoadError != "" && analysis.Defect == "" {
		f = loadFailed.Found("%s does not load", d.File())
		f = f.FixBy(checks.Manual("findmnt --target %s", d.File()), checks.Manual("sudo dmesg | tail"))
		f, _ = m.Restoring(f, d.File())
		faulty = true
	}
	if !faulty {
		return nil
	}
	return one(f.Seen(d.LoadError, d.StrictError).At(part))
}

// judgeLibrary explains a driver's own library, or one that it opens.
func judgeLibrary(m *checks.Machine, d *facts.Driver, a library.Analysis) (f checks.Finding, faulty bool) {
	switch {
	case a.Sound() || a.Defect == library.Absent:
		return f, false
	case a.Defect == library.WrongArch:
		return wrongArchitecture.Found("%s is %s", a.Path, describeDefect(m, a)), !hasTwin(m, d)
	case a.Defect != "":
		return damaged(m, a), true
	case len(a.Missing) > 0:
		return missingLibraries(m, d, a), true
	case len(a.Unmet) > 0:
		return tooOld(m, d, a.Unmet), true
	case len(a.ExecutableStack) > 0:
		f = executableStack.Found("%s asks for an executable stack, which this glibc refuses", a.ExecutableStack[0])
		return m.Prove(f, m.Recovers(d)), true
	}
	return undefinedSymbols(m, d, a.Undefined[0]), true
}

func describeDefect(m *checks.Machine, a library.Analysis) string {
	switch a.Defect {
	case library.Absent:
		return "not found"
	case library.Unreadable:
		return "not readable by this user"
	case library.NotELF:
		return "not a library"
	case library.WrongArch:
		return "built for " + cmp.Or(a.Arch, "another architecture") + ", and programs here are " + m.Host.Arch
	}
	return string(a.Defect)
}

// hasTwin reports whether the same driver is also registered for this architecture.
func hasTwin(m *checks.Machine, d *facts.Driver) bool {
	stem := func(d *facts.Driver) string {
		return strings.NewReplacer("32", "", "64", "").Replace(filepath.Base(d.Name))
	}
	return slices.ContainsFunc(m.Drivers, func(other *facts.Driver) bool {
		return other != d && stem(other) == stem(d) && m.Library(other.Name).Defect == ""
	})
}

func damaged(m *checks.Machine, a library.Analysis) checks.Finding {
	f := libraryDamaged.Found("%s is %s", a.Path, describeDefect(m, a))
	switch {
	case a.Defect == library.Unreadable:
		return f.Fix("Let everyone read it.", checks.MakeReadable{filepath.Dir(a.Path), a.Path})
	case strings.HasSuffix(a.Path, ".icd"):
		return f.Fix("OCL_ICD_FILENAMES takes libraries, not .icd files. Name the library that this file holds.")
	}
	if restored, differs := m.Restoring(f, a.Path); differs {
		return restored
	}
	var owner packages.File
	known := m.Known(func() { owner = m.PackageOf(a.Path) })
	switch {
	case owner.State == packages.Intact:
		f = f.Seen(checks.Provenance(a.Path, owner))
		return f.Fix("Reinstalling would bring the same file. Correct what names it, so that it names a shared library.")
	case known && m.Running() && !owner.Owned():
		f = f.Seen(checks.Provenance(a.Path, owner))
		return f.Fix("Copy the file again from where it came, or run its installer again.")
	}
	return f.Fix("Reinstall the package that it belongs to.", checks.Reinstall(a.Path))
}

// tooOld looks for a copy of the library that has the versions, before it asks for another build of the driver.
func tooOld(m *checks.Machine, d *facts.Driver, unmet []library.Unmet) checks.Finding {
	old := unmet[0].Library
	f := symbolVersion.Found("%s needs a newer %s", m.Label(d), filepath.Base(old))
	for _, need := range unmet {
		f = f.Seenf("%s needs %s, which %s does not define", need.NeededBy, need.Version, need.Library)
	}
	const anotherBuild = "Install the driver's build for this release of the system."
	if strings.HasPrefix(unmet[0].Version, "GLIBC_") { // no other copy can stand in for the C library
		return f.Fix(anotherBuild)
	}

	suffices := func(path string) bool {
		versions := m.Library(path).Versions
		lacks := func(need library.Unmet) bool { return need.Library == old && !slices.Contains(versions, need.Version) }
		return !slices.ContainsFunc(unmet, lacks)
	}
	var newer string
	if !m.Known(func() { newer, _ = checks.First(m.Installed([]string{filepath.Base(old)}), suffices) }) {
		return f
	}
	if newer == "" {
		return f.Seen("no copy that is new enough was found").Fix(anotherBuild)
	}
	f = f.Seenf("%s is new enough", newer)
	f = f.Fix("The older copy comes first. Update or remove it, or load the newer one before it.",
		checks.Prepend{Variable: "LD_PRELOAD", Elements: []string{newer}})
	return m.Prove(f, m.Recovers(d))
}

func missingLibraries(m *checks.Machine, d *facts.Driver, a library.Analysis) checks.Finding {
	var absent, folders, evidence []string
	for _, need := range a.Missing {
		defect := library.Analysis{Path: need.Path, Defect: need.Defect}
		if need.Defect != library.Absent && need.Defect != library.WrongArch {
			return damaged(m, defect).Seenf("%s needs it", need.NeededBy)
		}
		evidence = append(evidence, need.NeededBy+" needs "+need.Name+", which is "+describeDefect(m, defect))
		path := searchNear(m, d, need.Name)
		if path == "" {
			absent = append(absent, need.Name)
			continue
		}
		evidence = append(evidence, path+" exists")
		if !slices.Contains(folders, filepath.Dir(path)) {
			folders = append(folders, filepath.Dir(path))
		}
	}
	if len(absent) > 0 {
		f := missingDependency.Found("%s needs %s, which this machine does not have", m.Label(d), checks.Some(absent, 3))
		f, _ = m.RestoringLibraries(f.Seen(evidence...).FixBy(checks.FindPackage(absent[0])), a.Path, absent...)
		return f
	}
	f := offPath.Found("%s needs %s, which is not on the search path", m.Label(d), a.Missing[0].Name)
	return extendingPath(m, f.Seen(evidence...), d, folders)
}

// searchNear looks for a library beside the driver, and wherever vendors put theirs.
func searchNear(m *checks.Machine, d *facts.Driver, names ...string) string {
	folder := filepath.Dir(cmp.Or(m.Stat(d.File()).Real, "/"))
	parent := filepath.Dir(folder)
	return cmp.Or(m.Installed(names, folder, folder+"/*", parent, parent+"/lib*", "*")...)
}

// extendingPath completes a finding whose remedy is to search more folders.
func extendingPath(m *checks.Machine, f checks.Finding, d *facts.Driver, folders []string) checks.Finding {
	f = f.Fix(offPath.Advice, checks.Prepend{Variable: "LD_LIBRARY_PATH", Elements: folders})
	var configured []string
	for _, file := range m.Glob("/etc/ld.so.conf.d/*.conf") {
		configured = append(configured, library.FoldersIn(m.Read(file).Text)...)
	}
	if slices.ContainsFunc(folders, func(folder string) bool { return !slices.Contains(configured, folder) }) {
		return m.Prove(f, m.Recovers(d))
	}
	// No worker can have a cache of its own, so this one goes without a proof.
	return f.Fix("Its folder is configured, and the linker's cache is out of date.", checks.RefreshLinkerCache{})
}

func undefinedSymbols(m *checks.Machine, d *facts.Driver, unresolved library.Unresolved) checks.Finding {
	name, count := filepath.Base(unresolved.Library), checks.Count(len(unresolved.Symbols), "symbol")
	f := undefinedSymbol.Found("%s uses %s that none of its libraries defines", name, count)
	f = f.Seen("undefined: " + checks.Some(unresolved.Symbols, 4))
	if d.StrictError != "" {
		f = f.Seen("it loads with lazy binding, as ocl-icd uses, and a program dies when it reaches such a call")
	}
	preload := checks.Prepend{Variable: "LD_PRELOAD"}
	for _, definer := range m.Definers(unresolved) {
		f = f.Seenf("%s defines %d of them", definer.Path, definer.Defines)
		preload.Elements = append(preload.Elements, definer.Path)
	}
	if preload.Elements == nil {
		f, _ = m.Restoring(f.Seen("no library on this machine defines them"), d.File(), unresolved.Library)
		return f
	}

	// Binding at once shows the fault without a call that reaches it.
	goal := m.Lists(m.DevicesOf(d)).Through(d)
	goal.Start = goal.Start.Setting("LD_BIND_NOW", "1")
	const advice = "Load that library first. For a lasting cure, get a build of the driver that links it."
	tried := m.Prove(f.Fix(advice, preload), goal)
	if tried.Remedy.Proof == checks.ProofInsufficient {
		return f.Seen("loading that first was tried, and did not help")
	}
	return tried
}
