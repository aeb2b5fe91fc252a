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
	rule := nodeFault(m, m.Node(path))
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
	return m.Known(func() { node = m.Node(path) }) && nodeFault(m, node) == rule
}

func nodeFault(m *checks.Machine, node host.Node) *checks.Rule {
	exists := node.Mode != ""
	modeAllows := m.Host.Root || node.AllMayUse || (node.GroupMayUse && node.InProcess)
	switch {
	case node.Error == "":
		return nil
	case !exists && node.Error == host.NotFound && m.Host.Container != "":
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
	switch {
	case f.Is(nodeNotPassed) && m.Host.Container == "flatpak":
		return f.Fix("Start the application with --device=all. The node must exist on the host before the sandbox starts.")
	case f.Is(nodeNotPassed):
		return f.Fix(start + strings.Join(deviceOptions(m, paths, hardware), " "))
	case f.Is(nodeGroup) && m.Host.Container != "":
		options := checks.Map(blocked, func(node host.Node) string { return fmt.Sprint("--group-add ", node.GID) })
		return f.Fix(start + strings.Join(distinct(options), " "))
	case f.Is(nodeGroup):
		return f.FixBy(checks.JoinGroups(groups))
	case f.Is(nodeLogin):
		return f.Advise("For this shell alone:").FixBy(checks.Manual("newgrp %s", groups[0]))
	case f.Is(nodeRootOnly):
		reload := checks.Manual("sudo udevadm control --reload && sudo udevadm trigger")
		return f.FixBy(checks.Map(paths, udevRule)...).AlsoBy(reload, checks.JoinGroups{"video"})
	}
	return f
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
