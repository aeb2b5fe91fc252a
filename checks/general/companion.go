package general

import (
	"path/filepath"
	"regexp"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/library"
	"cldoctor/probe/worker"
)

// lacksCompiler reports whether a driver fails as it would without a part of its compiler.
func lacksCompiler(m *checks.Machine, d *probe.Driver) bool {
	return m.Ailing(d) && !slices.ContainsFunc(m.DevicesOf(d), func(d probe.Device) bool {
		fresh := d.Outcome(battery.Fresh)
		return fresh.Result == worker.Passed || fresh.Call != "clBuildProgram" && slices.ContainsFunc(d.Failures(), func(o worker.Outcome) bool { return o.Fault == nil })
	})
}

func companions(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Drivers {
		kind := m.KindOf(d)
		if kind == nil || !lacksCompiler(m, d) {
			continue
		}
		for _, companion := range kind.Companions {
			if f, faulty := diagnoseCompanion(m, d, companion); faulty {
				found = append(found, f.Explaining(m.Behind(d)...))
				break
			}
		}
	}
	return found
}

func diagnoseCompanion(m *checks.Machine, d *probe.Driver, companion checks.Companion) (checks.Finding, bool) {
	// The driver's own file says which name its release opens.
	names := checks.Filter(companion.Names, func(name string) bool {
		return len(m.Strings(d.File(), regexp.MustCompile(regexp.QuoteMeta(name)+"\x00"))) > 0
	})
	certain := len(names) > 0
	if !certain {
		names = companion.Names
	}
	for _, name := range names {
		if analysis := m.Companion(name, d.File()); analysis.Defect != library.Absent {
			analysis.Undefined = nil // the driver itself may supply them
			return diagnoseLibrary(m, d, analysis)
		}
	}
	f := companion.Missing.Holds().Seenf("%s opens %s at run time, and it is not on the search path", filepath.Base(d.File()), names[0])
	if path := search(m, d, names...); path != "" {
		f = onPath(m, f.Seenf("%s exists", path), d, []string{filepath.Dir(path)})
	} else if f.Remedy.Commands == nil {
		f = f.Run(m.Provider(names[0])...)
	}
	if !certain && f.Remedy.Proof != checks.Proven {
		return f.Guess().About(checks.OfDriver(d)), slices.ContainsFunc(m.DevicesOf(d), func(d probe.Device) bool { return d.Outcome(battery.Fresh).Call == "clBuildProgram" })
	}
	return f, true
}

var foreignLibrary = Rules.Add(checks.Rule{
	ID: "library.foreign", Severity: checks.Warning, Summary: "LD_LIBRARY_PATH or LD_PRELOAD breaks a driver",
	Why:      "The variable puts libraries of another release, or of a conda environment, in place of those that the driver was built with.",
	Advice:   "Unset the variable for OpenCL programs, or take the stale folder out of it.",
	Messages: []checks.Message{checks.Hint("symbol lookup error").Where(`LLVM|clang`)},
	Codes:    []cl.Status{cl.PlatformNotFound},
})

func foreignLibraries(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Drivers {
		if d.Path == "" || d.Direct || !m.Ailing(d) && d.LoadError == "" {
			continue
		}
		for _, name := range []string{"LD_PRELOAD", "LD_LIBRARY_PATH"} {
			if change, prove := m.Retry(d); m.Host.Env[name] != "" && prove(checks.Without(change, name)) == checks.Proven {
				found = append(found, foreignLibrary.Found("%s fails because of %s", m.Label(d), name).Seenf("%s=%s", name, m.Host.Env[name]).Seen(d.LoadError).
					Run(checks.Unset(name)).Proved(checks.Proven).Explaining(m.Behind(d)...).Explaining(checks.OfLibrary(d.Name)))
				break
			}
		}
	}
	return found
}
