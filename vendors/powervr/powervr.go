// Package powervr recognises Imagination's GPUs and says which route to OpenCL exists.
package powervr

import (
	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

// Vendor is Imagination.
var Vendor = &checks.Vendor{
	Name:    "Imagination",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{driver},
	Owns:    isGPU,
	Support: support,
}

var rules checks.Rules

var driver = &checks.DriverKind{
	Name:      "PowerVR",
	Libraries: []string{"libPVROCL.so.1", "libPVROCL.so*"},
	Platform:  "PowerVR",
	ICDFile:   "IMG.icd",
}

// sgx matches the old series, for which no OpenCL driver can be had.
const sgx = "img,powervr-sgx*"

func isGPU(h host.Hardware) bool {
	return h.Is("img,img-rogue", "img,img-axe", "img,gpu", sgx)
}

func support(_ *checks.Machine, h host.Hardware) checks.Support {
	s := checks.Support{
		Name:    "PowerVR GPU",
		NoRoute: h.Is(sgx),
		Nodes:   rusticl.Nodes(h),
		Advice: "The route is Imagination's libPVROCL. " +
			"Take the kernel, the firmware and the libraries from one image of the board's maker.",
	}
	if h.Driver == "powervr" {
		s.Advice = "The mainline driver has only Vulkan, so the likely routes are clvk, " +
			"or Rusticl with RUSTICL_ENABLE=zink. The board maker's image has Imagination's own OpenCL."
	}
	return s
}
