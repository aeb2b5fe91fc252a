package vc4

import (
	"regexp"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

var rebuildWithICD = checks.Manual("cmake -DBUILD_ICD=ON .. && make && sudo make install && sudo ldconfig")

var noICDInterface = rules.Add(checks.Rule{
	ID: "vc4.no-icd-interface", Severity: checks.Warning,
	Summary: "VC4CL was built without the ICD interface",
	Why: "Since 2022 BUILD_ICD is off by default. Such a build installs no .icd file, " +
		"and writing one by hand crashes every OpenCL program.",
	Advice:  "Build it again, in VC4CL's build folder:",
	Actions: []checks.Action{rebuildWithICD},
	Codes:   []cl.Status{cl.PlatformNotFound},
})

var icdInterfaceCheck = &checks.Check{
	Name: "icd-interface", Needs: checks.NeedsFiles, Rules: []*checks.Rule{noICDInterface}, Run: icdInterface,
}

func icdInterface(m *checks.Machine) (found []checks.Finding) {
	if slices.ContainsFunc(m.DevicesFrom(vc4cl), facts.Device.Reachable) {
		return nil
	}
	drivers := m.DriversOf(vc4cl)
	for _, d := range drivers {
		if d.Direct || !builtWithoutICD(m, d.File()) {
			continue
		}
		f := withoutICD(d.File()).Seenf("%s registers it, which can crash every OpenCL program", d.Source)
		f = f.Fix("Take it out of use. Then build it again, in VC4CL's build folder.",
			checks.UnregisterDriver(d), rebuildWithICD)
		found = append(found, f.As(checks.Error).At(checks.Setup.OfDriver(d), checks.Registration.OfKind(vc4cl)))
	}
	if len(drivers) > 0 {
		return found
	}
	paths := m.OnDisk(vc4cl)
	if len(paths) == 0 || !builtWithoutICD(m, paths[0]) || isLaterPi(m) {
		return nil
	}
	return []checks.Finding{withoutICD(paths[0]).At(checks.Registration.OfKind(vc4cl))}
}

func withoutICD(path string) checks.Finding {
	return noICDInterface.Finding().Seenf("%s does not export VC4CL_clIcdGetPlatformIDsKHR", path)
}

// builtWithoutICD goes by the exports: only the ICD build gives its functions a prefix.
func builtWithoutICD(m *checks.Machine, path string) bool {
	var plain []string
	if m.Known(func() { plain = m.Exports(path, "clGetPlatformIDs") }) {
		return len(plain) > 0 && m.LacksAll(path, "VC4CL_clIcdGetPlatformIDsKHR")
	}
	// An older report has no exports. A library that does not even name the function cannot have it.
	var named []string
	known := m.Known(func() { named = m.Strings(path, regexp.MustCompile(`clIcdGetPlatformIDsKHR`)) })
	return known && len(named) == 0
}
