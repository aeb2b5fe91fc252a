// Package pocl knows PoCL, the driver that runs on the processor.
package pocl

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Vendor is PoCL.
var Vendor = &checks.Vendor{
	Name:    "PoCL",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{driver},
	Checks:  []*checks.Check{cacheCheck, variablesCheck, linkerCheck, incompleteCheck, illegalInstructionCheck},
	Variables: []string{
		"POCL_DEVICES", "POCL_EXTRA_BUILD_FLAGS", "POCL_KERNEL_CACHE", "POCL_MEMORY_LIMIT",
		"POCL_MAX_WORK_GROUP_SIZE", "POCL_CPU_MAX_CU_COUNT", "POCL_OFFLINE_COMPILE", "POCL_PATH_CLANG",
		"POCL_PLATFORM_NAME_OVERRIDE", "POCL_LLVM_CPU_NAME", "POCL_KERNELLIB_NAME",
	},
	CacheVariables: []string{cacheVariable},
}

var rules checks.Rules

var driver = &checks.DriverKind{
	Name:      "PoCL",
	Libraries: []string{"libpocl.so.[0-9]", "libpocl.so*"},
	Platform:  "Portable Computing Language",
	ICDFile:   "pocl.icd",
	Fallback: checks.Packages{
		checks.Debian: "pocl-opencl-icd",
		checks.Fedora: "pocl",
		checks.Arch:   "pocl",
		checks.SUSE:   "pocl",
		checks.Alpine: "pocl",
		checks.NixOS:  "pocl",
		checks.Conda:  "pocl",
		checks.Termux: "pocl",
	},
}

// failingDrivers lists the PoCLs that load and then fail. Every machine has a
// processor, so one that shows no device has failed too.
func failingDrivers(m *checks.Machine) []*facts.Driver {
	return checks.Filter(m.DriversOf(driver), func(d *facts.Driver) bool {
		return d.Loaded != "" && (len(m.DevicesOf(d)) == 0 || m.DriverFails(d))
	})
}

var variableRule = rules.Add(checks.Rule{
	ID:       "pocl.variable",
	Severity: checks.Warning,
	Summary:  "a POCL_ variable breaks PoCL",
	Why: "POCL_DEVICES takes names that changed between releases (pthread up to 3.1, cpu from 4.0), and " +
		"POCL_EXTRA_BUILD_FLAGS goes into every build. A wrong value leaves no device, or no kernel that builds.",
	Advice:   "Unset the variable.",
	Codes:    []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Sure("no devices found. POCL_DEVICES=")},
})

var variablesCheck = &checks.Check{
	Name: "variables", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{variableRule}, Run: variables,
}

func variables(m *checks.Machine) []checks.Finding {
	return m.BlameVariables(variableRule, failingDrivers(m),
		"POCL_DEVICES", "POCL_EXTRA_BUILD_FLAGS", "POCL_OFFLINE_COMPILE", "POCL_PATH_CLANG",
		"POCL_LLVM_CPU_NAME", "POCL_KERNELLIB_NAME")
}
