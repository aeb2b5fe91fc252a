// Package pocl knows PoCL, the driver that runs on the processor.
package pocl

import (
	"cldoctor/checks"
)

// Vendor is PoCL.
var Vendor = &checks.Vendor{
	Name:    "PoCL",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{driver},
	Checks:  []*checks.Check{illegalInstructionCheck},
	Variables: []string{
		"POCL_DEVICES", "POCL_EXTRA_BUILD_FLAGS", "POCL_KERNEL_CACHE", "POCL_MEMORY_LIMIT",
		"POCL_MAX_WORK_GROUP_SIZE", "POCL_CPU_MAX_CU_COUNT", "POCL_OFFLINE_COMPILE", "POCL_PATH_CLANG",
		"POCL_PLATFORM_NAME_OVERRIDE", "POCL_LLVM_CPU_NAME", "POCL_KERNELLIB_NAME",
	},
	CacheVariables: []string{cacheVariable},
}

const cacheVariable = "POCL_CACHE_DIR"

var rules checks.Rules

var driver = &checks.DriverKind{
	Name:        "PoCL",
	Libraries:   []string{"libpocl.so.[0-9]", "libpocl.so*"},
	Platform:    "Portable Computing Language",
	ICDFile:     "pocl.icd",
	OnProcessor: checks.Always,
	Verbose:     map[string]string{"POCL_DEBUG": "err,warn"},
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
