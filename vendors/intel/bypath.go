package intel

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

var byPathRule = rules.Add(checks.Rule{
	ID:       "intel.by-path",
	Severity: checks.Warning,
	Summary:  "/dev/dri/by-path lacks the Intel GPU",
	Why: "If that folder has anything in it, Intel's runtime looks nowhere else. " +
		"A container with part of it hides a node that works.",
	Advice: "Pass the whole of /dev/dri/by-path into the container, or none of it.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

var byPathCheck = &checks.Check{
	Name: "by-path", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{byPathRule}, Run: byPath,
}

// byPath looks only at GPUs that the runtime does not show, so that a machine that works gets no warning.
func byPath(m *checks.Machine) []checks.Finding {
	return checks.Each(m, passedOver(m), func(h host.Hardware) []checks.Finding {
		links := m.Glob("/dev/dri/by-path/*")
		leadsToGPU := func(link string) bool { return m.Stat(link).Real == h.RenderNode }
		if h.RenderNode == "" || len(links) == 0 || slices.ContainsFunc(links, leadsToGPU) {
			return nil
		}
		f := byPathRule.Finding().Seenf("no link there leads to %s", h.RenderNode)
		// The node itself opens, and other drivers can use it. What is broken is something that these two need.
		return []checks.Finding{f.At(checks.Setup.OfKind(neo), checks.Setup.OfKind(neoLegacy))}
	})
}
