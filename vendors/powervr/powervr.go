// Package powervr recognises Imagination's GPUs and says which route to OpenCL exists.
package powervr

import (
	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

// Vendor is Imagination.
var Vendor = &checks.Vendor{
	Name: "Imagination", Rules: &checks.Rules{}, Support: support,
	Owns: func(h host.Hardware) bool { return h.Is("img,img-rogue", "img,img-axe", "img,gpu", "img,powervr-sgx*") },
	Kinds: []*checks.Kind{
		{Name: "PowerVR", Libraries: []string{"libPVROCL.so.1", "libPVROCL.so*"}, Platform: "PowerVR", ICDFile: "IMG.icd"},
	},
}

func support(_ *checks.Machine, h host.Hardware) checks.Support {
	s := checks.Support{
		Name: "PowerVR GPU", Nodes: rusticl.Nodes(h), NoRoute: h.Is("img,powervr-sgx*"),
		Advice: "The route is Imagination's libPVROCL. Take the kernel, the firmware and the libraries from one image of the board's maker.",
	}
	if h.Driver == "powervr" {
		s.Advice = "The mainline driver has only Vulkan, so the likely routes are clvk, or Rusticl with RUSTICL_ENABLE=zink. " +
			"The board maker's image has Imagination's own OpenCL."
	}
	return s
}
