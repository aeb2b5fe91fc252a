package probe

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Suspects says which variables an experiment is to change.
type Suspects struct {
	// Variables are known to bear on the driver, and Caches to move its cache.
	Variables, Caches []string
	// Keep are patterns for those that must stay as they are.
	Keep []string
}

// searchPaths lose one element at a time, since a driver may need the others.
var searchPaths = []string{"LD_PRELOAD", libraryPath, "PATH"}

// places are never unset: a driver would then write somewhere else on the machine.
var places = []string{"XDG_CACHE_HOME", "TMPDIR", "HOME"}

// Experiment runs the step at which a driver fails again, with one thing changed at a time
// and then many, and narrows down by halves what makes it pass. It follows Watch.
func (m *Machine) Experiment(driver *facts.Driver, suspects Suspects) facts.Experiment {
	return observe(m, &m.Lookups.Experiments, driver.Name, func(l *live) facts.Experiment {
		if m.whyUnsafe(facts.Change{Driver: driver.File()}) != "" {
			return facts.Experiment{}
		}
		const patience = 90 * time.Second // on a board each try can take a minute
		e := &experiment{
			live: l, step: m.failingStep(driver), seen: m.Lookups.Watches[driver.Name],
			env: l.target.Environment(), end: time.Now().Add(patience),
		}
		e.run(suspects)
		return e.Experiment
	})
}

type experiment struct {
	facts.Experiment
	*live
	step Step
	seen facts.Watch
	env  map[string]string
	end  time.Time
}

func (e *experiment) run(suspects Suspects) {
	const mostAlone = 8
	folders := e.folders(suspects.Caches)
	likely, others := e.variables(suspects)

	var groups [][]facts.Tweak
	// A driver can need one variable and be broken by another, so those that it reads go one by one.
	for _, tweak := range likely[:min(len(likely), mostAlone)] {
		groups = append(groups, []facts.Tweak{tweak})
	}
	if len(likely) > 1 {
		groups = append(groups, likely)
	}
	if slices.ContainsFunc(e.seen.Refusals, facts.Refusal.IsStoring) {
		groups = slices.Insert(groups, 0, folders)
	} else {
		groups = append(groups, folders)
	}

	for _, group := range groups {
		if e.try(group) && e.Cure == nil {
			e.Tried = append(e.Tried, slices.DeleteFunc(slices.Clone(group), e.wasTried)...)
		}
	}
	if e.try(others) && e.Cure == nil {
		e.Others = len(others)
	}
	if e.Cure == nil && e.stopped() { // what was left out is not ruled out
		e.Tried, e.Others = nil, 0
	}
}

func (e *experiment) wasTried(tweak facts.Tweak) bool { return slices.Contains(e.Tried, tweak) }

// try looks for the cure in a group, and reports whether it came to that.
func (e *experiment) try(group []facts.Tweak) bool {
	if len(group) == 0 || e.Cure != nil || e.stopped() {
		return false
	}
	if e.passes(group) {
		e.Cure = fewest(group, e.passes)
	}
	return true
}

func (e *experiment) stopped() bool { return e.Hung || time.Now().After(e.end) }

func (e *experiment) passes(tweaks []facts.Tweak) bool {
	if e.Hung {
		return false
	}
	step, change := e.step, facts.Tweaked(e.env, tweaks)
	step.Set, step.Unset, step.Scratch = change.Set, change.Unset, slices.Concat(step.Scratch, change.Scratch)
	result := e.workers.Repeat(e.ctx, step, false)
	if result.Gone {
		result = e.repeatRenamed(&step)
	}
	if result.Passed && step.Probe != "" && step.Probe != battery.Fresh { // or a cache could pass for a cure
		step.Probe, step.Scratch = battery.Fresh, slices.Concat(step.Scratch, e.Settings.CacheVariables)
		fresh := e.workers.Repeat(e.ctx, step, false)
		result.Passed, result.Hung = !fresh.Stopped, fresh.Hung
	}
	e.Hung = result.Hung
	return result.Passed
}

// repeatRenamed repeats a step on the device in the same place, since a variable can be part of a device's name.
func (e *experiment) repeatRenamed(step *Step) facts.Watch {
	listing, platforms := e.workers.List(e.ctx, step.Load, cl.Limits)
	at := step.Position
	if at.Platform >= len(platforms) || at.Device >= len(platforms[at.Platform].Devices) {
		return facts.Watch{Hung: listing.Hung()}
	}
	device := platforms[at.Platform].Devices[at.Device].Properties
	if device.Type() != step.Device.Type() || device.PCIAddress() != step.Device.PCIAddress() {
		return facts.Watch{}
	}
	step.Platform, step.Device = platforms[at.Platform].Properties, device
	return e.workers.Repeat(e.ctx, *step, false)
}

// folders points the variables that name a driver's working folders at an empty one, the gentlest first.
func (e *experiment) folders(caches []string) (tweaks []facts.Tweak) {
	names := slices.Clone(caches)
	for _, refusal := range e.seen.Refusals {
		if !refusal.IsStoring() {
			continue
		}
		names = append(names, keep(e.seen.Asked, func(name string) bool {
			return len(e.env[name]) > 1 && host.Within(refusal.Path, e.env[name]) && !slices.Contains(places, name)
		})...)
		names = append(names, keep(e.seen.Unset, func(name string) bool {
			return host.Matches(name, "*CACHE*DIR", "*CACHE*PATH", "*_T*MP*DIR")
		})...)
	}
	for _, name := range append(names, places...) {
		tweak := facts.Tweak{Variable: name, Fresh: true}
		value, set := e.env[name]
		if (value != "" || !set) && !slices.Contains(tweaks, tweak) {
			tweaks = append(tweaks, tweak)
		}
	}
	return tweaks
}

// variables unsets those that are set: first the ones that the driver is known or was seen to read.
func (e *experiment) variables(suspects Suspects) (likely, others []facts.Tweak) {
	for _, name := range searchPaths {
		for _, element := range facts.Elements(name, e.env[name]) {
			tweak := facts.Tweak{Variable: name, Element: element}
			if e.mayMatter(name, element) && !slices.Contains(likely, tweak) {
				likely = append(likely, tweak)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.env)) {
		isPlace := slices.Contains(places, name) || slices.Contains(suspects.Caches, name)
		switch {
		case slices.Contains(searchPaths, name) || host.Matches(name, suspects.Keep...) || (isPlace && e.env[name] != ""):
		case slices.Contains(e.seen.Asked, name) || host.Matches(name, suspects.Variables...):
			likely = append(likely, facts.Tweak{Variable: name})
		default:
			others = append(others, facts.Tweak{Variable: name})
		}
	}
	return likely, others
}

// mayMatter reports whether the driver can have got something from an element of a search path.
func (e *experiment) mayMatter(variable, element string) bool {
	switch {
	case variable == "LD_PRELOAD": // that is loaded before the watch begins
		return true
	case variable == "PATH" && (strings.HasPrefix(element, "/usr/bin") || strings.HasPrefix(element, "/bin")):
		return false
	case e.seen.Blind != "" || len(e.seen.Used) == 0:
		return variable == libraryPath
	}
	folder, _ := filepath.Abs(element)
	return slices.ContainsFunc(e.seen.Used, func(path string) bool { return host.Within(path, folder) })
}
