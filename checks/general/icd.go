package general

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
)

var noPlatform = []cl.Status{cl.PlatformNotFound}

var icdMalformed = Rules.Add(checks.Rule{
	ID: "icd.malformed", Severity: checks.Warning, Summary: "an .icd file has stray bytes around the library's name",
	Why: "Loaders remove one final newline and nothing else. A Windows line ending, a byte-order mark, a blank or a comment becomes part of " +
		"the name. ocl-icd reads the first line, and Khronos loaders the whole file.",
	Advice: "Write the file again with only the library's name in it.", Codes: noPlatform,
})

var icdEmpty = Rules.Add(checks.Rule{
	ID: "icd.empty", Severity: checks.Warning, Summary: "an .icd file is empty",
	Why:    "ocl-icd skips an empty file. A Khronos loader opens the program itself as the driver, and hangs.",
	Advice: "Take the file out of use.", Codes: noPlatform,
})

var icdWrongSuffix = Rules.Add(checks.Rule{
	ID: "icd.wrong-suffix", Severity: checks.Warning, Summary: "a registration's name does not end in .icd",
	Why:    "Loaders read only files whose names end in .icd, in lower case.",
	Advice: "Rename the file.", Codes: noPlatform,
})

var icdDangling = Rules.Add(checks.Rule{
	ID: "icd.dangling", Severity: checks.Warning, Summary: "an .icd file is a link to nothing",
	Why:    "The link was left behind when a driver was removed or moved.",
	Advice: "Remove the link, and reinstall the driver if it is still wanted.", Codes: noPlatform,
})

var icdUnreadable = Rules.Add(checks.Rule{
	ID: "icd.unreadable", Severity: checks.Warning, Summary: "an .icd file cannot be read",
	Why:    "The driver then exists only for root. A strict umask during installation does this.",
	Advice: "Let everyone read the file.", Codes: noPlatform,
})

var icdNotAFile = Rules.Add(checks.Rule{
	ID: "icd.not-a-file", Severity: checks.Warning, Summary: "an .icd entry is a folder or a FIFO",
	Why:    "Docker makes a folder when it is asked to mount a file that the host lacks. A FIFO makes ocl-icd wait forever.",
	Advice: "Take it out of use.", Codes: noPlatform,
})

var icdNamesLoader = Rules.Add(checks.Rule{
	ID: "icd.names-loader", Severity: checks.Warning, Summary: "an .icd file names a loader in place of a driver",
	Why:    "No platform comes of it, and a Khronos loader that is told to load itself hangs.",
	Advice: "Take the file out of use.", Codes: noPlatform,
})

var icdLibraryMissing = Rules.Add(checks.Rule{
	ID: "icd.library-missing", Severity: checks.Warning, Usual: true, Summary: "a registered library is not found",
	Why:    "The driver was removed or moved, or the file gives a bare name and the library's folder is not on the search path.",
	Advice: "Reinstall the driver, or take its registration out of use.", Codes: noPlatform,
	Messages: []checks.Message{checks.Sure("dlerror: ").Where(`(?i)dlerror: \S*lib[^/\s]*(ocl|opencl|drcl)[^/\s]*: cannot open shared object`)},
})

var icdDuplicate = Rules.Add(checks.Rule{
	ID: "icd.duplicate", Severity: checks.Warning, Summary: "one driver is registered twice",
	Why:    "ocl-icd then lists its platform and devices twice, and programs that use every device use each one twice over.",
	Advice: "Keep one of the files.",
})

func icdFiles(m *checks.Machine) (found []checks.Finding) {
	firstFile := map[string]icd.Entry{}
	for _, entry := range m.Loader.Entries {
		f, faulty := icdEntry(m, entry)
		if first, seen := firstFile[entry.Real]; !faulty && seen && !entry.Ignored {
			f, faulty = icdDuplicate.Found("%s is registered twice", filepath.Base(entry.Library)).
				Seen(holds(first), holds(entry)).Run(m.Disable(entry.Source)), true
			if m.Loader.Family != icd.OclICD {
				f = f.Seen("this loader lists it once; ocl-icd would list it twice").As(checks.Info)
			}
		}
		if !faulty && entry.InFile() && !entry.Ignored && entry.Real != "" {
			firstFile[entry.Real] = entry
		}
		if m.Loader.Hangs(entry) {
			f = f.Seenf("this hangs every program that gets %s", m.Loader.Family.Description()).As(checks.Error).Explaining(checks.NoDevice).
				Proved(m.Shows(probe.Change{Only: m.Calm(), ListOnly: true}, m.Listed()))
		}
		if faulty {
			found = append(found, f)
		}
	}
	return found
}

func holds(entry icd.Entry) string {
	const longest = 120
	if !entry.InFile() {
		return entry.Source + " names " + string(entry.Name)
	}
	return fmt.Sprintf("%s holds %+q", entry.Source, entry.Content[:min(len(entry.Content), longest)])
}

func icdEntry(m *checks.Machine, entry icd.Entry) (f checks.Finding, faulty bool) {
	path, name := entry.Source, filepath.Base(entry.Source)
	disable := func() string {
		if entry.InFile() {
			return m.Disable(path)
		}
		return checks.Unset(entry.Source)
	}
	driver := m.Driver(string(entry.Name))
	switch {
	case entry.Ignored:
		return wrongSuffix(m, entry)
	case entry.File.Error == host.Denied:
		kind, _ := checks.First(m.Kinds, func(k *checks.Kind) bool { return k.ICDFile == name })
		return icdUnreadable.Found("%s cannot be read by this user", path).Run(checks.Sudo("chmod a+r", path)).Explaining(m.BehindKind(kind)...), true
	case entry.InFile() && !entry.File.Exists():
		return icdDangling.Found("%s is a link to nothing", path).Seenf("it points to %s", entry.Link).Run(checks.Sudo("rm", path)), true
	case entry.InFile() && entry.File.Kind != host.Regular:
		return icdNotAFile.Found("%s is a %s, not a file", path, entry.File.Kind).Run(disable()), true
	case entry.InFile() && entry.Meant() == "":
		return icdEmpty.Found("%s names no library", path).Seen(holds(entry)).Run(disable()), true
	case entry.Malformed():
		return malformed(m, entry), true
	case entry.IsLoader:
		return icdNamesLoader.Found("%s names a loader, not a driver", path).Seen(holds(entry)).Run(disable()), true
	case entry.Defect == library.Absent && (driver == nil || driver.Loaded == ""):
		return libraryMissing(m, entry, disable()), true
	}
	return f, false
}

// revive completes a finding whose remedy gets the library at path loaded.
func revive(m *checks.Machine, f checks.Finding, path string) checks.Finding {
	kind := m.KindOfLibrary(path)
	change := probe.Change{Driver: path}
	if kind != nil && kind.Needs != nil {
		var commands []string
		change, commands = kind.Needs(m, path)
		f.Remedy.Commands = append(f.Remedy.Commands, commands...)
		f.Remedy.Text += " From then on every OpenCL program needs its variable, so set that for logins (/etc/environment) and services too."
	}
	proof := m.Reveals(change)
	if trial := m.Try(change); len(trial.Faults) > 0 && !trial.Faults[0].FromOutside() {
		f = f.Seen("once the loader has it, programs end with "+trial.Faults[0].String(), checks.Indent(trial.Output)).
			Fix("Do not register this library as it is: that would break every OpenCL program. Install a build of the driver that works here.")
		return f.Explaining(m.BehindKind(kind)...)
	}
	if proof == checks.Proven || kind == nil || m.Awaited(kind) || proof == "" {
		return f.Proved(proof).Seen(m.Try(change).LoadError).Explaining(m.BehindKind(kind)...)
	}
	return f.Explaining(checks.OfKind(kind)) // a driver for hardware that is not here
}

func malformed(m *checks.Machine, entry icd.Entry) checks.Finding {
	meant := entry.Meant()
	f := icdMalformed.Found("the loader cannot read a library's name from %s", entry.Source)
	if meant == entry.File.Real { // writing to it would destroy the library
		f = f.Seen("it is the library itself, or a link to it, and should be a text file with its name")
		if entry.Link == "" {
			return f.Fix("Take the file out of use.", m.Disable(entry.Source))
		}
		f = f.Run(checks.Sudo("rm", entry.Source), checks.WriteLine(entry.Source, meant))
	} else {
		f = f.Seen(holds(entry)).Run(m.Rewrite(entry, meant)...)
	}
	path := m.Library(meant).Path
	switch {
	case path == "":
		return f.Seenf("%s is not found either", meant).Fix("Reinstall the driver, or take the file out of use.", m.Disable(entry.Source))
	case registered(m.Loader.Registry, m.Stat(path).Real):
		return f.Fix("Another file registers that library already. Take this one out of use.", m.Disable(entry.Source))
	}
	return revive(m, f, path)
}

func registered(registry icd.Registry, real string) bool {
	return slices.ContainsFunc(registry.Drivers(), func(e icd.Entry) bool { return e.Real == real })
}

// setAside are the endings of files that somebody took out of use on purpose.
var setAside = []string{"*.disabled", "*.off", "*.bak", "*.backup", "*.old", "*.orig", "*.save", "*.dpkg-*", "*.rpm*", "*.pac*", "*~"}

func wrongSuffix(m *checks.Machine, entry icd.Entry) (f checks.Finding, faulty bool) {
	if entry.Library == "" || entry.Defect != "" || entry.IsLoader || registered(m.Loader.Registry, entry.Real) {
		return f, false
	}
	name := filepath.Base(entry.Source)
	if host.Matches(name, setAside...) && (!m.Wanted(m.KindOfLibrary(entry.Library)) ||
		!slices.ContainsFunc(m.Gained(m.Try(probe.Change{Driver: entry.Library})), probe.Device.Passed)) {
		return f, false
	}
	stem, _, _ := strings.Cut(name, ".")
	proper := filepath.Join(filepath.Dir(entry.Source), cmp.Or(stem, "driver")+".icd")
	f = icdWrongSuffix.Found("loaders ignore %s, because its name does not end in .icd", entry.Source).Seen(holds(entry)).
		About(checks.OfLibrary(entry.Real)).Explaining(checks.OfLibrary(entry.Real))
	if m.Exists(proper) {
		return revive(m, f.Fix("Register the library under a name that does.", m.Register(entry.Library)...), entry.Library), true
	}
	return revive(m, f.Run(checks.Sudo("mv", entry.Source, proper)), entry.Library), true
}

func libraryMissing(m *checks.Machine, entry icd.Entry, disable string) checks.Finding {
	name := string(entry.Name)
	f := icdLibraryMissing.Found("%s names %s, which is not found", entry.Source, name).Run(disable).Explaining(checks.OfLibrary(name))
	kind := m.KindOfLibrary(name)
	candidates := m.Find([]string{filepath.Base(name)}, allFolders(m)...)
	if kind != nil && len(candidates) == 0 {
		candidates = m.OnDisk(kind)
	}
	candidates = checks.Filter(candidates, func(path string) bool { return !strings.HasPrefix(filepath.Base(path), "libOpenCL.so") })
	switch {
	case len(candidates) == 0:
		return f.Explaining(checks.NoDevice)
	case !entry.InFile():
		f = f.Fix("Register the library by its real path.", append(m.Register(candidates[0]), disable)...)
	case registered(m.Loader.Registry, m.Stat(candidates[0]).Real):
		return f.Fix("Another file registers this driver already. Take the stale one out of use.", disable)
	default:
		f = f.Fix("Name the library by its real path.", m.Rewrite(entry, candidates[0])...)
	}
	return revive(m, f.Seenf("%s exists", candidates[0]), candidates[0])
}

// allFolders is everywhere that any vendor installs libraries.
func allFolders(m *checks.Machine) []string {
	return slices.Concat(checks.Map(m.Kinds, func(k *checks.Kind) []string { return k.Folders })...)
}
