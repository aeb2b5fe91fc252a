package position

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// running is a process's folder in /proc. It stays that process's, even if another gets the number.
type running struct {
	*os.File
	pid int
}

func openProcess(pid int) (running, error) {
	folder, err := os.Open(fmt.Sprint("/proc/", pid))
	return running{folder, pid}, err
}

func (p running) open(name string, flags int) (*os.File, error) {
	fd, err := unix.Openat(int(p.Fd()), name, flags|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: p.Name() + "/" + name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (p running) read(name string) (string, error) {
	file, err := p.open(name, unix.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return string(data), err
}

// fields are the words on each line of a process's status.
type fields map[string][]string

func (f fields) text(key string) string { return strings.Join(f[key], " ") }

func fieldsOf(status string) fields {
	all := fields{}
	for line := range strings.Lines(status) {
		key, words, _ := strings.Cut(line, ":")
		all[key] = strings.Fields(words)
	}
	return all
}

func (p running) status() fields {
	text, _ := p.read("status") // empty once it has ended
	return fieldsOf(text)
}

func fieldsOfSelf() fields {
	text, _ := os.ReadFile("/proc/self/status")
	return fieldsOf(string(text))
}

// gainedRights reports whether a process is setuid or the like, in words of either size.
func (p running) gainedRights() bool {
	const atSecure = 23
	vector, _ := p.read("auxv")
	narrow, _ := binary.Append(nil, binary.NativeEndian, []uint32{atSecure, 1})
	wide, _ := binary.Append(nil, binary.NativeEndian, []uint64{atSecure, 1})
	return strings.Contains(vector, string(narrow)) || strings.Contains(vector, string(wide))
}

// differs reports whether a link in the folder leads to something else than cldoctor's own does.
func (p running) differs(name string) bool {
	var theirs, ours unix.Stat_t
	if unix.Stat("/proc/self/"+name, &ours) != nil { // the kernel has no such namespace
		return false
	}
	return unix.Fstatat(int(p.Fd()), name, &theirs, 0) != nil || theirs.Dev != ours.Dev || theirs.Ino != ours.Ino
}

// places opens a process's root, its working folder and its namespaces, as enter.h lists them.
func (p running) places() (files []*os.File, err error) {
	namespaces := []string{"ns/cgroup", "ns/ipc", "ns/uts", "ns/net", "ns/pid", "ns/mnt", "ns/user"}
	namespaces = slices.DeleteFunc(namespaces, func(name string) bool { return !p.differs(name) })
	for _, name := range append([]string{"root", "cwd"}, namespaces...) {
		flags := unix.O_RDONLY
		if !slices.Contains(namespaces, name) {
			flags = unix.O_PATH
		}
		file, err := p.open(name, flags)
		if err != nil {
			closeAll(files)
			return nil, err
		}
		files = append(files, file)
	}
	if os.Geteuid() == 0 || len(namespaces) == 0 {
		return files, nil
	}
	return throughOwner(files)
}

// throughOwner puts first the user namespace that owns the others, in which their maker has the right to join
// them. bubblewrap moves its program on into a second one.
func throughOwner(files []*os.File) ([]*os.File, error) {
	const first = 2
	last := len(files) - 1
	fd, err := unix.IoctlRetInt(int(files[first].Fd()), unix.NS_GET_USERNS)
	if err != nil || files[last].Name() != "ns/user" {
		closeAll(files)
		return nil, ErrNeedsRoot
	}
	owner := os.NewFile(uintptr(fd), "owner")
	unix.CloseOnExec(fd)
	owners, _ := owner.Stat()
	theirs, _ := files[last].Stat()
	ours, _ := os.Stat("/proc/self/ns/user")
	switch {
	case os.SameFile(owners, ours):
		owner.Close()
		return files, nil
	case os.SameFile(owners, theirs):
		files[last].Close()
		files = files[:last]
	}
	return slices.Insert(files, first, owner), nil
}
