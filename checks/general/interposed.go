package general

import (
	"path/filepath"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

var interposed = Rules.Add(checks.Rule{
	ID: "library.interposed", Severity: checks.Error,
	Summary: "a call was bound to another library's copy of a function, and crashed there",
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
	site, _ := crash.Site()
	binding := crash.Interposed
	bound, caller, expected := filepath.Base(site.Library), filepath.Base(binding.Caller), filepath.Base(binding.Expected)
	f := interposed.Found("%s gets a function of %s from %s, and crashes there", caller, expected, bound)
	if binding.Expected == binding.Caller {
		f = f.Titled("%s gets one of its own functions from %s, and crashes there", caller, bound)
	}
	f = f.Seen("the symbol: "+binding.Symbol).Seenf("%s defines it, and so does %s", binding.Expected, site.Library)
	f = f.Seenf("%s does not depend on %s", caller, bound).Seen(Whereabouts(crash)...)
	if binding.Weak { // the copies may well be the same
		f = f.Guess()
	}

	if site.Program {
		return f.Fix("No library can come before the program itself. Link it with -Wl,--exclude-libs,ALL and "+
			"without -rdynamic, or send this to its maker. To see what it exports:",
			checks.Manual("nm -DC --defined-only %s", site.Library))
	}
	if outsider, is := OutsiderOf(m, site.Library); is && outsider.Preloaded {
		return f.Fix("Do not preload "+bound+" into OpenCL programs.", outsider.Removal)
	}
	return f.Fix("Have "+expected+" loaded first. The lasting cure is a release of "+bound+
		" that keeps its copy to itself, or of "+caller+" that does not call it.",
		checks.Prepend{Variable: "LD_PRELOAD", Elements: []string{binding.Expected}})
}

// interposedIn declines where a trial shows that the driver crashes with the right copy too.
func interposedIn(m *checks.Machine, d *facts.Driver) []checks.Finding {
	crash, found := checks.First(crashesOf(m, d), func(c *facts.Crash) bool { return c.Interposed != nil })
	if !found {
		return nil
	}
	f := m.Prove(Interposed(m, crash).Seen("driver: "+d.File()), m.Recovers(d))
	if crashesAnyway(m, f, m.Recovers(d)) {
		return nil
	}
	return one(f.At(checks.Library.OfDriver(d), checks.Setup.OfDriver(d)))
}

// MetByWorkers reports whether a driver crashed on the same symbol without a person's program.
func MetByWorkers(m *checks.Machine, binding facts.Interposition) bool {
	same := func(c *facts.Crash) bool { return c.Interposed != nil && c.Interposed.Symbol == binding.Symbol }
	return slices.ContainsFunc(m.Drivers, func(d *facts.Driver) bool { return slices.ContainsFunc(crashesOf(m, d), same) })
}
