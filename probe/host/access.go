package host

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Bits of a file's mode.
const (
	permissions  = 0o777
	groupUses    = unix.S_IRGRP | unix.S_IWGRP
	everyoneUses = unix.S_IROTH | unix.S_IWOTH
)

// Node is a device node, judged by opening it: ACLs and cgroups overrule its mode.
type Node struct {
	Error Errno  `json:"error,omitempty"`
	Mode  string `json:"mode,omitempty"`
	// Group is the owning group's name, or "" if it has none here.
	Group       string `json:"group,omitempty"`
	GID         uint32 `json:"gid"`
	GroupMayUse bool   `json:"group_may_use,omitempty"`
	AllMayUse   bool   `json:"all_may_use,omitempty"`
	// InProcess says that this process has the group; InDatabase that a new login would.
	InProcess  bool `json:"group_in_process,omitempty"`
	InDatabase bool `json:"group_in_database,omitempty"`
}

// OpenNode opens a node of this machine for reading and writing, and closes it again.
func OpenNode(path string) Node {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return Node{Error: ErrnoOf(err)}
	}
	node := Node{
		Mode: fmt.Sprintf("%04o", stat.Mode&permissions), GID: stat.Gid,
		GroupMayUse: stat.Mode&groupUses == groupUses, AllMayUse: stat.Mode&everyoneUses == everyoneUses,
	}
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	node.Error = ErrnoOf(err)
	if err == nil {
		_ = unix.Close(fd)
	}
	groups, _ := os.Getgroups()
	node.InProcess = slices.Contains(append(groups, os.Getegid()), int(stat.Gid))
	gid := strconv.FormatUint(uint64(stat.Gid), 10)
	if group, err := user.LookupGroupId(gid); err == nil {
		node.Group = group.Name
	}
	if person, err := user.Lookup(userName()); err == nil {
		joined, _ := person.GroupIds()
		node.InDatabase = slices.Contains(joined, gid)
	}
	return node
}

// WorkFolder is whether a driver can keep and run compiled code in a folder.
type WorkFolder struct {
	// Nearest is the folder, or the closest existing one above it.
	Nearest string `json:"nearest"`
	Error   Errno  `json:"error,omitempty"`
	NoExec  bool   `json:"noexec,omitempty"`
	// OwnedByRoot means that this user is denied it, and that root owns it.
	OwnedByRoot bool `json:"owned_by_root,omitempty"`
}

// TryWorkFolder asks the kernel about a folder without creating anything.
func TryWorkFolder(folder string) WorkFolder {
	folder = nearest(folder)
	place := WorkFolder{Nearest: folder, NoExec: NoExec(folder)}
	place.Error = ErrnoOf(unix.Access(folder+"/.", unix.W_OK|unix.X_OK))
	if place.Error == Denied {
		uid, known := owner(folder)
		place.OwnedByRoot = known && uid == 0
	}
	return place
}

func owner(path string) (uid uint32, known bool) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return stat.Uid, err == nil
}

// nearest is a path, or the closest one above it that exists.
func nearest(path string) string {
	path = absolute(path)
	for !Root("").Stat(path).Exists() && len(path) > 1 {
		path = filepath.Dir(path)
	}
	return path
}

// Borrowed reports whether we are root, and a folder is or would be inside another user's.
func Borrowed(folder string) bool {
	if os.Geteuid() != 0 || folder == "" {
		return false
	}
	for path := Root("").Real(nearest(folder)); len(path) > 1; path = filepath.Dir(path) {
		if uid, known := owner(path); known && uid != 0 {
			return true
		}
	}
	return false
}

// NoExec reports whether a folder's mount forbids running code from it.
func NoExec(folder string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(folder, &mount) == nil && mount.Flags&unix.ST_NOEXEC != 0
}

// Full reports whether a folder lacks the room that compiling a kernel takes.
func Full(folder string) bool {
	const needed = 4 << 20
	var mount unix.Statfs_t
	return unix.Statfs(folder, &mount) == nil && mount.Blocks > 0 && mount.Bavail*uint64(mount.Bsize) < needed
}

// Trusted reports whether only root or this user can have put what is at path,
// and it does not come from the working directory.
func Trusted(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) {
		return false
	}
	here, _ := os.Getwd()
	here = Root("").Real(here)
	installed := slices.ContainsFunc([]string{"/usr/", "/lib", "/opt/"}, func(prefix string) bool {
		return strings.HasPrefix(resolved, prefix)
	})
	if !installed && (resolved == here || filepath.Dir(resolved) == here) {
		return false
	}
	return guarded(resolved) && guarded(filepath.Dir(path))
}

// Passable reports whether every user can reach what is in a folder.
func Passable(folder string) bool {
	for path := Root("").Real(absolute(folder)); len(path) > 1; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err != nil || info.Mode()&unix.S_IXOTH == 0 {
			return false
		}
	}
	return true
}

// Private reports whether only root or this user can change what is in a folder.
func Private(folder string) bool { return guarded(Root("").Real(folder)) }

// guarded reports whether only root or this user can change path, or any folder above it.
func guarded(path string) bool {
	for leaf := true; ; path, leaf = filepath.Dir(path), false {
		var stat unix.Stat_t
		if err := unix.Stat(path, &stat); err != nil {
			return false
		}
		if stat.Uid != 0 && int(stat.Uid) != os.Geteuid() {
			return false
		}
		othersWrite := stat.Mode&unix.S_IWOTH != 0 || (stat.Mode&unix.S_IWGRP != 0 && stat.Gid != 0)
		// Others cannot replace what we own in a sticky folder such as /tmp.
		if othersWrite && (leaf || stat.Mode&unix.S_ISVTX == 0) {
			return false
		}
		if path == "/" {
			return true
		}
	}
}
