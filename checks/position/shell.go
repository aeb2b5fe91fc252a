package position

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var rootOnly = Rules.Add(checks.Rule{
	ID: "shell.root", Severity: checks.Info,
	Summary: "the GPU works for root, and not for every user",
	Why: "Root opens any node. Others need its group, unless a desktop login gives them access, which it does " +
		"not for ssh, cron and services.",
	Advice:  "Check as the user that the application runs as.",
	Actions: []checks.Action{checks.Manual("sudo cldoctor check --user NAME")},
})

var byVariable = Rules.Add(checks.Rule{
	ID: "shell.variable", Severity: checks.Info,
	Summary: "a device is there only by a variable of this shell",
	Why:     "Services, cron, sudo, sandboxes and programs from the desktop's menu do not get a shell's variables.",
	Advice: "Set it for the application too: in /etc/environment for logins, with Environment= for a service, " +
		"or with flatpak override --env.",
})

// Provisos say, for a verdict's summary, for whom it does not hold.
func Provisos(findings []checks.Finding) (provisos []string) {
	has := func(rule *checks.Rule) bool {
		return slices.ContainsFunc(findings, func(f checks.Finding) bool { return f.Is(rule) })
	}
	if has(rootOnly) {
		provisos = append(provisos, "not for every user")
	}
	if has(byVariable) {
		provisos = append(provisos, "not all without this shell's variables")
	}
	return provisos
}

var rootCheck = &checks.Check{
	Name: "root", Needs: checks.NeedsDrivers, Run: inShell(asRoot), Rules: []*checks.Rule{rootOnly},
}

func asRoot(m *checks.Machine) []checks.Finding {
	if !m.Host.Root {
		return nil
	}
	closed := checks.Filter(nodesInUse(m), func(path string) bool { return !m.Node(path).AllMayUse })
	if len(closed) == 0 {
		return nil
	}
	f := rootOnly.Finding()
	var groups, lacking []string
	for _, path := range closed {
		node := m.Node(path)
		group := cmp.Or(node.Group, fmt.Sprint(node.GID))
		f = f.Seenf("%s has mode %s and group %s", path, node.Mode, group)
		if !node.GroupMayUse || node.GID == 0 {
			return one(f.Titled("the GPU works for root, and no group may use it"))
		}
		groups = append(groups, group)
		if !node.InDatabase {
			lacking = append(lacking, group)
		}
	}
	f = f.Titled("the GPU works for root, and not for users outside the group %s", strings.Join(distinct(groups), " and "))
	if m.Host.Sudo && lacking != nil {
		f = f.Seen("the user who called sudo is outside it")
		f = f.Fix("To use it without sudo, join the group, then log out and in again.", checks.JoinGroups(distinct(lacking)))
	}
	return one(f)
}

var variableCheck = &checks.Check{
	Name: "variable", Needs: checks.NeedsDrivers, Run: inShell(onlyByVariable), Rules: []*checks.Rule{byVariable},
}

func onlyByVariable(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Drivers {
		devices := m.DevicesOf(d)
		works := func(device facts.Device) bool { return device.RunsKernels() && m.TypeOf(device) != cl.Simulator }
		if m.DriverFails(d) || !slices.ContainsFunc(devices, works) {
			continue
		}
		names := neededVariables(m, d)
		if len(names) == 0 {
			continue
		}
		f := byVariable.Found("%s is there only by this shell's %s", devices[0].Name(), strings.Join(names, " and "))
		if len(devices) > 1 {
			f = f.Titled("%s has all its devices only by this shell's %s", m.Label(d), strings.Join(names, " and "))
		}
		for _, name := range names {
			f = f.Seenf("%s=%s", name, m.Getenv(name))
		}
		found = append(found, f.Seen("services, sudo and programs from the desktop's menu go without"))
	}
	return found
}

// neededVariables names those without which a driver has fewer devices. It lists again only if one could matter.
func neededVariables(m *checks.Machine, d *facts.Driver) (needed []string) {
	if variable := m.Loader.Variable; variable != "" && !registeredAnyway(m, d) {
		needed = append(needed, variable)
	}
	var suspects []string
	if kind := m.KindOf(d); kind != nil {
		vendor := kind.Vendor()
		// Without one that assigns GPUs, the listing would reach another job's.
		spared := slices.Concat(vendor.Assigning, vendor.Inert)
		for name := range m.Host.Env {
			if host.Matches(name, vendor.Variables...) && !slices.Contains(spared, name) {
				suspects = append(suspects, name)
			}
		}
	}
	if loadsFromPath(m, d) {
		suspects = append(suspects, libraryPath)
	}
	slices.Sort(suspects)
	fewer := func(names ...string) bool { return m.DevicesWithout(d, names...) < len(m.DevicesOf(d)) }
	if len(suspects) == 0 || !fewer(suspects...) {
		return needed
	}
	return append(needed, checks.Filter(suspects, func(name string) bool { return fewer(name) })...)
}

func registeredAnyway(m *checks.Machine, d *facts.Driver) bool {
	for _, entry := range m.Registry(m.Loader.Folder).Entries {
		if entry.Real == m.Stat(d.File()).Real {
			return true
		}
	}
	return !strings.HasPrefix(d.Source, "/") && d.Source != m.Loader.Variable // another variable has its own finding
}

const libraryPath = "LD_LIBRARY_PATH"

func loadsFromPath(m *checks.Machine, d *facts.Driver) bool {
	for folder := range strings.SplitSeq(m.Getenv(libraryPath), ":") {
		inside := func(path string) bool { return host.Within(path, folder) }
		if folder != "" && (inside(d.File()) || slices.ContainsFunc(m.Library(d.Name).Dependencies, inside)) {
			return true
		}
	}
	return false
}
