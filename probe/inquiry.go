package probe

import (
	"maps"
	"path/filepath"
	"slices"

	"cldoctor/probe/battery"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/library"
	"cldoctor/probe/packages"
)

// failingStep is the first step at which a driver fails: a probe, or else its listing.
func (m *Machine) failingStep(driver *facts.Driver) Step {
	for _, d := range m.DevicesOf(driver) {
		for _, failure := range d.SteadyFailures() {
			step := Step{Subject: m.alone(d), Probe: failure.Probe}
			switch {
			case isFresh(failure.Probe):
				step.Scratch = m.live.Settings.CacheVariables
			case failure.Probe == facts.Release || failure.Probe == facts.Exit:
				step.Probe = battery.Simplest
			case !failure.InBattery():
				continue
			}
			return step
		}
	}
	return Step{Subject: Subject{Load: m.loadAlone(driver)}}
}

// inquiryHung reports whether a step hung when it was repeated. Nothing more is tried then.
func (m *Machine) inquiryHung() bool {
	watches, experiments := slices.Collect(maps.Values(m.Lookups.Watches)), slices.Collect(maps.Values(m.Lookups.Experiments))
	return slices.ContainsFunc(watches, func(w facts.Watch) bool { return w.Hung }) ||
		slices.ContainsFunc(experiments, func(e facts.Experiment) bool { return e.Hung })
}

// debugVariables are the usual names of those that make a driver say more.
var debugVariables = []string{"*_DEBUG", "*_VERBOSE", "*_LOG_LEVEL", "*_LOGLEVEL"}

// Watch runs the step at which a driver fails once more, under observation and with its debug
// variables set. If those are not known, they are taken from among the ones that it asks for.
func (m *Machine) Watch(driver *facts.Driver, debug map[string]string) facts.Watch {
	return observe(m, &m.Lookups.Watches, driver.Name, func(l *live) facts.Watch {
		if reason := m.whyUnsafe(facts.Change{Driver: driver.File()}); reason != "" {
			return facts.Watch{Blind: reason}
		}
		step := m.failingStep(driver)
		step.Set = debug
		seen := l.workers.Repeat(l.ctx, step, true)
		if debug == nil && !seen.Hung && !seen.Passed {
			step.Set = map[string]string{}
			for _, name := range keep(seen.Unset, func(name string) bool { return host.Matches(name, debugVariables...) }) {
				step.Set[name] = "1"
			}
			if len(step.Set) > 0 {
				again := l.workers.Repeat(l.ctx, step, false)
				seen.Output, seen.Hung = again.Output, again.Hung
			}
		}
		seen.Debug = slices.Sorted(maps.Keys(step.Set))
		seen.Refusals = l.sift(seen.Refusals)
		seen.Used = seen.Used[max(0, len(seen.Used)-mostUsed):]
		seen.Cut = keep(seen.Used, func(path string) bool { return library.CutShort(l.root, path) })
		return seen
	})
}

// A report has room for so many files that were used, and so many that were not found.
const mostUsed, mostNotFound = 400, 24

// sift sets aside the ordinary searching. Of a search that found nothing it keeps the likeliest
// place, and of those searches the last few. A file that a package should have brought always stays.
func (l *live) sift(refusals []facts.Refusal) (kept []facts.Refusal) {
	sought := map[string][]string{}
	for _, r := range refusals {
		if name := filepath.Base(r.Path); r.IsSearch() && !slices.Contains(sought[name], r.Path) {
			sought[name] = append(sought[name], r.Path)
		}
	}
	owners := packages.Look(l.ctx, l.root, slices.Concat(slices.Collect(maps.Values(sought))...))

	notFound := 0
	for _, r := range slices.Backward(refusals) {
		name := filepath.Base(r.Path)
		places := sought[name]
		lost := slices.IndexFunc(places, func(path string) bool { return owners[path].State == packages.Missing })
		switch {
		case !r.IsSearch():
			if len(kept) < mostUsed {
				kept = append(kept, r)
			}
			continue
		case lost >= 0:
			r.Path = places[lost]
		case places == nil || r.Settled || notFound == mostNotFound:
			continue
		default:
			r.Path = l.likeliest(places)
			notFound++
		}
		r.Elsewhere = len(places) - 1
		kept = append(kept, r)
		delete(sought, name)
	}
	slices.Reverse(kept)
	return kept
}

// likeliest is where a file should have been: behind a link that is there, or at least in a folder that is.
func (l *live) likeliest(places []string) string {
	isLink := func(path string) bool { return l.root.Link(path) != "" }
	hasFolder := func(path string) bool { return l.root.Stat(filepath.Dir(path)).Exists() }
	return slices.Concat(keep(places, isLink), keep(places, hasFolder), places)[0]
}

// Reach says how far a path leads.
func (m *Machine) Reach(path string) host.Reach {
	return observe(m, &m.Lookups.Reaches, path, func(l *live) host.Reach { return l.root.Reach(path) })
}
