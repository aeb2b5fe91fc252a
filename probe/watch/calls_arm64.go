package watch

import (
	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
)

var registers = layout{count: 34, number: 8, result: 0, args: [6]int{0, 1, 2, 3, 4, 5}}

var ownCalls = map[uintptr]call{
	unix.SYS_FSTATAT:  inFolder(facts.Look, 1),
	unix.SYS_RENAMEAT: inFolder(facts.Write, 3),
	unix.SYS_MMAP:     ofOpenFile(facts.Map, 4),
}
