package position

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

var created = Rules.Add(checks.Rule{
	ID: "node.created", Severity: checks.Info, Certainty: checks.Inferred,
	Summary: "a node or kernel module came into being only when cldoctor loaded the driver",
	Why: "Some drivers set up their part of the kernel on first use, as root or through a setuid helper. A service " +
		"or sandbox that cannot do that finds no device after each boot, until somebody runs a program such as clinfo.",
	Advice: "If a service, container or sandbox finds no device after a boot, have root do this before it starts.",
})

var createdCheck = &checks.Check{
	Name: "created", Needs: checks.NeedsDrivers, Run: inShell(createdByProbing), Rules: []*checks.Rule{created},
}

func createdByProbing(m *checks.Machine) []checks.Finding {
	for _, h := range working(m) {
		support := m.SupportFor(h)
		// Something else may have been plugged in or loaded meanwhile.
		paths := checks.Filter(m.Appeared(), func(path string) bool {
			return slices.Contains(support.Nodes, path) || (h.Driver != "" && strings.HasPrefix(filepath.Base(path), h.Driver))
		})
		// The vendor has a finding of its own for a missing helper.
		if len(paths) == 0 || (m.Host.Root && support.NodeMaker != "" && !hasNodeMaker(m, h)) {
			continue
		}
		f := created.Found("%s did not exist until this check loaded the driver", checks.Some(paths, 2)).Seen(paths...)
		f = f.FixBy(checks.Manual("sudo" + strings.TrimPrefix(" "+nodeMaker(m, h), " "+onPath)))
		var actions []checks.Action
		for _, s := range services(m) {
			// One that looks at its start, and could make the node, would have made it by now.
			if s.enabled && (s.looksOnce || s.isOn("NoNewPrivileges")) {
				f = f.As(checks.Warning).Seenf("%s starts at boot, and has so far gone without", s.name)
				actions = append(actions, beforeStart(m, s.name, h))
			}
		}
		if actions != nil {
			f = f.Fix("Have root set it up before the service starts.", actions...)
		}
		for _, app := range flatpaks(m) {
			f = f.Seenf("the Flatpak %s gets only the nodes that exist when it starts", app.id)
		}
		return one(f)
	}
	return nil
}

// createdByShell is for a position that had to do without a node which the shell's check then made.
func createdByShell(m *checks.Machine) checks.Finding {
	paths := m.Position.Shell.Created
	f := created.Found("%s did not exist for %s, and appeared when the shell loaded the driver",
		checks.Some(paths, 2), m.Whom())
	f = f.As(checks.Warning).Fix("Start the application again. After each boot, root must load the driver before it starts.")
	for _, h := range m.Hardware {
		if !slices.ContainsFunc(m.SupportFor(h).Nodes, func(node string) bool { return slices.Contains(paths, node) }) {
			continue
		}
		f = f.At(checks.DeviceNode.OfHardware(h))
		if m.Unit() != "" {
			f = f.Fix("Have root set it up before the service starts.", beforeStart(m, m.Unit(), h))
		}
	}
	return f
}

func hasNodeMaker(m *checks.Machine, h host.Hardware) bool {
	program, _, _ := strings.Cut(m.SupportFor(h).NodeMaker, " ")
	return program != "" && m.Exists(program)
}

const onPath = "/usr/bin/env"

// nodeMaker is a command with which root brings the nodes into being. Any program that loads the driver is one.
func nodeMaker(m *checks.Machine, h host.Hardware) string {
	if hasNodeMaker(m, h) {
		return m.SupportFor(h).NodeMaker
	}
	return onPath + " cldoctor devices"
}

// beforeStart runs that as root, free of the unit's confinement, and lets the service start whatever comes of it.
func beforeStart(m *checks.Machine, unit string, h host.Hardware) checks.Action {
	return checks.DropIn{Unit: unit, Settings: []string{"ExecStartPre=-+" + nodeMaker(m, h)}}
}
