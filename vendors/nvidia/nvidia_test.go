package nvidia_test

import (
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/vendors/nvidia"
	"cldoctor/vendors/pocl"
)

const (
	address = "0000:01:00.0"
	library = "/usr/lib/libnvidia-opencl.so.535.183.01"
	link    = "/usr/lib/libnvidia-opencl.so.1"
	icdFile = "/etc/OpenCL/vendors/nvidia.icd"
	uvmNode = "/dev/nvidia-uvm"
)

var vendors = []*checks.Vendor{nvidia.Vendor, pocl.Vendor}

func driver(does func(Process) Behaviour) Driver {
	return Driver{Platform: "NVIDIA CUDA", Device: "NVIDIA GeForce RTX 3060", Does: does}
}

// machine is a healthy one, and then the changes.
func machine(changes ...func(*Fake)) func(*Fake) {
	return func(f *Fake) {
		f.PCI(address, "10de:2503", "nvidia")
		f.Write("/sys/module/nvidia/version", "535.183.01\n")
		for _, node := range []string{"/dev/nvidiactl", "/dev/nvidia0", uvmNode} {
			f.Node(node, Open)
		}
		f.Driver(library, driver(nil))
		f.Link(link, library)
		f.Register("nvidia", "libnvidia-opencl.so.1")
		for _, change := range changes {
			change(f)
		}
	}
}

func noPlatform(f *Fake)  { f.Driver(library, driver(Always(Behaviour{NoPlatform: true}))) }
func noUVM(f *Fake)       { f.Remove(uvmNode) }
func noLibrary(f *Fake)   { f.Remove(library, link) }
func noICDFile(f *Fake)   { f.Remove(icdFile) }
func newerModule(f *Fake) { f.Write("/sys/module/nvidia/version", "550.54.14\n") }
func suspended(f *Fake)   { f.Write("/sys/power/suspend_stats/success", "2\n") }
func lockedNode(f *Fake)  { f.Node("/dev/nvidia0", ForGroup) }
func asRoot(f *Fake)      { f.System.Root, f.System.User = true, "root" }
func inContainer(f *Fake) { f.System.Container = "docker" }

func noModule(f *Fake) {
	f.Remove("/dev/nvidiactl", "/dev/nvidia0", uvmNode, "/sys/module")
	f.PCI(address, "10de:2503", "")
}

func nouveau(f *Fake) {
	noModule(f)
	f.PCI(address, "10de:2503", "nouveau", "renderD128")
}

func TestModule(t *testing.T) {
	Run(t, vendors, []Case{
		{Name: "healthy", Build: machine()},
		{Name: "healthy after a suspend", Build: machine(suspended)},
		{
			Name:  "versions differ",
			Build: machine(noPlatform, newerModule),
			Want:  []string{"nvidia.version-mismatch"},
			Then:  Mentions("nvidia.version-mismatch", "550.54.14", "535.183.01", "apt install nvidia-opencl-icd"),
		},
		{
			Name:  "the libraries were upgraded",
			Build: machine(noPlatform, func(f *Fake) { f.Write("/sys/module/nvidia/version", "525.60.13\n") }),
			Want:  []string{"nvidia.version-mismatch"},
			Then:  Mentions("nvidia.version-mismatch", "sudo reboot"),
		},
		{
			Name:  "versions differ, and the kernel says so",
			Build: machine(noPlatform, newerModule, func(f *Fake) { f.Log = []string{"NVRM: API mismatch"} }),
			Want:  []string{"nvidia.version-mismatch"},
			Then:  Mentions("nvidia.version-mismatch", "550.54.14"),
		},
		{
			Name:  "versions differ in a container",
			Build: machine(noPlatform, newerModule, inContainer),
			Want:  []string{"nvidia.version-mismatch"},
			Then:  Mentions("nvidia.version-mismatch", "from the image"),
		},
		{
			Name:  "versions differ, and a second card has no driver",
			Build: machine(noPlatform, newerModule, func(f *Fake) { f.PCI("0000:02:00.0", "10de:1180", "") }),
			Want:  []string{"hardware.no-kernel-driver", "nvidia.version-mismatch"},
		},
		{
			Name: "no uvm", Build: machine(noPlatform, noUVM), Want: []string{"nvidia.uvm"},
			Then: Mentions("nvidia.uvm", "apt install nvidia-modprobe\nsudo nvidia-modprobe -u"),
		},
		{
			Name:  "no uvm, and a locked node",
			Build: machine(noPlatform, noUVM, lockedNode),
			Want:  []string{"nvidia.uvm", "node.group"},
		},
		{
			Name:  "no uvm in a container",
			Build: machine(noPlatform, noUVM, inContainer),
			Want:  []string{"node.not-passed"},
			Then:  Mentions("node.not-passed", "--gpus all"),
		},
		{
			Name:  "uvm comes only with root",
			Build: machine(noUVM, asRoot),
			Want:  []string{"nvidia.uvm"},
			Then:  Mentions("nvidia.uvm", "until this run as root"),
		},
		{
			Name:  "uvm comes with nvidia-modprobe",
			Build: machine(noUVM, asRoot, func(f *Fake) { f.Write("/usr/bin/nvidia-modprobe", "") }),
		},
		{Name: "suspended", Build: machine(noPlatform, suspended), Want: []string{"nvidia.suspend?"}},
		{Name: "never suspended", Build: machine(noPlatform), Want: []string{"hardware.unused"}},
		{
			Name:  "a suspend is no cause beside a known one",
			Build: machine(noPlatform, suspended, newerModule),
			Want:  []string{"nvidia.version-mismatch"},
		},
		{
			Name: "the module refuses the card",
			Build: machine(noPlatform, noModule, func(f *Fake) {
				f.Log = []string{"NVRM: The NVIDIA GPU installed in this system is not supported by the open nvidia.ko"}
			}),
			Want: []string{"nvidia.module"},
			Then: Mentions("nvidia.module", "Rebuilding it would change nothing"),
		},
		{
			Name:  "nouveau",
			Build: machine(noPlatform, nouveau),
			Want:  []string{"nvidia.nouveau"},
			Then:  Mentions("nvidia.nouveau", "blacklist-nouveau.conf", "update-initramfs -u"),
		},
		{
			Name: "nouveau, and no other module",
			Build: machine(noPlatform, nouveau, func(f *Fake) {
				f.Write("/lib/modules/6.1.0/modules.dep", "kernel/drivers/gpu/drm/nouveau/nouveau.ko:\n")
			}),
			Want: []string{"nvidia.nouveau"},
			Then: func(t *testing.T, _ *Fake, result *checks.Result) {
				if commands := Find(t, result, "nvidia.nouveau").Remedy.Commands; len(commands) > 0 {
					t.Errorf("this would leave the machine without graphics: %q", commands)
				}
			},
		},
		{
			Name:  "nouveau by choice",
			Build: machine(nouveau, noLibrary, noICDFile),
			Want:  []string{"hardware.unused"},
			Then:  Mentions("hardware.unused", "RUSTICL_ENABLE=nouveau"),
		},
	})
}

func TestLibraries(t *testing.T) {
	Run(t, vendors, []Case{
		{
			Name: "Ubuntu's package goes by the module",
			Build: machine(noLibrary, noICDFile, func(f *Fake) {
				f.Write("/etc/os-release", "ID=ubuntu\nVERSION_ID=24.04\n")
			}),
			Want: []string{"hardware.unused"},
			Then: Mentions("hardware.unused", "apt install libnvidia-compute-535"),
		},
		{Name: "a healthy container", Build: machine(inContainer)},
		{
			Name:  "a container without compute",
			Build: machine(inContainer, noLibrary, noICDFile),
			Want:  []string{"nvidia.container"},
		},
		{
			Name:  "the image's own nvidia.icd is not stale",
			Build: machine(inContainer, noLibrary),
			Want:  []string{"nvidia.container"},
		},
		{
			Name:  "the host has only CUDA",
			Build: machine(inContainer, noLibrary, func(f *Fake) { f.Library("/usr/lib/libcuda.so.1", Library{}) }),
			Want:  []string{"nvidia.container"},
			Then:  Mentions("nvidia.container", "on the host"),
		},
		{
			Name: "no NVVM",
			Build: machine(func(f *Fake) {
				fails := map[string]facts.Outcome{"": Refusal("clBuildProgram", cl.BuildProgramFailure, "")}
				broken := driver(Always(Behaviour{Fails: fails}))
				broken.Strings = []string{"libnvidia-nvvm.so.4"}
				f.Driver(library, broken)
			}),
			Want: []string{"nvidia.compiler-missing"},
		},
	})
}

func TestVisibleDevices(t *testing.T) {
	visible := func(value string) func(*Fake) {
		return machine(func(f *Fake) {
			f.Env["CUDA_VISIBLE_DEVICES"] = value
			f.Driver(library, driver(func(p Process) Behaviour {
				return Behaviour{NoPlatform: p.Env["CUDA_VISIBLE_DEVICES"] == "-1"}
			}))
		})
	}
	Run(t, vendors, []Case{
		{Name: "the first", Build: visible("0"), Want: []string{"!nvidia.hidden"}},
		{
			Name:  "none",
			Build: visible("-1"),
			Want:  []string{"nvidia.hidden+"},
			Then: func(t *testing.T, f *Fake, _ *checks.Result) {
				if f.Launches[library] > 0 {
					t.Error("kernels ran on a GPU that may be another job's")
				}
			},
		},
	})
}

func TestSystemsWithNoDriver(t *testing.T) {
	wsl := func(f *Fake) {
		f.System.Kernel = "5.15.153.1-microsoft-standard-WSL2"
		f.Write("/usr/lib/wsl/lib/libcuda.so.1", "")
	}
	jetson := func(f *Fake) { f.Board("NVIDIA Jetson Nano Developer Kit", "nvidia,jetson-nano", "nvidia,tegra210") }
	withPoCLOnCUDA := func(system func(*Fake)) func(*Fake) {
		return func(f *Fake) {
			system(f)
			f.Install("pocl", "/usr/lib/libpocl.so.2", Driver{
				Platform:   "Portable Computing Language",
				Properties: cl.Properties{"CL_DEVICE_VENDOR_ID": cl.Value("4318")},
			})
		}
	}
	Run(t, vendors, []Case{
		{
			Name:  "WSL",
			Build: wsl,
			Want:  []string{"nvidia.wsl"},
			Then:  Mentions("nvidia.wsl", "apt install pocl-opencl-icd"),
		},
		{
			Name: "WSL with the Linux driver, which is not worth registering",
			Build: func(f *Fake) {
				wsl(f)
				noPlatform(f)
			},
			Want: []string{"nvidia.wsl", "!icd.unregistered"},
		},
		{Name: "WSL with PoCL's CUDA device", Build: withPoCLOnCUDA(wsl), Want: []string{"!nvidia.wsl"}},
		{Name: "Jetson", Build: jetson, Want: []string{"nvidia.jetson"}},
		{Name: "Jetson with PoCL's CUDA device", Build: withPoCLOnCUDA(jetson), Want: []string{"!nvidia.jetson"}},
	})
}
