package intel

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

// These are the faults that a variable causes, or gets round.

const maskVariable = "ZE_AFFINITY_MASK"

var affinityMaskRule = rules.Add(checks.Rule{
	ID:       "intel.affinity-mask",
	Severity: checks.Warning,
	Summary:  "ZE_AFFINITY_MASK hides Intel GPUs from OpenCL too",
	Why:      "It is a filter for Level Zero, and the OpenCL runtime shares the code that reads it.",
	Advice:   "Unset the variable.",
	Codes:    []cl.Status{cl.PlatformNotFound},
})

var affinityMaskCheck = &checks.Check{
	Name: "affinity-mask", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{affinityMaskRule}, Run: affinityMask,
}

func affinityMask(m *checks.Machine) []checks.Finding {
	if len(m.OwnHardware()) == 0 {
		return nil
	}
	return m.BlameVariables(affinityMaskRule, m.DriversOf(neo, neoLegacy), maskVariable)
}

var addressSpaceRule = rules.Add(checks.Rule{
	ID:       "intel.address-space",
	Severity: checks.Warning,
	Summary:  "this Intel runtime does not work with Linux 6.8 or newer",
	Why: "From 6.8 on, i915 reports an address space just below 48 bits, " +
		"which runtimes before 24.13 refuse without a word.",
	Advice:  "Update the runtime to 24.13.29138.7 or newer. Until then:",
	Actions: []checks.Action{checks.Set{"NEOReadDebugKeys": "1", "OverrideGpuAddressSpace": "48"}},
	Codes:   []cl.Status{cl.PlatformNotFound},
})

var addressSpaceCheck = &checks.Check{
	Name: "address-space", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{addressSpaceRule}, Run: addressSpace,
}

// addressSpace tries the override, because distributions have backported the fix under old version numbers.
func addressSpace(m *checks.Machine) []checks.Finding {
	gpu, found := checks.First(passedOver(m), func(h host.Hardware) bool { return h.Driver == "i915" })
	if !found || checks.Before(m.Host.Kernel, 6, 8) {
		return nil
	}
	// The trial loads every sound driver, so it does not tell which of two empty runtimes was cured.
	runtimes := emptyRuntimes(m)
	f := addressSpaceRule.Finding().Seen(gpu.String(), "the kernel is "+m.Host.Kernel)
	f = f.At(checks.Map(runtimes, checks.Setup.OfDriver)...)
	var release string
	m.Known(func() { release = releaseOf(m, runtimes[0]) })
	if release != "" {
		f = f.Seen("the runtime is " + release)
	}
	if release != "" && !checks.Before(release, 24, 14) {
		f = f.Fix("This release should have the fix already, so tell Intel. Until then:", addressSpaceRule.Actions...)
	}
	f, cures := m.Confirm(f, m.NewDevice().Through(runtimes[0]))
	if !cures {
		return nil
	}
	return []checks.Finding{f}
}
