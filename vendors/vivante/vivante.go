// Package vivante knows the Vivante GPUs and NPUs of i.MX and Amlogic chips.
package vivante

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

var rules checks.Rules

var runtime = &checks.DriverKind{
	Name:       "Vivante",
	Libraries:  []string{"libVivanteOpenCL.so*"},
	Links:      []string{"libGAL*.so*"},
	Folders:    []string{"galcore"},
	Platform:   "Vivante",
	ICDFile:    "Vivante.icd",
	Opens:      []checks.RuntimeLibrary{{Names: []string{"libCLC.so"}, Missing: noCompiler}},
	MostPieces: 4, // the time that 4.6.9 takes grows steeply: 8 can take half a minute, and 59 never end
}

// Vendor is Vivante, now VeriSilicon.
var Vendor = &checks.Vendor{
	Name:    "Vivante",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{runtime},
	Checks: []*checks.Check{
		chipCheck, embeddedProfileCheck, etnavivCheck, galcoreCheck, underlinkedCheck, releasesCheck,
	},
	Owns:    func(h host.Hardware) bool { return isGPU(h) || lacksOpenCL(h) },
	Support: support,
	Explain: explainBigKernel,
	// Old kernels show no device tree in sysfs, and a tree shows no hardware at all.
	Present: func(m *checks.Machine) bool { return m.Exists(node) || hasUnderlinkedDriver(m) },
	Variables: []string{
		"VIVANTE_SDK_DIR", "VIV_DEBUG", "VIV_TRACE", "VIV_CL_PROFILE", "VIV_MGPU_AFFINITY",
		"VIV_OCL_USE_MULTI_DEVICE", "VIV_ENABLE_OPENCV_WORKGROUPSIZE",
	},
	LoaderFolders: []string{"galcore"},
	KernelWords:   []string{"galcore", "Galcore", "MMU exception", "GPU STATE DUMP"},
}

const node = "/dev/galcore"

func isGPU(h host.Hardware) bool {
	return h.Is("vivante,gc", "fsl,imx*-gpu", "fsl,imx8-gpu-ss", "fsl,ls1028a-gpu", "*, galcore", "*,galcore")
}

func support(m *checks.Machine, h host.Hardware) checks.Support {
	s := checks.Support{
		Name:  "Vivante GPU",
		Nodes: []string{node},
		Advice: "Install the Vivante libraries of this kernel's BSP release. " +
			"In Yocto that is libopencl-imx; Ubuntu for i.MX has imx-gpu-viv.",
		// Etnaviv has no OpenCL that its makers support.
		NoRoute: slices.ContainsFunc(m.Hardware, lacksOpenCL) || onEtnaviv(h),
	}
	// galcore binds one node for all cores, and leaves the others alone.
	isBound := func(core host.Hardware) bool { return core.Driver != "" }
	if !slices.ContainsFunc(m.HardwareOf(m.Owner(h)), isBound) && !m.Exists(node) {
		s.Module = "galcore"
	}
	return s
}

// printedInTrials finds a rule's messages in what the trials of other findings' remedies printed.
// A library that is unregistered, or does not load, gets as far as its next fault only there.
func printedInTrials(m *checks.Machine, rule *checks.Rule) []string {
	var output []string
	for _, trial := range m.Trials {
		output = append(output, trial.Output)
	}
	return rule.Signs(output...)
}
