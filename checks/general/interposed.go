package general

import (
	"fmt"
	"path/filepath"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

var interposed = Rules.Add(checks.Rule{
	ID: "library.interposed", Severity: checks.Error,
	Summary: "a symbol was bound to another library's copy, and the program crashed",
	Why: "The dynamic linker takes a symbol from the first library that exports it, and the program's own and " +
		"preloaded ones come before a driver's. A library with a private copy of libstdc++ or LLVM built in then " +
		"gets calls that were meant for another release, whose objects are laid out differently.",
	Advice: "Keep the two libraries out of one process, or have the right one loaded first.",
})

var interposedCheck = &checks.Check{
	Name: "interposed", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{interposed},
	Run: func(m *checks.Machine) []checks.Finding {
		return checks.Each(m, m.Drivers, func(d *facts.Driver) []checks.Finding { return interposedIn(m, d) })
	},
}

// Interposed words a crash whose Interposed is set.
func Interposed(m *checks.Machine, crash *facts.Crash) checks.Finding {
	binding := *crash.Interposed
	bound, caller, expected := filepath.Base(binding.Bound), filepath.Base(binding.Caller), filepath.Base(binding.Expected)
	f := interposed.Found("%s gets a function of %s from %s, and crashes there", caller, expected, bound)
	switch {
	case !binding.Entered:
		f = f.Titled("%s crashes because it gets symbols from %s, which has copies of them", caller, bound)
	case binding.Expected == binding.Caller:
		f = f.Titled("%s gets one of its own functions from %s, and crashes there", caller, bound)
	}
	if binding.Entered {
		f = f.Seen(describeBinding(binding)...)
	}
	f = f.Seen(Whereabouts(crash)...)
	if !binding.Certain() {
		f = f.Guess()
	}

	outsider, _ := OutsiderOf(m, binding.Bound)
	site, _ := crash.Site()
	switch {
	case outsider.Preloaded:
		return f.Fix("Do not preload "+bound+" into OpenCL programs.", outsider.Removal)
	case site.Program || !binding.Entered: // nothing comes before a program, and no order keeps variables apart
		return f.Fix(bound+" must keep its copy to itself. Link it with -Wl,--exclude-libs,ALL and without -rdynamic, "+
			"or send this to its maker. To see what it exports:", checks.Manual("nm -DC --defined-only %s", binding.Bound))
	}
	return f.Fix("Have "+expected+" loaded first. The lasting cure is a release of "+bound+
		" that keeps its copy to itself, or of "+caller+" that does not call it.",
		checks.Prepend{Variable: "LD_PRELOAD", Elements: []string{binding.Expected}})
}

func describeBinding(binding facts.Interposition) []string {
	symbol := "bound to another copy: " + binding.Symbol
	if binding.Others > 0 {
		symbol += fmt.Sprintf(", and %d more", binding.Others)
	}
	return []string{symbol, fmt.Sprintf("%s defines it, and so does %s, which %s does not depend on",
		binding.Expected, binding.Bound, filepath.Base(binding.Caller))}
}

// interposedIn declines where a trial shows that the driver crashes with the right copy too,
// and where nothing but a suspicion would take the place of the crash itself.
func interposedIn(m *checks.Machine, d *facts.Driver) []checks.Finding {
	crash, found := checks.First(CrashesOf(m, d), func(c *facts.Crash) bool { return c.Interposed != nil })
	if !found {
		return nil
	}
	f := m.Prove(Interposed(m, crash).Seen("driver: "+d.File()), m.Recovers(d))
	if crashesAnyway(m, f, m.Recovers(d)) || (f.Suspected && !crash.Loading) {
		return nil
	}
	return one(f.At(checks.Library.OfDriver(d), checks.Setup.OfDriver(d)))
}

// MetByWorkers reports whether a driver crashed on the same symbol without a person's program.
func MetByWorkers(m *checks.Machine, binding facts.Interposition) bool {
	same := func(c *facts.Crash) bool { return c.Interposed != nil && c.Interposed.Symbol == binding.Symbol }
	return slices.ContainsFunc(m.Drivers, func(d *facts.Driver) bool { return slices.ContainsFunc(CrashesOf(m, d), same) })
}
