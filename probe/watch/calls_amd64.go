package watch

import (
	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
)

// The number is in orig_rax, the result in rax, and the arguments in rdi, rsi, rdx, r10, r8 and r9.
var registers = layout{count: 27, number: 15, result: 10, args: [6]int{14, 13, 12, 7, 9, 8}}

var ownCalls = map[uintptr]call{
	unix.SYS_OPEN:       ofPath(facts.Read, 0).refined(byOpenFlags),
	unix.SYS_CREAT:      ofPath(facts.Write, 0),
	unix.SYS_ACCESS:     ofPath(facts.Look, 0).refined(byAccessMode),
	unix.SYS_STAT:       ofPath(facts.Look, 0),
	unix.SYS_NEWFSTATAT: inFolder(facts.Look, 1),
	unix.SYS_MKDIR:      ofPath(facts.Write, 0),
	unix.SYS_RENAME:     ofPath(facts.Write, 1),
	unix.SYS_RENAMEAT:   inFolder(facts.Write, 3),
	unix.SYS_MMAP:       ofOpenFile(facts.Map, 4),
	unix.SYS_VFORK:      {act: facts.Spawn},
}
