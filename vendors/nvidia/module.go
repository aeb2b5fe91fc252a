package nvidia

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

// These are the faults of NVIDIA's kernel modules once they are loaded.

var driverVersion = regexp.MustCompile(`\d{3}\.\d+(\.\d+)?`)

// moduleVersion is that of the loaded module, or "".
func moduleVersion(m *checks.Machine) string {
	inSys := m.Read("/sys/module/nvidia/version").Line()
	inProc := driverVersion.FindString(m.Read("/proc/driver/nvidia/version").Text)
	return cmp.Or(inSys, inProc)
}

// loadedModule is the parts that a fault of the loaded module breaks. A card to
// which it is not bound has a fault of its own, and is left out.
func loadedModule(m *checks.Machine) []checks.Part {
	unbound := checks.Filter(m.OwnHardware(), func(h host.Hardware) bool { return h.Driver != moduleName })
	others := checks.Map(unbound, checks.KernelDriver.OfHardware)
	return checks.Filter(m.Own(checks.KernelDriver), func(part checks.Part) bool {
		return !slices.Contains(others, part)
	})
}

var mismatchRule = rules.Add(checks.Rule{
	ID:       "nvidia.version-mismatch",
	Severity: checks.Warning,
	Summary:  "NVIDIA's kernel module and libraries differ in version",
	Why:      "They must be equal. An upgrade replaces the libraries at once, and the module only at the next boot.",
	Advice:   "Reboot. If it stays so, reinstall one version of the whole driver.",
	Actions:  []checks.Action{checks.Reboot},
	Codes:    []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{checks.Sure("NVRM: API mismatch"), checks.Sure("Driver/library version mismatch")},
})

var versionsCheck = &checks.Check{
	Name: "versions", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{mismatchRule}, Run: versions,
}

func versions(m *checks.Machine) []checks.Finding {
	if anyDeviceWorks(m) {
		return nil
	}
	path, installed := checks.First(m.FilesOf(driver), m.Exists)
	if !installed {
		return nil
	}
	file := m.Stat(path).Real
	module, library := moduleVersion(m), driverVersion.FindString(filepath.Base(file))
	if module == "" || library == "" || module == library {
		return nil
	}
	f := mismatchRule.Found("NVIDIA's kernel module is %s, and its OpenCL library %s", module, library).Seen(file)
	switch {
	case m.InFlatpak():
		f = inFlatpak(m, f)
	case m.Host.Container != "" && !hasHostsLibraries(m):
		f = f.Fix("The library is likely the image's own. Remove the driver's libraries from the image: " +
			"the container toolkit brings those of the host.")
	case checks.Before(library, checks.Release(module)...):
		f = f.Fix("The library is the older, so a reboot helps only if the driver was downgraded since the last. "+
			"Otherwise install its OpenCL part in version "+module+".", checks.Install{packages(m)})
	}
	return []checks.Finding{f.At(loadedModule(m)...)}
}

var uvmRule = rules.Add(checks.Rule{
	ID:       "nvidia.uvm",
	Severity: checks.Warning,
	Summary:  "/dev/nvidia-uvm does not exist",
	Why: "OpenCL needs the nvidia_uvm module and its node, which only root or a setuid nvidia-modprobe can create. " +
		"So OpenCL works for everyone after one run as root.",
	Advice:  "Load the module and create the node, and have that done at every boot.",
	Actions: []checks.Action{checks.Manual("sudo nvidia-modprobe -u -c 0")},
	Codes:   []cl.Status{cl.PlatformNotFound},
})

// noteUVM records the node now, because loading the driver as root creates it.
func noteUVM(m *checks.Machine) {
	if m.Exists(controlNode) {
		m.Stat(uvmNode)
	}
}

var uvmCheck = &checks.Check{Name: "uvm", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{uvmRule}, Run: uvm}

func uvm(m *checks.Machine) []checks.Finding {
	// A container cannot create the node. It must be passed in, which node.not-passed says.
	if m.Host.Container != "" || !m.Exists(controlNode) || m.Exists(uvmNode) || len(m.DriversOf(driver)) == 0 {
		return nil
	}
	if len(m.EmptyDrivers(driver)) > 0 {
		// Blaming the nodes in place of the module would hide another node that this user may not open.
		return []checks.Finding{noUVM(m).At(loadedModule(m)...)}
	}
	if m.Host.Root && len(m.DevicesFrom(driver)) > 0 && !m.Exists(modprobeTool) {
		f := uvmRule.Found("%s did not exist until this run as root", uvmNode)
		return []checks.Finding{f.Fix("Install nvidia-modprobe, so that other users can start OpenCL after a boot.",
			checks.Install{modprobePackages})}
	}
	return nil
}

const (
	modprobeTool = "/usr/bin/nvidia-modprobe"
	nodeMaker    = modprobeTool + " -u -c 0"
)

var modprobePackages = checks.Packages{checks.Debian: "nvidia-modprobe", checks.Arch: "nvidia-utils"}

// noUVM sees that the tool which the usual remedy takes is here.
func noUVM(m *checks.Machine) checks.Finding {
	f := uvmRule.Finding()
	actions := uvmRule.Actions
	if m.Unit() != "" {
		f = f.Fix("Have root load the module and create the node before the service starts.")
		actions = []checks.Action{checks.DropIn{Unit: m.Unit(), Settings: []string{"ExecStartPre=-+" + nodeMaker}}}
	}
	var hasTool bool
	if m.Known(func() { hasTool = m.Exists(modprobeTool) }) && !hasTool {
		return f.Seen(modprobeTool + " is not installed").FixBy(checks.Install{modprobePackages}).AlsoBy(actions...)
	}
	return f.FixBy(actions...)
}

var suspendRule = rules.Add(checks.Rule{
	ID:       "nvidia.suspend",
	Severity: checks.Warning,
	Summary:  "nvidia_uvm stopped working after a suspend",
	Why: "All files are in order and nvidia-smi works, " +
		"but new programs find no device until the module is reloaded.",
	Advice:  "Stop all programs that use the GPU, and reload the module.",
	Actions: []checks.Action{checks.Manual("sudo modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm")},
	Codes:   []cl.Status{cl.PlatformNotFound},
})

var suspendCheck = &checks.Check{
	Name: "suspend", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{suspendRule}, Run: suspend,
}

// suspend can only guess, because the fault leaves no trace but a missing device.
func suspend(m *checks.Machine) []checks.Finding {
	cards := checks.Filter(m.NotWorking(), func(h host.Hardware) bool {
		return h.Driver == moduleName && m.NodesOpen(h)
	})
	if len(cards) == 0 || len(m.EmptyDrivers(driver)) == 0 || !wasSuspended(m) {
		return nil
	}
	f := suspendRule.Finding().Guess()
	f = f.Seen("the module, the library and the nodes are in order, and the machine has been suspended")
	return []checks.Finding{f.At(checks.Map(cards, checks.Coverage.OfHardware)...)}
}

func wasSuspended(m *checks.Machine) bool {
	times, _ := strconv.Atoi(m.Read("/sys/power/suspend_stats/success").Line())
	return times > 0
}
