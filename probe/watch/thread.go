package watch

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
)

// thread is one that is traced. It can be read only while it is stopped.
type thread struct {
	id     int
	inCall bool
	// call is the one that it is in, with its arguments and the path that those name.
	call call
	args [6]uintptr
	path string
}

// layout says where an architecture keeps a system call among its count registers.
type layout struct {
	count, number, result int
	args                  [6]int
}

// registers is false for a program of another word size, whose calls are not read.
func (t *thread) registers() (values [64]uintptr, ours bool) {
	const generalRegisters = 1 // NT_PRSTATUS
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(&values))}
	vector.SetLen(int(unsafe.Sizeof(values)))
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(t.id), generalRegisters,
		uintptr(unsafe.Pointer(&vector)), 0, 0)
	return values, errno == 0 && uintptr(vector.Len) == uintptr(registers.count)*unsafe.Sizeof(values[0])
}

// enter reads a call at its start, since the arguments may be gone at its end.
func (t *thread) enter() {
	*t = thread{id: t.id, inCall: true}
	values, ours := t.registers()
	if !ours {
		return
	}
	t.call = calls[values[registers.number]]
	for i, index := range registers.args {
		t.args[i] = values[index]
	}
	switch t.call.names {
	case byPath:
		t.path = t.absolute(unix.AT_FDCWD, t.text(t.args[t.call.at]))
	case byFolderAndPath:
		t.path = t.absolute(int32(t.args[t.call.at-1]), t.text(t.args[t.call.at]))
	case byAddress:
		t.path = address(t.memory(t.args[1], min(t.args[2], unix.SizeofSockaddrAny)))
	}
}

// startsPrivileged reports whether the call starts a set-user-ID helper, which gains nothing while it is traced.
func (t *thread) startsPrivileged() bool {
	if t.call.act != facts.Start {
		return false
	}
	info, err := os.Stat(t.path)
	return err == nil && info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0
}

// leave gives the call that has ended, if that matters.
func (t *thread) leave() (e event, matters bool) {
	const lastErrno = 4095
	t.inCall = false
	values, ours := t.registers()
	e = event{act: t.call.act, path: t.path}
	if negated := -values[registers.result]; negated <= lastErrno {
		e.errno = unix.Errno(negated)
	}
	outOfDescriptors := e.errno == unix.EMFILE // in whatever call
	switch {
	case !ours || (t.call.act == "" && !outOfDescriptors):
		return e, false
	case outOfDescriptors:
		return event{act: facts.Read, errno: e.errno}, true
	case t.call.refine != nil:
		t.call.refine(&e, t.args[t.call.at+1:])
	}
	if e.act == facts.Map || e.act == facts.Lock {
		e.number = uint64(t.args[1])
	}
	if t.call.names == byDescriptor && (e.errno != 0 || e.act == facts.Control) {
		e.path = t.link(fmt.Sprint("fd/", int32(t.args[t.call.at])))
	}
	return e, e.path != "" || (e.errno != 0 && (t.call.names == byNothing || e.act == facts.Map))
}

// link reads an entry of the thread in /proc that leads to a file, or gives "".
func (t *thread) link(name string) string {
	target, _ := os.Readlink(fmt.Sprintf("/proc/self/../%d/%s", t.id, name))
	if !filepath.IsAbs(target) { // a pipe, a socket
		return ""
	}
	return strings.TrimSuffix(target, " (deleted)")
}

func (t *thread) absolute(folder int32, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	entry := "cwd"
	if folder != unix.AT_FDCWD {
		entry = fmt.Sprint("fd/", folder)
	}
	if base := t.link(entry); base != "" {
		return strings.TrimSuffix(base, "/") + "/" + path
	}
	return path
}

// memory is shorter than size where the rest is not mapped.
func (t *thread) memory(address, size uintptr) []byte {
	data := make([]byte, size)
	n, _ := unix.PtracePeekData(t.id, address, data)
	return data[:n]
}

func (t *thread) text(address uintptr) string {
	const step = 32
	var text []byte
	for len(text) < unix.PathMax {
		chunk := t.memory(address+uintptr(len(text)), step)
		start, _, ends := bytes.Cut(chunk, []byte{0})
		text = append(text, start...)
		if ends || len(chunk) < step {
			break
		}
	}
	return strings.ToValidUTF8(string(text), "\uFFFD")
}

// address words a struct sockaddr. An abstract socket's name starts with @.
func address(data []byte) string {
	const afterFamily, afterPort = 2, 4
	if len(data) < afterPort {
		return ""
	}
	port := binary.BigEndian.Uint16(data[afterFamily:])
	switch family := binary.NativeEndian.Uint16(data); {
	case family == unix.AF_UNIX && data[afterFamily] == 0:
		return "@" + unix.ByteSliceToString(data[afterFamily+1:])
	case family == unix.AF_UNIX:
		return unix.ByteSliceToString(data[afterFamily:])
	case family == unix.AF_INET && len(data) >= afterPort+4:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(data[afterPort:])), port).String()
	}
	return ""
}
