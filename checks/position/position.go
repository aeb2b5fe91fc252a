// Package position says for whom a verdict holds: how an application's position differs from the shell,
// what in the shell is not everybody's, and what the files of installed services and sandboxes rule out.
package position

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

// Rules are this package's findings.
var Rules checks.Rules

// Checks are its checks, in no particular order.
var Checks = []*checks.Check{
	differenceCheck, withheldCheck, flatpakDriverCheck,
	rootCheck, variableCheck, createdCheck, twoDriversCheck,
	unitCheck, earlyCheck, flatpakCheck, snapCheck,
}

func one(f checks.Finding) []checks.Finding { return []checks.Finding{f} }

// inShell makes a check of a plain check alone. It is silent on a saved report that lacks the facts, since nothing
// that it finds is a fault of the shell.
func inShell(run func(*checks.Machine) []checks.Finding) func(*checks.Machine) []checks.Finding {
	return func(m *checks.Machine) (found []checks.Finding) {
		if m.Request.Command != checks.CheckCommand || m.Position != nil || !m.Known(func() { found = run(m) }) {
			return nil
		}
		return found
	}
}

// working lists the hardware on which this check has a device.
func working(m *checks.Machine) []host.Hardware { return checks.Filter(m.Hardware, m.Works) }

// nodesInUse lists the nodes of that hardware.
func nodesInUse(m *checks.Machine) (paths []string) {
	for _, h := range working(m) {
		paths = append(paths, m.SupportFor(h).Nodes...)
	}
	return checks.Filter(distinct(paths), func(path string) bool { return m.Node(path).Error == "" })
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
