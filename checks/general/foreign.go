package general

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

var foreignLibrary = Rules.Add(checks.Rule{
	ID: "library.foreign", Severity: checks.Warning,
	Summary: "LD_LIBRARY_PATH or LD_PRELOAD breaks a driver",
	Why: "The variable puts libraries of another release, or of a conda environment, in place of those that the " +
		"driver was built with.",
	Advice:   "Unset the variable for OpenCL programs, or take the stale folder out of it.",
	Codes:    []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{checks.Hint("symbol lookup error").Where(`LLVM|clang`)},
})

var foreignLibraryCheck = &checks.Check{
	Name: "foreign-library", Needs: checks.NeedsDrivers, Run: foreignLibraries,
	Rules: []*checks.Rule{foreignLibrary},
}

func foreignLibraries(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.Drivers, func(d *facts.Driver) []checks.Finding {
		if d.Path == "" || d.Direct || (!m.DriverFails(d) && d.LoadError == "") {
			return nil
		}
		if interposedIn(m, d) != nil { // which says more
			return nil
		}
		for _, name := range []string{"LD_PRELOAD", "LD_LIBRARY_PATH"} {
			if m.Getenv(name) == "" {
				continue
			}
			f := foreignLibrary.Found("%s fails because of %s", m.Label(d), name).FixBy(checks.Unset{name})
			f = f.Seenf("%s=%s", name, m.Getenv(name)).Seen(d.LoadError)
			if f, cures := m.Confirm(f, m.Recovers(d)); cures {
				return one(f.At(checks.Library.OfDriver(d), checks.Setup.OfDriver(d)))
			}
		}
		return nil
	})
}
