package host

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Limits are the resource limits that can keep a driver from working. One that is not set is 0.
type Limits struct {
	// AddressSpace is the bytes that ulimit -v or -d allows each process.
	AddressSpace uint64 `json:"address_space,omitempty"`
	// Processes is the limit on processes and threads, if so little of it is
	// left that cldoctor's own may have taken what a driver needs.
	Processes uint64 `json:"processes,omitempty"`
}

func softLimit(resource int) uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return 0
	}
	return limit.Cur
}

// Resource is a limit, by its option of ulimit.
type Resource string

// The resources that a driver can run out of.
const (
	AddressSpace Resource = "-v"
	Data         Resource = "-d"
	Stack        Resource = "-s"
	LockedMemory Resource = "-l"
	OpenFiles    Resource = "-n"
	FileSize     Resource = "-f"
)

// LimitsOf gives the limits that are set for a process.
func LimitsOf(pid int) map[Resource]uint64 {
	limits := map[Resource]uint64{}
	for resource, number := range map[Resource]int{
		AddressSpace: unix.RLIMIT_AS, Data: unix.RLIMIT_DATA, Stack: unix.RLIMIT_STACK,
		LockedMemory: unix.RLIMIT_MEMLOCK, OpenFiles: unix.RLIMIT_NOFILE, FileSize: unix.RLIMIT_FSIZE,
	} {
		var limit unix.Rlimit
		if unix.Prlimit(pid, number, nil, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
			limits[resource] = limit.Cur
		}
	}
	return limits
}

func readLimits() (limits Limits) {
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		if bytes := softLimit(resource); bytes > 0 && (limits.AddressSpace == 0 || bytes < limits.AddressSpace) {
			limits.AddressSpace = bytes
		}
	}

	// Drivers start a thread or two for each core, and a compiler.
	needed := uint64(2*runtime.NumCPU() + 12)
	var live Root
	if most := firstNumber(live.Line("/sys/fs/cgroup/pids.max")); most > 0 {
		if most < firstNumber(live.Line("/sys/fs/cgroup/pids.current"))+needed {
			limits.Processes = most
		}
	}
	const ample = 4096 // counting takes time
	most := softLimit(unix.RLIMIT_NPROC)
	binds := most > 0 && os.Getuid() != 0 // root is exempt
	if binds && most < ample && most < ownThreads()+needed {
		limits.Processes = most
	}
	return limits
}

// ownThreads counts the threads of all this user's processes.
func ownThreads() (count uint64) {
	var live Root
	files, _ := filepath.Glob(filepath.Dir(live.Real("/proc/self")) + "/[0-9]*/status")
	for _, file := range files {
		if status := live.Line(file); field(status, "Uid") == uint64(os.Getuid()) {
			count += field(status, "Threads")
		}
	}
	return count
}

// field is the number on the line "name: number" of a file in /proc, or 0.
func field(text, name string) uint64 {
	_, rest, _ := strings.Cut(text, "\n"+name+":")
	return firstNumber(rest)
}

func firstNumber(text string) uint64 {
	for word := range strings.FieldsSeq(text) {
		n, _ := strconv.ParseUint(word, 10, 64)
		return n
	}
	return 0
}

// FreeMemory is the bytes that new processes can have, or 0 if unknown.
func FreeMemory() uint64 {
	var live Root
	free := field(live.Line("/proc/meminfo"), "MemAvailable") << 10
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if limit := firstNumber(live.Line(file)); limit > 0 {
			free = min(free, limit)
		}
	}
	return free
}
