// Package rusticl is what several vendors say about Mesa's Rusticl, the route
// to OpenCL for GPUs on their mainline kernel drivers. It is no vendor itself:
// the checks of Rusticl are in vendors/mesa.
package rusticl

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Packages provide Rusticl.
var Packages = checks.Packages{
	checks.Debian: "mesa-opencl-icd",
	checks.Fedora: "mesa-libOpenCL",
	checks.Arch:   "opencl-mesa",
	checks.SUSE:   "Mesa-libRusticlOpenCL",
	checks.Alpine: "mesa-rusticl",
	checks.NixOS:  "mesa.opencl",
}

// Drivers maps a kernel driver to its value for RUSTICL_ENABLE.
var Drivers = map[string]string{
	"adreno":   "freedreno",
	"amdgpu":   "radeonsi",
	"asahi":    "asahi",
	"i915":     "iris",
	"msm":      "freedreno",
	"nouveau":  "nouveau",
	"panfrost": "panfrost",
	"panthor":  "panfrost",
	"powervr":  "zink",
	"radeon":   "radeonsi",
	"v3d":      "v3d",
	"xe":       "iris",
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
	route := "Mesa's Rusticl"
	if since != "" {
		route += ", from Mesa " + since + " on"
	}
	return checks.Support{
		Name:    name,
		Nodes:   Nodes(h),
		Advice:  fmt.Sprintf("Use %s, with RUSTICL_ENABLE=%s set.", route, Drivers[h.Driver]),
		Install: Packages,
	}
}

// Offer adds the installation of Rusticl to a remedy, unless it is here already.
func Offer(m *checks.Machine, f checks.Finding) checks.Finding {
	if Installed(m) {
		return f.Advise("Rusticl is installed already.")
	}
	return f.AlsoBy(checks.Install{Packages})
}

// Installed reports whether Rusticl is registered, and its library found.
func Installed(m *checks.Machine) bool {
	return slices.ContainsFunc(m.Drivers, func(d *facts.Driver) bool {
		return strings.HasPrefix(filepath.Base(d.Path), "libRusticlOpenCL.so")
	})
}
