package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Reach is how far a path leads.
type Reach struct {
	// Path is where it leads, or would: a link to nothing is followed too.
	Path string `json:"path"`
	// Nearest is Path, or else the last thing on the way there that this user can see. The rest describes that.
	Nearest string `json:"nearest"`
	Kind    Kind   `json:"kind,omitempty"`
	Mode    string `json:"mode,omitempty"`
	UID     uint32 `json:"uid"`
	GID     uint32 `json:"gid"`
	Size    int64  `json:"size,omitempty"`
	// Link is the link on the way that leads nowhere, if there is one.
	Link string `json:"link,omitempty"`
}

// Whole reports whether the path leads to something.
func (r Reach) Whole() bool { return r.Path == r.Nearest }

// Allows reports whether the mode lets everyone read it, and enter or start it if need be.
func (r Reach) Allows(starting bool) bool {
	mode, _ := strconv.ParseUint(r.Mode, 8, 32)
	needed := uint64(syscall.S_IROTH)
	if starting || r.Kind == Folder {
		needed |= syscall.S_IXOTH
	}
	return mode&needed == needed
}

// Gap is the first part of the path that is not there.
func (r Reach) Gap() string {
	next, _, _ := strings.Cut(strings.TrimLeft(strings.TrimPrefix(r.Path, r.Nearest), "/"), "/")
	return filepath.Join(r.Nearest, next)
}

// Reach follows a path as far as it goes.
func (r Root) Reach(path string) (reach Reach) {
	const mostLinks = 16
	reach.Path = path
	for range mostLinks {
		reach.Nearest = reach.Path
		for !r.Stat(reach.Nearest).Exists() && reach.Nearest != filepath.Dir(reach.Nearest) {
			reach.Nearest = filepath.Dir(reach.Nearest)
		}
		gap := reach.Gap()
		target := r.Link(gap)
		if reach.Whole() || target == "" {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(r.Real(reach.Nearest), target)
		}
		reach.Link, reach.Path = gap, filepath.Join(target, strings.TrimPrefix(reach.Path, gap))
	}
	reach.Kind = r.Stat(reach.Nearest).Kind
	if info, err := os.Stat(r.locate(reach.Nearest)); err == nil {
		stat := info.Sys().(*syscall.Stat_t)
		reach.Mode, reach.UID, reach.GID = fmt.Sprintf("%04o", info.Mode().Perm()), stat.Uid, stat.Gid
		if reach.Kind == Regular {
			reach.Size = info.Size()
		}
	}
	return reach
}

// Within reports whether a path is a folder, or lies below it.
func Within(path, folder string) bool {
	return folder != "" && strings.HasPrefix(path+"/", strings.TrimSuffix(filepath.Clean(folder), "/")+"/")
}
