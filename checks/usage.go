package checks

import (
	"slices"

	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Usage is how much of a device is taken, and by whom.
type Usage struct {
	// Memory is its own, if it has any, and Source what told of that.
	Memory host.Pool
	Source string
	// Users have its nodes open.
	Users host.Users
	// Unseen is the bytes of each user that the driver knows, and that has no PID in this namespace.
	Unseen  []uint64
	Sharing Sharing
	// Setting is the vendor's word for Sharing, Share the command that changes it, and Show one that lists the users.
	Setting     string
	Share, Show Action
}

// Sharing is how many processes a device admits at a time; "" is unknown.
type Sharing string

// The ways of sharing.
const (
	Shared     Sharing = "shared"
	Exclusive  Sharing = "exclusive"
	Prohibited Sharing = "prohibited"
)

// Account gives a user the bytes that the driver accounts to a PID. The driver counts
// in the host's namespace, so the number is believed only of a process that has the node open.
func (u *Usage) Account(pid int, bytes uint64) {
	i := slices.IndexFunc(u.Users.Processes, func(p host.Process) bool { return p.PID == pid })
	if i < 0 {
		u.Unseen = append(u.Unseen, bytes)
		return
	}
	u.Users.Processes = slices.Clone(u.Users.Processes) // the facts stay as they were observed
	u.Users.Processes[i].Bytes = max(u.Users.Processes[i].Bytes, bytes)
}

// HardwareBehind lists the hardware that a device may stand for.
func (m *Machine) HardwareBehind(d facts.Device) []host.Hardware {
	return Filter(m.Hardware, func(h host.Hardware) bool { return m.StandsFor(d, h) })
}

// UsageOf looks at who uses a device other than the processor.
// Where its hardware is one of several, only its vendor can tell.
func (m *Machine) UsageOf(d facts.Device) (usage Usage) {
	var vendor *Vendor
	if kind := m.KindOfDevice(d); kind != nil {
		vendor = kind.vendor
	}
	if hardware := m.HardwareBehind(d); len(hardware) == 1 {
		h := hardware[0]
		if owner := m.Owner(h); owner != nil {
			vendor = owner
		}
		nodes := Filter(append([]string{h.RenderNode}, m.SupportFor(h).Nodes...), func(node string) bool { return node != "" })
		if len(nodes) > 0 {
			usage.Users = m.UsersOf(slices.Compact(nodes)...)
		}
	}
	if vendor != nil && vendor.Usage != nil {
		vendor.Usage(m, d, &usage)
	}
	return usage
}
