package nvidia

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

var dotted = regexp.MustCompile(`\d{3}\.\d+(\.\d+)?`)

func moduleVersion(m *checks.Machine) string {
	return cmp.Or(m.Read("/sys/module/nvidia/version").Line(), dotted.FindString(m.Read("/proc/driver/nvidia/version").Text))
}

var mismatch = rules.Add(checks.Rule{
	ID: "nvidia.version-mismatch", Severity: checks.Warning, Summary: "NVIDIA's kernel module and libraries differ in version",
	Why:    "They must be equal. An upgrade replaces the libraries at once, and the module only at the next boot.",
	Advice: "Reboot. If it stays so, reinstall one version of the whole driver.", Commands: []string{"sudo reboot"}, Codes: []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{checks.Sure("NVRM: API mismatch"), checks.Sure("Driver/library version mismatch")},
})

func versions(m *checks.Machine) []checks.Finding {
	if !absent(m) {
		return nil
	}
	path, _ := checks.First(m.FilesOf(driver), m.Exists)
	module, library := moduleVersion(m), dotted.FindString(filepath.Base(m.Stat(path).Real))
	if module == "" || library == "" || module == library {
		return nil
	}
	f := mismatch.Found("NVIDIA's kernel module is %s, and its OpenCL library %s", module, library).Seen(m.Stat(path).Real)
	if m.Host.Container != "" {
		f = f.Fix("Remove the driver's libraries from the image: the container toolkit brings those of the host.")
	}
	return []checks.Finding{f.Explaining(m.Stack()...).Explaining(checks.OfNode(uvmNode))}
}

var hidden = rules.Add(checks.Rule{
	ID: "nvidia.hidden", Severity: checks.Warning, Summary: "CUDA_VISIBLE_DEVICES hides NVIDIA GPUs from OpenCL too",
	Why:    "When it is empty, -1, or starts with a GPU that does not exist, the whole platform disappears.",
	Advice: "Unset the variable, or correct it. Under a batch scheduler, ask for a GPU.", Codes: []cl.Status{cl.PlatformNotFound},
})

func hiddenDevices(m *checks.Machine) []checks.Finding {
	return m.Blame(hidden, m.DriversOf(driver), "CUDA_VISIBLE_DEVICES")
}

var minorLine = regexp.MustCompile(`^Device Minor:\s*\d+\s*$`)

// ownNodes is a card's own node or, where the driver does not tell which that is, those that do not open.
func ownNodes(m *checks.Machine, h host.Hardware) []string {
	if minor := checks.Release(strings.Join(m.Lines("/proc/driver/nvidia/gpus/"+h.Address+"/information", minorLine), "")); len(minor) > 0 {
		return []string{fmt.Sprint("/dev/nvidia", minor[0])}
	}
	return checks.Filter(m.Glob("/dev/nvidia[0-9]*"), func(node string) bool { return m.Node(node).Error != "" })
}

const uvmNode = "/dev/nvidia-uvm"

// noteUVM records the node now, because loading the driver as root creates it.
func noteUVM(m *checks.Machine) {
	if m.Exists("/dev/nvidiactl") {
		m.Stat(uvmNode)
	}
}

var noUVM = rules.Add(checks.Rule{
	ID: "nvidia.uvm", Severity: checks.Warning, Summary: "/dev/nvidia-uvm does not exist",
	Why:    "OpenCL needs the nvidia_uvm module and its node, which only root or a setuid nvidia-modprobe can create. So OpenCL works for everyone after one run as root.",
	Advice: "Load the module and create the node, and have that done at every boot.", Commands: []string{"sudo nvidia-modprobe -u -c 0"},
	Codes: []cl.Status{cl.PlatformNotFound},
})

func uvm(m *checks.Machine) []checks.Finding {
	if m.Host.Container != "" || !m.Exists("/dev/nvidiactl") || m.Exists(uvmNode) || len(m.DriversOf(driver)) == 0 {
		return nil
	}
	f := noUVM.Holds().Explaining(checks.OfNode(uvmNode))
	switch {
	case len(m.Empty(driver)) > 0:
		return []checks.Finding{f.Explaining(m.Stack()...)}
	case m.Host.Root && !m.Exists("/usr/bin/nvidia-modprobe"):
		f.Title = "/dev/nvidia-uvm did not exist until this run as root"
		return []checks.Finding{f.Fix("Install nvidia-modprobe, so that other users can start OpenCL after a boot.")}
	}
	return nil
}

var afterSuspend = rules.Add(checks.Rule{
	ID: "nvidia.suspend", Severity: checks.Warning, Summary: "nvidia_uvm stopped working after a suspend",
	Why:    "All files are in order and nvidia-smi works, but new programs find no device until the module is reloaded.",
	Advice: "Stop all programs that use the GPU, and reload the module.", Commands: []string{"sudo modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm"},
	Codes: []cl.Status{cl.PlatformNotFound},
})

func suspended(m *checks.Machine) []checks.Finding {
	card, found := checks.First(m.InTrouble(), func(h host.Hardware) bool { return h.Driver == "nvidia" && m.Open(h) })
	if !found || len(m.Empty(driver)) == 0 || !slices.ContainsFunc(checks.Release(m.Read("/sys/power/suspend_stats/success").Text), func(n int) bool { return n > 0 }) {
		return nil
	}
	return []checks.Finding{afterSuspend.Holds().Guess().
		Seen("the module, the library and the nodes are in order, and the machine has been suspended").About(checks.OfHardware(card)).Explaining(m.Stack()...)}
}
