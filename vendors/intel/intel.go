// Package intel knows Intel's GPUs, its runtime for processors, and the messages of its FPGA runtime.
package intel

import (
	"maps"
	"regexp"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

var rules checks.Rules

var (
	debugKeys = map[string]string{"NEOReadDebugKeys": "1", "PrintDebugMessages": "1"}
	compilers = []checks.Companion{
		{Names: []string{"libigc.so.2", "libigc.so.1"}, Missing: noCompiler}, {Names: []string{"libigdfcl.so.2", "libigdfcl.so.1"}, Missing: noCompiler},
	}
	neo = &checks.Kind{
		Name: "Intel GPU runtime", Libraries: []string{"libigdrcl.so"}, Platform: "Intel(R) OpenCL Graphics", ICDFile: "intel.icd",
		Folders: []string{"intel-opencl", "/usr/local/lib/intel-opencl"}, Verbose: debugKeys, Companions: compilers,
		Serves: func(h host.Hardware) bool { return isGPU(h) && generationOf(h) >= legacy },
	}
	neoLegacy = &checks.Kind{
		Name: "Intel legacy GPU runtime", Libraries: []string{"libigdrcl_legacy1.so"}, Platform: "Intel(R) OpenCL HD Graphics", ICDFile: "intel_legacy1.icd",
		Folders: neo.Folders, Verbose: debugKeys, Serves: func(h host.Hardware) bool { return isGPU(h) && generationOf(h) == legacy },
	}
	beignet = &checks.Kind{
		Name: "Beignet", Libraries: []string{"libcl.so"}, Platform: "Intel Gen OCL Driver",
		Serves: func(h host.Hardware) bool { return isGPU(h) && generationOf(h) == beignetOnly },
	}
	processor = &checks.Kind{
		Name: "Intel CPU runtime", Libraries: []string{"libintelocl.so", "libintelocl.so.*"}, Platform: "Intel(R) OpenCL", ICDFile: "intel64.icd",
		Folders: []string{"/opt/intel/oneapi/compiler/latest/lib", "/opt/intel/oneapi/lib", "/opt/intel/oneapi/tbb/latest/lib"},
		Serves:  func(host.Hardware) bool { return false },
	}
)

// Vendor is Intel.
var Vendor = &checks.Vendor{
	Name: "Intel", Rules: &rules, Kinds: []*checks.Kind{neo, neoLegacy, beignet, processor}, Owns: isGPU, Support: support,
	Variables:      []string{"NEOReadDebugKeys", "OverrideGpuAddressSpace", "OverrideDefaultFP64Settings", "IGC_EnableDPEmulation", "NEO_FP64_EMULATION", "ZE_AFFINITY_MASK"},
	Assigning:      []string{"ZE_AFFINITY_MASK"},
	CacheVariables: []string{"NEO_CACHE_DIR"},
	LoaderFolders:  []string{"/opt/intel/oneapi/compiler/latest/lib"},
	KernelWords:    []string{"i915", "xe 0000"},
	Checks:         []checks.Check{affinityMask, addressSpace, staleByPath, generations},
}

func isGPU(h host.Hardware) bool { return h.Vendor == 0x8086 && h.Class>>16 == 0x03 }

// generation says which runtime a GPU needs.
type generation int

const (
	none generation = iota
	beignetOnly
	legacy
	current
)

var chips = []struct {
	first, last uint64
	generation  generation
}{
	{0x0A84, 0x0A84, legacy}, {0x0BD0, 0x0BDB, current}, {0x0B69, 0x0B6E, current},
	{0x0152, 0x016A, beignetOnly}, {0x0F30, 0x0F33, beignetOnly}, {0x0402, 0x042E, beignetOnly}, {0x0A02, 0x0A2E, beignetOnly},
	{0x0C02, 0x0C2E, beignetOnly}, {0x0D02, 0x0D2E, beignetOnly}, {0x22B0, 0x22B3, beignetOnly},
	{0x1602, 0x162E, legacy}, {0x1902, 0x193D, legacy}, {0x1A84, 0x1A85, legacy}, {0x5A84, 0x5A85, legacy}, {0x3184, 0x3185, legacy},
	{0x5902, 0x593D, legacy}, {0x87C0, 0x87CA, legacy}, {0x3E90, 0x3EA9, legacy}, {0x9B21, 0x9BF6, legacy}, {0x8A50, 0x8A5C, legacy},
	{0x9840, 0x9840, legacy}, {0x4500, 0x4571, legacy}, {0x4E51, 0x4E71, legacy},
	{0x0000, 0x0126, none}, {0x2500, 0x2EFF, none}, {0xA001, 0xA012, none}, // before Ivy Bridge
}

// generationOf takes a chip that it does not know for a new one.
func generationOf(h host.Hardware) generation {
	for _, chip := range chips {
		if chip.first <= h.Device && h.Device <= chip.last {
			return chip.generation
		}
	}
	return current
}

func support(_ *checks.Machine, h host.Hardware) checks.Support {
	s := checks.Support{
		Name: "Intel GPU", Module: "i915", Nodes: rusticl.Nodes(h), NoRoute: generationOf(h) < legacy,
		Advice: "Install Intel's compute runtime, in a release that is newer than the GPU. Where the distribution has none, " +
			"as Debian 13, take Intel's own packages, or Mesa's Rusticl with RUSTICL_ENABLE=iris set.",
		Install: checks.Packages{
			checks.Debian: "intel-opencl-icd", checks.Debian13: "intel-opencl-icd|mesa-opencl-icd",
			checks.Fedora: "intel-opencl", checks.Arch: "intel-compute-runtime",
			checks.SUSE: "intel-opencl", checks.Alpine: "intel-compute-runtime", checks.NixOS: "intel-compute-runtime",
		},
	}
	if h.Device>>8 == 0xE2 || h.Device>>8 == 0x64 || h.Device>>8 == 0xB0 { // Battlemage, Lunar Lake, Panther Lake
		s.Module = "xe"
	}
	if generationOf(h) == legacy {
		s.Advice, s.Install = legacyRule.Advice, legacyPackages(false)
	}
	return s
}

// awaiting lists the idle GPUs that the installed runtime can open.
func awaiting(m *checks.Machine) []host.Hardware {
	return checks.Filter(m.InTrouble(), func(h host.Hardware) bool {
		return h.Driver != "" && m.Idle(h) && m.Open(h) && len(m.Empty(neo, neoLegacy)) > 0
	})
}

var legacyRule = rules.Add(checks.Rule{
	ID: "intel.legacy-gpu", Severity: checks.Warning, Summary: "Intel's current runtime has dropped this GPU",
	Why: "From release 24.35 on it covers only Gen12 and newer. Broadwell to Ice Lake need the legacy1 build, which can be installed beside it.",
	Advice: "Install Intel's intel-opencl-icd-legacy1 (Debian unstable: intel-opencl-icd-legacy), or a runtime from before 24.35 as Debian 12 has. " +
		"Or use Mesa's Rusticl with RUSTICL_ENABLE=iris set.",
	Codes: []cl.Status{cl.PlatformNotFound},
})

// legacyPackages are Rusticl's, but for the releases that have a runtime for these GPUs.
func legacyPackages(installed bool) checks.Packages {
	packages := maps.Clone(rusticl.Packages)
	packages[checks.Debian] = "intel-opencl-icd-legacy1|intel-opencl-icd-legacy|mesa-opencl-icd"
	for _, release := range []checks.Distro{checks.Debian11, checks.Debian12, checks.Ubuntu20, checks.Ubuntu22, checks.Ubuntu24} {
		if !installed { // their own runtime is old enough, unless a newer one has replaced it
			packages[release] = "intel-opencl-icd-legacy1|intel-opencl-icd"
		}
	}
	return packages
}

var tooOld = rules.Add(checks.Rule{
	ID: "intel.old-gpu", Severity: checks.Info, Summary: "no maintained OpenCL driver supports this Intel GPU",
	Why:    "Ivy Bridge, Haswell, Bay Trail and Cherry View had only Beignet, which is abandoned. Older ones never had OpenCL.",
	Advice: "Use a driver that runs on the processor.", Codes: []cl.Status{cl.PlatformNotFound},
})

var hiddenByOld = rules.Add(checks.Rule{
	ID: "intel.hidden-by-old-gpu", Severity: checks.Warning, Summary: "an old integrated GPU keeps Intel's runtime from showing the newer card",
	Why:    "Some releases give up at the first GPU that they do not support.",
	Advice: "Update the runtime, or switch the integrated GPU off in the firmware setup.", Codes: []cl.Status{cl.PlatformNotFound},
})

var runtimeRelease = regexp.MustCompile(`^2\d\.\d\d\.\d{5,6}(\.\d+)?\x00`)

func generations(m *checks.Machine) (found []checks.Finding) {
	for _, h := range checks.Filter(m.InTrouble(), func(h host.Hardware) bool { return generationOf(h) < legacy && m.Idle(h) }) {
		found = append(found, tooOld.Holds().Seen(h.String()).Run(m.Install(m.Fallback())...).Explaining(checks.NoDevice))
	}
	if newer, lost := checks.First(awaiting(m), func(h host.Hardware) bool { return generationOf(h) == current }); lost && len(found) > 0 {
		found = append(found, hiddenByOld.Holds().Guess().Seen(newer.String()).About(checks.OfHardware(newer)).Explaining(m.Blocks(newer)...))
	}
	for _, h := range awaiting(m) {
		if generationOf(h) != legacy || len(m.DriversOf(neoLegacy)) > 0 {
			continue
		}
		f := legacyRule.Holds().Seen(h.String()).Run(m.Install(legacyPackages(true))...).About(checks.OfHardware(h)).Explaining(m.Blocks(h)...)
		switch release := m.Strings(m.Empty(neo)[0].File(), runtimeRelease); {
		case len(release) == 0:
			found = append(found, f.Guess())
		case !checks.Before(release[0], 24, 35):
			found = append(found, f.Seen("the runtime is "+release[0]))
		}
	}
	return found
}

var addressRule = rules.Add(checks.Rule{
	ID: "intel.address-space", Severity: checks.Warning, Summary: "this Intel runtime does not work with Linux 6.8 or newer",
	Why:    "From 6.8 on, i915 reports an address space just below 48 bits, which runtimes before 24.13 refuse without a word.",
	Advice: "Update the runtime to 24.13.29138.7 or newer. Until then:", Commands: checks.Exports(override), Codes: []cl.Status{cl.PlatformNotFound},
})

var override = map[string]string{"NEOReadDebugKeys": "1", "OverrideGpuAddressSpace": "48"}

// addressSpace tries the override, because distributions have backported the fix under old version numbers.
func addressSpace(m *checks.Machine) []checks.Finding {
	gpu, found := checks.First(awaiting(m), func(h host.Hardware) bool { return h.Driver == "i915" })
	if !found || checks.Before(m.Host.Kernel, 6, 8) || m.Reveals(checks.With(checks.About(m.Empty(neo, neoLegacy)[0]), override)) != checks.Proven {
		return nil
	}
	return []checks.Finding{addressRule.Holds().Seen(gpu.String(), "the kernel is "+m.Host.Kernel).Proved(checks.Proven).Explaining(m.Blocks(gpu)...)}
}

var maskRule = rules.Add(checks.Rule{
	ID: "intel.affinity-mask", Severity: checks.Warning, Summary: "ZE_AFFINITY_MASK hides Intel GPUs from OpenCL too",
	Why:    "It is a filter for Level Zero, and the OpenCL runtime shares the code that reads it.",
	Advice: "Unset the variable.", Codes: []cl.Status{cl.PlatformNotFound},
})

func affinityMask(m *checks.Machine) []checks.Finding {
	if len(m.HardwareOf(m.Vendor)) == 0 {
		return nil
	}
	return m.Blame(maskRule, m.DriversOf(neo, neoLegacy), "ZE_AFFINITY_MASK")
}

var byPathRule = rules.Add(checks.Rule{
	ID: "intel.by-path", Severity: checks.Warning, Summary: "/dev/dri/by-path lacks the Intel GPU",
	Why:    "If that folder has anything in it, Intel's runtime looks nowhere else. A container with part of it hides a node that works.",
	Advice: "Pass the whole of /dev/dri/by-path into the container, or none of it.", Codes: []cl.Status{cl.PlatformNotFound},
})

func staleByPath(m *checks.Machine) (found []checks.Finding) {
	for _, h := range awaiting(m) {
		links := m.Glob("/dev/dri/by-path/*")
		if h.RenderNode != "" && len(links) > 0 && !slices.ContainsFunc(links, func(link string) bool { return m.Stat(link).Real == h.RenderNode }) {
			found = append(found, byPathRule.Holds().Seenf("no link there leads to %s", h.RenderNode).Explaining(m.Blocks(h)...))
		}
	}
	return found
}
