package amd

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
)

var badVariable = rules.Add(checks.Rule{
	ID: "amd.variable", Severity: checks.Warning, Summary: "a variable hides or breaks an AMD GPU",
	Why: "ROCR_VISIBLE_DEVICES filters even when it is empty, and GPU_DEVICE_ORDINAL stops at its first bad entry. HSA_OVERRIDE_GFX_VERSION must " +
		"look like 10.3.0. AMD_OCL_BUILD_OPTIONS goes into every build. OpenCL ignores HIP_VISIBLE_DEVICES.",
	Advice: "Unset the variable.", Codes: []cl.Status{cl.DeviceNotFound, cl.BuildProgramFailure},
	Messages: []checks.Message{checks.Sure("HSA_OVERRIDE_GFX_VERSION").Where(`is invalid`)},
})

func variables(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.DriversOf(rocm) {
		for _, name := range []string{
			"ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "HSA_OVERRIDE_GFX_VERSION", "GPU_ENABLE_PAL", "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND",
		} {
			if f, guilty := m.Blame(badVariable, d, name); guilty {
				found = append(found, f)
			}
		}
	}
	return found
}

var mislabelled = rules.Add(checks.Rule{
	ID: "amd.override", Severity: checks.Info, Summary: "HSA_OVERRIDE_GFX_VERSION mislabels a GPU",
	Why:    "It applies to every GPU. Kernels are then compiled for another chip, which across generations gives wrong results or hangs the GPU. OpenCL seldom needs it.",
	Advice: "Set it only for the programs that need it.", Commands: []string{checks.Unset("HSA_OVERRIDE_GFX_VERSION")},
})

// pretended is the target that the override claims, or 0.
func pretended(m *checks.Machine) target {
	value := m.Host.Env["HSA_OVERRIDE_GFX_VERSION"]
	if parts := checks.Release(value); len(parts) == 3 && strings.Count(value, ".") == 2 {
		return target(parts[0]*10000 + parts[1]*100 + parts[2])
	}
	return 0
}

// foreignGeneration finds a GPU that the override passes off as one of another generation.
func foreignGeneration(m *checks.Machine) bool {
	return pretended(m) != 0 && slices.ContainsFunc(m.HardwareOf(m.Vendor), func(h host.Hardware) bool {
		return targetOf(m, h) != 0 && targetOf(m, h).major() != pretended(m).major() && m.Host.Env["ROCR_VISIBLE_DEVICES"] == ""
	})
}

func vetoes(m *checks.Machine) []worker.Veto {
	if !foreignGeneration(m) {
		return nil
	}
	return []worker.Veto{{Platform: rocm.Platform, Forbids: worker.Launch, Reason: "code for another generation of GPU can hang it"}}
}

func overridden(m *checks.Machine) (found []checks.Finding) {
	for _, h := range m.HardwareOf(m.Vendor) {
		if pretended(m) == 0 || targetOf(m, h) == 0 || targetOf(m, h) == pretended(m) || len(m.DriversOf(rocm)) == 0 {
			continue
		}
		f := mislabelled.Found("HSA_OVERRIDE_GFX_VERSION passes a %s off as a %s", targetOf(m, h), pretended(m)).Seen(h.String())
		if foreignGeneration(m) {
			f = f.As(checks.Warning).Explaining(checks.NoDevice, checks.Program)
		}
		found = append(found, f)
	}
	return found
}
