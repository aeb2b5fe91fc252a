package general

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

var libraryCrash = Rules.Add(checks.Rule{
	ID: "library.crash", Severity: checks.Error, Certainty: checks.Inferred, Generic: true,
	Summary: "a library that is not the driver's own crashes when OpenCL is used",
	Why: "A preloaded library, a layer, or a library from a folder in LD_LIBRARY_PATH runs inside every program. " +
		"The crash was in its code, so another release of the driver need not help.",
	Advice: "Run OpenCL programs without that library.",
})

// Whereabouts is the evidence of where a crash happened. The crash may be nil.
func Whereabouts(crash *facts.Crash) (lines []string) {
	const mostFrames = 4
	frames := crash.Outside()
	switch {
	case crash == nil:
		return nil
	case crash.StackOverflow && len(frames) > 0:
		return []string{"a thread ran out of stack, with most of its last calls in " + frames[0].String()}
	case crash.StackOverflow:
		return []string{"a thread ran out of stack"}
	}
	frames = slices.CompactFunc(frames, func(a, b facts.Frame) bool { return a.Library == b.Library })
	for i, frame := range frames[:min(len(frames), mostFrames)] {
		switch {
		case i > 0:
			lines = append(lines, "called from "+frame.String())
		case frame == crash.Frames[0]:
			lines = append(lines, "it crashed in "+frame.String())
		default:
			lines = append(lines, "it crashed in "+filepath.Base(crash.Frames[0].Library)+", called from "+frame.String())
		}
	}
	if binding := crash.Interposed; binding != nil && !binding.Entered {
		lines = append(lines, describeBinding(*binding)...)
	}
	return lines
}

// Outsider is how a library came into a process, where neither the program nor a driver asked for it.
type Outsider struct {
	// Origin completes "which ...".
	Origin string
	// Removal keeps it out.
	Removal checks.Action
	// Preloaded means that its symbols come before those of all other libraries.
	Preloaded bool
}

const preloadFile = "/etc/ld.so.preload"

// OutsiderOf finds out whether a library was preloaded, is a layer, or came from LD_LIBRARY_PATH.
func OutsiderOf(m *checks.Machine, library string) (Outsider, bool) {
	is := func(name string) bool { return m.Stat(name).Real == library || m.Stat(m.Resolve(name)).Real == library }
	isDriver := slices.ContainsFunc(m.Drivers, func(d *facts.Driver) bool { return is(d.File()) })
	if library == "" || library == m.Loader.Real || isDriver {
		return Outsider{}, false
	}
	if preloaded := preloads(m.Getenv("LD_PRELOAD")); slices.ContainsFunc(preloaded, is) {
		removal := keeping("LD_PRELOAD", slices.DeleteFunc(preloaded, is))
		return Outsider{Origin: "LD_PRELOAD brings in", Removal: removal, Preloaded: true}, true
	}
	if slices.ContainsFunc(preloads(m.Read(preloadFile).Line()), is) {
		removal := checks.Manual("sudoedit %s # and take it out", preloadFile)
		return Outsider{Origin: preloadFile + " brings in", Removal: removal, Preloaded: true}, true
	}
	files := layerFiles(m)
	isLayer := func(file string) bool { return is(m.Read(file).Line()) }
	if slices.ContainsFunc(list(m, "OPENCL_LAYERS"), is) || slices.ContainsFunc(files, isLayer) {
		return Outsider{Origin: "is an OpenCL layer", Removal: checks.DisableLayers{Files: files}}, true
	}
	// A folder that also holds a driver is that driver's own.
	folder := filepath.Dir(library)
	holdsDriver := slices.ContainsFunc(m.Drivers, func(d *facts.Driver) bool {
		return strings.HasPrefix(m.Stat(d.File()).Real, folder+"/")
	})
	isFolder := func(element string) bool { return m.Stat(element).Real == folder }
	if folders := list(m, "LD_LIBRARY_PATH"); slices.ContainsFunc(folders, isFolder) && !holdsDriver {
		removal := keeping("LD_LIBRARY_PATH", slices.DeleteFunc(folders, isFolder))
		return Outsider{Origin: "comes from LD_LIBRARY_PATH", Removal: removal}, true
	}
	return Outsider{}, false
}

func preloads(text string) []string { return strings.Fields(strings.ReplaceAll(text, ":", " ")) }

// keeping leaves only these elements in a variable.
func keeping(variable string, elements []string) checks.Action {
	if len(elements) == 0 {
		return checks.Unset{variable}
	}
	return checks.Set{variable: strings.Join(elements, ":")}
}

// outsiderCrash words a crash in a library that is not the driver's own. It declines
// if there is no such library, or if a trial shows that it is not to blame.
func outsiderCrash(m *checks.Machine, who string, fault facts.Fault, goal checks.Goal) (checks.Finding, bool) {
	site, known := fault.Crash.Site()
	if !known {
		return checks.Finding{}, false
	}
	outsider, is := OutsiderOf(m, site.Library)
	if !is {
		return checks.Finding{}, false
	}
	f := libraryCrash.Found("%s, which %s, crashes when %s is used", filepath.Base(site.Library), outsider.Origin, who)
	f = m.Prove(f.Seen(Whereabouts(fault.Crash)...).FixBy(outsider.Removal), goal)
	if outsider.Preloaded {
		return f, !crashesAnyway(m, f, goal)
	}
	return f, f.Remedy.Proof != checks.ProofInsufficient // a driver that needs the folder owns what is in it
}

// crashesAnyway reports whether a process broke down in the trial of a finding's remedy too.
func crashesAnyway(m *checks.Machine, f checks.Finding, goal checks.Goal) bool {
	if f.Remedy.Proof != checks.ProofInsufficient {
		return false
	}
	trial := m.TrialOf(f, goal)
	crashes := func(d facts.Device) bool {
		return slices.ContainsFunc(d.SteadyFailures(), func(o facts.Outcome) bool { return o.Fault != nil })
	}
	return len(trial.Faults) > 0 || slices.ContainsFunc(trial.Devices(), crashes)
}

// CrashesOf lists the known places where a driver crashed, in a listing or on one of its devices.
func CrashesOf(m *checks.Machine, d *facts.Driver) (crashes []*facts.Crash) {
	for _, fault := range d.Faults {
		crashes = append(crashes, fault.Crash)
	}
	for _, device := range m.DevicesOf(d) {
		for _, outcome := range device.SteadyFailures() {
			if outcome.Fault != nil {
				crashes = append(crashes, outcome.Fault.Crash)
			}
		}
	}
	return checks.Filter(crashes, func(crash *facts.Crash) bool { return crash != nil })
}
