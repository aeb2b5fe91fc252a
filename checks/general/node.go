package general

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

var nodeCodes = []cl.Status{cl.PlatformNotFound, cl.DeviceNotFound, cl.OutOfHostMemory}

const gpuNodes = `/dev/(kfd|dri/|mali|galcore|nvidia|vcio|vchiq|kgsl)|\b(kfd|mali0|galcore|renderD\d+)\s*$`

var nodeGroup = Rules.Add(checks.Rule{
	ID: "node.group", Severity: checks.Warning, Generic: true, Usual: true,
	Summary: "this user is not in the group that may use the GPU",
	Why: "Drivers reach the GPU through a node in /dev. A desktop login often gets access by itself, while ssh, " +
		"cron and services need the node's group.",
	Advice: "Join the node's group, then log out and in again.",
	Codes:  nodeCodes,
	Messages: []checks.Message{
		checks.Sure(" is not member of ").Where(`group`).After("Permission denied"),
		checks.Hint("Permission denied").Where(gpuNodes),
	},
})

var nodeLogin = Rules.Add(checks.Rule{
	ID: "node.login-pending", Severity: checks.Warning, Generic: true,
	Summary: "the group was joined after this login",
	Why: "A process keeps the groups that its login had. Desktop sessions, tmux and services can outlive a " +
		"logout.",
	Advice: "Log out and in again, or restart the service.",
	Codes:  nodeCodes,
	Messages: []checks.Message{
		checks.Hint(" is member of ").Where(`is member of "?(render|video)"? group`).After("Permission denied"),
	},
})

var nodeRootOnly = Rules.Add(checks.Rule{
	ID: "node.root-only", Severity: checks.Warning, Generic: true,
	Summary: "only root may use the GPU's node",
	Why: "No udev rule gives the node a group, so joining one cannot help. chmod would last only until the next " +
		"boot.",
	Advice:   "Add a udev rule that gives the node to the video group, join that group, then log out and in again.",
	Codes:    nodeCodes,
	Messages: []checks.Message{checks.Sure("crw------- ").Where(gpuNodes)},
})

var nodeNotPassed = Rules.Add(checks.Rule{
	ID: "node.not-passed", Severity: checks.Warning, Certainty: checks.Inferred, Generic: true, Usual: true,
	Summary:  "the GPU's node was not passed into the container",
	Why:      "A container sees the host's hardware in /sys, and gets only the nodes that it was started with.",
	Advice:   "Start the container with the node.",
	Codes:    nodeCodes,
	Messages: []checks.Message{checks.Hint("No such file or directory").Where(gpuNodes)},
})

var nodeMissing = Rules.Add(checks.Rule{
	ID: "node.missing", Severity: checks.Warning, Certainty: checks.Inferred, Generic: true,
	Summary: "the GPU's node does not exist or does not open",
	Why: "A kernel driver is bound, but udev did not create its node, or the driver could not start the " +
		"hardware, as when firmware is missing.",
	Advice:  "Have udev create the node. If it is there and does not open, the kernel log says why.",
	Actions: []checks.Action{checks.Manual("sudo udevadm trigger")},
	Codes:   nodeCodes,
})

var nodeForbidden = Rules.Add(checks.Rule{
	ID: "node.forbidden", Severity: checks.Warning, Generic: true,
	Summary: "a cgroup or sandbox denies the GPU's node",
	Why: "The node's mode allows this user, and the kernel still refuses. Containers, batch schedulers and " +
		"systemd's DeviceAllow do that through the device cgroup, and so do SELinux and AppArmor.",
	Advice: "Ask for the GPU where this process is started: --device for a container, --gres for Slurm, " +
		"DeviceAllow= for a service, or the security policy.",
	Codes: nodeCodes,
	Messages: []checks.Message{
		checks.Hint("Operation not permitted").Where(gpuNodes),
		checks.Sure("avc: ").
			Where(`denied.*(name|path)="[^"]*(kfd|renderD|nvidia|mali).*tclass=chr_file( permissive=0|\s*$)`),
	},
})

var nodeRules = []*checks.Rule{nodeNotPassed, nodeMissing, nodeRootOnly, nodeGroup, nodeLogin, nodeForbidden}

var nodeCheck = &checks.Check{Name: "node", Needs: checks.NeedsDrivers, Run: nodes, Rules: nodeRules}

// nodes gives one finding for each cause, with all the nodes that it affects.
func nodes(m *checks.Machine) []checks.Finding {
	return checks.Each(m, nodeRules, func(rule *checks.Rule) []checks.Finding {
		var paths []string
		var hardware []host.Hardware
		for _, h := range notWorking(m) {
			for _, path := range neededNodes(m, h) {
				if !hasFault(m, path, rule) {
					continue
				}
				hardware = append(hardware, h)
				if !slices.Contains(paths, path) {
					paths = append(paths, path)
				}
			}
		}
		if paths == nil {
			return nil
		}
		return one(closedNodes(m, rule, paths, hardware).At(checks.Map(hardware, checks.DeviceNode.OfHardware)...))
	})
}

// Node says why a node that exists does not open, whatever hardware it is for.
func Node(m *checks.Machine, path string) (f checks.Finding, closed bool) {
	rule := nodeFault(m, path, m.Node(path))
	if rule == nil {
		return f, false
	}
	return closedNodes(m, rule, []string{path}, nil), true
}

func closedNodes(m *checks.Machine, rule *checks.Rule, paths []string, hardware []host.Hardware) checks.Finding {
	f := rule.Found("%s cannot be opened: %s", checks.Some(paths, 2), rule.Summary)
	f = f.Seen(checks.Map(paths, func(path string) string { return describeNode(path, m.Node(path)) })...)
	return nodeRemedy(m, f, paths, hardware)
}

// neededNodes has none for hardware that waits for the kernel driver which makes them.
func neededNodes(m *checks.Machine, h host.Hardware) []string {
	support := m.SupportFor(h)
	if h.Driver == "" && support.Module != "" {
		return nil
	}
	return support.Nodes
}

// hasFault is false for a node that a saved report did not look at.
func hasFault(m *checks.Machine, path string, rule *checks.Rule) bool {
	var node host.Node
	return m.Known(func() { node = m.Node(path) }) && nodeFault(m, path, node) == rule
}

func nodeFault(m *checks.Machine, path string, node host.Node) *checks.Rule {
	keptOut := m.Host.Container != ""
	if m.Position != nil && m.Position.Shell.Tested {
		keptOut = m.Position.Shell.Nodes[path].Mode != "" && !slices.Contains(m.Position.Shell.Created, path)
	}
	exists := node.Mode != ""
	modeAllows := m.Host.Root || node.AllMayUse || (node.GroupMayUse && node.InProcess)
	switch {
	case node.Error == "":
		return nil
	case !exists && node.Error == host.NotFound && keptOut:
		return nodeNotPassed
	case node.Error != host.Denied && node.Error != host.NotPermitted:
		return nodeMissing
	case node.Error == host.NotPermitted || modeAllows || !exists:
		return nodeForbidden
	case !node.GroupMayUse || node.GID == 0:
		return nodeRootOnly
	case node.InDatabase:
		return nodeLogin
	}
	return nodeGroup
}

func describeNode(path string, node host.Node) string {
	if node.Mode == "" {
		return path + " does not exist"
	}
	return fmt.Sprintf("%s has mode %s and group %s; opening it gives %s", path, node.Mode, groupOf(node), node.Error)
}

func groupOf(node host.Node) string { return cmp.Or(node.Group, fmt.Sprint(node.GID)) }

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func nodeRemedy(m *checks.Machine, f checks.Finding, paths []string, hardware []host.Hardware) checks.Finding {
	const start = "Start the container with: "
	blocked := checks.Map(paths, m.Node)
	groups := distinct(checks.Map(blocked, groupOf))
	keptOut := f.Is(nodeNotPassed) || f.Is(nodeForbidden)
	switch {
	case m.Unit() != "" && (keptOut || f.Is(nodeGroup) || f.Is(nodeLogin)):
		return forUnit(m, f, paths, groups)
	case f.Is(nodeNotPassed) && m.InFlatpak():
		return forFlatpak(m, f, paths)
	case keptOut && m.Position != nil && m.Position.Snap != "":
		return f.Fix("Connect the snap to the GPU.", checks.Manual("sudo snap connect %s", m.Position.Snap+":opengl"))
	case f.Is(nodeNotPassed) && m.Host.Container == "sandbox":
		options := checks.Map(paths, func(path string) string { return "--dev-bind " + path + " " + path })
		return f.Fix("Bring the node into the sandbox. For bubblewrap that is: " + strings.Join(options, " "))
	case f.Is(nodeNotPassed):
		return f.Fix(start + strings.Join(deviceOptions(m, paths, hardware), " "))
	case f.Is(nodeGroup) && (m.InFlatpak() || m.Host.Container == "sandbox"): // these have the groups of the login
		return f.Fix("On the host, join the node's group, then log out and in again. ls -l shows the group there.")
	case f.Is(nodeGroup) && m.Host.Container != "":
		options := checks.Map(blocked, func(node host.Node) string { return fmt.Sprint("--group-add ", node.GID) })
		return f.Fix(start + strings.Join(distinct(options), " "))
	case f.Is(nodeGroup):
		return f.FixBy(checks.JoinGroups(groups))
	case f.Is(nodeLogin) && m.Position == nil:
		return f.Advise("For this shell alone:").FixBy(checks.Manual("newgrp %s", groups[0]))
	case f.Is(nodeRootOnly):
		reload := checks.Manual("sudo udevadm control --reload && sudo udevadm trigger")
		return f.FixBy(checks.Map(paths, udevRule)...).AlsoBy(reload, checks.JoinGroups{"video"})
	}
	return f
}

// forUnit is the drop-in that gives a service the nodes.
func forUnit(m *checks.Machine, f checks.Finding, paths, groups []string) checks.Finding {
	// ProtectClock= brings a list of allowed devices with it.
	policy := checks.Filter(m.Position.Settings, func(setting string) bool {
		return strings.HasPrefix(setting, "Device") || strings.HasPrefix(setting, "ProtectClock=")
	})
	dropIn := checks.DropIn{Unit: m.Unit()}
	switch {
	case f.Is(nodeLogin):
		return f.Fix("Restart the service.", checks.Manual("sudo systemctl restart %s", m.Unit()))
	case f.Is(nodeGroup):
		return f.Fix("Give the service the node's group.", checks.JoinGroups(groups))
	case f.Is(nodeNotPassed) && slices.Contains(m.Position.Settings, "PrivateDevices=yes"):
		f = f.Titled("PrivateDevices= hides %s from %s", checks.Some(paths, 2), m.Unit())
		dropIn.Settings = []string{"PrivateDevices=no"}
	case f.Is(nodeNotPassed):
		f = f.Titled("the mounts of %s hide %s", m.Unit(), checks.Some(paths, 2))
		dropIn.Settings = []string{"BindPaths=" + strings.Join(paths, " ")}
	case len(policy) == 0:
		return f.Seen(checks.Map(m.Position.Settings, checks.Indent)...)
	}
	if len(policy) > 0 {
		f = f.Seen("the unit has " + strings.Join(policy, ", "))
		for _, path := range paths {
			dropIn.Settings = append(dropIn.Settings, "DeviceAllow="+path+" rw")
		}
	}
	return f.Fix("Give the service the GPU in a drop-in.", dropIn)
}

// forFlatpak is the permission that brings the nodes. Which nodes dri has beyond /dev/dri depends on Flatpak's release.
func forFlatpak(m *checks.Machine, f checks.Finding, paths []string) checks.Finding {
	option := "--device=dri"
	if slices.ContainsFunc(paths, func(path string) bool { return !host.Matches(path, "/dev/dri/*", "/dev/nvidia*") }) {
		option = "--device=all"
	}
	return f.Fix("On the host, give the Flatpak the GPU. The node must exist there before the sandbox starts.",
		checks.Override{ID: m.FlatpakID(), Options: []string{option}})
}

func udevRule(path string) checks.Action {
	name := filepath.Base(path)
	return checks.NewFile{
		Path: "/etc/udev/rules.d/99-" + name + "-video.rules",
		Line: `KERNEL=="` + name + `", MODE="0660", GROUP="video"`,
	}
}

// deviceOptions are those that bring nodes into a container.
func deviceOptions(m *checks.Machine, paths []string, hardware []host.Hardware) (options []string) {
	for _, h := range hardware {
		support := m.SupportFor(h)
		for _, path := range support.Nodes {
			option := cmp.Or(support.PassWith, "--device "+path)
			if slices.Contains(paths, path) && !slices.Contains(options, option) {
				options = append(options, option)
			}
		}
	}
	return options
}
