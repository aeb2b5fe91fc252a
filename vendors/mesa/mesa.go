// Package mesa knows Mesa's two OpenCL drivers, Rusticl and the older Clover.
package mesa

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	route "cldoctor/vendors/rusticl"
)

// Vendor is Mesa. It makes no hardware, and drives that of the others.
var Vendor = &checks.Vendor{
	Name:    "Mesa",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{rusticl, clover},
	Checks:  []*checks.Check{enableCheck, unlinkedCheck, bitcodeCheck, doublesCheck},
	Variables: []string{
		enableVariable, featuresVariable, "RUSTICL_DEVICE_TYPE", "RUSTICL_CL_VERSION", "RUSTICL_DEBUG",
		"LP_CL", "MESA_LOADER_DRIVER_OVERRIDE",
	},
	CacheVariables: []string{"MESA_SHADER_CACHE_DIR"},
}

var rules checks.Rules

var rusticl = &checks.DriverKind{
	Name:      "Rusticl",
	Libraries: []string{"libRusticlOpenCL.so.1", "libRusticlOpenCL.so*"},
	Platform:  "rusticl",
	ICDFile:   "rusticl.icd",
	Serves:    func(h host.Hardware) bool { return route.Drivers[h.Driver] != "" },
	Emulates:  posesAsGPU,
	Verbose:   map[string]string{"RUSTICL_DEBUG": "program"},

	OnProcessor: func(m *checks.Machine) bool { return strings.Contains(m.Getenv(enableVariable), llvmpipe) },
}

// clover has no ICDFile, since it is not worth registering where it is not.
var clover = &checks.DriverKind{
	Name:      "Clover",
	Libraries: []string{"libMesaOpenCL.so*"},
	Platform:  "Clover",
	Obsolete:  true,
}

// llvmpipe is Mesa's driver for the processor.
const llvmpipe = "llvmpipe"

// posesAsGPU recognises an llvmpipe to which RUSTICL_DEVICE_TYPE has given another type.
func posesAsGPU(_ *checks.Machine, d facts.Device) bool {
	return strings.HasPrefix(d.Name(), llvmpipe) && !d.Properties.OnHost()
}
