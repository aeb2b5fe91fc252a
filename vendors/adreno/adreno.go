// Package adreno recognises Qualcomm's GPUs and says which route to OpenCL exists.
package adreno

import (
	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

// Vendor is Qualcomm.
var Vendor = &checks.Vendor{
	Name: "Qualcomm", Rules: &checks.Rules{}, Support: support,
	Owns: func(h host.Hardware) bool { return h.Is("qcom,adreno", "qcom,kgsl-3d0") },
	Kinds: []*checks.Kind{
		{Name: "Adreno", Libraries: []string{"libOpenCL_adreno.so.1", "libOpenCL_adreno.so*"}, Platform: "QUALCOMM Snapdragon", ICDFile: "adreno.icd"},
	},
}

func support(m *checks.Machine, h host.Hardware) checks.Support {
	if rusticl.Drivers[h.Driver] != "" {
		if nodes := m.Glob("/dev/dri/renderD*"); h.RenderNode == "" && len(nodes) == 1 { // it belongs to the display controller
			h.RenderNode = nodes[0]
		}
		return rusticl.Support("Adreno GPU", h, "24.3")
	}
	return checks.Support{
		Name: "Adreno GPU", Module: "msm", Nodes: []string{"/dev/kgsl-3d0"},
		Advice: "With the KGSL kernel driver the route is Qualcomm's own library: qcom-adreno-cl in Yocto, and probably qcom-adreno1 on Ubuntu for Qualcomm boards.",
	}
}
