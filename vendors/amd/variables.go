package amd

import (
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

func variables(m *checks.Machine) []checks.Finding {
	return m.Blame(badVariable, m.DriversOf(rocm),
		"ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "HSA_OVERRIDE_GFX_VERSION", "GPU_ENABLE_PAL", "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND")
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

// mislabelledGPUs lists those that ROCm can see and that the override passes off as another chip.
func mislabelledGPUs(m *checks.Machine) []host.Hardware {
	return checks.Filter(m.HardwareOf(m.Vendor), func(h host.Hardware) bool {
		return pretended(m) != 0 && h.Driver == "amdgpu" && targetOf(m, h) != 0 && targetOf(m, h) != pretended(m)
	})
}

func foreign(m *checks.Machine, h host.Hardware) bool {
	return targetOf(m, h).major() != pretended(m).major()
}

func vetoes(m *checks.Machine) (all []worker.Veto) {
	for _, h := range checks.Filter(mislabelledGPUs(m), func(h host.Hardware) bool { return foreign(m, h) }) {
		all = append(all, worker.Veto{Platform: rocm.Platform, Slot: h.Address, Forbids: worker.Launch, Reason: "code for another generation of GPU can hang it"})
	}
	if len(all) == len(checks.Filter(m.HardwareOf(m.Vendor), func(h host.Hardware) bool { return h.Driver == "amdgpu" })) && len(all) > 0 {
		all[0].Slot = "" // there is no other GPU that a program could be meant for
		return all[:1]
	}
	return all
}

func overridden(m *checks.Machine) (found []checks.Finding) {
	for _, h := range checks.Filter(mislabelledGPUs(m), func(host.Hardware) bool { return len(m.DriversOf(rocm)) > 0 }) {
		f := mislabelled.Found("HSA_OVERRIDE_GFX_VERSION passes a %s off as a %s", targetOf(m, h), pretended(m)).Seen(h.String())
		if foreign(m, h) && (!m.Idle(h) || len(m.Listed()) == 0) {
			f = f.As(checks.Warning).Explaining(checks.NoDevice)
		}
		found = append(found, f)
	}
	return found
}
