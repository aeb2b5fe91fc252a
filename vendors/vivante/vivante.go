// Package vivante knows the Vivante GPUs and NPUs of i.MX and Amlogic chips.
package vivante

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

var rules checks.Rules

var runtime = &checks.Kind{
	Name: "Vivante", Libraries: []string{"libVivanteOpenCL.so*"}, Folders: []string{"galcore"}, Platform: "Vivante", ICDFile: "Vivante.icd",
	Parts:      []string{"libGAL*.so*"},
	Companions: []checks.Companion{{Names: []string{"libCLC.so"}, Missing: noCompiler}},
	MostPieces: 4, // the time that 4.6.9 takes grows steeply: 8 can take half a minute, and 59 never end
}

// Vendor is Vivante, now VeriSilicon.
var Vendor = &checks.Vendor{
	Name: "Vivante", Rules: &rules, Kinds: []*checks.Kind{runtime},
	Owns: func(h host.Hardware) bool {
		return h.Is("vivante,gc", "fsl,imx*-gpu", "fsl,imx8-gpu-ss", "fsl,ls1028a-gpu", "*, galcore", "*,galcore") || isPlainChip(h)
	},
	Support: support,
	// Old kernels show no device tree in sysfs, and a tree shows no hardware at all.
	Present: func(m *checks.Machine) bool { return m.Exists(node) || len(underlinkedSymbols(m)) > 0 },
	Variables: []string{
		"VIVANTE_SDK_DIR", "VIV_DEBUG", "VIV_TRACE", "VIV_CL_PROFILE", "VIV_MGPU_AFFINITY", "VIV_OCL_USE_MULTI_DEVICE", "VIV_ENABLE_OPENCV_WORKGROUPSIZE",
	},
	LoaderFolders: []string{"galcore"},
	KernelWords:   []string{"galcore", "Galcore", "MMU exception", "GPU STATE DUMP"},
	Checks:        []checks.Check{withoutOpenCL, etnaviv, underlinked, versions, embeddedProfile},
	TreeChecks:    []checks.Check{underlinked},
}

const node = "/dev/galcore"

// isPlainChip recognises the chips whose GPU has no OpenCL with any driver.
func isPlainChip(h host.Hardware) bool {
	return h.Bus == host.Board && h.Is("fsl,imx6sl", "fsl,imx7*", "fsl,imx8mm", "fsl,imx6dl", "fsl,imx6s", "fsl,imx6sx", "st,stm32mp15*")
}

func onEtnaviv(h host.Hardware) bool { return h.Driver == "etnaviv-gpu" || h.Driver == "etnaviv" }

func support(m *checks.Machine, h host.Hardware) checks.Support {
	s := checks.Support{
		Name: "Vivante GPU", Nodes: []string{node},
		Advice: "Install the Vivante libraries of this kernel's BSP release. In Yocto that is libopencl-imx; Ubuntu for i.MX has imx-gpu-viv.",
		// Etnaviv has no OpenCL that its makers support.
		NoRoute: slices.ContainsFunc(m.Hardware, isPlainChip) || onEtnaviv(h),
	}
	// galcore binds one node for all cores, and leaves the others alone.
	if !slices.ContainsFunc(m.HardwareOf(m.Owner(h)), func(h host.Hardware) bool { return h.Driver != "" }) && !m.Exists(node) {
		s.Module = "galcore"
	}
	return s
}

var noOpenCL = rules.Add(checks.Rule{
	ID: "vivante.no-opencl", Severity: checks.Info, Summary: "this chip's Vivante GPU has no OpenCL",
	Why:    "NXP ships no OpenCL for the i.MX6 SoloLite, i.MX7 and i.MX8M Mini, nor ST for the STM32MP15, and none is known for the i.MX6 Solo, DualLite and SoloX.",
	Advice: "Use a driver that runs on the processor.",
})

func withoutOpenCL(m *checks.Machine) []checks.Finding {
	chip, plain := checks.First(m.Hardware, isPlainChip)
	if !plain || len(m.DevicesFrom(runtime)) > 0 {
		return nil
	}
	f := noOpenCL.Holds().Seen(chip.String()).Run(m.Install(m.Fallback())...).Explaining(m.Stack()...).Explaining(checks.OfKind(runtime))
	if chip.Is("fsl,imx6dl", "fsl,imx6s", "fsl,imx6sx") {
		f = f.Guess()
	}
	return []checks.Finding{f}
}

var etnavivBound = rules.Add(checks.Rule{
	ID: "vivante.etnaviv", Severity: checks.Warning, Summary: "the GPU is on etnaviv, and Vivante's OpenCL needs galcore",
	Why:    "The two stacks exclude each other. Mainline kernels bring etnaviv, whose OpenCL in Mesa is only experimental; Vivante's libraries talk only to galcore.",
	Advice: "Boot the board vendor's kernel with its device tree: blacklisting etnaviv does not give you galcore. Or use a driver that runs on the processor.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

func etnaviv(m *checks.Machine) []checks.Finding {
	gpu, bound := checks.First(m.Hardware, onEtnaviv)
	if !bound || !m.Troubled(gpu) || slices.ContainsFunc(m.Hardware, isPlainChip) {
		return nil
	}
	f := etnavivBound.Holds().Seen(gpu.String()).Run(m.Install(m.Fallback())...).Explaining(m.Stack()...).Explaining(checks.OfKind(runtime))
	if len(m.Find([]string{"libGAL*.so"}, runtime.Folders...)) == 0 { // nobody meant to use the vendor's stack
		f = f.As(checks.Info)
	}
	return []checks.Finding{f}
}

var embeddedLimits = rules.Add(checks.Rule{
	ID: "vivante.embedded-profile", Severity: checks.Info, Summary: "this Vivante GPU has only the embedded profile",
	Why:    "The GC2000 has OpenCL 1.1 without long, double or atomics, and its compiler takes only short kernels with few macros.",
	Advice: "Keep kernels small, use int and float, and ask CL_KERNEL_WORK_GROUP_SIZE for each kernel.",
})

func embeddedProfile(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.DevicesFrom(runtime) {
		if d.Properties.Embedded() && d.Passed() {
			found = append(found, embeddedLimits.Found("%s has OpenCL %s in the embedded profile", d.Name(), d.Properties.Version()).
				Seen("extensions: "+d.Properties.Text("CL_DEVICE_EXTENSIONS")).Explaining(checks.OfDouble(d)))
		}
	}
	return found
}

var noCompiler = rules.Add(checks.Rule{
	ID: "vivante.no-compiler", Severity: checks.Error, Summary: "Vivante's compiler, libCLC, is missing",
	Why:    "The runtime opens libCLC.so only when it builds, so ldd looks clean, devices are listed, and every build fails.",
	Advice: "Install libCLC.so from the same BSP release. In Yocto that is libclc-imx, and from 6.4.11 also libspirv-imx.", Commands: []string{},
	Codes: []cl.Status{cl.BuildProgramFailure},
})

var _ = rules.Add(checks.Rule{
	ID: "vivante.scratch-folder", Severity: checks.Error, Summary: "Vivante's compiler cannot write its temporary file",
	Why:    "It compiles through a file in a folder that is fixed in the library or taken from TMPDIR.",
	Advice: "Create the folder that the message names, and let this user write to it.", Codes: []cl.Status{cl.BuildProgramFailure},
	Messages: []checks.Message{checks.Sure("Failed to open the temporary file")},
})

var _ = rules.Add(checks.Rule{
	ID: "vivante.vx-header", Severity: checks.Error, Summary: "Vivante's compiler does not find cl_viv_vx_ext.h",
	Why:    "Kernels that use the VX intrinsics need this header at run time, and images often leave headers out.",
	Advice: "Install it (libclc-imx or libopencl-imx-dev), or set VIVANTE_SDK_DIR to the folder that holds include/CL.", Codes: []cl.Status{cl.BuildProgramFailure},
	Messages: []checks.Message{checks.Sure("Cannot find the header file cl_viv_vx_ext.h")},
})

var _ = rules.Add(checks.Rule{
	ID: "vivante.open-failed", Severity: checks.Error, Summary: "Vivante's library cannot open /dev/galcore",
	Why:    "galcore is not loaded, etnaviv holds the GPU, the node is root's alone, or a container lacks it.",
	Advice: "Load the module, and see what is left.", Commands: []string{"sudo modprobe galcore", "cldoctor check"},
	Messages: []checks.Message{checks.Sure("FATAL: Failed to open device, errno="), checks.Sure("Failed to open device: ").Where(`Try again\.\.\.`)},
})

var _ = rules.Add(checks.Rule{
	ID: "vivante.gpu-hang", Severity: checks.Error, Summary: "a job outlived galcore's watchdog, or touched unmapped memory",
	Why:    "After 20 to 30 seconds galcore stops the GPU. From release 6.4 it does not restart it unless it is told to.",
	Advice: "Reboot. Shorten the kernel and check its indexes, and boot with galcore.recovery=1.", AtRunTime: true,
	Messages: []checks.Message{
		checks.Sure("hang, automatic recovery"), checks.Sure("Stop driver to keep scene"), checks.Sure("MMU exception is detected"),
	},
})
