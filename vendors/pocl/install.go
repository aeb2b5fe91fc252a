package pocl

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// These are the files that PoCL needs beside its library.

const noLinkerFound = `Executable "ld" doesn't exist`

var linkerRule = rules.Add(checks.Rule{
	ID:       "pocl.linker",
	Severity: checks.Error,
	Summary:  "PoCL cannot link kernels",
	Why: "PoCL runs the system's linker at a kernel's first launch, so builds succeed and launches abort. " +
		"Kernels that are in its cache still run.",
	Advice:   "Install the linker and the C compiler's support files.",
	Messages: []checks.Message{checks.Sure("Final linking of kernel"), checks.Sure(noLinkerFound)},
})

var toolchain = checks.Packages{
	checks.Debian: "binutils gcc libc6-dev",
	checks.Fedora: "binutils gcc glibc-devel",
	checks.Arch:   "binutils gcc",
	checks.SUSE:   "binutils gcc glibc-devel",
	checks.Alpine: "binutils gcc musl-dev",
}

var linkerCheck = &checks.Check{
	Name: "linker", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{linkerRule}, Run: linker,
}

func linker(m *checks.Machine) []checks.Finding {
	return checks.Each(m, failingDrivers(m), func(d *facts.Driver) []checks.Finding {
		// The whole output is quoted, since the linker's own complaint comes before PoCL's.
		output, fails := checks.First(m.OutputOf(d), func(text string) bool { return len(linkerRule.Signs(text)) > 0 })
		if !fails {
			return nil
		}
		f := linkerRule.Finding().Seen(output).At(checks.Setup.OfDriver(d))
		if !strings.Contains(output, noLinkerFound) || !m.Exists("/usr/bin/ld") {
			return []checks.Finding{f.FixBy(checks.Install{toolchain})}
		}
		f = f.Seen("/usr/bin/ld exists")
		f = f.Fix("Put the linker on the PATH.", checks.Prepend{Variable: "PATH", Elements: []string{"/usr/bin"}})
		return []checks.Finding{m.Prove(f, m.Recovers(d))}
	})
}

var incompleteRule = rules.Add(checks.Rule{
	ID:       "pocl.incomplete",
	Severity: checks.Warning,
	Summary:  "part of PoCL is not installed",
	Why:      "PoCL loads its CPU device and its library of built-in functions from files of their own.",
	Advice:   "Reinstall PoCL with all its parts. In conda the CPU device is the package pocl-cpu.",
	Codes:    []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{
		checks.Sure("libpocl-devices-").Where(`Loading .*(pthread|cpu)\.so failed`),
		checks.Sure("Kernel library file").Where(`doesn't exist`),
	},
})

var incompleteCheck = &checks.Check{
	Name: "incomplete", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{incompleteRule}, Run: incomplete,
}

// incomplete asks a silent PoCL why it has no device.
func incomplete(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.EmptyDrivers(driver), func(d *facts.Driver) []checks.Finding {
		verbose := facts.Change{Driver: d.File(), ListOnly: true}.Setting("POCL_DEBUG", "err,warn")
		signs := incompleteRule.Signs(m.Try(verbose).Output)
		if len(signs) == 0 {
			return nil
		}
		f := incompleteRule.Found("PoCL's CPU device is not installed").Seen(signs[0])
		return []checks.Finding{f.FixBy(checks.Reinstall(d.File())).At(checks.Setup.OfDriver(d))}
	})
}
