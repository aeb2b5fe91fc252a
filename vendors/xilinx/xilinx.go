// Package xilinx knows Xilinx's FPGA cards, their runtime XRT, and xclbin files.
//
// A card runs a shell, the fixed design that talks to the host. An xclbin holds
// kernels that were built for one shell. A card has two PCI functions: the
// management function, on xclmgmt, and the user function that OpenCL uses, on xocl.
package xilinx

import (
	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var rules checks.Rules

var xrt = &checks.DriverKind{
	Name:      "XRT",
	Libraries: []string{"libxilinxopencl.so.[0-9]", "libxilinxopencl.so*"},
	Platform:  "Xilinx",
	ICDFile:   "xilinx.icd",
	Folders: []string{
		"/opt/xilinx/xrt/lib", "/opt/xilinx/xrt/lib64",
		"/opt/Xilinx/SD*/*/runtime/lib/x86_64", "/tools/Xilinx/*/*/runtime/lib/x86_64",
	},
	Needs: missingPrefix,
}

// Vendor is Xilinx, now part of AMD.
var Vendor = &checks.Vendor{
	Name:    "Xilinx",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{xrt},
	Checks:  []*checks.Check{prefixCheck, emulationCheck, cardStateCheck, zoclCheck, releaseCheck, xclbinCheck},
	Owns:    func(h host.Hardware) bool { return isCard(h) || isZynq(h) },
	Support: support,
	Present: present,
	Variables: []string{
		prefixVariable, "XILINX_OPENCL", sdxVariable, "XILINX_VITIS",
		modeVariable, "EMCONFIG_PATH", "XRT_INI_PATH", "SDACCEL_INI_PATH",
	},
	KernelWords: []string{"xocl", "xclmgmt", "zocl", "xclbin", "Xclbin"},
	Shielding:   []string{"XCL_EMULATION_MODE"},
	Vetoes:      vetoes,
	Load:        planLoad,
	Explain:     explainEarlyBuffer,
}

// present reports whether a person works with xclbins or emulation, which takes no card.
func present(m *checks.Machine) bool {
	return m.Xclbin != nil || refusedInProgram(m) != nil || m.Getenv(modeVariable) != ""
}

// vetoes holds on every machine, since SDx 2017.1 claims a compiler that it does not have.
func vetoes(*checks.Machine) []facts.Veto {
	return []facts.Veto{{Platform: xrt.Platform, Forbids: facts.Compile, Reason: "an FPGA has no compiler"}}
}
