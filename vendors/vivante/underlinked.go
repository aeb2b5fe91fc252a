package vivante

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/library"
)

var underlinkedRule = rules.Add(checks.Rule{
	ID: "vivante.underlinked", Severity: checks.Error,
	Summary: "Vivante's libOpenCL needs libGAL, and does not link it",
	Why: "In old releases libOpenCL.so is the driver itself, and leaves its gc* symbols for the program to supply. " +
		"dlopen fails, and wrappers turn that into \"OpenCL library not found\".",
	Advice: "Link with -lOpenCL -Wl,--no-as-needed -lGAL. " +
		"A program that uses dlopen must open libGAL.so with RTLD_GLOBAL first. For an existing binary, preload it.",
	Messages: []checks.Message{
		checks.Sure("undefined symbol: gc").Where(`libOpenCL.*undefined symbol: gc(o[A-Z]|[A-Z]{3})`),
		checks.Sure("undefined reference to ").Where("undefined reference to .gc(o[A-Z]|[A-Z]{3})"),
	},
})

var underlinkedCheck = &checks.Check{
	Name: "underlinked", Needs: checks.NeedsFiles, Rules: []*checks.Rule{underlinkedRule, mismatch}, Run: underlinked,
}

func underlinked(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.Drivers, func(d *facts.Driver) []checks.Finding {
		unresolved, lacks := missingGALSymbols(m, d)
		if !lacks {
			return nil
		}
		f := explainSymbols(m, d, unresolved).Seen(d.LoadError, d.StrictError)
		// Nothing else shows such a libOpenCL to be Vivante's, so the second part ties it to the GPU.
		return []checks.Finding{f.At(checks.Library.OfDriver(d), checks.Setup.OfKind(runtime))}
	})
}

func hasUnderlinkedDriver(m *checks.Machine) bool {
	return slices.ContainsFunc(m.Drivers, func(d *facts.Driver) bool {
		_, lacks := missingGALSymbols(m, d)
		return lacks
	})
}

// missingGALSymbols finds a library of the driver's that uses libGAL's symbols, and gets them from nowhere.
func missingGALSymbols(m *checks.Machine, d *facts.Driver) (library.Unresolved, bool) {
	if m.Running() && d.LoadError == "" && d.StrictError == "" {
		return library.Unresolved{}, false
	}
	ofGAL := func(symbol string) bool { return strings.HasPrefix(symbol, "gco") }
	for _, unresolved := range slices.Backward(m.Library(d.Name).Undefined) {
		if slices.ContainsFunc(unresolved.Symbols, ofGAL) {
			return unresolved, true
		}
	}
	return library.Unresolved{}, false
}

func isGAL(path string) bool { return strings.HasPrefix(filepath.Base(path), "libGAL") }

// explainSymbols tells whether libGAL is merely not linked, is missing, or is of another release.
func explainSymbols(m *checks.Machine, d *facts.Driver, unresolved library.Unresolved) checks.Finding {
	f := underlinkedRule.Found("%s needs libGAL, and does not link it", unresolved.Library)
	var paths []string
	defined, needed := 0, len(unresolved.Symbols)
	for _, definer := range m.Definers(unresolved) {
		f = f.Seenf("%s defines %d of its %d undefined symbols", definer.Path, definer.Defines, needed)
		paths = append(paths, definer.Path)
		defined += definer.Defines
	}

	hasGAL := len(paths) > 0 || slices.ContainsFunc(m.Library(d.Name).Dependencies, isGAL)
	switch {
	case !hasGAL:
		f = f.Seen("no library here defines its gc* symbols")
		return f.Fix("Install libGAL.so from the same BSP release. In Yocto that is libgal-imx.")
	case defined < needed:
		f = mismatch.Found("Vivante's libraries come from different releases")
		return f.Seenf("%s needs symbols that no libGAL here has", unresolved.Library)
	}
	return tryPreloading(m, f, d, paths)
}

func tryPreloading(m *checks.Machine, f checks.Finding, d *facts.Driver, paths []string) checks.Finding {
	f = f.FixBy(checks.Prepend{Variable: "LD_PRELOAD", Elements: paths})
	goal := m.Lists(m.DevicesOf(d)).Through(d)
	m.Known(func() {
		trial := m.TrialOf(f, goal)
		for _, fault := range trial.Faults {
			f = f.Seen("with libGAL preloaded: " + fault.String())
		}
		if trial.Output != "" {
			f = f.Seen("with libGAL preloaded it printed:", checks.Indent(trial.Output))
		}
	})
	return m.Prove(f, goal)
}
