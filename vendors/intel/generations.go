package intel

import (
	"cmp"
	"maps"
	"regexp"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

// These are the faults of a GPU that is too old for the runtime.

var oldGPURule = rules.Add(checks.Rule{
	ID:       "intel.old-gpu",
	Severity: checks.Info,
	Summary:  "no maintained OpenCL driver supports this Intel GPU",
	Why: "Ivy Bridge, Haswell, Bay Trail and Cherry View had only Beignet, which is abandoned. " +
		"Older ones never had OpenCL.",
	Advice: "Use a driver that runs on the processor.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

var hiddenByOldRule = rules.Add(checks.Rule{
	ID:       "intel.hidden-by-old-gpu",
	Severity: checks.Warning,
	Summary:  "an old integrated GPU keeps Intel's runtime from showing the newer card",
	Why:      "Some releases give up at the first GPU that they do not support.",
	Advice:   "To find out, switch the integrated GPU off in the firmware setup. A newer runtime may cope with both.",
	Codes:    []cl.Status{cl.PlatformNotFound},
})

var oldGPUCheck = &checks.Check{
	Name: "old-gpu", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{oldGPURule, hiddenByOldRule}, Run: oldGPU,
}

func oldGPU(m *checks.Machine) (found []checks.Finding) {
	old := checks.Filter(m.NotWorking(), func(h host.Hardware) bool { return generationOf(h) < legacy && m.Unused(h) })
	if len(old) == 0 {
		return nil
	}
	for _, h := range old {
		// It says only why the GPU has no device. A driver that crashes on it, as Beignet may, is a second fault.
		f := oldGPURule.Finding().Seen(h.String()).At(checks.Coverage.OfHardware(h))
		found = append(found, m.OfferFallback(f))
	}
	newer := checks.Filter(passedOver(m), func(h host.Hardware) bool { return generationOf(h) == current })
	if len(newer) > 0 {
		f := hiddenByOldRule.Finding().Guess().Seen(checks.Map(newer, host.Hardware.String)...)
		found = append(found, f.At(checks.Map(newer, checks.Coverage.OfHardware)...))
	}
	return found
}

var legacyGPURule = rules.Add(checks.Rule{
	ID:       "intel.legacy-gpu",
	Severity: checks.Warning,
	Summary:  "Intel's current runtime has dropped this GPU",
	Why: "From release 24.35 on it covers only Gen12 and newer. " +
		"Broadwell to Ice Lake need the legacy1 build, which can be installed beside it.",
	Advice: "Install Intel's intel-opencl-icd-legacy1 (Debian unstable: intel-opencl-icd-legacy), " +
		"or a runtime from before 24.35 as Debian 12 has. Or use Mesa's Rusticl with RUSTICL_ENABLE=iris set.",
	Certainty: checks.Inferred,
	Codes:     []cl.Status{cl.PlatformNotFound},
})

var legacyGPUCheck = &checks.Check{
	Name: "legacy-gpu", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{legacyGPURule}, Run: legacyGPU,
}

// runtimeRelease finds a release such as 24.52.32224.5 in the library, since a runtime with no device tells none.
var runtimeRelease = regexp.MustCompile(`^2\d\.\d\d\.\d{5,6}(\.\d+)?\x00`)

// releaseOf is a runtime's release, or "".
func releaseOf(m *checks.Machine, d *facts.Driver) string {
	return cmp.Or(m.Strings(d.File(), runtimeRelease)...)
}

func legacyGPU(m *checks.Machine) []checks.Finding {
	if len(m.DriversOf(neoLegacy)) > 0 {
		return nil
	}
	gpus := checks.Filter(passedOver(m), func(h host.Hardware) bool { return generationOf(h) == legacy })
	return checks.Each(m, gpus, func(h host.Hardware) []checks.Finding {
		runtime := emptyRuntimes(m)[0]
		f := legacyGPURule.Finding().Seen(h.String()).FixBy(checks.Install{legacyPackages()})
		release := releaseOf(m, runtime)
		if release == "" {
			return []checks.Finding{f.Guess().At(checks.Coverage.OfHardware(h))}
		}
		if checks.Before(release, 24, 35) {
			return nil
		}
		return []checks.Finding{f.Seen("the runtime is " + release).At(checks.Setup.OfDriver(runtime))}
	})
}

// legacyPackages go beside a runtime that is too new. Most distributions have only Rusticl for that.
func legacyPackages() checks.Packages {
	packages := maps.Clone(rusticl.Packages)
	packages[checks.Debian] = "intel-opencl-icd-legacy1|intel-opencl-icd-legacy|mesa-opencl-icd"
	return packages
}

// firstLegacyPackages are for a machine with no runtime yet, where an old release's own one will do.
func firstLegacyPackages() checks.Packages {
	packages := legacyPackages()
	oldEnough := []checks.Distro{checks.Debian11, checks.Debian12, checks.Ubuntu20, checks.Ubuntu22, checks.Ubuntu24}
	for _, release := range oldEnough {
		packages[release] = "intel-opencl-icd-legacy1|intel-opencl-icd"
	}
	return packages
}
