package general

import (
	"path/filepath"
	"regexp"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/facts"
	"cldoctor/probe/library"
)

var runtimeLibraryCheck = &checks.Check{
	Name: "runtime-library", Needs: checks.NeedsDrivers, Run: runtimeLibraries, Borrows: true,
}

// runtimeLibraries looks at the libraries that a driver opens by itself, which are mostly its compiler.
func runtimeLibraries(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.Drivers, func(d *facts.Driver) []checks.Finding {
		kind := m.KindOf(d)
		if kind == nil || !mayLackCompiler(m, d) {
			return nil
		}
		for _, opened := range kind.Opens {
			if f, faulty := judgeRuntimeLibrary(m, d, opened); faulty {
				return one(f.Specific().At(checks.Setup.OfDriver(d)))
			}
		}
		return nil
	})
}

func failsToBuild(d facts.Device) bool { return d.Outcome(battery.Fresh).Call == "clBuildProgram" }

// mayLackCompiler reports whether a driver fails as it would without a part of its compiler.
func mayLackCompiler(m *checks.Machine, d *facts.Driver) bool {
	speaksAgainst := func(d facts.Device) bool {
		failsOtherwise := slices.ContainsFunc(d.Failures(), func(o facts.Outcome) bool { return o.Fault == nil })
		return d.Outcome(battery.Fresh).Result == facts.Passed || (!failsToBuild(d) && failsOtherwise)
	}
	return m.DriverFails(d) && !slices.ContainsFunc(m.DevicesOf(d), speaksAgainst)
}

func judgeRuntimeLibrary(m *checks.Machine, d *facts.Driver, opened checks.RuntimeLibrary) (checks.Finding, bool) {
	// The driver's own file says which name its release opens.
	names := checks.Filter(opened.Names, func(name string) bool {
		return len(m.Strings(d.File(), regexp.MustCompile(regexp.QuoteMeta(name)+"\x00"))) > 0
	})
	certain := len(names) > 0
	if !certain {
		names = opened.Names
	}
	for _, name := range names {
		if analysis := m.OpenedBy(d.File(), name); analysis.Defect != library.Absent {
			analysis.Undefined = nil // the driver itself may supply them
			return judgeLibrary(m, d, analysis)
		}
	}

	f := opened.Missing.Finding()
	f = f.Seenf("%s opens %s at run time, and it is not on the search path", filepath.Base(d.File()), names[0])
	if path := searchNear(m, d, names...); path != "" {
		f = extendingPath(m, f.Seenf("%s exists", path), d, []string{filepath.Dir(path)})
	} else if restored, lost := m.RestoringLibraries(f, d.File(), names...); lost {
		f = restored
	} else if opened.Missing.Actions == nil {
		f = f.FixBy(checks.FindPackage(names[0]))
	}
	if certain || f.Remedy.Proof == checks.ProofProven {
		return f, true
	}
	return f.Guess(), slices.ContainsFunc(m.DevicesOf(d), failsToBuild)
}
