package general

import (
	"cmp"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/icd"
)

var icdUnregistered = Rules.Add(checks.Rule{
	ID: "icd.unregistered", Severity: checks.Warning, Usual: true, Summary: "a driver is installed, and no .icd file names it",
	Why: "The loader knows only the drivers that a file in its vendors folder names. Containers, board images and installers " +
		"often bring the library without that file.",
	Advice: "Register the driver.", Codes: noPlatform,
	Messages: []checks.Message{checks.Hint("Failed to find ").Where(`Failed to find \w+ platform`)},
})

func unregistered(m *checks.Machine) (found []checks.Finding) {
	if !m.Loader.LoadsDrivers() {
		return nil
	}
	for _, kind := range m.Kinds {
		named := func(e icd.Entry) bool { return m.KindOfLibrary(cmp.Or(e.Meant(), string(e.Name))) == kind }
		if kind.ICDFile == "" || len(m.DriversOf(kind)) > 0 || slices.ContainsFunc(m.Loader.Entries, named) || len(m.OnDisk(kind)) == 0 {
			continue
		}
		if m.Loader.Variable != "" && slices.ContainsFunc(m.Registry(m.Loader.Folder).Entries, named) {
			continue
		}
		path, isDriver := checks.First(m.OnDisk(kind), m.OffersICD)
		if !isDriver {
			continue
		}
		f := icdUnregistered.Found("%s is installed, and no .icd file names it", kind.Name).
			Seenf("%s exists", path).Run(m.Register(path)...).About(checks.OfKind(kind))
		if m.Wanted(kind) {
			f = revive(m, f, path)
		}
		if f.Remedy.Proof != checks.Proven && !m.Awaited(kind) && (m.Running() || len(m.Drivers) > 0) {
			f = icdUnregistered.Found("%s is installed, and not registered", kind.Name).Seenf("%s exists", path).About(checks.OfKind(kind)).
				Fix("No hardware here is waiting for it, so it was not tried. To see whether it would work, without registering it:",
					"OCL_ICD_VENDORS="+checks.Quote(path)+" cldoctor check").
				As(checks.Info)
		}
		found = append(found, f)
	}
	return found
}
