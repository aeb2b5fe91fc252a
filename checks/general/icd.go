package general

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
)

var icdMalformed = Rules.Add(checks.Rule{
	ID: "icd.malformed", Severity: checks.Warning,
	Summary: "an .icd file has stray bytes around the library's name",
	Why: "Loaders remove one final newline and nothing else. A Windows line ending, a byte-order mark, a blank " +
		"or a comment becomes part of the name. ocl-icd reads the first line, and Khronos loaders the whole " +
		"file.",
	Advice: "Write the file again with only the library's name in it.",
	Codes:  noPlatform,
})

var icdEmpty = Rules.Add(checks.Rule{
	ID: "icd.empty", Severity: checks.Warning,
	Summary: "an .icd file is empty",
	Why:     "ocl-icd skips an empty file. A Khronos loader opens the program itself as the driver, and hangs.",
	Advice:  "Take the file out of use.",
	Codes:   noPlatform,
})

var icdWrongSuffix = Rules.Add(checks.Rule{
	ID: "icd.wrong-suffix", Severity: checks.Warning,
	Summary: "a registration's name does not end in .icd",
	Why:     "Loaders read only files whose names end in .icd, in lower case.",
	Advice:  "Rename the file.",
	Codes:   noPlatform,
})

var icdDangling = Rules.Add(checks.Rule{
	ID: "icd.dangling", Severity: checks.Warning,
	Summary: "an .icd file is a link to nothing",
	Why:     "The link was left behind when a driver was removed or moved.",
	Advice:  "Remove the link, and reinstall the driver if it is still wanted.",
	Codes:   noPlatform,
})

var icdUnreadable = Rules.Add(checks.Rule{
	ID: "icd.unreadable", Severity: checks.Warning,
	Summary: "an .icd file cannot be read",
	Why:     "The driver then exists only for root. A strict umask during installation does this.",
	Advice:  "Let everyone read the file.",
	Codes:   noPlatform,
})

var icdNotAFile = Rules.Add(checks.Rule{
	ID: "icd.not-a-file", Severity: checks.Warning,
	Summary: "an .icd entry is a folder or a FIFO",
	Why: "Docker makes a folder when it is asked to mount a file that the host lacks. A FIFO makes ocl-icd wait " +
		"forever.",
	Advice: "Take it out of use.",
	Codes:  noPlatform,
})

var icdNamesLoader = Rules.Add(checks.Rule{
	ID: "icd.names-loader", Severity: checks.Warning,
	Summary: "an .icd file names a loader in place of a driver",
	Why:     "No platform comes of it, and a Khronos loader that is told to load itself hangs.",
	Advice:  "Take the file out of use.",
	Codes:   noPlatform,
})

var icdLibraryMissing = Rules.Add(checks.Rule{
	ID: "icd.library-missing", Severity: checks.Warning, Generic: true, Usual: true,
	Summary: "a registered library is not found",
	Why: "The driver was removed or moved, or the file gives a bare name and the library's folder is not on the " +
		"search path.",
	Advice: "If the driver is still wanted, install it again. Otherwise take its registration out of use.",
	Codes:  noPlatform,
	Messages: []checks.Message{
		checks.Sure("dlerror: ").
			Where(`(?i)dlerror: \S*lib[^/\s]*(ocl|opencl|drcl)[^/\s]*: cannot open shared object`),
	},
})

var icdDuplicate = Rules.Add(checks.Rule{
	ID: "icd.duplicate", Severity: checks.Warning,
	Summary: "one driver is registered twice",
	Why: "ocl-icd then lists its platform and devices twice, and programs that use every device use each one " +
		"twice over.",
	Advice: "Keep one of the files.",
})

var entryCheck = &checks.Check{
	Name: "entries", Needs: checks.NeedsFiles, Run: entries,
	Rules: []*checks.Rule{
		icdMalformed, icdEmpty, icdWrongSuffix, icdDangling, icdUnreadable, icdNotAFile, icdNamesLoader,
		icdLibraryMissing, icdDuplicate,
	},
}

// entries judges each file of the vendors folder, and each library that a variable names.
func entries(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.Loader.Entries, func(entry icd.Entry) []checks.Finding {
		found := judgeEntry(m, entry)
		if len(found) == 0 || !m.Loader.Hangs(entry) {
			return found
		}
		f := found[0].Seenf("this hangs every program that gets %s", m.Loader.Family.Description())
		f = f.As(checks.Error).At(checks.Together.Whole())
		return one(m.Prove(f, m.Lists(m.Listed()).ListOnly()))
	})
}

func judgeEntry(m *checks.Machine, entry icd.Entry) []checks.Finding {
	path, unregister := entry.Source, checks.Unregister(entry.Source)
	driver := m.Driver(string(entry.Name))
	switch {
	case entry.Ignored:
		return wrongSuffix(m, entry)
	case entry.File.Error == host.Denied:
		return one(unreadable(m, entry))
	case entry.InFile() && !entry.File.Exists():
		f := icdDangling.Found("%s is a link to nothing", path).Seenf("it points to %s", entry.Link)
		f, _ = m.Restoring(f.FixBy(unregister), path)
		return one(f)
	case entry.InFile() && entry.File.Kind != host.Regular:
		return one(icdNotAFile.Found("%s is a %s, not a file", path, entry.File.Kind).FixBy(unregister))
	case entry.InFile() && entry.Meant() == "":
		return one(icdEmpty.Found("%s names no library", path).Seen(contents(entry)).FixBy(unregister))
	case entry.Malformed() || len(furtherDrivers(m, entry)) > 0:
		return one(malformed(m, entry))
	case entry.IsLoader:
		return one(icdNamesLoader.Found("%s names a loader, not a driver", path).Seen(contents(entry)).FixBy(unregister))
	case entry.Defect == library.Absent && (driver == nil || driver.Loaded == ""):
		return one(libraryMissing(m, entry))
	}
	return duplicate(m, entry)
}

func contents(entry icd.Entry) string {
	const longest = 120
	if !entry.InFile() {
		return entry.Source + " names " + string(entry.Name)
	}
	return fmt.Sprintf("%s holds %+q", entry.Source, entry.Content[:min(len(entry.Content), longest)])
}

func isRegistered(registry icd.Registry, real string) bool {
	return slices.ContainsFunc(registry.Drivers(), func(e icd.Entry) bool { return e.Real == real })
}

func unreadable(m *checks.Machine, entry icd.Entry) checks.Finding {
	f := icdUnreadable.Found("%s cannot be read by this user", entry.Source).FixBy(checks.MakeReadable{entry.Source})
	usualName := func(k *checks.DriverKind) bool { return k.ICDFile == filepath.Base(entry.Source) }
	if kind, known := checks.First(m.Kinds, usualName); known {
		return f.At(checks.Registration.OfKind(kind))
	}
	return f.At(checks.Registration.OfFile(entry.Source))
}

func duplicate(m *checks.Machine, entry icd.Entry) []checks.Finding {
	first, found := checks.First(m.Loader.Entries, func(other icd.Entry) bool {
		return other.InFile() && !other.Ignored && other.Real == entry.Real
	})
	if !found || !entry.InFile() || entry.Real == "" || first.Source == entry.Source {
		return nil
	}
	f := icdDuplicate.Found("%s is registered twice", filepath.Base(entry.Library))
	f = f.Seen(contents(first), contents(entry)).FixBy(checks.Unregister(entry.Source))
	if m.Loader.Family != icd.OclICD {
		f = f.Seen("this loader lists it once; ocl-icd would list it twice").As(checks.Info)
	}
	return one(f)
}

// unregisteredFile is the library that a name leads to, or "" if there is none or it is registered already.
func unregisteredFile(m *checks.Machine, name string) (path string) {
	m.Known(func() {
		analysis := m.Library(name)
		if analysis.Defect == "" && !isRegistered(m.Loader.Registry, m.Stat(analysis.Path).Real) {
			path = analysis.Path
		}
	})
	return path
}

// furtherDrivers are the libraries that a file names after its first. No loader reads those.
func furtherDrivers(m *checks.Machine, entry icd.Entry) (paths []string) {
	for i, name := range entry.Names() {
		if i == 0 {
			continue
		}
		if path := unregisteredFile(m, name); path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func malformed(m *checks.Machine, entry icd.Entry) checks.Finding {
	meant, unregister := entry.Meant(), checks.Unregister(entry.Source)
	f := icdMalformed.Found("the loader cannot read a library's name from %s", entry.Source)
	if meant == entry.File.Real {
		f = f.Seen("it is the library itself, or a link to it, and should be a text file with its name")
		if entry.Link == "" {
			return f.Fix("Take the file out of use.", unregister)
		}
	} else {
		f = f.Seen(contents(entry))
	}

	first, further := m.Library(meant).Path, furtherDrivers(m, entry)
	lost := further
	switch {
	case !entry.Malformed():
		f = f.Titled("%s names several libraries, and the loader reads only the first", entry.Source)
		f = f.Fix("Leave the first name in the file.", checks.Rewrite{Entry: entry, Name: meant, Library: first})
	case first == "":
		f = f.Seenf("%s is not found either", meant).Fix(icdLibraryMissing.Advice, unregister)
	case isRegistered(m.Loader.Registry, m.Stat(first).Real):
		f = f.Fix("Another file registers that library already. Take this one out of use.", unregister)
	default:
		f = f.FixBy(checks.Rewrite{Entry: entry, Name: meant, Library: first})
		lost = append([]string{first}, further...)
	}
	if len(further) > 0 {
		f = f.Advise("Each further library needs a file of its own.")
	}
	for _, path := range further {
		f = f.AlsoBy(checks.Register{Library: path})
	}
	if len(lost) == 0 {
		return f
	}
	return registering(m, f, lost...)
}

// setAside are the endings of files that somebody took out of use on purpose.
var setAside = []string{
	"*.disabled", "*.off", "*.bak", "*.backup", "*.old", "*.orig", "*.save", "*.dpkg-*", "*.rpm*", "*.pac*", "*~",
}

func wrongSuffix(m *checks.Machine, entry icd.Entry) []checks.Finding {
	path := entry.Library
	if entry.Malformed() && entry.Meant() != "" { // as an editor on Windows leaves it, with both faults
		path = unregisteredFile(m, entry.Meant())
	} else if entry.Defect != "" || entry.IsLoader || isRegistered(m.Loader.Registry, entry.Real) {
		return nil
	}
	if path == "" || meantByAnother(m, entry, path) {
		return nil
	}
	if host.Matches(filepath.Base(entry.Source), setAside...) && !isMissed(m, path) {
		return nil
	}
	f := icdWrongSuffix.Found("loaders ignore %s, because its name does not end in .icd", entry.Source).Seen(contents(entry))
	f = f.FixBy(checks.Rename(entry))
	if entry.Malformed() {
		f = f.Fix("It also has stray bytes around the name, so register the library afresh.", checks.Register{Library: path})
	}
	return one(registering(m, f, path))
}

// meantByAnother reports whether the finding of another file registers the library
// of an ignored one: of a file that loaders read, or of an ignored one before it.
func meantByAnother(m *checks.Machine, ignored icd.Entry, path string) bool {
	earlier := true
	for _, other := range m.Loader.Entries {
		if other.Source == ignored.Source {
			earlier = false
			continue
		}
		leadsThere := func(name string) bool { return unregisteredFile(m, name) == path }
		if (earlier || !other.Ignored) && slices.ContainsFunc(other.Names(), leadsThere) {
			return true
		}
	}
	return false
}

// isMissed reports whether a library would give the machine a working device that it lacks.
func isMissed(m *checks.Machine, path string) bool {
	if !m.Wants(icdWrongSuffix.ID) || !m.WorthTrying(m.KindOfLibrary(path)) {
		return false
	}
	return slices.ContainsFunc(m.Gained(m.Try(facts.Change{Driver: path})), facts.Device.Passed)
}

func libraryMissing(m *checks.Machine, entry icd.Entry) checks.Finding {
	name, unregister := string(entry.Name), checks.Unregister(entry.Source)
	f := icdLibraryMissing.Found("%s names %s, which is not found", entry.Source, name).FixBy(unregister)
	candidates := m.Installed([]string{filepath.Base(name)})
	if kind := meantKind(m, entry); kind != nil && len(candidates) == 0 {
		candidates = m.OnDisk(kind)
	}
	if len(candidates) == 0 {
		candidates = movedTo(m, name)
	}
	path, exists := checks.First(candidates, func(path string) bool { return !isLoaderName(path) })
	switch {
	case !exists:
		f, _ = m.RestoringLibraries(f, m.Loader.Path, name)
		return f.At(m.RegistrationOf(name))
	case !entry.InFile():
		f = f.Fix("Register the library by its real path.", checks.Register{Library: path}, unregister)
	case isRegistered(m.Loader.Registry, m.Stat(path).Real):
		return f.Fix("Another file registers this driver already. Take the stale one out of use.", unregister)
	default:
		f = f.Fix("Name the library by its real path.", checks.Rewrite{Entry: entry, Name: path, Library: path})
	}
	return registering(m, f.Seenf("%s exists", path), path)
}

// meantKind goes by the library's name, or by the file's where that name is cut short or garbled.
func meantKind(m *checks.Machine, entry icd.Entry) *checks.DriverKind {
	if kind := m.KindOfLibrary(string(entry.Name)); kind != nil {
		return kind
	}
	garbled := entry.Defect == library.Absent && !strings.Contains(filepath.Base(string(entry.Name)), ".so")
	file := filepath.Base(entry.Source)
	kind, _ := checks.First(m.Kinds, func(k *checks.DriverKind) bool { return garbled && k.ICDFile == file })
	return kind
}

func isLoaderName(path string) bool { return strings.HasPrefix(filepath.Base(path), "libOpenCL.so") }
