package amd

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// The variables that choose among GPUs.
const (
	visibleVariable = "ROCR_VISIBLE_DEVICES"
	ordinalVariable = "GPU_DEVICE_ORDINAL"
)

var badVariable = rules.Add(checks.Rule{
	ID: "amd.variable", Severity: checks.Warning,
	Summary: "a variable hides or breaks an AMD GPU",
	Why: "ROCR_VISIBLE_DEVICES filters even when it is empty, and GPU_DEVICE_ORDINAL stops at its first bad entry. " +
		"HSA_OVERRIDE_GFX_VERSION must look like 10.3.0. AMD_OCL_BUILD_OPTIONS goes into every build. " +
		"OpenCL ignores HIP_VISIBLE_DEVICES.",
	Advice:   "Unset the variable.",
	Codes:    []cl.Status{cl.DeviceNotFound, cl.BuildProgramFailure},
	Messages: []checks.Message{checks.Sure("HSA_OVERRIDE_GFX_VERSION").Where(`is invalid`)},
})

var variablesCheck = &checks.Check{
	Name: "variables", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{badVariable}, Run: badVariables,
}

func badVariables(m *checks.Machine) []checks.Finding {
	names := []string{
		visibleVariable, ordinalVariable, "GPU_ENABLE_PAL", "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND",
	}
	names = append(names, overrideVariables(m)...)
	return m.BlameVariables(badVariable, m.DriversOf(rocm), names...)
}
