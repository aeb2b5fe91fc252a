package probe

import "cldoctor/probe/discover"

// Discover searches the machine for drivers and loaders by what they export.
// That can take seconds, so it is only for a machine that lacks a device.
func (m *Machine) Discover() discover.Result {
	switch l := m.live; {
	case m.Lookups.Discovered != nil:
	case l == nil:
		m.Unknowns++
		return discover.Result{}
	default:
		result := discover.Search(l.ctx, l.root, l.linker.Arch(), l.target.Environment(), l.LibraryFolders)
		m.Lookups.Discovered = &result
		m.Observations++
	}
	return *m.Lookups.Discovered
}
