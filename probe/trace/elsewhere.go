package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"cldoctor/probe/facts"
)

// position is enough to tell whether two processes have the same rights and files.
type position struct {
	user          int
	files, groups string
}

// readPosition reads what save_position in shim/record.c wrote. The user is the file's owner, which cannot be made up.
func readPosition(path string) (p position, found bool) {
	f, owner := readFields(path), ownerOf(path)
	return position{owner, strings.Join(f["files"], " "), asSet(f["group"])}, owner >= 0
}

// ownerOf is -1 for a file that is missing.
func ownerOf(path string) int {
	var file syscall.Stat_t
	if syscall.Lstat(path, &file) != nil {
		return -1
	}
	return int(file.Uid)
}

func ownPosition() position {
	namespace, _ := os.Readlink("/proc/self/ns/mnt")
	var root syscall.Stat_t
	_ = syscall.Stat("/", &root) // the shim has zeroes too then
	ids, _ := os.Getgroups()
	var groups []string
	for _, id := range append(ids, os.Getegid()) {
		groups = append(groups, strconv.Itoa(id))
	}
	return position{os.Geteuid(), fmt.Sprint(namespace, " ", root.Ino), asSet(groups)}
}

func asSet(words []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), " ")
}

// collectPosition finds out whether a program had other rights or files than the shell, and whether it was seen.
func collectPosition(r *facts.Run, rec record) {
	route := routeOf(append([]string{r.Program}, r.Arguments...))
	if route.program != "" && Locate(route.program) == "" && !route.sandboxed {
		route.words, route.program = nil, "" // an option was misread, or there is no such program
	}
	launched, wasSeen := readPosition(filepath.Join(string(rec), "loaded-"+filepath.Base(route.program)+".0.mark"))
	e := &facts.Elsewhere{Launcher: route.mover, Sandbox: route.sandboxed, Flatpak: route.flatpak}
	if route.mover != "" {
		r.Elsewhere = e
	}
	repeatable := route.mover != "" && !route.gainsRights

	// Only a process that turned to OpenCL has these files.
	users, shell := rec.files(".environment"), ownPosition()
	for _, file := range slices.Concat(users, rec.files(".state"), rec.files(".failure")) {
		theirs, _ := readPosition(sibling(file, "position"))
		if owner := ownerOf(file); owner != theirs.user {
			theirs = position{user: owner}
		}
		if theirs != shell {
			r.Elsewhere, e.Sandbox = e, e.Sandbox || theirs.files != shell.files
		}
		repeatable = repeatable && theirs == launched // or else it went on from there by itself
	}
	if repeatable {
		e.Route = route.words
	}
	if !wasSeen && len(users) == 0 {
		r.Unseen = route.whyUnseen(len(rec.files(".mark")) > 0)
	}
}

// whyUnseen is for a route whose program left no mark. It is "" if that says nothing.
func (r route) whyUnseen(launcherWasSeen bool) string {
	switch {
	case r.gainsRights:
		return "sudo starts it with more rights than cldoctor has"
	case r.program != "" && !r.sandboxed && whyUnreachable(r.program) != "":
		return whyUnreachable(r.program)
	case r.mover != "":
		return r.mover + " starts it out of reach of cldoctor's files, or it did not start"
	case !launcherWasSeen:
		return "it ended before its libraries were loaded, or it runs in a sandbox"
	}
	return ""
}
