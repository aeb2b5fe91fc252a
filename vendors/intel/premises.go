package intel

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

// These hold what a message suggests against the machine.

// compareParts says where the GPU runtime, its compiler and gmmlib come from.
func compareParts(m *checks.Machine, f checks.Finding) checks.Finding {
	var paths []string
	for _, d := range m.Drivers {
		if !host.Matches(filepath.Base(d.File()), "libigdrcl*") {
			continue
		}
		paths = slices.Concat(paths, []string{d.File()}, m.Library(d.Name).Dependencies)
		for _, name := range slices.Concat(compilerNames, frontEndNames) {
			paths = append(paths, m.OpenedBy(d.File(), name).Path)
		}
	}
	ofIntel := func(path string) bool { return host.Matches(filepath.Base(path), "libigd*", "libigc*") }
	return m.OfOneRelease(f, checks.Filter(paths, ofIntel)...)
}

// whoDoesNotKnow goes by the message, since Beignet, the kernel and the runtime each have their own.
func whoDoesNotKnow(m *checks.Machine, f checks.Finding) checks.Finding {
	says := func(words string) bool { return strings.Contains(strings.Join(f.Evidence, "\n"), words) }
	isLegacy := func(h host.Hardware) bool { return isGPU(h) && generationOf(h) == legacy && m.Unused(h) }
	switch {
	case says(beignetMessage):
		f = f.Titled("Beignet does not know this GPU")
		return f.Fix("Take Beignet out of use. GPUs from Broadwell on have Intel's compute runtime.",
			checks.Map(m.DriversOf(beignet), checks.UnregisterDriver)...)
	case says(kernelMessage):
		f = f.Titled("Linux %s does not know this Intel GPU", m.Host.Kernel)
		return f.Fix("Install a kernel that is newer than the GPU.")
	}
	f = f.Titled("the Intel runtime does not know this GPU")
	if slices.ContainsFunc(m.Hardware, isLegacy) {
		return f.Fix(legacyGPURule.Advice, checks.Install{legacyPackages()})
	}
	for _, d := range emptyRuntimes(m) {
		if release := releaseOf(m, d); release != "" {
			f = f.Seen("the runtime is " + release)
		}
	}
	return f.Fix("Install a release of the runtime that is newer than the GPU.")
}
