package vendors_test

import (
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/xclbin"
	"cldoctor/vendors"
)

// These machines are rebuilt from public bug reports, and judged with all vendors at once.
func TestPublicReports(t *testing.T) {
	intelInDocker := func(f *Fake) {
		f.System.Container, f.System.Root, f.System.User = "docker", true, "root"
		f.Write("/etc/os-release", "ID=ubuntu\nVERSION_ID=22.04\n")
		f.PCI("0000:00:02.0", "8086:46d1", "i915", "renderD128")
	}
	Run(t, vendors.All, []Case{{
		Name: "Jellyfin's image has no Intel driver", Build: intelInDocker,
		Want: []string{"hardware.unused"}, Then: Mentions("hardware.unused", "apt install intel-opencl-icd"),
	}, {
		Name: "Jellyfin on a Radeon with no runtime",
		Build: func(f *Fake) {
			f.PCI("0000:01:00.0", "1002:731f", "amdgpu", "renderD128")
			f.Node("/dev/kfd", Open)
		},
		Want: []string{"hardware.unused"}, Then: Mentions("hardware.unused", "apt install rocm-opencl-runtime"),
	}, {
		Name: "Jellyfin's Intel runtime under Linux 6.8",
		Build: func(f *Fake) {
			intelInDocker(f)
			f.System.Kernel = "6.8.4-2-pve"
			f.Install("intel", "/usr/lib/intel-opencl/libigdrcl.so", Driver{
				Platform: "Intel(R) OpenCL Graphics", Library: Library{Strings: []string{"24.09.28717.12"}},
				Does: func(p Process) Behaviour {
					return Behaviour{NoPlatform: p.Env["NEOReadDebugKeys"] != "1" || p.Env["OverrideGpuAddressSpace"] != "48"}
				},
			})
		},
		Want: []string{"intel.address-space+"},
		Then: Mentions("intel.address-space", "the runtime is 24.09", "Update the runtime", "OverrideGpuAddressSpace=48"),
	}, {
		Name: "PoCL is older than a CI runner's processor",
		Build: func(f *Fake) {
			refusal := Refusal("clBuildProgram", cl.BuildProgramFailure, "error: unknown target CPU 'generic'")
			f.Install("pocl", "/usr/lib/libpocl.so.2", Driver{
				Platform: "Portable Computing Language", Device: "pthread-AMD EPYC 7763 64-Core Processor",
				Properties: OnProcessor, Does: Always(Behaviour{Fails: map[string]facts.Outcome{"": refusal}}),
			})
		},
		Want: []string{"pocl.unknown-cpu"},
	}, {
		Name: "an i.MX user is not in video",
		Build: func(f *Fake) {
			f.Write("/etc/os-release", "ID=poky\n")
			f.Board("NXP i.MX8MQ EVK", "fsl,imx8mq")
			f.Platform("38000000.gpu", "galcore", "fsl,imx8mq-gpu")
			f.Node("/dev/galcore", ForGroup)
			f.Library("/usr/lib/libCLC.so", Library{})
			f.Install("Vivante", "/usr/lib/libVivanteOpenCL.so", Driver{Does: Always(Behaviour{
				Prints: "[     1] Failed to open device: Permission denied, Try again...\n" +
					"[     5] FATAL: Failed to open device, errno=Permission denied.",
				Fault: &facts.Fault{Call: cl.Call{Function: "clGetPlatformIDs"}, ExitStatus: 1},
			})})
		},
		Want: []string{"node.group"}, Then: Mentions("node.group", "/dev/galcore", "video"),
	}, {
		Name: "Jellyfin's image has no libmali",
		Build: func(f *Fake) {
			f.System.Container = "docker"
			f.Platform("fb000000.gpu", "mali", "arm,mali-bifrost")
			f.Write("/sys/class/misc/mali0/device/gpuinfo", "Mali-G610 4 cores r0p0 0xA867\n")
			f.Node("/dev/mali0", Open)
		},
		Want: []string{"hardware.unused"}, Then: Mentions("hardware.unused", "Install libmali-valhall-g610"),
	}, {
		Name: "an xclbin for emulation, with no card and no mode", Build: func(*Fake) {},
		Request: checks.Request{Command: checks.XclbinCommand},
		Xclbin:  &xclbin.File{Path: "/work/a.xclbin", Format: "xclbin2", Target: xclbin.HardwareEmulation},
		Want:    []string{"xclbin.wrong-target"}, Then: Mentions("xclbin.wrong-target", "export XCL_EMULATION_MODE=hw_emu"),
	}, {
		Name: "the same with the mode set", Build: func(f *Fake) { f.Env["XCL_EMULATION_MODE"] = "hw_emu" },
		Request: checks.Request{Command: checks.XclbinCommand},
		Xclbin:  &xclbin.File{Path: "/work/a.xclbin", Format: "xclbin2", Target: xclbin.HardwareEmulation},
	}})
}
