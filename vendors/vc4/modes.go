package vc4

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// VC4CL reaches the GPU in one of several ways, which the user and some variables choose.
// A variable counts even when it is set to 0.

func usesMailboxMemory(m *checks.Machine) bool {
	if m.IsSet("VC4CL_MEMORY_CMA", "VC4CL_MEMORY_VCSM") {
		return false
	}
	return m.Host.Root || m.IsSet("VC4CL_MEMORY_MAILBOX")
}

func usesCMA(m *checks.Machine) bool {
	return m.IsSet("VC4CL_MEMORY_CMA") || (!usesMailboxMemory(m) && !m.IsSet("VC4CL_MEMORY_VCSM"))
}

// nodes are those that VC4CL opens. /dev/mem is never to be given to a user, so needsRoot speaks for that.
func nodes(m *checks.Machine) []string {
	paths := []string{"/dev/vchiq"}
	if usesCMA(m) {
		paths = append(paths, "/dev/vcsm-cma")
	}
	if usesMailboxMemory(m) || m.IsSet("VC4CL_EXECUTE_MAILBOX") {
		paths = append(paths, "/dev/vcio")
	}
	if m.Host.Root {
		paths = append(paths, "/dev/mem")
	}
	return paths
}

var rootOnly = rules.Add(checks.Rule{
	ID: "vc4.needs-root", Severity: checks.Error,
	Summary: "this VC4CL works only for root",
	Why: "Builds from before May 2021, builds without libvcsm, some VC4CL_ switches and VC4CL_DEBUG=perf " +
		"need /dev/mem. Note that sudo drops LD_LIBRARY_PATH.",
	Advice:  "Run OpenCL programs with sudo, or build a current VC4CL with libraspberrypi-dev installed.",
	Actions: []checks.Action{checks.Manual("sudo cldoctor check")},
	Messages: []checks.Message{
		checks.Sure("[VC4CL] can't open /dev/mem"),
		checks.Sure("[VC4CL] This program should be run as root"),
	},
})

var needsRootCheck = &checks.Check{
	Name: "needs-root", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{rootOnly}, Run: needsRoot,
}

// needsRoot looks for a variable that is the reason, before the message alone is reported.
func needsRoot(m *checks.Machine) []checks.Finding {
	if m.Host.Root {
		return nil
	}
	return checks.Each(m, m.DriversOf(vc4cl), func(d *facts.Driver) []checks.Finding {
		signs := rootOnly.Signs(m.OutputOf(d)...)
		if len(signs) == 0 {
			return nil
		}
		f := rootOnly.Finding().Seen(signs...).At(checks.Setup.OfDriver(d))
		if names := variablesThatNeedRoot(m); len(names) > 0 {
			f = f.Fix("Unset the variable that forces a mode that needs root.", checks.Unset(names))
			f = m.Prove(f, m.Recovers(d))
		}
		return []checks.Finding{f}
	})
}

func variablesThatNeedRoot(m *checks.Machine) (names []string) {
	for _, name := range []string{"VC4CL_EXECUTE_REGISTER_POKING", "VC4CL_MEMORY_MAILBOX"} {
		if m.IsSet(name) {
			names = append(names, name)
		}
	}
	// The performance counters are read from the GPU's registers.
	debug := m.Getenv("VC4CL_DEBUG")
	if strings.Contains(debug, "perf") || strings.Contains(debug, "all") {
		names = append(names, "VC4CL_DEBUG")
	}
	return names
}
