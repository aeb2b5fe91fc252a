package general

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/icd"
)

var loaderCopies = Rules.Add(checks.Rule{
	ID: "loader.copies", Severity: checks.Info,
	Summary: "several copies of libOpenCL are installed",
	Why: "Each loader has its own folder and variables, and a program with its own run path can get another one " +
		"than cldoctor did.",
	Advice: "If one program sees other devices than the rest, find out which copy it gets: cldoctor run -- PROGRAM",
})

var loadersDisagree = Rules.Add(checks.Rule{
	ID: "loader.disagree", Severity: checks.Warning,
	Summary: "a driver is found by only one of the installed loaders",
	Why: "Loaders differ in the folder that they read and in how they read a file. Programs that get the other " +
		"loader, as those of a conda environment do, silently lose the driver.",
	Advice: "Register the driver where the other loader finds it too.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

var copiesCheck = &checks.Check{
	Name: "loader-copies", Needs: checks.NeedsFiles, Run: otherLoaders,
	Rules: []*checks.Rule{loaderCopies, loadersDisagree},
}

func otherLoaders(m *checks.Machine) (found []checks.Finding) {
	others := checks.Filter(m.OtherLoaders, func(l icd.Loader) bool { return l.OnPath })
	if m.Loader.Path == "" || len(others) == 0 {
		return nil
	}
	copies := loaderCopies.Found("%d copies of libOpenCL are installed; programs get %s", len(others)+1, m.Loader.Path)
	copies = copies.Seen(describeLoader(m.Loader))
	for _, other := range others {
		copies = copies.Seen(describeLoader(other))
		for _, entry := range missingFrom(m.Loader.Registry, other.Registry) {
			copies = copies.Seenf("  only this one would load %s", entry.Library)
		}
		if !other.LoadsDrivers() {
			continue
		}
		for _, entry := range missingFrom(other.Registry, m.Loader.Registry) {
			if d := m.Driver(string(entry.Name)); d != nil && entry.InFile() && len(m.DevicesOf(d)) > 0 {
				found = append(found, disagreement(m, other, entry, d).RemarkOn(checks.Loader.Whole()))
			}
		}
	}
	return append(found, copies.RemarkOn(checks.Loader.Whole()))
}

// disagreement words a driver that the loader in use finds, and another does not.
func disagreement(m *checks.Machine, other icd.Loader, entry icd.Entry, d *facts.Driver) checks.Finding {
	f := loadersDisagree.Found("programs that get %s do not see %s", other.Path, m.Label(d))
	f = f.Seen(describeLoader(other)).Seenf("it reads %s", other.Reads)
	switch {
	case slices.ContainsFunc(other.Entries, func(e icd.Entry) bool { return e.File.Real == entry.File.Real }):
		f = f.Seenf("it takes the whole of %s for a name: %q", entry.Source, entry.Content)
		f = f.Fix("Leave only the library's name in the file.", checks.Rewrite{Entry: entry, Name: entry.Meant()})
	case other.NeedsSlash:
		f = f.Fix("End the variable with a slash, which suits every loader.", checks.Set{other.Variable: other.Reads + "/"})
	case other.Variable != "":
		f = f.Fix("Point " + other.Variable + " at a folder, and end it with a slash: that suits every loader.")
	default:
		f = f.FixBy(checks.Register{Library: entry.Library, Folder: other.Reads})
	}
	leavesCondaEmpty := len(other.Drivers()) == 0 && m.InConda(other.Path)
	if !leavesCondaEmpty && !slices.ContainsFunc(m.DevicesOf(d), offHost) {
		f = f.As(checks.Info)
	}
	return f
}

func offHost(d facts.Device) bool { return !d.Properties.OnHost() }

// missingFrom lists the drivers of other that registry does not load.
func missingFrom(registry, other icd.Registry) []icd.Entry {
	return checks.Filter(other.Drivers(), func(entry icd.Entry) bool {
		return entry.Defect == "" && !isRegistered(registry, entry.Real)
	})
}

var libraryUnused = Rules.Add(checks.Rule{
	ID: "loader.wrong-library", Severity: checks.Warning,
	Summary: "another libOpenCL has a device, and programs do not get it",
	Why: "Some vendors, above all on Android, ship a whole libOpenCL and no driver that a loader can use. A " +
		"distribution's loader, or the one inside a Python wheel, then finds nothing.",
	Advice: "Have programs use that library. They then see its devices alone.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

// usingLibrary completes a finding whose remedy is another libOpenCL.
func usingLibrary(m *checks.Machine, f checks.Finding, path string) checks.Finding {
	if m.Loader.Path != "" {
		f = f.Seenf("programs get %s, which is %s", m.Loader.Path, m.Loader.Family.Description())
	}
	f = f.FixBy(checks.UseLibrary(path))
	if m.Loader.Path == "" { // it stands for loader.missing
		return f.At(checks.Loader.Whole(), checks.Registration.OfFile(path))
	}
	return f.At(checks.Registration.OfFile(path))
}
