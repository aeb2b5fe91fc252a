package watch

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// event is a system call that has ended.
type event struct {
	act     facts.Act
	path    string
	errno   unix.Errno
	program string
	number  uint64
}

// log keeps each different event once, with the time at which it last happened.
type log struct {
	clock int
	times map[event]moment
	// stage counts the times that the process got further. Another thread sets it.
	stage atomic.Int32
}

type moment struct{ clock, stage int }

// harmless are the errors that are answers, or that ask for another try.
var harmless = []unix.Errno{unix.EEXIST, unix.EINTR, unix.EINPROGRESS, unix.ENOSYS, unix.EPIPE, unix.EISDIR}

// routine are the places where any program looks in vain, or reads what no driver depends on.
var routine = []string{
	"/etc/ld.so.", "/etc/localtime", "/usr/share/zoneinfo/", "/locale/", "/locale-langpack/", "/gconv/", "/nscd/",
	"/dev/tty", "/dev/pts/", "/dev/null", "/dev/console", "/dev/log", "/dev/urandom", "/proc/self/", "/selinux",
	"/run/systemd/", "/etc/nsswitch.conf", "/etc/passwd", "/libnss_",
}

func (l *log) add(e event) {
	const mostEvents, firstRestart = 1 << 16, 512 // from there on the kernel starts the call again
	switch {
	case slices.Contains(harmless, e.errno) || e.errno >= firstRestart || len(l.times) >= mostEvents:
	case e.errno == unix.EAGAIN && e.act != facts.Spawn && e.act != facts.Lock && e.act != facts.Map:
	case e.act == facts.Control && !strings.HasPrefix(e.path, "/dev/"): // whether a file is a terminal
	case slices.ContainsFunc(routine, func(place string) bool { return strings.Contains(e.path, place) }):
	default:
		if l.times == nil {
			l.times = map[event]moment{}
		}
		l.clock++
		l.times[e] = moment{l.clock, int(l.stage.Load())}
	}
}

// result sets aside what failed and then succeeded.
func (l *log) result() (used []string, refusals []facts.Refusal) {
	events := slices.SortedFunc(maps.Keys(l.times), func(a, b event) int { return l.times[a].clock - l.times[b].clock })
	good := successesOf(events)
	// It goes from the end, to count the files that were used later.
	for _, e := range slices.Backward(events) {
		switch {
		case e.errno != 0 && !good.undoes(e):
			later := len(used) + int(l.stage.Load()) - l.times[e].stage
			r := facts.Refusal{
				Act: e.act, Path: tidy(e.path), Error: host.ErrnoOf(e.errno), Program: e.program, Number: e.number,
				Accepted: good.requests[e.path], Later: later, Settled: good.settles(e),
			}
			if e.act == facts.Connect && !filepath.IsAbs(e.path) {
				r.Path, r.Address = "", e.path
			}
			refusals = append(refusals, r)
		case e.errno == 0 && good.isInput(e) && !slices.Contains(used, tidy(e.path)):
			used = append(used, tidy(e.path))
		}
	}
	slices.Reverse(used)
	slices.Reverse(refusals)
	return used, refusals
}

// successes are the calls that did not fail.
type successes struct {
	events map[event]bool
	// found has the paths that were there, and names their last parts.
	found, names map[string]bool
	requests     map[string]int
}

func successesOf(events []event) successes {
	s := successes{map[event]bool{}, map[string]bool{}, map[string]bool{}, map[string]int{}}
	for _, e := range events {
		if e.errno != 0 {
			continue
		}
		s.events[e], s.found[e.path] = true, true
		if e.act != facts.Look {
			s.names[filepath.Base(e.path)] = true
		}
		if e.act == facts.Control {
			s.requests[e.path]++
		}
	}
	return s
}

// undoes reports whether what a call failed at was done at another time, as a cache's file is made after a miss.
func (s successes) undoes(e event) bool {
	if e.errno == unix.ENOENT && e.act != facts.Start && e.act != facts.Control {
		return s.found[e.path]
	}
	// A file can be opened, and then be too large for its disk.
	ofContents := slices.Contains([]unix.Errno{unix.ENOSPC, unix.EDQUOT, unix.EFBIG}, e.errno)
	return !ofContents && s.events[event{act: e.act, path: e.path, number: e.number}]
}

// settles reports whether a call was part of a search that found the file in another folder.
func (s successes) settles(e event) bool {
	searches := e.act == facts.Look || e.act == facts.Read || e.act == facts.Start
	return searches && s.names[filepath.Base(e.path)] && !s.found[e.path]
}

// isInput reports whether a call read or started a file that the process has not written itself.
func (s successes) isInput(e event) bool {
	if (e.act != facts.Read && e.act != facts.Start) || s.events[event{act: facts.Write, path: e.path}] {
		return false
	}
	info, err := os.Stat(e.path)
	ofKernel := strings.HasPrefix(e.path, "/proc/") || strings.HasPrefix(e.path, "/sys/")
	return err == nil && info.Mode().IsRegular() && !ofKernel
}

// tidy takes the dots out of a path. A link before ".." decides where that leads.
func tidy(path string) string {
	i := strings.LastIndex(path, "/../")
	switch {
	case !filepath.IsAbs(path):
		return path
	case i < 0:
		return filepath.Clean(path)
	}
	folder, _ := filepath.EvalSymlinks(path[:i] + "/..")
	return filepath.Join(cmp.Or(folder, path[:i]+"/.."), path[i+len("/../"):])
}
