package host

import (
	"path/filepath"
	"strings"
)

// Pool is some memory, in bytes. Total is 0 if there is no such pool, or nothing tells of it.
type Pool struct {
	Total uint64 `json:"total,omitempty"`
	Free  uint64 `json:"free,omitempty"`
}

// Memory is the host's.
type Memory struct {
	System Pool `json:"system,omitzero"`
	// Cgroup is the tightest of the limits on cldoctor's control group and those above it.
	Cgroup Pool `json:"cgroup,omitzero"`
	// CMA is the contiguous memory that a board's GPU takes its buffers from.
	CMA Pool `json:"cma,omitzero"`
	// Largest are the processes that have the most.
	Largest Users `json:"largest,omitzero"`
}

// Memory reads how much is left, and who has the rest.
func (r Root) Memory() Memory {
	const mostNamed = 3
	info := "\n" + r.Line("/proc/meminfo")
	pool := func(total, free string) Pool {
		if !strings.Contains(info, "\n"+free+":") { // an old kernel does not say
			return Pool{}
		}
		return Pool{field(info, total) << 10, field(info, free) << 10}
	}
	largest := r.eachProcess(func(folder string, _ *Users) (Process, bool) {
		bytes := field(r.Line(folder+"/status"), "VmRSS") << 10
		return Process{Bytes: bytes}, bytes > 0
	})
	largest.Processes = largest.Processes[:min(len(largest.Processes), mostNamed)]
	return Memory{pool("MemTotal", "MemAvailable"), r.cgroupMemory(), pool("CmaTotal", "CmaFree"), largest}
}

func (r Root) cgroupMemory() (tightest Pool) {
	consider := func(folder, limitFile, usageFile, cacheField string) {
		const unlimited = 1 << 62
		limit := firstNumber(r.Line(folder + limitFile))
		used := firstNumber(r.Line(folder + usageFile))
		used -= min(used, field("\n"+strings.ReplaceAll(r.Line(folder+"/memory.stat"), " ", ":"), cacheField))
		pool := Pool{limit, limit - min(limit, used)}
		if limit > 0 && limit < unlimited && (tightest.Total == 0 || pool.Free < tightest.Free) {
			tightest = pool
		}
	}
	consider("/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_cache")
	_, own, _ := strings.Cut("\n"+r.Line("/proc/self/cgroup"), "\n0::")
	own, _, _ = strings.Cut(own, "\n")
	for group := filepath.Join("/", own); ; group = filepath.Dir(group) {
		consider(filepath.Join("/sys/fs/cgroup", group), "/memory.max", "/memory.current", "file")
		if group == "/" {
			return tightest
		}
	}
}
