package general

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/library"
)

var libraryDamaged = Rules.Add(checks.Rule{
	ID: "library.damaged", Severity: checks.Warning, Summary: "a library is truncated, unreadable or no library at all",
	Why:    "A full disk or a broken copy leaves a file that the dynamic linker refuses, or that kills the program with SIGBUS.",
	Advice: "Reinstall the package that it belongs to.", Codes: noPlatform,
	Messages: []checks.Message{checks.Hint(": file too short"), checks.Hint(": invalid ELF header")},
})

var wrongArchitecture = Rules.Add(checks.Rule{
	ID: "library.wrong-architecture", Severity: checks.Warning, Summary: "a driver is built for another architecture",
	Why:    "A program loads only libraries of its own processor and word size. For another processor the linker's message is a misleading \"No such file\".",
	Advice: "Install the driver's build for this system.", Codes: noPlatform,
	Messages: []checks.Message{checks.Hint("wrong ELF class: ELFCLASS")},
})

var missingDependency = Rules.Add(checks.Rule{
	ID: "library.missing-dependency", Severity: checks.Warning, Usual: true, Summary: "a library that a driver needs is not installed",
	Why:    "The loader skips a driver that cannot be loaded, and says nothing.",
	Advice: "Find the package that has the library, and install it.", Codes: noPlatform,
	Messages: []checks.Message{
		checks.Sure("dlerror: ").Where(`cannot open shared object file`),
		checks.Hint(": cannot open shared object file").Where(`lib([^O]|O[^p])[^ /]*: cannot open`),
	},
})

var offPath = Rules.Add(checks.Rule{
	ID: "library.off-path", Severity: checks.Warning, Summary: "a library that a driver needs is not on the search path",
	Why:    "The library is installed in a folder that the dynamic linker does not search. sudo and services drop LD_LIBRARY_PATH, so it may work in one shell only.",
	Advice: "Put its folder on the search path. For every user, name the folder in a file in /etc/ld.so.conf.d and run ldconfig.", Codes: noPlatform,
})

var symbolVersion = Rules.Add(checks.Rule{
	ID: "library.symbol-version", Severity: checks.Warning, Summary: "a driver needs a newer version of a library",
	Why:    "The driver was built on a newer system than this one, or an older copy of the library comes first on the search path.",
	Advice: "Install the driver's build for this release of the system, or remove the older copy.", Codes: noPlatform,
	Messages: []checks.Message{checks.Hint("' not found (required by").Where("version `(GLIBC|CXXABI|LLVM)")},
})

var undefinedSymbol = Rules.Add(checks.Rule{
	ID: "library.undefined-symbol", Severity: checks.Warning, Summary: "a driver uses a symbol that none of its libraries defines",
	Why: "Either it was linked without one of its libraries, or its files come from different releases. ocl-icd binds lazily, " +
		"so the driver loads and the program dies at the call; Khronos loaders skip it.",
	Advice: "Reinstall the driver and its libraries from one release.", Codes: noPlatform,
	Messages: []checks.Message{checks.Hint("undefined symbol: ")},
})

var loadFailed = Rules.Add(checks.Rule{
	ID: "library.load-failed", Severity: checks.Warning, Summary: "the dynamic linker refuses a library",
	Why:    "Its files look whole, so the linker's own message is the best clue. A noexec mount or a security policy can do this.",
	Advice: "Act on the linker's message, or reinstall the driver.", Codes: noPlatform,
})

var executableStack = Rules.Add(checks.Rule{
	ID: "library.executable-stack", Severity: checks.Warning, Summary: "a driver asks for an executable stack, which this glibc refuses",
	Why: "From glibc 2.41 on, dlopen no longer makes the stack executable for a library that is marked as needing it. " +
		"Most such marks are accidents of old builds.",
	Advice: "Get a newer build of the driver, or clear the mark on a copy of the library with patchelf --clear-execstack. Until then:",
	Codes:  noPlatform, Messages: []checks.Message{checks.Sure("cannot enable executable stack as shared object requires: Invalid argument")},
})

func stackRefused(m *checks.Machine, d *probe.Driver, paths []string) checks.Finding {
	change, command := m.Prepending(checks.About(d), "GLIBC_TUNABLES", "glibc.rtld.execstack=2")
	return executableStack.Found("%s asks for an executable stack, which this glibc refuses", paths[0]).
		Run(command).Proved(m.Shows(change, m.DevicesOf(d)))
}

func describeDefect(m *checks.Machine, a library.Analysis) string {
	return map[library.Defect]string{
		library.Absent: "not found", library.Unreadable: "not readable by this user", library.NotELF: "not a library", library.Truncated: "truncated",
		library.WrongArch: "built for " + cmp.Or(a.Arch, "another architecture") + ", and programs here are " + m.Host.Arch,
	}[a.Defect]
}

func libraries(m *checks.Machine) (found []checks.Finding) {
	drivers := m.Drivers
	if m.Loader.Path != "" && m.Loader.LoadsDrivers() && (!m.Running() || m.Together != nil && m.Together.Loaded == "") {
		loader := &probe.Driver{Name: m.Loader.Path, Path: m.Loader.Path, Direct: true}
		if m.Together != nil {
			loader.Listing = *m.Together
		}
		drivers = append([]*probe.Driver{loader}, drivers...)
	}
	for _, d := range drivers {
		if m.Running() && d.Loaded != "" && d.StrictError == "" {
			continue
		}
		analysis := m.Library(d.Name)
		f, faulty := diagnoseLibrary(m, d, analysis)
		if !faulty && d.LoadError != "" && analysis.Defect == "" {
			f, faulty = loadFailed.Found("%s does not load", d.File()), true
		}
		if faulty {
			found = append(found, f.Seen(d.LoadError, d.StrictError).About(checks.OfLibrary(d.Name)).Explaining(m.Behind(d)...).Explaining(together))
		}
	}
	return found
}

// diagnoseLibrary explains a driver's own library, or one that it opens.
func diagnoseLibrary(m *checks.Machine, d *probe.Driver, a library.Analysis) (f checks.Finding, faulty bool) {
	switch {
	case a.Sound() || a.Defect == library.Absent || a.Defect == library.WrongArch && hasTwin(m, d):
		return f, false
	case a.Defect == library.WrongArch:
		return wrongArchitecture.Found("%s is %s", a.Path, describeDefect(m, a)), true
	case a.Defect != "":
		return damaged(m, a), true
	case len(a.Missing) > 0:
		return missing(m, d, a), true
	case len(a.Unmet) > 0:
		f = symbolVersion.Found("%s needs a newer %s", m.Label(d), filepath.Base(a.Unmet[0].Library))
		for _, unmet := range a.Unmet {
			f = f.Seenf("%s needs %s, which %s does not define", unmet.NeededBy, unmet.Version, unmet.Library)
		}
		return f, true
	}
	if len(a.ExecutableStack) > 0 {
		return stackRefused(m, d, a.ExecutableStack), true
	}
	return undefined(m, d, a.Undefined[0]), true
}

// hasTwin reports whether the same driver is also registered for this architecture.
func hasTwin(m *checks.Machine, d *probe.Driver) bool {
	stem := func(d *probe.Driver) string {
		return strings.NewReplacer("32", "", "64", "").Replace(filepath.Base(d.Name))
	}
	return slices.ContainsFunc(m.Drivers, func(other *probe.Driver) bool {
		return other != d && stem(other) == stem(d) && m.Library(other.Name).Defect == ""
	})
}

func damaged(m *checks.Machine, a library.Analysis) checks.Finding {
	f := libraryDamaged.Found("%s is %s", a.Path, describeDefect(m, a))
	switch {
	case a.Defect == library.Unreadable:
		return f.Fix("Let everyone read it.", checks.Sudo("chmod a+rX", filepath.Dir(a.Path), a.Path))
	case strings.HasSuffix(a.Path, ".icd"):
		return f.Fix("OCL_ICD_FILENAMES takes libraries, not .icd files. Name the library that this file holds.")
	}
	return f.Run(m.Reinstall(a.Path)...)
}

func missing(m *checks.Machine, d *probe.Driver, a library.Analysis) checks.Finding {
	var absent, folders, evidence []string
	for _, need := range a.Missing {
		defect := library.Analysis{Path: need.Path, Defect: need.Defect}
		if need.Defect != library.Absent && need.Defect != library.WrongArch {
			return damaged(m, defect).Seenf("%s needs it", need.NeededBy)
		}
		evidence = append(evidence, need.NeededBy+" needs "+need.Name+", which is "+describeDefect(m, defect))
		if path := search(m, d, need.Name); path == "" {
			absent = append(absent, need.Name)
		} else if evidence = append(evidence, path+" exists"); !slices.Contains(folders, filepath.Dir(path)) {
			folders = append(folders, filepath.Dir(path))
		}
	}
	if len(absent) > 0 {
		return missingDependency.Found("%s needs %s, which this machine does not have", m.Label(d), checks.Some(absent, 3)).Seen(evidence...).Run(m.Provider(absent[0])...)
	}
	return onPath(m, offPath.Found("%s needs %s, which is not on the search path", m.Label(d), a.Missing[0].Name).Seen(evidence...), d, folders)
}

// search looks for a library beside the driver, and wherever vendors put theirs.
func search(m *checks.Machine, d *probe.Driver, names ...string) string {
	folder := filepath.Dir(cmp.Or(m.Stat(d.File()).Real, "/"))
	near := []string{folder, folder + "/*", filepath.Dir(folder), filepath.Dir(folder) + "/lib*", "*"}
	found, _ := checks.First(m.Find(names, append(near, allFolders(m)...)...), func(string) bool { return true })
	return found
}

// onPath completes a finding whose remedy is to search more folders.
func onPath(m *checks.Machine, f checks.Finding, d *probe.Driver, folders []string) checks.Finding {
	change, prove := m.Retry(d)
	change, command := m.Prepending(change, "LD_LIBRARY_PATH", folders...)
	configured := strings.Fields(strings.Join(checks.Map(m.Glob("/etc/ld.so.conf.d/*.conf"), func(file string) string { return m.Read(file).Text }), "\n"))
	if !slices.ContainsFunc(folders, func(folder string) bool { return !slices.Contains(configured, folder) }) {
		return f.Fix("Its folder is configured, and the linker's cache is out of date.", "sudo ldconfig").Proved(prove(change))
	}
	return f.Fix(offPath.Advice, command).Proved(prove(change))
}

func undefined(m *checks.Machine, d *probe.Driver, unresolved library.Unresolved) checks.Finding {
	f := undefinedSymbol.Found("%s uses %s that none of its libraries defines", filepath.Base(unresolved.Library), checks.Count(len(unresolved.Symbols), "symbol")).
		Seen("undefined: " + checks.Some(unresolved.Symbols, 4))
	if d.StrictError != "" {
		f = f.Seen("it loads with lazy binding, as ocl-icd uses, and a program dies when it reaches such a call")
	}
	definers := m.Definers(unresolved, append([]string{filepath.Dir(unresolved.Library)}, allFolders(m)...)...)
	if len(definers) == 0 {
		return f.Seen("no library on this machine defines them")
	}
	for _, definer := range definers {
		f = f.Seenf("%s defines %d of them", definer.Path, definer.Defines)
	}
	change, command := m.Prepending(checks.About(d).Setting("LD_BIND_NOW", "1"), "LD_PRELOAD", checks.Map(definers, func(d library.Definer) string { return d.Path })...)
	if proof := m.Shows(change, m.DevicesOf(d)); proof != checks.Insufficient {
		return f.Fix("Load that library first. For a lasting cure, get a build of the driver that links it.", command).Proved(proof)
	}
	return f.Seen("loading that first was tried, and did not help")
}
