package general

import (
	"cmp"
	"path/filepath"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/discover"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
)

// A stray is a driver that only a search by exports finds, and that nothing leads programs to.
type stray struct {
	discover.Library
	// kind is nil for one that no vendor knows.
	kind *checks.DriverKind
}

// strays searches, if anything is wanted, and lists those that could provide it, the likeliest first.
func strays(m *checks.Machine, w wants) (found []stray) {
	const most = 8
	if w.nothing() {
		return nil
	}
	untouchable := slices.ContainsFunc(m.Vetoes, func(v facts.Veto) bool { return v.Forbids == facts.TouchHardware })
	for _, library := range m.Discover().Libraries {
		s := stray{library, cmp.Or(m.KindOfLibrary(library.Path), m.KindOfLibrary(library.Soname))}
		if s.Loader || isAccountedFor(m, s) {
			continue
		}
		couldServe := !untouchable // nothing tells an unknown library from the one that must not be loaded
		if s.kind != nil {
			couldServe = m.WorthTrying(s.kind) && w.couldComeFrom(s.kind)
		}
		if couldServe {
			found = append(found, s)
		}
	}
	slices.SortStableFunc(found, func(a, b stray) int { return a.rank() - b.rank() })
	return found[:min(len(found), most)]
}

func (s stray) rank() int {
	return slices.Index([]bool{s.Source != "", s.ICD, true}, true)
}

// isAccountedFor reports whether a library is in use, is another finding's, or is meant to stay unregistered.
func isAccountedFor(m *checks.Machine, s stray) bool {
	isThis := func(path string) bool { return m.Stat(path).Real == s.Real }
	leadsToIt := func(d *facts.Driver) bool { return slices.ContainsFunc(m.Library(d.Name).Dependencies, isThis) }
	if slices.ContainsFunc(m.Drivers, leadsToIt) { // some vendors register a shim
		return true
	}
	if named := m.KindOfLibrary(s.Path); named != nil {
		if named.ICDFile == "" || slices.ContainsFunc(m.OnDisk(named), isThis) {
			return true
		}
	}
	if s.Real == m.Loader.Real || (s.kind != nil && len(m.DriversOf(s.kind)) > 0) {
		return true
	}
	names := list(m, "OCL_ICD_FILENAMES")
	for _, registry := range []icd.Registry{m.Loader.Registry, m.Registry(m.Loader.Folder), m.Registry(icd.SystemFolder)} {
		for _, entry := range registry.Entries {
			names = append(append(names, entry.Names()...), string(entry.Name), entry.Real)
		}
	}
	return slices.ContainsFunc(names, func(name string) bool {
		if name == "" || isLoaderName(name) { // that name says nothing about which file is meant
			return name == s.Real || name == s.Path
		}
		return name == s.Real || filepath.Base(name) == filepath.Base(s.Path)
	})
}

// movedTo lists the drivers that have the file name of one that is gone, on a machine that misses it.
func movedTo(m *checks.Machine, name string) (paths []string) {
	m.Known(func() {
		if len(m.Listed()) > 0 && !slices.ContainsFunc(notWorking(m), m.Unused) {
			return
		}
		for _, library := range m.Discover().Libraries {
			if library.ICD && filepath.Base(library.Path) == filepath.Base(name) {
				paths = append(paths, library.Path)
			}
		}
	})
	return paths
}

// strayDrivers tries the strays, and reports one for each thing that the machine lacks.
// A saved report from before this search is judged without it.
func strayDrivers(m *checks.Machine, cured []*checks.DriverKind) (found []checks.Finding) {
	known := m.Known(func() {
		w := wanted(m, cured)
		var doubtful, remarks []checks.Finding
		for _, s := range strays(m, w) {
			if s.kind != nil && slices.Contains(cured, s.kind) {
				continue
			}
			f, trial := tryStray(m, s, w)
			served, serves := w.servedBy(m, trial)
			switch {
			case f.Remedy.Proof == checks.ProofProven && serves:
				found = append(found, f.At(gainedParts(m, trial, served)...))
				w = w.after(m, trial)
			case len(trial.Faults) == 0 && len(m.Gained(trial)) > 0: // a device, though none that is missed
				remarks = append(remarks, m.Prove(f, m.NewDevice()).As(checks.Info).RemarkOn())
			case s.kind != nil && s.ICD && m.HasUnusedHardware(s.kind) && trial.Refused == "":
				doubtful = append(doubtful, unregisteredLibrary(m, s.kind, s.Path))
			case trial.Refused != "" && len(m.Drivers) == 0 && s.ICD:
				doubtful = append(doubtful, untried(m, s, f, trial.Refused))
			}
			if w.nothing() {
				break
			}
		}
		if len(found) == 0 && len(doubtful) > 0 {
			found = doubtful[:1]
		}
		found = append(found, remarks[:min(len(remarks), 1)]...)
	})
	if !known {
		return nil
	}
	return found
}

// gainedParts are those that a trial has shown to lack only this driver.
func gainedParts(m *checks.Machine, trial *facts.Trial, served []host.Hardware) (parts []checks.Part) {
	for _, d := range m.Gained(trial) {
		if kind := m.KindOfDevice(d); kind != nil {
			parts = append(parts, checks.Registration.OfKind(kind))
		}
	}
	return append(parts, checks.Map(served, checks.Coverage.OfHardware)...)
}

// tryStray gives the first way to a stray that brings a wanted device, or else the first of all.
func tryStray(m *checks.Machine, s stray, w wants) (checks.Finding, *facts.Trial) {
	ways := waysTo(m, s)
	for _, way := range ways {
		trial := m.TrialOf(way, m.NewDevice())
		if _, serves := w.servedBy(m, trial); serves && len(trial.Faults) == 0 {
			names := checks.Map(m.Gained(trial), facts.Device.Name)
			return m.Prove(way.Seenf("in a trial it shows %s", checks.Some(names, 3)), m.NewDevice()), trial
		}
	}
	return ways[0], m.TrialOf(ways[0], m.NewDevice())
}

// searchEvidence says what the search came to, for a finding that is about to advise
// installing a driver. installed means that it found one, which does not help.
func searchEvidence(m *checks.Machine) (lines []string, installed bool) {
	known := m.Known(func() {
		w := wanted(m, nil)
		if m.Lookups.Discovered == nil || w.nothing() { // it is for other checks to start a search
			return
		}
		for _, s := range strays(m, w) {
			_, trial := tryStray(m, s, w)
			installed = true
			if _, serves := w.servedBy(m, trial); serves {
				return // it has a finding of its own
			}
			lines = append(lines, s.Path+" is a driver that is not in use; "+outcomeOf(m, s, trial))
		}
		switch {
		case m.Discover().Unfinished:
			lines = append(lines, "the search for installed drivers was cut short, so it may have missed one")
		case !installed:
			lines = append(lines, "a search of the library folders, /opt, /usr/local and conda found no other driver")
		}
	})
	if !known {
		return nil, false
	}
	return lines, installed
}

func outcomeOf(m *checks.Machine, s stray, trial *facts.Trial) string {
	switch {
	case trial.Refused != "":
		return "it was not tried: " + trial.Refused
	case len(trial.Faults) > 0:
		return "a trial of it ends with " + trial.Faults[0].String()
	case len(m.Library(s.Path).Missing) > 0:
		return "it needs " + m.Library(s.Path).Missing[0].Name + ", which is not found"
	case len(m.Gained(trial)) > 0:
		return "its devices are other hardware"
	}
	return "in a trial it shows no device"
}
