// Package process starts workers and people's programs as a shell would, with
// nothing of the Go runtime showing through, and ends all that they leave behind.
//
// Each gets a keeper as its parent; keeper.c says why.
package process

/*
#cgo CFLAGS: -Wall
#cgo LDFLAGS: -lpthread
#include "keeper.h"
*/
import "C"

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Spec says what to start.
type Spec struct {
	// Command is found and run as execvp does it. Env is its whole environment.
	Command, Env []string
	// Files makes it a worker: these are its descriptors, the terminal's signals do
	// not reach it, and none of its descendants outlives it or cldoctor. Without
	// Files it is a person's program, which inherits all that cldoctor did.
	Files []int
	// Folder, if set, is removed once it is released and has no descendant left.
	Folder string
}

// Process is a started Spec.
type Process struct {
	keeper  int // its process ID
	control int // the socket to it
	id      int
	// killsDescendants means that the keeper kills what is left when the process has ended.
	killsDescendants bool
	// keeperStays means that some descendants live on, so Release must not wait for the keeper.
	keeperStays bool
}

// StartError is a command that could not be started.
type StartError struct{ syscall.Errno }

func (e StartError) Unwrap() error { return e.Errno }

// Self is the path of cldoctor's own file.
func Self() string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0] // there is no /proc
	}
	if strings.HasPrefix(path, "/memfd:") { // a visitor's file has no path
		return "/proc/self/exe"
	}
	return path
}

// Environment is base with some variables set and others removed, in the order of cldoctor's own.
func Environment(base, set map[string]string, unset []string) (env []string) {
	all := map[string]string{}
	maps.Copy(all, base)
	for _, name := range unset {
		delete(all, name)
	}
	maps.Copy(all, set)
	for _, entry := range slices.Concat(os.Environ(), slices.Sorted(maps.Keys(all))) {
		name, _, _ := strings.Cut(entry, "=")
		if value, wanted := all[name]; wanted {
			env = append(env, name+"="+value)
			delete(all, name)
		}
	}
	return env
}

// Start starts a process. Release must follow.
func Start(spec Spec) (*Process, error) {
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(sockets[1])
	p := &Process{control: sockets[0], killsDescendants: spec.Files != nil}

	files := spec.Files
	if files == nil {
		files = inheritedFiles()
	}
	// A preloaded library could start a thread in the keeper, which would take its signals.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "LD_PRELOAD=") })
	attributes := &syscall.ProcAttr{
		Env: append(env, fmt.Sprint(C.KEEPER_VARIABLE, "=", len(files))),
		Sys: &syscall.SysProcAttr{Setpgid: spec.Files != nil},
	}
	for _, fd := range append(slices.Clone(files), sockets[1]) {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	p.keeper, err = syscall.ForkExec(Self(), []string{"keeper"}, attributes)
	if err != nil {
		return nil, errors.Join(err, unix.Close(p.control))
	}
	p.send(orderFor(spec))
	return p, nil
}

// inheritedFiles lists the descriptors that cldoctor was started with, each in
// its own place. Go's own are closed on exec, and get a -1.
func inheritedFiles() []int {
	files := []int{0, 1, 2}
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		for len(files) <= fd {
			files = append(files, -1)
		}
		files[fd] = fd
	}
	return files
}

// orderFor encodes a Spec for the keeper: a struct order, followed by NUL-terminated strings.
func orderFor(spec Spec) []byte {
	texts := slices.Concat([]string{spec.Folder}, spec.Command, spec.Env)
	text := strings.Join(texts, "\x00") + "\x00"
	order := C.struct_order{
		inherited: C.inherited_signals,
		arguments: C.uint32_t(len(spec.Command)),
		variables: C.uint32_t(len(spec.Env)),
		bytes:     C.uint32_t(len(text)),
	}
	if spec.Files != nil {
		order.isolated = 1
	}
	header := unsafe.Slice((*byte)(unsafe.Pointer(&order)), C.sizeof_struct_order)
	return slices.Concat(header, []byte(text))
}

// send writes to the keeper. It ignores errors, because Wait reports a keeper that has gone.
func (p *Process) send(data []byte) {
	for len(data) > 0 {
		n, err := unix.SendmsgN(p.control, data, nil, nil, unix.MSG_NOSIGNAL)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		data = data[n:]
	}
}

// Signal passes on a signal that cldoctor got, unless the process has had it too.
func (p *Process) Signal(number syscall.Signal) {
	p.send(binary.NativeEndian.AppendUint32(nil, uint32(number)))
}

// Kill ends the process and all its descendants.
func (p *Process) Kill() {
	p.killsDescendants = true
	p.Signal(syscall.SIGKILL)
}

// Ending is a descriptor that becomes readable when the process has ended.
func (p *Process) Ending() int { return p.control }

// killGrace is how long a killed process may take to go.
const killGrace = 3 * time.Second

// ErrUnkillable means that a process is stuck inside the kernel, or is another user's.
var ErrUnkillable = errors.New("the process cannot be killed")

// Wait tells how the process ended. It is for one that has ended or was killed.
func (p *Process) Wait() (syscall.WaitStatus, error) {
	if !Readable(p.control, killGrace) {
		p.keeperStays = true
		return 0, ErrUnkillable
	}
	var ending C.struct_ending
	n, _ := unix.Read(p.control, unsafe.Slice((*byte)(unsafe.Pointer(&ending)), C.sizeof_struct_ending))
	switch {
	case n != C.sizeof_struct_ending:
		return 0, errors.New("a helper process of cldoctor was killed")
	case ending.start_error != 0:
		return 0, StartError{syscall.Errno(ending.start_error)}
	}
	p.id = int(ending.pid)
	p.keeperStays = ending.survivors != 0 && !p.killsDescendants
	return syscall.WaitStatus(ending.status), nil
}

// ID is the number that the process had, once Wait has returned.
func (p *Process) ID() int { return p.id }

// Release lets the keeper clean up, and waits for that unless descendants live on.
func (p *Process) Release() {
	defer unix.Close(p.control)
	_ = unix.Shutdown(p.control, unix.SHUT_WR) // fails only if the keeper has gone
	for !p.keeperStays && Readable(p.control, killGrace) {
		n, _ := unix.Read(p.control, make([]byte, C.sizeof_struct_ending))
		if n <= 0 {
			_, _ = unix.Wait4(p.keeper, nil, 0, nil)
			return
		}
	}
}

// WasIgnored reports whether cldoctor was started with a signal ignored.
func WasIgnored(number syscall.Signal) bool {
	inherited := C.inherited_signals
	bit := uint64(1) << (number - 1)
	return uint64(inherited.ignored)&bit != 0
}
