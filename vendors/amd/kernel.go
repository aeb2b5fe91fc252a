package amd

import (
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// These are the ways in which the kernel keeps a GPU from ROCm.

// keptFromROCm is the part that is broken then. Mesa does not mind what ROCm misses in
// the kernel driver, so where Mesa crashes, that must not fold under the advice to use it.
func keptFromROCm(m *checks.Machine, gpu host.Hardware) checks.Part {
	otherCrashes := slices.ContainsFunc(m.Drivers, func(d *facts.Driver) bool {
		kind := m.KindOf(d)
		return kind != nil && kind != rocm && kind.Drives(gpu) && len(d.Faults) > 0
	})
	if otherCrashes {
		return checks.Coverage.OfHardware(gpu)
	}
	return checks.KernelDriver.OfHardware(gpu)
}

var onRadeon = rules.Add(checks.Rule{
	ID: "amd.radeon", Severity: checks.Warning,
	Summary: "the GPU is on the radeon driver, which ROCm cannot use",
	Why: "ROCm needs amdgpu. The oldest GCN chips can be moved there with radeon.si_support=0 amdgpu.si_support=1, " +
		"but ROCm still does not support them.",
	Advice:   "Use Mesa's Rusticl, with RUSTICL_ENABLE=radeonsi set.",
	Codes:    []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Hint("support provided by radeon")},
})

var radeonCheck = &checks.Check{
	Name: "radeon", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{onRadeon}, Run: gpusOnRadeon,
}

func gpusOnRadeon(m *checks.Machine) (found []checks.Finding) {
	for _, h := range boundTo(radeon, unusedGPUs(m)) {
		f := onRadeon.Finding().Seen(h.String()).At(keptFromROCm(m, h))
		found = append(found, useMesa(m, f))
	}
	return found
}

var noAtomics = rules.Add(checks.Rule{
	ID: "amd.pcie-atomics", Severity: checks.Warning,
	Summary: "the GPU's slot lacks PCIe atomics, which ROCm needs for it",
	Why: "gfx8 cards, and gfx10 cards with old firmware, need PCIe 3.0 atomics. " +
		"Slots behind the chipset, risers and many virtual machines have none.",
	Advice: "Move the card to a slot that is wired to the processor, update its firmware, " +
		"or use Mesa's Rusticl with RUSTICL_ENABLE=radeonsi.",
	Codes:    []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Sure("PCI rejects atomics")},
})

var notInKFD = rules.Add(checks.Rule{
	ID: "amd.not-in-kfd", Severity: checks.Warning,
	Summary: "the kernel's compute driver has refused the GPU",
	Why: "ROCm sees only the GPUs in the KFD topology. The chip is too old for it, or newer than the kernel. " +
		"No user-space package helps.",
	Advice: "For a new chip, install a newer kernel. " +
		"For an old one, use Mesa's Rusticl with RUSTICL_ENABLE=radeonsi.",
	Codes:    []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Sure("not supported in kfd"), checks.Sure("NOT added due to errors")},
})

var notInKFDCheck = &checks.Check{
	Name: "not-in-kfd", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{noAtomics, notInKFD}, Run: gpusOutsideKFD,
}

func gpusOutsideKFD(m *checks.Machine) []checks.Finding {
	return checks.Each(m, boundTo(amdgpu, unusedGPUs(m)), func(h host.Hardware) []checks.Finding {
		_, listed := topologyOf(m, h)
		if listed || topologyHidden(m) || lacksKFD(m) {
			return nil
		}
		f := whyKFDRefused(m, h).Seen("it has no node in the KFD topology", h.String())
		return []checks.Finding{useMesa(m, f).At(keptFromROCm(m, h))}
	})
}

// whyKFDRefused takes the reason from the kernel log, if that has one.
func whyKFDRefused(m *checks.Machine, h host.Hardware) checks.Finding {
	log := m.OwnKernelLog()
	id := fmt.Sprintf("%x:%x", h.Vendor, h.Device)
	atomics := checks.Filter(noAtomics.Signs(log...), func(line string) bool { return strings.Contains(line, id) })
	if len(atomics) > 0 {
		return noAtomics.Finding().Seen(atomics...)
	}
	f := notInKFD.Finding().Seen(notInKFD.Signs(log...)...)
	switch target := targetOf(m, h); {
	case isEarlyGCN(h) || (target != unknownTarget && target.generation() < vega):
		return f.Fix("This chip is from before Vega, so a newer kernel is unlikely to help. " + useRadeonSI)
	case target != unknownTarget:
		return f.Fix("KFD supports " + target.String() + ", so look in the kernel log for why it refused. " + useRadeonSI)
	}
	return f
}

var noKFD = rules.Add(checks.Rule{
	ID: "amd.no-kfd", Severity: checks.Warning,
	Summary: "this kernel has no compute driver for AMD GPUs",
	Why: "ROCm needs KFD, a part of amdgpu that kernels built without CONFIG_HSA_AMD lack, " +
		"as 32-bit and some vendors' and appliances' kernels are.",
	Advice: "Boot a kernel that has CONFIG_HSA_AMD, or use Mesa's Rusticl with RUSTICL_ENABLE=radeonsi.",
	Codes:  []cl.Status{cl.DeviceNotFound},
})

var noKFDCheck = &checks.Check{
	Name: "no-kfd", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{noKFD}, Run: kernelWithoutKFD,
}

func kernelWithoutKFD(m *checks.Machine) []checks.Finding {
	gpus := boundTo(amdgpu, unusedGPUs(m))
	if len(gpus) == 0 || !lacksKFD(m) {
		return nil
	}
	f := noKFD.Finding().Seen("there is no /dev/kfd, and no KFD topology in /sys", gpus[0].String())
	f = f.At(checks.Map(gpus, checks.KernelDriver.OfHardware)...)
	return []checks.Finding{useMesa(m, f)}
}

// lacksKFD reports whether there is no trace of KFD. Its topology would have at least the processor.
func lacksKFD(m *checks.Machine) bool {
	if len(m.Glob(topologyNodes)) > 0 || m.Host.Container != "" || m.Node(kfdNode).Error != host.NotFound {
		return false
	}
	return !slices.ContainsFunc(m.OwnKernelLog(), func(line string) bool { return strings.Contains(line, "kfd") })
}
