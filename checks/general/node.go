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
	ID: "node.group", Severity: checks.Warning, Usual: true, Summary: "this user is not in the group that may use the GPU",
	Why:    "Drivers reach the GPU through a node in /dev. A desktop login often gets access by itself, while ssh, cron and services need the node's group.",
	Advice: "Join the node's group, then log out and in again.", Codes: nodeCodes,
	Messages: []checks.Message{
		checks.Sure(" is not member of ").Where(`group`).After("Permission denied"), checks.Hint("Permission denied").Where(gpuNodes),
	},
})

var nodeLogin = Rules.Add(checks.Rule{
	ID: "node.login-pending", Severity: checks.Warning, Summary: "the group was joined after this login",
	Why:    "A process keeps the groups that its login had. Desktop sessions, tmux and services can outlive a logout.",
	Advice: "Log out and in again, or restart the service.", Codes: nodeCodes,
	Messages: []checks.Message{checks.Hint(" is member of ").Where(`is member of "?(render|video)"? group`).After("Permission denied")},
})

var nodeRootOnly = Rules.Add(checks.Rule{
	ID: "node.root-only", Severity: checks.Warning, Summary: "only root may use the GPU's node",
	Why:    "No udev rule gives the node a group, so joining one cannot help. chmod would last only until the next boot.",
	Advice: "Add a udev rule that gives the node to the video group, join that group, then log out and in again.", Codes: nodeCodes,
	Messages: []checks.Message{checks.Sure("crw------- ").Where(gpuNodes)},
})

var nodeNotPassed = Rules.Add(checks.Rule{
	ID: "node.not-passed", Severity: checks.Warning, Usual: true, Summary: "the GPU's node was not passed into the container",
	Why:    "A container sees the host's hardware in /sys, and gets only the nodes that it was started with.",
	Advice: "Start the container with the node.", Codes: nodeCodes,
	Messages: []checks.Message{checks.Hint("No such file or directory").Where(gpuNodes)},
})

var nodeMissing = Rules.Add(checks.Rule{
	ID: "node.missing", Severity: checks.Warning, Summary: "the GPU's node does not exist or does not open",
	Why:    "A kernel driver is bound, but udev did not create its node, or the driver could not start the hardware, as when firmware is missing.",
	Advice: "Have udev create the node. If it is there and does not open, the kernel log says why.", Commands: []string{"sudo udevadm trigger"}, Codes: nodeCodes,
})

var nodeForbidden = Rules.Add(checks.Rule{
	ID: "node.forbidden", Severity: checks.Warning, Summary: "a cgroup or sandbox denies the GPU's node",
	Why: "The node's mode allows this user, and the kernel still refuses. Containers, batch schedulers and systemd's DeviceAllow " +
		"do that through the device cgroup, and so do SELinux and AppArmor.",
	Advice: "Ask for the GPU where this process is started: --device for a container, --gres for Slurm, DeviceAllow= for a service, or the security policy.",
	Codes:  nodeCodes,
	Messages: []checks.Message{
		checks.Hint("Operation not permitted").Where(gpuNodes), checks.Sure("avc: ").Where(`denied.*(name|path)="[^"]*(kfd|renderD|nvidia|mali).*tclass=chr_file( permissive=0|\s*$)`),
	},
})

// nodes gives one finding for each cause, with all the nodes that it affects.
func nodes(m *checks.Machine) (found []checks.Finding) {
	blocked, explains := map[*checks.Rule][]string{}, map[*checks.Rule][]checks.Subject{}
	for _, h := range needy(m) {
		if support := m.SupportFor(h); h.Driver != "" || support.Module == "" {
			for _, path := range support.Nodes {
				rule := nodeFault(m, m.Node(path))
				if explains[rule] = append(explains[rule], m.Blocks(h)...); !slices.Contains(blocked[rule], path) {
					blocked[rule] = append(blocked[rule], path)
				}
			}
		}
	}
	for _, rule := range []*checks.Rule{nodeNotPassed, nodeMissing, nodeRootOnly, nodeGroup, nodeLogin, nodeForbidden} {
		paths := blocked[rule]
		if paths == nil {
			continue
		}
		f := rule.Found("%s cannot be opened: %s", checks.Some(paths, 2), rule.Summary)
		for _, path := range paths {
			if node := m.Node(path); node.Mode == "" {
				f = f.Seenf("%s does not exist", path)
			} else {
				f = f.Seenf("%s has mode %s and group %s; opening it gives %s", path, node.Mode, groupOf(node), node.Error)
			}
		}
		found = append(found, nodeRemedy(m, f, rule, paths).About(checks.OfNode(paths[0])).Explaining(explains[rule]...))
	}
	return found
}

func nodeFault(m *checks.Machine, node host.Node) *checks.Rule {
	switch {
	case node.Error == "":
		return nil
	case node.Mode == "" && node.Error == host.NotFound && m.Host.Container != "":
		return nodeNotPassed
	case node.Error != host.Denied && node.Error != host.NotPermitted:
		return nodeMissing
	case node.Error == host.NotPermitted || m.Host.Root || node.AllMayUse || node.GroupMayUse && node.InProcess || node.Mode == "":
		return nodeForbidden
	case !node.GroupMayUse || node.GID == 0:
		return nodeRootOnly
	case node.InDatabase:
		return nodeLogin
	}
	return nodeGroup
}

// passing is the options that bring nodes into a container.
func passing(m *checks.Machine, paths []string) (options []string) {
	for _, h := range needy(m) {
		support := m.SupportFor(h)
		for _, path := range support.Nodes {
			if option := cmp.Or(support.PassWith, "--device "+path); slices.Contains(paths, path) && !slices.Contains(options, option) {
				options = append(options, option)
			}
		}
	}
	return options
}

func groupOf(node host.Node) string { return cmp.Or(node.Group, fmt.Sprint(node.GID)) }

func nodeRemedy(m *checks.Machine, f checks.Finding, rule *checks.Rule, paths []string) checks.Finding {
	groups := slices.Compact(slices.Sorted(slices.Values(checks.Map(paths, func(path string) string { return groupOf(m.Node(path)) }))))
	switch {
	case rule == nodeNotPassed && m.Host.Container == "flatpak":
		return f.Fix("Start the application with --device=all. The node must exist on the host before the sandbox starts.")
	case rule == nodeNotPassed:
		return f.Fix("Start the container with: " + strings.Join(passing(m, paths), " "))
	case rule == nodeGroup && m.Host.Container != "":
		return f.Fix("Start the container with: " + strings.Join(slices.Compact(checks.Map(paths, func(path string) string { return fmt.Sprint("--group-add ", m.Node(path).GID) })), " "))
	case rule == nodeGroup:
		return f.Run(checks.Sudo("usermod -aG", strings.Join(groups, ",")) + " " + m.UserWord())
	case rule == nodeLogin:
		return f.Fix(rule.Advice+" For this shell alone:", "newgrp "+checks.Quote(groups[0]))
	case rule == nodeRootOnly:
		commands := checks.Map(paths, func(path string) string {
			name := filepath.Base(path)
			return checks.WriteLine(m.Unused("/etc/udev/rules.d/99-"+name+"-video", ".rules"), `KERNEL=="`+name+`", MODE="0660", GROUP="video"`)
		})
		if !m.Exists("/etc/udev/rules.d") {
			commands = slices.Insert(commands, 0, "sudo mkdir -p /etc/udev/rules.d")
		}
		return f.Run(append(commands, "sudo udevadm control --reload && sudo udevadm trigger", "sudo usermod -aG video "+m.UserWord())...)
	}
	return f
}
