package watch

import (
	"maps"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
)

// call says how to read a system call.
type call struct {
	act facts.Act
	// names is how the argument with the index at names its object.
	names naming
	at    int
	// refine, if set, completes the event from the arguments after that one.
	refine func(e *event, rest []uintptr)
}

type naming int

const (
	byNothing naming = iota
	byPath
	// byFolderAndPath has a folder's descriptor before the path.
	byFolderAndPath
	byDescriptor
	byAddress
)

func ofPath(act facts.Act, at int) call     { return call{act: act, names: byPath, at: at} }
func inFolder(act facts.Act, at int) call   { return call{act: act, names: byFolderAndPath, at: at} }
func ofOpenFile(act facts.Act, at int) call { return call{act: act, names: byDescriptor, at: at} }

func (c call) refined(refine func(*event, []uintptr)) call {
	c.refine = refine
	return c
}

func byOpenFlags(e *event, rest []uintptr) {
	switch flags := rest[0]; {
	case flags&(unix.O_WRONLY|unix.O_RDWR|unix.O_CREAT) != 0:
		e.act = facts.Write
	case flags&(unix.O_DIRECTORY|unix.O_PATH) != 0:
		e.act = facts.Look
	}
}

func byAccessMode(e *event, rest []uintptr) {
	switch mode := rest[0]; {
	case e.errno == 0: // it was only asked about
	case mode&unix.W_OK != 0:
		e.act = facts.Write
	case mode&unix.X_OK != 0 && strings.HasSuffix(filepath.Dir(e.path), "bin"): // or it may mean a folder
		e.act = facts.Start
	}
}

func byRequest(e *event, rest []uintptr) { e.number = uint64(uint32(rest[0])) }

// calls has those that every architecture has, and then its own.
var calls = func() map[uintptr]call {
	all := map[uintptr]call{
		unix.SYS_OPENAT:     inFolder(facts.Read, 1).refined(byOpenFlags),
		unix.SYS_FACCESSAT:  inFolder(facts.Look, 1).refined(byAccessMode),
		unix.SYS_FACCESSAT2: inFolder(facts.Look, 1).refined(byAccessMode),
		unix.SYS_STATX:      inFolder(facts.Look, 1),
		unix.SYS_MKDIRAT:    inFolder(facts.Write, 1),
		unix.SYS_RENAMEAT2:  inFolder(facts.Write, 3),
		unix.SYS_EXECVE:     ofPath(facts.Start, 0),
		unix.SYS_WRITE:      ofOpenFile(facts.Write, 0),
		unix.SYS_WRITEV:     ofOpenFile(facts.Write, 0),
		unix.SYS_PWRITE64:   ofOpenFile(facts.Write, 0),
		unix.SYS_FTRUNCATE:  ofOpenFile(facts.Write, 0),
		unix.SYS_FALLOCATE:  ofOpenFile(facts.Write, 0),
		unix.SYS_IOCTL:      ofOpenFile(facts.Control, 0).refined(byRequest),
		unix.SYS_CONNECT:    {act: facts.Connect, names: byAddress},
		unix.SYS_MPROTECT:   {act: facts.Map},
		unix.SYS_MLOCK:      {act: facts.Lock},
		unix.SYS_CLONE:      {act: facts.Spawn},
		unix.SYS_CLONE3:     {act: facts.Spawn},
	}
	maps.Copy(all, ownCalls)
	return all
}()
