package amd

import (
	"path/filepath"
	"strconv"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// usage reads amdgpu's counters, and KFD's for each process.
func usage(m *checks.Machine, d facts.Device, u *checks.Usage) {
	hardware := m.HardwareBehind(d)
	if len(hardware) != 1 {
		return
	}
	number := func(path string) uint64 {
		n, _ := strconv.ParseUint(m.Read(path).Line(), 10, 64)
		return n
	}
	// The small VRAM of an integrated GPU is often full, and it then works from the host's memory, which is called GTT.
	pool := "vram"
	if d.Properties.Bool("CL_DEVICE_HOST_UNIFIED_MEMORY") {
		pool = "gtt"
	}
	files := hardware[0].Folder() + "/mem_info_" + pool
	total := number(files + "_total")
	u.Memory, u.Source = host.Pool{Total: total, Free: total - min(total, number(files+"_used"))}, files+"_used"
	u.Sharing = checks.Shared

	if len(m.HardwareOf(m.Owner(hardware[0]))) > 1 { // KFD names cards by numbers of its own
		return
	}
	for _, file := range m.Glob("/sys/class/kfd/kfd/proc/*/vram_*") {
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file))); err == nil && number(file) > 0 {
			u.Account(pid, number(file))
		}
	}
}
