package watch

import (
	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
)

var registers = layout{count: 18, number: 7, result: 0, args: [6]int{0, 1, 2, 3, 4, 5}}

var ownCalls = map[uintptr]call{
	unix.SYS_OPEN:        ofPath(facts.Read, 0).refined(byOpenFlags),
	unix.SYS_CREAT:       ofPath(facts.Write, 0),
	unix.SYS_ACCESS:      ofPath(facts.Look, 0).refined(byAccessMode),
	unix.SYS_STAT:        ofPath(facts.Look, 0),
	unix.SYS_STAT64:      ofPath(facts.Look, 0),
	unix.SYS_FSTATAT64:   inFolder(facts.Look, 1),
	unix.SYS_MKDIR:       ofPath(facts.Write, 0),
	unix.SYS_RENAME:      ofPath(facts.Write, 1),
	unix.SYS_RENAMEAT:    inFolder(facts.Write, 3),
	unix.SYS_FTRUNCATE64: ofOpenFile(facts.Write, 0),
	unix.SYS_MMAP2:       ofOpenFile(facts.Map, 4),
	unix.SYS_VFORK:       {act: facts.Spawn},
}
