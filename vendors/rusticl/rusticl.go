// Package rusticl is what several vendors say about Mesa's Rusticl, the route
// to OpenCL for GPUs on their mainline kernel drivers. It is no vendor itself.
package rusticl

import (
	"cldoctor/checks"
	"cldoctor/probe/host"
)

// Packages provide Rusticl.
var Packages = checks.Packages{
	checks.Debian: "mesa-opencl-icd", checks.Fedora: "mesa-libOpenCL", checks.Arch: "opencl-mesa",
	checks.SUSE: "Mesa-libRusticlOpenCL", checks.Alpine: "mesa-rusticl", checks.NixOS: "mesa.opencl",
}

// Drivers maps a kernel driver to its value for RUSTICL_ENABLE.
var Drivers = map[string]string{
	"amdgpu": "radeonsi", "radeon": "radeonsi", "i915": "iris", "xe": "iris", "nouveau": "nouveau", "panfrost": "panfrost", "panthor": "panfrost",
	"adreno": "freedreno", "msm": "freedreno", "asahi": "asahi", "v3d": "v3d", "powervr": "zink",
}

// Nodes is the hardware's render node, if it has one.
func Nodes(h host.Hardware) []string {
	if h.RenderNode == "" {
		return nil
	}
	return []string{h.RenderNode}
}

// Support is the route through Rusticl. since is the first Mesa release that has it, or "".
func Support(name string, h host.Hardware, since string) checks.Support {
	if since != "" {
		since = ", from Mesa " + since + " on"
	}
	return checks.Support{
		Name: name, Nodes: Nodes(h), Install: Packages,
		Advice: "Use Mesa's Rusticl" + since + ", with RUSTICL_ENABLE=" + Drivers[h.Driver] + " set.",
	}
}
