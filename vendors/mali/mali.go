// Package mali knows Arm's Mali GPUs.
//
// They have two stacks, which do not mix: Arm's own, of the library libmali and
// the kernel driver kbase, and Mesa on the mainline drivers panfrost and panthor.
package mali

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

var rules checks.Rules

var libmali = &checks.DriverKind{
	Name:      "libmali",
	Libraries: []string{"libMaliOpenCL.so*", "libmali.so*", "libmali-*.so*", "libMali.so*", "libGLES_mali.so"},
	Folders:   []string{"mali", "mali-egl"},
	Platform:  "ARM Platform",
	ICDFile:   "mali.icd",
	Serves:    func(h host.Hardware) bool { return isGPU(h) && !isUtgard(h) && !onMainline(h) },
}

// Vendor is Arm.
var Vendor = &checks.Vendor{
	Name:    "Mali",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{libmali},
	Checks: []*checks.Check{
		utgardCheck, kernelDriverCheck, firmwareCheck, variantCheck, interfaceCheck, wrongGPUCheck,
	},
	Owns:          isGPU,
	Support:       support,
	LoaderFolders: []string{"mali"},
	KernelWords:   []string{"mali ", "mali_", "panfrost", "panthor", "Unhandled Page fault", "Job Hard-Stopped"},
}

const node = "/dev/mali0"

// The names of the GPUs in a device tree. Display blocks and power models are called Mali too.
var (
	utgardNames = []string{"arm,mali-[34][0-9]0", "arm,mali-utgard", "arm,mali[34]00"}
	laterNames  = []string{
		"arm,mali-midgard", "arm,malit*", "arm,mali-t[0-9]*", "arm,mali-bifrost", "arm,mali-valhall*",
	}
)

func isGPU(h host.Hardware) bool { return h.Is(utgardNames...) || h.Is(laterNames...) }

func isUtgard(h host.Hardware) bool { return h.Is(utgardNames...) || h.Driver == "lima" }

// isCSF recognises the newer GPUs, whose command stream frontend runs firmware.
func isCSF(h host.Hardware) bool { return h.Is("*-csf") }

func onMainline(h host.Hardware) bool { return h.Driver == "panfrost" || h.Driver == "panthor" }

// failingOnKbase finds the GPU if it is on Arm's kernel driver and does not work.
func failingOnKbase(m *checks.Machine) (host.Hardware, bool) {
	return checks.First(m.NotWorking(), func(h host.Hardware) bool { return libmali.Drives(h) && h.Driver != "" })
}

// model is the GPU as kbase names it, such as "Mali-G610 4 cores r0p0 0xA867", or "".
func model(m *checks.Machine) string { return m.Read("/sys/class/misc/mali0/device/gpuinfo").Line() }

// family is the part of a libmali's file name that says which GPU it is for, or "".
func family(m *checks.Machine) string {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(model(m), "Mali-")), " ")
	switch {
	case host.Matches(name, "t[678][0-9]?"):
		return "midgard-" + name[:3] + "x"
	case host.Matches(name, "g31", "g5[12]", "g7[126]"):
		return "bifrost-" + name
	case host.Matches(name, "g[0-9]*"):
		return "valhall-" + name
	}
	return ""
}

func support(m *checks.Machine, h host.Hardware) checks.Support {
	switch {
	case isUtgard(h):
		return checks.Support{Name: "Mali Utgard GPU", NoRoute: true}
	case onMainline(h):
		return rusticl.Support("Mali GPU", h, "")
	}
	return checks.Support{Name: "Mali GPU", Module: moduleFor(m, h), Nodes: []string{node}, Advice: installAdvice(m)}
}

// moduleFor picks, for a GPU that has no kernel driver bound, one that this kernel has.
func moduleFor(m *checks.Machine, h host.Hardware) string {
	const usual = "mali_kbase"
	if h.Driver != "" {
		return usual
	}
	mainline := "panfrost"
	if isCSF(h) {
		mainline = "panthor"
	}
	for _, module := range []string{usual, "bifrost_kbase", "valhall_kbase", "midgard_kbase", mainline} {
		if !m.LacksModule(module) {
			return module
		}
	}
	return usual
}

func installAdvice(m *checks.Machine) string {
	const source = "On Rockchip boards it comes from github.com/tsukumijima/libmali-rockchip/releases; " +
		"for other chips only their maker has one that fits."
	if name := family(m); name != "" {
		return "Install libmali-" + name + " in its gbm or dummy variant. " + source
	}
	return "Look up the GPU's model in the chip's data sheet, " +
		"and install the libmali for that model, in its gbm or dummy variant. " + source
}

var noOpenCL = rules.Add(checks.Rule{
	ID: "mali.utgard", Severity: checks.Info,
	Summary: "a Mali-300, 400, 450 or 470 has no OpenCL",
	Why:     "These GPUs do only graphics, with Arm's driver and with lima alike.",
	Advice:  "Use a driver that runs on the processor.",
})

var utgardCheck = &checks.Check{
	Name: "utgard", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{noOpenCL}, Run: utgard,
}

func utgard(m *checks.Machine) []checks.Finding {
	gpu, found := checks.First(m.OwnHardware(), isUtgard)
	if !found {
		return nil
	}
	f := noOpenCL.Found("this Mali GPU has no OpenCL, with any driver").Seen(gpu.String())
	f = m.OfferFallback(f)
	// Registering its libmali, which does graphics, would not help.
	return []checks.Finding{f.At(m.Own(checks.Hardware)...).At(checks.Registration.OfKind(libmali))}
}
