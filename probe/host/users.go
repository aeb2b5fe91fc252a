package host

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Process is one that uses a device or memory. Its command line is never read.
type Process struct {
	// PID is its number in cldoctor's own namespace.
	PID int `json:"pid"`
	// Program is its name, which is kept only for the user's own.
	Program string `json:"program,omitempty"`
	// Display marks a display server or compositor, which always has a GPU open.
	Display bool `json:"display,omitempty"`
	// Nodes are those of the wanted ones that it has open.
	Nodes []string `json:"nodes,omitempty"`
	// Bytes is the memory that it holds, where the kernel tells.
	Bytes uint64 `json:"bytes,omitempty"`
}

// Users is the processes that were seen to use something, the largest first.
type Users struct {
	Processes []Process `json:"processes,omitempty"`
	// Closed counts those that could not be looked into.
	Closed int `json:"closed,omitempty"`
}

var displayServers = []string{
	"X", "Xorg*", "Xwayland", "gnome-shell", "mutter*", "kwin*", "plasmashell", "sway", "weston*", "Hyprland", "labwc",
	"wayfire", "cosmic-comp", "niri", "xfwm4", "cinnamon", "picom", "gamescope*", "surfaceflinger",
	"systemd", "systemd-logind", // these keep the display server's descriptors
}

// eachProcess gathers what look finds in the folder of each process but cldoctor's own.
func (r Root) eachProcess(look func(folder string, users *Users) (Process, bool)) (users Users) {
	const most = 64
	deadline := time.Now().Add(3 * time.Second)
	self, uid := r.Link("/proc/self"), uint64(os.Getuid())
	for _, folder := range r.Glob("/proc/[0-9]*") {
		number := strings.TrimPrefix(folder, "/proc/")
		if time.Now().After(deadline) {
			users.Closed++
			continue
		}
		p, uses := look(folder, &users)
		if !uses || number == self {
			continue
		}
		p.PID, _ = strconv.Atoi(number)
		name, status := r.Line(folder+"/comm"), r.Line(folder+"/status")
		p.Display = Matches(name, displayServers...)
		if strings.Contains(status, "\nUid:") && field(status, "Uid") == uid {
			p.Program = name
		}
		users.Processes = append(users.Processes, p)
	}
	slices.SortStableFunc(users.Processes, func(a, b Process) int { return cmp.Compare(b.Bytes, a.Bytes) })
	users.Processes = users.Processes[:min(len(users.Processes), most)]
	return users
}

// UsersOf lists the processes that have one of the nodes open, with the memory that DRM accounts to them.
func (r Root) UsersOf(nodes []string) Users {
	return r.eachProcess(func(folder string, users *Users) (p Process, uses bool) {
		descriptors, err := r.Names(folder + "/fd")
		if ErrnoOf(err) == Denied {
			users.Closed++
		}
		clients := map[uint64]uint64{} // copies of a descriptor share one
		for _, fd := range descriptors {
			if node := r.Link(folder + "/fd/" + fd); slices.Contains(nodes, node) {
				info := "\n" + r.Line(folder+"/fdinfo/"+fd)
				clients[field(info, "drm-client-id")] = drmMemory(info)
				p.Nodes = append(p.Nodes, node)
			}
		}
		for bytes := range maps.Values(clients) {
			p.Bytes += bytes
		}
		slices.Sort(p.Nodes)
		p.Nodes = slices.Compact(p.Nodes)
		return p, len(p.Nodes) > 0
	})
}

// drmMemory is the most that a DRM client has in any one region, by the kernel's drm-usage-stats.
func drmMemory(info string) (most uint64) {
	shifts := map[string]int{"KiB": 10, "MiB": 20}
	for line := range strings.Lines(info) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		if Matches(key, "drm-resident-*", "drm-memory-*") {
			unit := value[strings.LastIndexAny(value, " \t")+1:]
			most = max(most, firstNumber(value)<<shifts[unit])
		}
	}
	return most
}
