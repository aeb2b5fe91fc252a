package nvidia

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// These are the systems on which CUDA works, and for which NVIDIA has no OpenCL driver.

// listedByAnyDriver reports whether an NVIDIA GPU has a device after all, as through PoCL's CUDA device.
func listedByAnyDriver(m *checks.Machine) bool {
	return slices.ContainsFunc(m.Listed(), func(d facts.Device) bool {
		return d.Properties.Number("CL_DEVICE_VENDOR_ID") == pciVendor
	})
}

var wslRule = rules.Add(checks.Rule{
	ID:       "nvidia.wsl",
	Severity: checks.Info,
	Summary:  "NVIDIA has no OpenCL driver for WSL2",
	Why:      "CUDA and nvidia-smi work there. OpenCL does not, and installing the Linux driver does not help.",
	Advice: "Run the program on Windows or on Linux itself, build PoCL with its CUDA device, " +
		"or use a driver that runs on the processor.",
	Certainty: checks.Inferred,
	Codes:     []cl.Status{cl.PlatformNotFound},
})

var wslCheck = &checks.Check{Name: "wsl", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{wslRule}, Run: wsl}

func wsl(m *checks.Machine) []checks.Finding {
	if !inWSL(m) || listedByAnyDriver(m) {
		return nil
	}
	f := m.OfferFallback(wslRule.Finding().Seen("the kernel is " + m.Host.Kernel))
	f = f.At(m.Own(checks.Hardware)...)
	if len(m.DriversOf(driver)) == 0 { // the advice to register the Linux driver would lead nowhere
		f = f.At(checks.Registration.OfKind(driver))
	}
	return []checks.Finding{f}
}

func inWSL(m *checks.Machine) bool {
	return strings.Contains(strings.ToLower(m.Host.Kernel), "microsoft") && m.Exists("/usr/lib/wsl/lib/libcuda.so.1")
}

var jetsonRule = rules.Add(checks.Rule{
	ID:        "nvidia.jetson",
	Severity:  checks.Info,
	Summary:   "NVIDIA ships no OpenCL driver for Jetson",
	Why:       "No driver package adds it.",
	Advice:    "Build PoCL with its CUDA device to use the GPU, or use a driver that runs on the processor.",
	Certainty: checks.Inferred,
	Codes:     []cl.Status{cl.PlatformNotFound},
})

var jetsonCheck = &checks.Check{
	Name: "jetson", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{jetsonRule}, Run: jetson,
}

func jetson(m *checks.Machine) []checks.Finding {
	board, found := checks.First(m.Hardware, isTegra)
	if !found || listedByAnyDriver(m) {
		return nil
	}
	f := m.OfferFallback(jetsonRule.Finding().Seen(board.String()))
	return []checks.Finding{f.At(checks.Hardware.OfHardware(board))}
}
