package probe

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// These questions tell for whom a verdict holds.

// nodesAndModules lists what loading a driver can bring into being.
func nodesAndModules(root host.Root) []string {
	return slices.Concat(root.Glob("/dev/*"), root.Glob("/dev/dri/*"), root.Glob("/sys/module/*"))
}

// Appeared lists the nodes and kernel modules that were not there before the drivers were loaded.
func (m *Machine) Appeared() []string {
	if m.live != nil && m.live.presentBefore != nil {
		isNew := func(path string) bool { return !slices.Contains(m.live.presentBefore, path) }
		m.Lookups.Appeared = keep(nodesAndModules(m.live.root), isNew)
		m.live.presentBefore = nil
	}
	return m.Lookups.Appeared
}

// DevicesWithout counts the devices that a driver lists alone, when some variables are not set.
func (m *Machine) DevicesWithout(driver *facts.Driver, variables ...string) int {
	key := driver.Name + " " + strings.Join(variables, " ")
	return observe(m, &m.Lookups.DevicesWithout, key, func(l *live) (count int) {
		load := m.loadAlone(driver)
		load.Library, load.Unset = driver.Name, variables
		if driver.Direct {
			load.Library = filepath.Base(driver.Name)
		}
		_, platforms := l.workers.List(l.ctx, load, cl.Identity)
		for _, platform := range platforms {
			count += len(platform.Devices)
		}
		return count
	})
}

// GroupsOf lists the numbers of a user's groups. It has none for a user whom /etc/passwd does not know.
func (m *Machine) GroupsOf(user string) []uint32 {
	return observe(m, &m.Lookups.Groups, user, func(l *live) []uint32 {
		groups := []uint32{}
		add := func(number string) {
			if gid, err := strconv.ParseUint(number, 10, 32); err == nil {
				groups = append(groups, uint32(gid))
			}
		}
		for line := range strings.Lines(l.root.Line("/etc/passwd")) {
			if fields := strings.Split(line, ":"); len(fields) > 3 && fields[0] == user {
				add(fields[3])
			}
		}
		for line := range strings.Lines(l.root.Line("/etc/group")) {
			fields := strings.Split(strings.TrimSpace(line), ":")
			if len(groups) > 0 && len(fields) > 3 && slices.Contains(strings.Split(fields[3], ","), user) {
				add(fields[2])
			}
		}
		return groups
	})
}
