// Package adreno recognises Qualcomm's GPUs and says which route to OpenCL exists.
//
// It is the smallest vendor, and the one to copy for a new one. It only describes
// its hardware and its driver. From that the general checks report a GPU with no
// kernel driver, a node that does not open, a library that is not registered or
// does not load, and a GPU that goes unused. adreno_test.go shows them.
package adreno

import (
	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

// Vendor is Qualcomm. It takes effect through its line in vendors.All.
var Vendor = &checks.Vendor{
	Name:    "Qualcomm",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{driver},
	Owns:    isGPU,
	Support: support,
}

// rules holds the faults that only this vendor has; none is known yet. To add one, call
// rules.Add, write a checks.Check that reports it, and list that in Vendor.Checks.
// vendors/intel/bypath.go is a short example.
var rules checks.Rules

// driver is Qualcomm's own OpenCL library. Rusticl is not listed here, because it is Mesa's.
var driver = &checks.DriverKind{
	Name: "Adreno",
	// The first is the name to register, since it survives an upgrade.
	Libraries: []string{"libOpenCL_adreno.so.1", "libOpenCL_adreno.so*"},
	Platform:  "QUALCOMM Snapdragon",
	ICDFile:   "adreno.icd",
}

// isGPU goes by the device tree, so it works with no driver installed. It must match
// the GPU alone: "qcom,adreno*" would also take its power controller, "qcom,adreno-gmu".
func isGPU(h host.Hardware) bool {
	return h.Is("qcom,adreno", "qcom,kgsl-3d0")
}

const gpuName = "Adreno GPU"

// support says what a GPU needs for OpenCL. The kernel driver decides: Rusticl works
// on the mainline one, and Qualcomm's library on Qualcomm's own, which is called KGSL.
func support(m *checks.Machine, h host.Hardware) checks.Support {
	if _, mainline := rusticl.Drivers[h.Driver]; mainline {
		const firstMesa = "24.3"
		h.RenderNode = renderNode(m, h)
		return rusticl.Support(gpuName, h, firstMesa)
	}
	return checks.Support{
		Name:   gpuName,
		Module: "msm", // the one to load if no driver is bound at all
		Nodes:  []string{"/dev/kgsl-3d0"},
		Advice: "With the KGSL kernel driver the route is Qualcomm's own library: " +
			"qcom-adreno-cl in Yocto, and probably qcom-adreno1 on Ubuntu for Qualcomm boards.",
	}
}

// renderNode is the GPU's node, or "" if that cannot be told. sysfs often lists it under the
// display controller. It asks m and never the os package, so that a saved report can answer too.
func renderNode(m *checks.Machine, h host.Hardware) string {
	if h.RenderNode != "" {
		return h.RenderNode
	}
	nodes := m.Glob("/dev/dri/renderD*")
	if len(nodes) != 1 {
		return ""
	}
	return nodes[0]
}
