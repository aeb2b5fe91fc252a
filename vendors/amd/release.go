package amd

import (
	"cmp"
	"regexp"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// These are the GPUs that a ROCm release hides, or no longer drives.

const preVegaVariable = "ROC_ENABLE_PRE_VEGA"

// firstWithoutGFX8 is the ROCm release that dropped those GPUs from OpenCL.
const firstWithoutGFX8 = 6

var preVega = rules.Add(checks.Rule{
	ID: "amd.pre-vega", Severity: checks.Warning,
	Summary: "this ROCm hides gfx8 GPUs unless a variable is set",
	Why: "ROCm 4.5 to 5.7 show Polaris and Fiji to OpenCL only with ROC_ENABLE_PRE_VEGA=1. " +
		`"yes" and "on" count as false.`,
	Advice:   "Set the variable; for every login, in /etc/environment.",
	Actions:  []checks.Action{checks.Set{preVegaVariable: "1"}},
	Codes:    []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Hint("Unsupported HSA device gfx8")},
})

var unsupported = rules.Add(checks.Rule{
	ID: "amd.unsupported-target", Severity: checks.Warning,
	Summary: "this ROCm release does not support the GPU",
	Why:     "ROCm 6.0 dropped gfx8 from OpenCL, and each release knows only the chips that existed when it was made.",
	Advice: "For an old GPU, use Mesa's Rusticl with RUSTICL_ENABLE=radeonsi, or ROCm 5.7. " +
		"For a new one, install a newer ROCm.",
	Codes: []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{
		checks.Sure("Unsupported HSA device"),
		checks.Sure("The GPU node has an unrecognized id"),
	},
	Premise: oldOrNew,
})

// oldOrNew tells which end of ROCm's range the GPUs lie beyond, if they agree.
func oldOrNew(m *checks.Machine, f checks.Finding) checks.Finding {
	gpus := checks.Filter(m.HardwareOf(rocm.Vendor()), m.Unused)
	known := checks.Filter(gpus, func(h host.Hardware) bool { return targetOf(m, h) != unknownTarget })
	old := checks.Filter(known, func(h host.Hardware) bool { return targetOf(m, h).generation() < vega })
	switch {
	case len(known) == 0 || len(known) < len(gpus):
		return f
	case len(old) == len(known):
		return useMesa(m, f.Fix("No newer ROCm will drive it. "+useRadeonSI))
	case len(old) == 0:
		return f.Fix("Install a ROCm release that lists " + targetOf(m, known[0]).String() + ". " + useRadeonSI)
	}
	return f
}

var oldTargetCheck = &checks.Check{
	Name: "old-target", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{preVega, unsupported}, Run: oldTargets,
}

func oldTargets(m *checks.Machine) []checks.Finding {
	driver, loads := checks.First(m.DriversOf(rocm), func(d *facts.Driver) bool { return d.Loaded != "" })
	if !loads {
		return nil
	}
	return checks.Each(m, unusedGPUs(m), func(h host.Hardware) []checks.Finding { return oldTarget(m, driver, h) })
}

func oldTarget(m *checks.Machine, driver *facts.Driver, h host.Hardware) []checks.Finding {
	target := targetOf(m, h)
	if target == unknownTarget || target.generation() >= vega {
		return nil
	}
	_, listed := topologyOf(m, h)
	if !listed || !m.NodesOpen(h) { // ROCm does not get as far as judging the chip
		return nil
	}

	// A ROCm that drives other GPUs is sound, and their faults must not fold under this one.
	part := checks.Setup.OfDriver(driver)
	if len(m.DevicesOf(driver)) > 0 {
		part = checks.Coverage.OfHardware(h)
	}
	version := rocmVersion(m, driver)
	evidence := "the GPU is " + target.String() + ", and ROCm is " + cmp.Or(version, "of an unknown release")

	if version != "" && !checks.Before(version, firstWithoutGFX8) {
		f := unsupported.Found("ROCm %s no longer supports %s", version, target).Seen(evidence, h.String())
		f = f.Fix("No newer ROCm will drive it. " + useRadeonSI + " Or go back to ROCm 5.7.")
		return []checks.Finding{useMesa(m, f).Known(checks.Inferred).At(part)}
	}
	if target.generation() != gfx8 {
		return nil
	}
	f := preVega.Found("ROCm hides this %s unless %s is set", target, preVegaVariable)
	f = f.Seen(evidence, h.String()).At(part)
	// AMD has not supported gfx8 since ROCm 4.0, so no kernel is run on it unasked.
	f, cures := m.Confirm(f, m.NewDevice().Through(driver).ListOnly())
	if !cures {
		return nil
	}
	return []checks.Finding{f}
}

var rocmPrefix = regexp.MustCompile(`^/opt/rocm(?:-([\d.]+))?`)

// rocmVersion is the release that a driver belongs to, or "": distributions' builds do not say.
func rocmVersion(m *checks.Machine, d *facts.Driver) string {
	match := rocmPrefix.FindStringSubmatch(m.Stat(d.File()).Real)
	if match == nil {
		return ""
	}
	folder, inFolderName := match[0], match[1]
	inFile, _, _ := strings.Cut(m.Read(folder+"/.info/version").Line(), "-")
	return cmp.Or(inFile, inFolderName)
}
