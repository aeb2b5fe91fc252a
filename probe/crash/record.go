package crash

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// record is what handler.c wrote: lines of key=value, and those of /proc/self/maps.
type record struct {
	signal syscall.Signal
	// raised means that the process sent the signal to itself. Otherwise address is the one that faulted.
	raised          bool
	address, pc, sp uint64
	mappings        []mapping
	preloaded       []string
	// unwound is the stack from the handler outwards, or from the last frame that a signal interrupted.
	unwound       []uint64
	interruptions int
}

type mapping struct {
	start, end, offset uint64
	permissions, path  string
}

func readRecord(path string) (r record) {
	data, _ := os.ReadFile(path) // a missing record places nothing
	for line := range strings.Lines(strings.ToValidUTF8(string(data), "\uFFFD")) {
		line, whole := strings.CutSuffix(line, "\n")
		if !whole { // the disk was full
			break
		}
		key, value, _ := strings.Cut(line, "=")
		number, _ := strconv.ParseUint(value, 10, 64)
		switch key {
		case "signal":
			r.signal = syscall.Signal(number)
		case "raised":
			r.raised = number != 0
		case "address":
			r.address = number
		case "pc":
			r.pc = number
		case "sp":
			r.sp = number
		case "preloaded":
			r.preloaded = strings.Fields(strings.ReplaceAll(value, ":", " "))
		case "interrupted":
			r.unwound = []uint64{number}
			r.interruptions++
		case "frame":
			r.unwound = append(r.unwound, number)
		default:
			r.mappings = append(r.mappings, parseMapping(line))
		}
	}
	return r
}

// parseMapping gives one that holds no address for a line that is none.
func parseMapping(line string) (m mapping) {
	_, _ = fmt.Sscanf(line, "%x-%x %s %x", &m.start, &m.end, &m.permissions, &m.offset)
	if i := strings.IndexAny(line, "/["); i >= 0 {
		m.path = line[i:]
	}
	return m
}

// mappingAt finds the mapping that holds an address and has a permission.
func mappingAt(mappings []mapping, address uint64, permission string) (mapping, bool) {
	for _, m := range mappings {
		if m.start <= address && address < m.end {
			return m, strings.Contains(m.permissions, permission)
		}
	}
	return mapping{}, false
}

// stack is the address of the crash, and then the return addresses.
func (r record) stack() []uint64 {
	if r.interruptions > 0 {
		return r.unwound
	}
	if i := slices.Index(r.unwound, r.pc); i >= 0 { // 32-bit Arm marks no frame as interrupted
		return r.unwound[i:]
	}
	return []uint64{r.pc}
}

// overflowed reports whether the fault was an access to the stack beyond its end.
func (r record) overflowed() bool {
	const mostPushed, largestFrame = 64 << 10, 64 << 20
	if r.signal != syscall.SIGSEGV || r.raised || r.address < mostPushed {
		return false
	}
	if r.address < r.sp {
		return r.sp-r.address <= mostPushed
	}
	_, onStack := mappingAt(r.mappings, r.sp, "w")
	return !onStack && len(r.mappings) > 0 && r.address-r.sp <= largestFrame
}
