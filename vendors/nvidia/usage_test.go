package nvidia_test

import (
	"testing"

	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// inUse is a GPU that gives no context, with nvidia-smi's lines as an H200 printed them.
func inUse(status cl.Status, card, programs string) func(*Fake) {
	return func(f *Fake) {
		refused := map[string]facts.Outcome{"context": Refusal("clCreateContext", status, "")}
		f.Driver(library, driver(Always(Behaviour{Fails: refused})))
		f.Tools = map[string]string{"nvidia-smi --query-gpu": card, "nvidia-smi --query-compute-apps": programs}
	}
}

func TestUsage(t *testing.T) {
	const bus = "00000000:01:00.0, "
	running := func(f *Fake) { f.Start(Holder{PID: 648, Name: "train", Node: "/dev/nvidiactl"}) }
	namesake := func(f *Fake) { f.Start(Holder{PID: 648, Name: "bash"}) }
	full := inUse(cl.OutOfHostMemory, bus+"143771, 6, Default", bus+"648, 143142")
	Run(t, vendors, []Case{
		{
			Name: "full", Build: machine(full, running), Want: []string{"device.memory-full"},
			Then: Mentions("device.memory-full", "6.0 MiB of 140 GiB", "process 648 (train) holds 140 GiB"),
		},
		{
			Name: "full, and the PID is another namespace's", Build: machine(full, namesake, inContainer),
			Want: []string{"device.memory-full"}, Then: Mentions("device.memory-full", "outside this container", "on the host"),
		},
		{
			Name: "shared, with room", Want: []string{"context.failed"},
			Build: machine(inUse(cl.DeviceNotAvailable, bus+"143771, 90000, Default", bus+"648, 50000"), running),
		},
		{
			Name: "no figures", Want: []string{"context.failed"},
			Build: machine(inUse(cl.OutOfHostMemory, bus+"[N/A], [N/A], Default", "")),
		},
		{
			Name: "exclusive", Want: []string{"device.held"},
			Build: machine(inUse(cl.DeviceNotAvailable, bus+"143771, 90000, Exclusive_Process", bus+"648, 500"), running),
		},
		{
			Name: "exclusive, and free", Want: []string{"context.failed"},
			Build: machine(inUse(cl.DeviceNotAvailable, bus+"143771, 143000, Exclusive_Process", "")),
		},
		{
			Name: "prohibited", Build: machine(inUse(cl.DeviceNotAvailable, bus+"143771, 143000, Prohibited", "")),
			Want: []string{"device.held"}, Then: Mentions("device.held", "-c DEFAULT"),
		},
	})
}

// A hosted notebook's container has the library in a folder of its own, shows no PCI device, and has no .icd file.
func TestNotebookWithoutRegistration(t *testing.T) {
	notebook := func(f *Fake) {
		f.Remove("/sys/bus/pci", icdFile)
		asICD := driver(nil)
		asICD.Defines = []string{"clIcdGetPlatformIDsKHR"}
		f.Driver("/usr/lib64-nvidia/libnvidia-opencl.so.535.183.01", asICD)
		f.Link("/usr/lib64-nvidia/libnvidia-opencl.so.1", "libnvidia-opencl.so.535.183.01")
	}
	onPath := func(f *Fake) { f.Env["LD_LIBRARY_PATH"] = "/usr/lib64-nvidia" }
	registers := Mentions("icd.unregistered", "/etc/OpenCL/vendors/nvidia.icd")
	withPoCL := func(f *Fake) {
		f.Install("pocl", "/usr/lib/libpocl.so.2", Driver{Platform: "Portable Computing Language", Properties: OnProcessor})
	}
	Run(t, vendors, []Case{
		{
			Name: "off the search path, beside PoCL", Build: machine(noLibrary, inContainer, asRoot, notebook, withPoCL),
			Want: []string{"icd.unregistered+"}, Then: registers,
		},
		{
			Name: "on the search path", Build: machine(noLibrary, inContainer, asRoot, notebook, onPath),
			Want: []string{"icd.unregistered+"}, Then: registers,
		},
		{
			Name: "off it", Build: machine(noLibrary, inContainer, asRoot, notebook),
			Want: []string{"icd.unregistered+"}, Then: registers,
		},
	})
}
