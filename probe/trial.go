package probe

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/icd"
)

// Try lists the devices again with something changed, and tests those that appear.
// The same change is tried only once.
func (m *Machine) Try(change facts.Change) *facts.Trial {
	if i := slices.IndexFunc(m.Trials, func(t *facts.Trial) bool { return t.Change.Key() == change.Key() }); i >= 0 {
		return m.Trials[i]
	}
	if m.live == nil && change.ListOnly { // a saved trial that went further has listed them too
		change.ListOnly = false
		return m.Try(change)
	}
	trial := &facts.Trial{Change: change}
	switch {
	case !m.Running():
		trial.Refused = "nothing in a tree is run"
		return trial
	case m.live == nil:
		trial.Refused = "the report does not hold this trial"
		m.Unknowns++
		return trial
	}
	trial.Refused = m.whyUnsafe(change)
	if trial.Refused == "" {
		m.runTrial(trial)
	}
	m.Trials = append(m.Trials, trial)
	m.Observations++
	return trial
}

// whyUnsafe is why a change is not safe to try, or "".
func (m *Machine) whyUnsafe(change facts.Change) string {
	const mostTrials = 96
	if len(m.Trials) >= mostTrials {
		return "too many trials"
	}
	named := slices.Concat(change.Only, change.Also, []string{change.Driver})
	asRegistered := change.Driver == "" && change.Only == nil
	for _, driver := range m.Drivers {
		if m.Hung(driver) && (asRegistered || slices.Contains(named, driver.File())) {
			return driver.Name + " hung, and is left alone"
		}
	}
	if asRegistered && slices.ContainsFunc(m.Loader.Entries, m.Loader.Hangs) {
		return "the loader would hang"
	}
	if m.inquiryHung() {
		return "an earlier trial hung"
	}
	for _, earlier := range m.Trials {
		if earlier.Hung() || slices.ContainsFunc(earlier.Devices(), facts.Device.Hung) {
			return "an earlier trial hung"
		}
	}
	for _, path := range m.newPaths(change, named) {
		if !m.live.running.Trusted(path) {
			return path + " is in the working directory, or where another user can write"
		}
	}
	return ""
}

// newPaths lists the files and folders that a change loads from, and programs do not anyway.
func (m *Machine) newPaths(change facts.Change, drivers []string) []string {
	if l := m.live; change.Loader != "" { // another loader has drivers of its own
		for _, entry := range icd.Identify(l.root, change.Loader).Read(l.root, l.linker, m.Host.Env).Drivers() {
			drivers = append(drivers, entry.Library)
		}
	}
	paths := slices.DeleteFunc(append(drivers, change.Loader), func(path string) bool {
		return path == "" || slices.ContainsFunc(m.Drivers, func(d *facts.Driver) bool { return d.File() == path })
	})
	for name, value := range change.Set {
		current := filepath.SplitList(m.live.target.Environment()[name])
		for _, element := range filepath.SplitList(value) {
			isPath := strings.HasPrefix(element, "/") || name == "LD_PRELOAD" || name == libraryPath
			if isPath && !slices.Contains(current, element) {
				paths = append(paths, element)
			}
		}
	}
	paths = slices.AppendSeq(paths, maps.Values(change.Links))
	slices.Sort(paths)
	return paths
}

const libraryPath = "LD_LIBRARY_PATH"

// loadFor says how a trial's workers reach the drivers.
func (m *Machine) loadFor(change facts.Change) Load {
	load := Load{
		Library: cmp.Or(change.Loader, m.Loader.Path), Role: cl.API,
		Set: change.Set, Unset: change.Unset, Scratch: change.Scratch, Links: change.Links,
	}
	files := change.Only
	hasLoader := change.Loader != "" || (m.Loader.Path != "" && m.Loader.LoadsDrivers())
	switch {
	case change.Driver == "" || change.Driver == m.Loader.Path: // there is no driver to add
	case !hasLoader:
		load.Library, load.Role, load.Lazy = change.Driver, cl.ICD, true
	default:
		added := append([]string{change.Driver}, change.Also...)
		files = facts.Sample{Found: m.SoundDrivers()}.With(nil, added).Found // each only once
	}

	// Programs find the loader and most drivers by name, so another search path can give them other files, or none.
	_, setsPath := change.Set[libraryPath]
	newSearch := setsPath || slices.Contains(change.Unset, libraryPath)
	name := filepath.Base(load.Library)
	found, _ := m.live.linker.Resolve(name, "")
	if newSearch && load.Role == cl.API && found == load.Library {
		load.Library = name
	}
	if files != nil {
		load.Drivers = []string{}
	}
	for _, file := range files {
		i := slices.IndexFunc(m.Drivers, func(d *facts.Driver) bool { return d.File() == file })
		if i >= 0 && newSearch {
			file = m.Drivers[i].Name
		}
		load.Drivers = append(load.Drivers, file)
	}
	return load
}

// runTrial lists the devices under a trial's change, and tests the new ones and those that it names.
func (m *Machine) runTrial(trial *facts.Trial) {
	change, load := trial.Change, m.loadFor(trial.Change)
	if load.Library == "" {
		trial.Refused = "there is no loader to try it with"
		return
	}
	depth := cl.Limits
	if change.ListOnly {
		depth = cl.Identity
	}
	trial.Listing, trial.Platforms = m.live.workers.List(m.live.ctx, load, depth)
	if change.ListOnly || trial.Aborted {
		return
	}
	wanted := m.live.Wants
	if change.Probe != "" {
		wanted = func(probe string) bool { return probe == change.Probe }
	}
	known := m.Devices()
	for _, d := range trial.Devices() {
		isNew := !slices.ContainsFunc(known, func(other facts.Device) bool { return other.Key == d.Key })
		if (isNew && m.live.Selects(d)) || slices.Contains(change.Retest, d.Key) {
			var rest []facts.Outcome
			fresh := m.fresh(newSubject(d, load), wanted)
			if !facts.AnyTimedOut(fresh) {
				rest, d.WorkGroup = m.battery(newSubject(d, load), wanted)
			}
			d.Probes = merge(fresh, rest)
		}
	}
}
