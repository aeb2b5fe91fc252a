package pocl

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// These rules need no check. They name what the inquiry finds, and what PoCL's messages point to.

var _ = rules.Add(checks.Rule{
	ID:       "pocl.cache",
	Severity: checks.Warning,
	Summary:  "PoCL cannot use its cache folder",
	Why: "PoCL compiles each kernel into a library in its cache, and loads it from there. It has no fallback: " +
		"without a writable folder that allows execution it shows no device, fails every build, or aborts. " +
		"Services and containers with a foreign user ID run into this.",
	Advice:    "Give it a folder that this user can write to and run code from.",
	Actions:   []checks.Action{checks.EmptyFolder{Variable: cacheVariable}},
	Codes:     []cl.Status{cl.DeviceNotFound, cl.BuildProgramFailure},
	Open:      true,
	Variables: []string{cacheVariable},
	Messages: []checks.Message{
		checks.Sure("Could not create top directory"),
		checks.Sure("Cache directory initialization failed"),
		checks.Sure("strlen(cache_topdir) > 0"),
		checks.Sure("failed to map").Where(`dlopen\(.*\.so`),
	},
})

var _ = rules.Add(checks.Rule{
	ID:       "pocl.variable",
	Severity: checks.Warning,
	Summary:  "a POCL_ variable breaks PoCL",
	Why: "POCL_DEVICES takes names that changed between releases (pthread up to 3.1, cpu from 4.0), and " +
		"POCL_EXTRA_BUILD_FLAGS goes into every build. A wrong value leaves no device, or no kernel that builds.",
	Advice:    "Unset the variable.",
	Codes:     []cl.Status{cl.DeviceNotFound},
	Open:      true,
	Variables: []string{"POCL_*"},
	Messages:  []checks.Message{checks.Hint("no devices found. POCL_DEVICES=").Unless(`=(\(null\))?\s*$`)},
})

var _ = rules.Add(checks.Rule{
	ID:       "pocl.linker",
	Severity: checks.Error,
	Summary:  "PoCL cannot link kernels",
	Why: "PoCL runs the system's linker at a kernel's first launch, so builds succeed and launches abort. " +
		"Kernels that are in its cache still run.",
	Advice:   "Install the linker and the C compiler's support files.",
	Actions:  []checks.Action{checks.Install{toolchain}},
	Open:     true,
	Messages: []checks.Message{checks.Sure("Final linking of kernel"), checks.Sure(`Executable "ld" doesn't exist`)},
})

var toolchain = checks.Packages{
	checks.Debian: "binutils gcc libc6-dev",
	checks.Fedora: "binutils gcc glibc-devel",
	checks.Arch:   "binutils gcc",
	checks.SUSE:   "binutils gcc glibc-devel",
	checks.Alpine: "binutils gcc musl-dev",
}

var _ = rules.Add(checks.Rule{
	ID:       "pocl.incomplete",
	Severity: checks.Warning,
	Summary:  "part of PoCL is not installed",
	Why:      "PoCL loads its CPU device and its library of built-in functions from files of their own.",
	Advice:   "Reinstall PoCL with all its parts. In conda the CPU device is the package pocl-cpu.",
	Codes:    []cl.Status{cl.DeviceNotFound},
	Open:     true,
	Messages: []checks.Message{
		checks.Sure("libpocl-devices-").Where(`Loading .*(pthread|cpu)\.so failed`),
		checks.Sure("Kernel library file").Where(`doesn't exist`),
	},
})
