package nvidia

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

const (
	visibleDevices = "CUDA_VISIBLE_DEVICES"
	capabilities   = "NVIDIA_DRIVER_CAPABILITIES"
)

var hiddenRule = rules.Add(checks.Rule{
	ID:       "nvidia.hidden",
	Severity: checks.Warning,
	Summary:  "CUDA_VISIBLE_DEVICES hides NVIDIA GPUs from OpenCL too",
	Why:      "When it is empty, -1, or starts with a GPU that does not exist, the whole platform disappears.",
	Advice:   "Unset the variable, or correct it.",
	Codes:    []cl.Status{cl.PlatformNotFound},
})

var hiddenCheck = &checks.Check{
	Name: "hidden", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{hiddenRule}, Run: hidden,
}

func hidden(m *checks.Machine) []checks.Finding {
	return m.BlameVariables(hiddenRule, m.DriversOf(driver), visibleDevices)
}

var containerRule = rules.Add(checks.Rule{
	ID:       "nvidia.container",
	Severity: checks.Warning,
	Summary:  "the container was started without NVIDIA's compute libraries",
	Why: "NVIDIA_DRIVER_CAPABILITIES acts when the container is created. " +
		"With only utility, nvidia-smi works and OpenCL does not.",
	Advice: "Start the container with --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility. " +
		"Do not install driver packages in the image.",
	Codes: []cl.Status{cl.PlatformNotFound},
})

var containerCheck = &checks.Check{
	Name: "container", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{containerRule}, Run: container,
}

func container(m *checks.Machine) []checks.Finding {
	if m.Host.Container == "" || !m.Exists(controlNode) || anyDeviceWorks(m) {
		return nil
	}
	if m.InFlatpak() && len(m.OwnHardware()) > 0 { // flatpak.no-driver says it
		return nil
	}
	if len(m.OnDisk(driver)) > 0 || m.Resolve(libraryName) != "" || m.FoundElsewhere(driver) {
		return nil
	}
	f := containerRule.Finding().Seenf("%s exists, and %s does not", controlNode, libraryName)
	if m.IsSet(capabilities) {
		f = f.Seenf("%s=%s", capabilities, m.Getenv(capabilities))
	}
	if m.Resolve("libcuda.so.1") != "" { // it comes with the same capability
		f = f.Seen("libcuda.so.1 is here, so the host lacks the OpenCL library")
		f = f.Fix("Install the OpenCL part of NVIDIA's driver on the host, and start the container again.")
	}
	switch {
	case m.InFlatpak():
		f = inFlatpak(m, f)
	case hasHostsLibraries(m):
		f = f.Fix("Bring the host's " + libraryName + " and its .icd file into the sandbox.")
	}
	// Many images bring an nvidia.icd. It only seems stale, and must stay.
	return []checks.Finding{f.At(m.Own(checks.Library)...).At(m.Own(checks.Registration)...)}
}

// inFlatpak gives a finding about the libraries the remedy that holds there.
func inFlatpak(m *checks.Machine, f checks.Finding) checks.Finding {
	action := checks.Manual("flatpak update")
	if name := extension(m); name != "" {
		action = checks.Manual("flatpak install %s", name)
	}
	return f.Fix("On the host, install Flatpak's extension for the driver that is running.", checks.OnHost{Action: action})
}

// hasHostsLibraries reports whether this is a sandbox with no image, which the container toolkit does not serve.
func hasHostsLibraries(m *checks.Machine) bool {
	return m.Host.Container == "sandbox" || m.Host.Container == "snap"
}
