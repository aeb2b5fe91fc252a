package vc4

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

const kibPerMiB = 1024

var (
	memTotalLine = regexp.MustCompile(`^MemTotal:`)
	cmaTotalLine = regexp.MustCompile(`^CmaTotal:`)
)

// meminfo is the number on a line of /proc/meminfo.
func meminfo(m *checks.Machine, line *regexp.Regexp) (kib int, found bool) {
	for _, text := range m.Lines("/proc/meminfo", line) {
		if numbers := checks.Release(text); len(numbers) > 0 {
			return numbers[0], true
		}
	}
	return 0, false
}

var lowGPUMemory = rules.Add(checks.Rule{
	ID: "vc4.gpu-mem", Severity: checks.Warning,
	Summary: "gpu_mem leaves the GPU too little memory",
	Why: "With gpu_mem=16 the Pi boots a cut-down firmware that has no 3D. " +
		"As root, VC4CL's buffers also come out of this memory. gpu_mem_256, gpu_mem_512 and gpu_mem_1024 override it.",
	Advice:   "Give the GPU 128 MB, and reboot.",
	Codes:    []cl.Status{cl.OutOfResources},
	Messages: []checks.Message{checks.Hint("Failed to enable QPUs")},
})

var gpuMemoryCheck = &checks.Check{
	Name: "gpu-memory", Needs: checks.NeedsFiles, Rules: []*checks.Rule{lowGPUMemory}, Run: gpuMemory,
}

func gpuMemory(m *checks.Machine) []checks.Finding {
	const leastMiB = 32
	if (m.Running() && !isOldPi(m)) || !installed(m) {
		return nil
	}
	// The last line wins, and the key for this size of board wins over the plain one.
	_, settings := readConfig(m)
	var chosen setting
	for _, key := range []string{"gpu_mem", sizedKey(m)} {
		for _, s := range settings {
			if s.key == key && s.sure() {
				chosen = s
			}
		}
	}
	mib, err := strconv.Atoi(chosen.value)
	if err != nil || mib >= leastMiB {
		return nil
	}
	f := lowGPUMemory.Found("%s=%s leaves the GPU too little memory", chosen.key, chosen.value).Seen(chosen.String())
	raise := checks.EditLines{Path: chosen.file, Scripts: []string{fmt.Sprintf("%ds/=.*/=128/", chosen.line)}}
	return []checks.Finding{f.FixBy(raise, checks.Reboot).At(piSetup)}
}

// sizedKey is the form of gpu_mem for this board's memory. Linux sees that less the GPU's share.
func sizedKey(m *checks.Machine) string {
	kib, found := meminfo(m, memTotalLine)
	switch {
	case found && kib <= 256*kibPerMiB:
		return "gpu_mem_256"
	case found && kib <= 512*kibPerMiB:
		return "gpu_mem_512"
	}
	return "gpu_mem_1024"
}

var lowCMA = rules.Add(checks.Rule{
	ID: "vc4.cma", Severity: checks.Warning,
	Summary: "Linux has too little contiguous memory for VC4CL",
	Why: "For users other than root, VC4CL takes its buffers from Linux's CMA pool, " +
		"and gpu_mem does not matter to that.",
	Advice: "Add the line dtoverlay=cma,cma-128 to config.txt, under [all], and reboot.",
	Codes:  []cl.Status{cl.OutOfResources},
})

var contiguousMemoryCheck = &checks.Check{
	Name: "contiguous-memory", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{lowCMA}, Run: contiguousMemory,
}

func contiguousMemory(m *checks.Machine) []checks.Finding {
	const leastKiB = 16 * kibPerMiB
	if !isOldPi(m) || !usesCMA(m) || !slices.ContainsFunc(m.DevicesFrom(vc4cl), cannotAllocate) {
		return nil
	}
	kib, _ := meminfo(m, cmaTotalLine) // a kernel without CMA has no such line
	if kib >= leastKiB {
		return nil
	}
	return []checks.Finding{lowCMA.Finding().Seenf("/proc/meminfo gives CmaTotal as %d kB", kib).At(piSetup)}
}

func cannotAllocate(d facts.Device) bool {
	return slices.ContainsFunc(d.SteadyFailures(), func(o facts.Outcome) bool { return o.Call == "clCreateBuffer" })
}
