// Package nvidia knows NVIDIA's GPUs and driver.
package nvidia

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

const (
	pciVendor = 0x10DE

	moduleName  = "nvidia"
	libraryName = "libnvidia-opencl.so.1"
	controlNode = "/dev/nvidiactl"
	uvmNode     = "/dev/nvidia-uvm"
)

// Vendor is NVIDIA.
var Vendor = &checks.Vendor{
	Name:    "NVIDIA",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{driver},
	Checks: []*checks.Check{
		wslCheck, jetsonCheck, nouveauCheck, versionsCheck, uvmCheck, suspendCheck, hiddenCheck, containerCheck,
	},
	Owns:    isGPU,
	Support: support,
	Present: present,
	Usage:   usage,
	Variables: []string{
		visibleDevices, "CUDA_DEVICE_ORDER", "CUDA_CACHE_DISABLE", capabilities, "NVIDIA_VISIBLE_DEVICES",
	},
	CacheVariables: []string{"CUDA_CACHE_PATH"},
	Assigning:      []string{visibleDevices},
	Inert:          []string{capabilities, "NVIDIA_VISIBLE_DEVICES"},
	LoaderFolders:  []string{"/usr/local/cuda/lib64", "/usr/local/cuda/targets/*/lib"},
	KernelWords:    []string{"NVRM"},
	Before:         noteUVM,
}

var rules checks.Rules

var driver = &checks.DriverKind{
	Name:      "NVIDIA",
	Libraries: []string{libraryName, "libnvidia-opencl.so.*"},
	Folders:   []string{"nvidia/current", "nvidia", "/usr/local/nvidia/lib64", "/.singularity.d/libs"},
	Platform:  "NVIDIA CUDA",
	ICDFile:   "nvidia.icd",
	Opens: []checks.RuntimeLibrary{
		{Names: []string{"libnvidia-nvvm.so.4"}, Missing: compilerRule},
		{Names: []string{"libnvidia-ptxjitcompiler.so.1"}, Missing: compilerRule},
	},
}

func isGPU(h host.Hardware) bool { return (h.Vendor == pciVendor && h.IsDisplay()) || isTegra(h) }

func isTegra(h host.Hardware) bool { return h.Bus == host.Board && h.Is("nvidia,tegra*") }

// present finds the GPU in sandboxes and WSL, which show no PCI devices.
func present(m *checks.Machine) bool { return m.Exists(controlNode) || inWSL(m) }

func support(m *checks.Machine, h host.Hardware) checks.Support {
	if isTegra(h) {
		return checks.Support{Name: "Jetson's GPU", NoRoute: true}
	}
	if h.Driver == "nouveau" {
		s := rusticl.Support("NVIDIA GPU", h, "")
		s.Advice += " NVIDIA's own driver is the faster route."
		return s
	}
	return checks.Support{
		Name:      "NVIDIA GPU",
		Module:    moduleName,
		Nodes:     append([]string{controlNode, uvmNode}, cardNodes(m, h)...),
		PassWith:  "--gpus all",
		NodeMaker: nodeMaker,
		Extension: extension(m),
		Advice: "Install the OpenCL part of NVIDIA's driver, in the version of the kernel module. " +
			"The CUDA toolkit does not contain it.",
		Install: packages(m),
	}
}

// extension is the one that gives Flatpaks the libraries for the loaded module, or "".
func extension(m *checks.Machine) string {
	version := moduleVersion(m)
	if version == "" {
		return ""
	}
	return "org.freedesktop.Platform.GL.nvidia-" + strings.ReplaceAll(version, ".", "-")
}

func packages(m *checks.Machine) checks.Packages {
	// Ubuntu's package is named after the driver's branch, so it has no name while no module is loaded.
	ubuntu := ""
	if version := checks.Release(moduleVersion(m)); len(version) > 0 {
		ubuntu = fmt.Sprint("libnvidia-compute-", version[0])
	}
	return checks.Packages{
		checks.Debian: "nvidia-opencl-icd",
		checks.Ubuntu: ubuntu,
		checks.Fedora: "xorg-x11-drv-nvidia-cuda",
		checks.Arch:   "opencl-nvidia",
		checks.SUSE:   "nvidia-compute-G06",
	}
}

var minorLine = regexp.MustCompile(`^Device Minor:\s*\d+\s*$`)

// cardNodes is a card's own node or, where the driver does not tell which that is, those that do not open.
func cardNodes(m *checks.Machine, h host.Hardware) []string {
	lines := m.Lines("/proc/driver/nvidia/gpus/"+h.Address+"/information", minorLine)
	if len(lines) > 0 {
		_, minor, _ := strings.Cut(lines[0], ":")
		return []string{"/dev/nvidia" + strings.TrimSpace(minor)}
	}
	return checks.Filter(m.Glob("/dev/nvidia[0-9]*"), func(node string) bool { return m.Node(node).Error != "" })
}

// anyDeviceWorks reports whether NVIDIA's own driver lists a device that has not failed.
func anyDeviceWorks(m *checks.Machine) bool {
	return slices.ContainsFunc(m.Listed(), func(d facts.Device) bool {
		return m.KindOfDevice(d) == driver && !m.DeviceFails(d)
	})
}
