package probe

import (
	"strings"

	"cldoctor/probe/host"
)

// These say who else uses the machine. They are for a running one on which a device has failed.

// UsersOf lists the processes that have one of the nodes open.
func (m *Machine) UsersOf(nodes ...string) host.Users {
	return observe(m, &m.Lookups.Users, strings.Join(nodes, ":"), func(l *live) host.Users { return l.root.UsersOf(nodes) })
}

// Memory is what is left of the host's.
func (m *Machine) Memory() host.Memory {
	return observe(m, &m.Lookups.Memory, "host", func(l *live) host.Memory { return l.root.Memory() })
}

// AskTool is what a vendor's query tool prints, or "". All of it goes into the report, so ask for no names.
func (m *Machine) AskTool(command ...string) string {
	if !m.Running() {
		return ""
	}
	return observe(m, &m.Lookups.Tools, strings.Join(command, " "), func(l *live) string {
		return l.running.AskTool(l.ctx, command)
	})
}
