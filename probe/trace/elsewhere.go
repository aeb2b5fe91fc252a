package trace

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"cldoctor/probe/facts"
)

// collectPosition finds out whether a program ran with other rights or files than the shell's, and was seen there.
func collectPosition(r *facts.Run, rec record, command []string) {
	route := routeOf(command)
	if route.program != "" && Locate(route.program) == "" && !route.sandboxed {
		route.words, route.program = nil, "" // an option was misread, or there is no such program
	}
	e := &facts.Elsewhere{Launcher: route.mover, Sandbox: route.sandboxed, Flatpak: route.flatpak}
	if route.mover != "" && !route.gainsRights {
		e.Route = route.words
	}
	moved := route.mover != ""
	for _, file := range rec.files("") {
		// A file's owner is the one thing that a process cannot make up.
		if info, err := os.Lstat(file); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			e.User, moved = userName(info.Sys().(*syscall.Stat_t).Uid), true
		}
	}
	files, groups := ownPosition()
	for _, file := range rec.files(".position") {
		theirs := readFields(file)
		e.Sandbox = e.Sandbox || !slices.Equal(theirs["files"], files)
		moved = moved || e.Sandbox || !slices.Equal(slices.Compact(slices.Sorted(slices.Values(theirs["group"]))), groups)
	}
	if moved {
		r.Elsewhere = e
	}

	loadedInto := func(program string) bool { return len(rec.files("loaded-"+filepath.Base(program)+".0.mark")) > 0 }
	turnedToOpenCL := len(rec.files(".environment")) > 0
	switch {
	case turnedToOpenCL || (route.program != "" && loadedInto(route.program)):
	case route.gainsRights:
		r.Unseen = "sudo starts it with more rights than cldoctor has"
	case route.mover != "" && (route.program == "" || route.sandboxed || !isUnreachable(route.program)):
		r.Unseen = route.mover + " starts it out of reach of cldoctor's files, or it did not start"
	case route.program != "" && isUnreachable(route.program):
		r.Unseen = whyUnreachable(route.program)
	case len(rec.files(".mark")) == 0:
		r.Unseen = "it ended before its libraries were loaded, or it runs in a sandbox"
	}
}

func isUnreachable(program string) bool { return whyUnreachable(program) != "" }

func userName(uid uint32) string {
	number := strconv.Itoa(int(uid))
	if account, err := user.LookupId(number); err == nil {
		return account.Username
	}
	return number
}

// ownPosition is what save_position in shim/record.c would write for this process.
func ownPosition() (files, groups []string) {
	namespace, _ := os.Readlink("/proc/self/ns/mnt")
	var root syscall.Stat_t
	_ = syscall.Stat("/", &root) // the shim has zeroes too then
	ids, _ := os.Getgroups()
	for _, id := range append(ids, os.Getegid()) {
		groups = append(groups, strconv.Itoa(id))
	}
	return []string{namespace, fmt.Sprint(root.Ino)}, slices.Compact(slices.Sorted(slices.Values(groups)))
}
