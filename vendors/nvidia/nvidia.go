// Package nvidia knows NVIDIA's GPUs and driver.
package nvidia

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

var rules checks.Rules

var driver = &checks.Kind{
	Name: "NVIDIA", Libraries: []string{"libnvidia-opencl.so.1", "libnvidia-opencl.so.*"}, Platform: "NVIDIA CUDA", ICDFile: "nvidia.icd",
	Folders: []string{"nvidia/current", "nvidia", "/usr/local/nvidia/lib64", "/.singularity.d/libs"},
	Companions: []checks.Companion{
		{Names: []string{"libnvidia-nvvm.so.4"}, Missing: noCompiler}, {Names: []string{"libnvidia-ptxjitcompiler.so.1"}, Missing: noCompiler},
	},
}

// Vendor is NVIDIA.
var Vendor = &checks.Vendor{
	Name: "NVIDIA", Rules: &rules, Kinds: []*checks.Kind{driver},
	Owns:    func(h host.Hardware) bool { return h.Vendor == 0x10DE && h.Class>>16 == 0x03 || isTegra(h) },
	Support: support,
	// Sandboxes and WSL show no PCI devices.
	Present:        func(m *checks.Machine) bool { return m.Exists("/dev/nvidiactl") || inWSL(m) },
	Variables:      []string{"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_CACHE_DISABLE", "NVIDIA_DRIVER_CAPABILITIES", "NVIDIA_VISIBLE_DEVICES"},
	CacheVariables: []string{"CUDA_CACHE_PATH"},
	LoaderFolders:  []string{"/usr/local/cuda/lib64", "/usr/local/cuda/targets/*/lib"},
	KernelWords:    []string{"NVRM"},
	Before:         noteUVM,
	Assigning:      []string{"CUDA_VISIBLE_DEVICES"},
	Checks:         []checks.Check{wsl, jetson, nouveau, versions, hiddenDevices, uvm, containerCapabilities, suspended},
}

func isTegra(h host.Hardware) bool { return h.Bus == host.Board && h.Is("nvidia,tegra*") }

func inWSL(m *checks.Machine) bool {
	return strings.Contains(strings.ToLower(m.Host.Kernel), "microsoft") && m.Exists("/usr/lib/wsl/lib/libcuda.so.1")
}

func support(m *checks.Machine, h host.Hardware) checks.Support {
	switch {
	case isTegra(h):
		return checks.Support{Name: "Jetson's GPU", NoRoute: true}
	case h.Driver == "nouveau":
		s := rusticl.Support("NVIDIA GPU", h, "")
		s.Advice += " NVIDIA's own driver is the faster route."
		return s
	}
	s := checks.Support{
		Name: "NVIDIA GPU", Module: "nvidia", Nodes: []string{"/dev/nvidiactl", uvmNode}, PassWith: "--gpus all",
		Advice: "Install the OpenCL part of NVIDIA's driver, in the version of the kernel module. The CUDA toolkit does not contain it.",
		Install: checks.Packages{
			checks.Debian: "nvidia-opencl-icd", checks.Ubuntu: "", checks.Fedora: "xorg-x11-drv-nvidia-cuda", checks.Arch: "opencl-nvidia", checks.SUSE: "nvidia-compute-G06",
		},
	}
	if branch := checks.Release(moduleVersion(m)); len(branch) > 0 {
		s.Install[checks.Ubuntu] = fmt.Sprint("libnvidia-compute-", branch[0])
	}
	s.Nodes = append(s.Nodes, ownNodes(m, h)...)
	return s
}

// absent reports whether no NVIDIA device works.
func absent(m *checks.Machine) bool {
	return !slices.ContainsFunc(m.Listed(), func(d probe.Device) bool { return m.KindOfDevice(d) == driver && !m.Failing(d) })
}

func otherRoute(m *checks.Machine) bool {
	return slices.ContainsFunc(m.Listed(), func(d probe.Device) bool { return d.Properties.Number("CL_DEVICE_VENDOR_ID") == 0x10DE })
}

var wslRule = rules.Add(checks.Rule{
	ID: "nvidia.wsl", Severity: checks.Info, Summary: "NVIDIA has no OpenCL driver for WSL2",
	Why:    "CUDA and nvidia-smi work there. OpenCL does not, and installing the Linux driver does not help.",
	Advice: "Run the program on Windows or on Linux itself, build PoCL with its CUDA device, or use a driver that runs on the processor.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

func wsl(m *checks.Machine) []checks.Finding {
	if !inWSL(m) || otherRoute(m) {
		return nil
	}
	return []checks.Finding{wslRule.Holds().Seen("the kernel is " + m.Host.Kernel).
		Run(m.Install(m.Fallback())...).Explaining(m.Stack()...).Explaining(checks.OfKind(driver))}
}

var jetsonRule = rules.Add(checks.Rule{
	ID: "nvidia.jetson", Severity: checks.Info, Summary: "NVIDIA ships no OpenCL driver for Jetson",
	Why:    "No driver package adds it.",
	Advice: "Build PoCL with its CUDA device to use the GPU, or use a driver that runs on the processor.", Codes: []cl.Status{cl.PlatformNotFound},
})

func jetson(m *checks.Machine) []checks.Finding {
	board, found := checks.First(m.Hardware, isTegra)
	if !found || otherRoute(m) {
		return nil
	}
	return []checks.Finding{jetsonRule.Holds().Seen(board.String()).Run(m.Install(m.Fallback())...).Explaining(m.Stack()...)}
}

var nouveauBound = rules.Add(checks.Rule{
	ID: "nvidia.nouveau", Severity: checks.Warning, Summary: "nouveau holds the card, so NVIDIA's driver cannot",
	Why:    "Whichever module loads first keeps the card, and nouveau is usually in the initramfs.",
	Advice: "Blacklist nouveau, rebuild the initramfs and reboot. Or stay with it, and use Mesa's Rusticl with RUSTICL_ENABLE=nouveau.",
	Codes:  []cl.Status{cl.PlatformNotFound}, Messages: []checks.Message{checks.Hint("The NVIDIA probe routine was not called")},
})

func nouveau(m *checks.Machine) []checks.Finding {
	card, bound := checks.First(m.InTrouble(), func(h host.Hardware) bool { return h.Driver == "nouveau" })
	if !bound || len(m.FilesOf(driver)) == 0 {
		return nil
	}
	if m.LacksModule("nvidia") { // without nouveau there would be no graphics at all
		return []checks.Finding{nouveauBound.Found("nouveau holds the card, and NVIDIA's kernel module is not installed").Seen(card.String()).
			Fix("Install NVIDIA's whole driver for this kernel, and reboot. Or use Mesa's Rusticl with RUSTICL_ENABLE=nouveau.").Explaining(m.Stack()...).Explaining(checks.OfKind(driver))}
	}
	initramfs := map[checks.Distro]string{checks.Debian: "update-initramfs -u", checks.Ubuntu: "update-initramfs -u", checks.Arch: "mkinitcpio -P"}[m.Distro()]
	return []checks.Finding{nouveauBound.Holds().Seen(card.String()).
		Run(checks.WriteLine(m.Unused("/etc/modprobe.d/blacklist-nouveau", ".conf"), "blacklist nouveau"), "sudo "+cmp.Or(initramfs, "dracut --force"), "sudo reboot").
		Explaining(m.Stack()...).Explaining(checks.OfKind(driver))}
}

var noCompute = rules.Add(checks.Rule{
	ID: "nvidia.container", Severity: checks.Warning, Summary: "the container was started without NVIDIA's compute libraries",
	Why:    "NVIDIA_DRIVER_CAPABILITIES acts when the container is created. With only utility, nvidia-smi works and OpenCL does not.",
	Advice: "Start the container with --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility. Do not install driver packages in the image.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

func containerCapabilities(m *checks.Machine) []checks.Finding {
	if m.Host.Container == "" || !m.Exists("/dev/nvidiactl") || !absent(m) || len(m.OnDisk(driver)) > 0 || m.Resolve("libnvidia-opencl.so.1") != "" {
		return nil
	}
	f := noCompute.Holds().Seen("/dev/nvidiactl exists, and libnvidia-opencl.so.1 does not")
	if value, set := m.Env("NVIDIA_DRIVER_CAPABILITIES"); set {
		f = f.Seen("NVIDIA_DRIVER_CAPABILITIES=" + value)
	}
	if m.Resolve("libcuda.so.1") != "" {
		f = f.Seen("libcuda.so.1 is here, so the host lacks the OpenCL library").Fix("Install the OpenCL part of NVIDIA's driver on the host, and start the container again.")
	}
	return []checks.Finding{f.Explaining(m.Stack()...).Explaining(checks.OfLibrary("libnvidia-opencl.so.1"))}
}

var noCompiler = rules.Add(checks.Rule{
	ID: "nvidia.compiler-missing", Severity: checks.Error, Summary: "a part of NVIDIA's OpenCL compiler is missing",
	Why: "The driver opens libnvidia-nvvm and libnvidia-ptxjitcompiler only when it builds. Without them every build returns -11 with an empty log. " +
		"Old versions of Apptainer do not bind NVVM, and Debian keeps it off the search path.",
	Advice: "Install the library in the driver's version; on Debian NVVM is libnvidia-nvvm4. For a container, update Apptainer or the container toolkit.",
	Codes:  []cl.Status{cl.BuildProgramFailure},
})

var _ = rules.Add(checks.Rule{
	ID: "nvidia.module", Severity: checks.Error, Summary: "NVIDIA's kernel module is not loaded, or does not support the card",
	Why: "It was not built for this kernel, is unsigned under Secure Boot, or is of a branch that has dropped the card. " +
		"The open module needs Turing or newer.",
	Advice: "Install the kernel's headers and rebuild the module, or install the branch that supports the card.", Codes: []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{
		checks.Sure("Module nvidia not found in directory"), checks.Sure("is not supported by").Where(`NVRM`),
		checks.Hint("couldn't communicate with the NVIDIA driver"),
	},
})

var _ = rules.Add(checks.Rule{
	ID: "nvidia.xid", Severity: checks.Error, Summary: "the NVIDIA GPU reported a fault",
	Why:    "Xid 13, 31 and 43 usually mean that a kernel left its buffers. Others, such as 79, point to the hardware.",
	Advice: "If cldoctor check passes, find the line on a simulator:", Commands: []string{"cldoctor run --simulate -- PROGRAM"},
	AtRunTime: true, Codes: []cl.Status{-9999}, Messages: []checks.Message{checks.Sure("NVRM: Xid")},
})
