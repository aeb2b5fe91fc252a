// Package reported_test rebuilds what users have reported, with several real vendors at once.
package reported_test

import (
	"fmt"
	"strings"
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/vendors/amd"
	"cldoctor/vendors/mesa"
	"cldoctor/vendors/nvidia"
)

var realVendors = []*checks.Vendor{nvidia.Vendor, amd.Vendor, mesa.Vendor}

type change = func(*Fake)

func write(path, text string) change { return func(f *Fake) { f.Write(path, text) } }
func remove(path string) change      { return func(f *Fake) { f.Remove(path) } }
func inFlatpak(f *Fake)              { f.System.Container = "flatpak" }

func all(changes ...change) change {
	return func(f *Fake) {
		for _, apply := range changes {
			apply(f)
		}
	}
}

const uvm = "/dev/nvidia-uvm"

func geForce(f *Fake) {
	f.PCI("0000:01:00.0", "10de:1b81", "nvidia")
	f.Write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  545.29.06\n")
	for _, path := range []string{"/dev/nvidiactl", "/dev/nvidia0", uvm} {
		f.Node(path, Open)
	}
}

// nvidiaDriver makes its node on first use, if it may.
func nvidiaDriver(mayMakeNode bool) change {
	return func(f *Fake) {
		f.Write("/usr/bin/nvidia-modprobe", "")
		f.Install("nvidia", "/usr/lib/libnvidia-opencl.so.1", Driver{Platform: "NVIDIA CUDA", Does: func(Process) Behaviour {
			if mayMakeNode {
				f.Node(uvm, Open)
			}
			return Behaviour{NoPlatform: f.OpenNode(uvm).Error != ""}
		}})
	}
}

func position(p facts.Position, changes ...change) change {
	return func(f *Fake) {
		f.There = func(other *Fake, _ facts.Place) facts.Position {
			all(changes...)(other)
			return p
		}
	}
}

// darktable's Flatpak stopped seeing a GTX 1070, which the distribution's build still saw.
func TestFlatpakWithoutNVIDIAsExtension(t *testing.T) {
	const extension = "org.freedesktop.Platform.GL.nvidia-545-29-06"
	host := all(geForce, nvidiaDriver(true),
		write("/var/lib/flatpak/app/org.darktable.Darktable/current/active/metadata", "[Context]\ndevices=all;\n"),
		write("/var/lib/flatpak/runtime/org.freedesktop.Platform.GL.nvidia-535-113-01/x86_64", ""))
	sandbox := all(geForce, inFlatpak)
	installs := func(id string) func(*testing.T, *Fake, *checks.Result) {
		return func(t *testing.T, f *Fake, result *checks.Result) {
			Mentions(id, "flatpak install "+extension)(t, f, result)
			if strings.Contains(fmt.Sprint(result.Findings), "--gpus") {
				t.Error("Docker's option is no remedy here")
			}
		}
	}
	Run(t, realVendors, []Case{
		{Name: "with it", Build: all(host, write("/var/lib/flatpak/runtime/"+extension+"/x86_64", ""))},
		{Name: "from the shell", Build: host, Want: []string{"flatpak.no-driver"}, Then: installs("flatpak.no-driver")},
		{Name: "from inside", Build: sandbox, Want: []string{"flatpak.no-driver"}, Then: installs("flatpak.no-driver")},
		{
			Name: "from inside, with no PCI devices in sight", Build: all(sandbox, remove("/sys/bus")),
			Want: []string{"nvidia.container"}, Then: installs("nvidia.container"),
		},
		{
			Name: "with --flatpak", From: facts.AsFlatpak,
			Build: all(host, position(facts.Position{Flatpak: "org.darktable.Darktable"}, sandbox)),
			Want:  []string{"flatpak.no-driver"}, Then: installs("flatpak.no-driver"),
		},
	})
}

// After each boot, Folding@home found no OpenCL until somebody had run clinfo.
func TestServiceThatCannotMakeTheNode(t *testing.T) {
	booted := all(geForce, remove(uvm), nvidiaDriver(true))
	client := write("/etc/init.d/FAHClient", "")
	const remedy = "ExecStartPre=-+/usr/bin/nvidia-modprobe -u -c 0"
	Run(t, realVendors, []Case{
		{Name: "the node is made at boot", Build: all(geForce, nvidiaDriver(true), client), Want: []string{"!node.created"}},
		{
			Name: "no service minds", Build: booted, Want: []string{"node.created"},
			Then: func(t *testing.T, _ *Fake, result *checks.Result) {
				if f := Find(t, result, "node.created"); f.Severity != checks.Info {
					t.Errorf("a healthy desktop gets a %s", f.Severity)
				}
			},
		},
		{
			Name: "from the shell", Build: all(booted, client),
			Want: []string{"node.created"}, Then: Mentions("node.created", remedy),
		},
		{
			Name: "with --unit", From: facts.AsUnit,
			Build: all(booted, position(facts.Position{Unit: "FAHClient.service"}, geForce, remove(uvm), nvidiaDriver(false))),
			Want:  []string{"nvidia.uvm"}, Then: Mentions("nvidia.uvm", remedy),
		},
	})
}

func radeon(f *Fake) {
	f.PCI("0000:03:00.0", "1002:73bf", "amdgpu", "renderD128")
	f.Node("/dev/kfd", Open)
	f.Install("amdocl64", "/opt/rocm/lib/libamdocl64.so",
		Driver{Platform: "AMD Accelerated Parallel Processing", Device: "gfx1030"})
}

// Folding@home saw no platform after a boot, and saw it once it was restarted.
func TestServiceThatStartsBeforeTheGPU(t *testing.T) {
	startedAt := func(ticks int) change {
		return all(radeon, write("/lib/systemd/system/fah-client.service", "[Service]\nUser=fah-client\n"),
			write("/sys/fs/cgroup/system.slice/fah-client.service/cgroup.procs", "812\n"),
			write("/proc/812/stat",
				fmt.Sprintf("812 (fah-client) S 1 812 812 0 -1 4194560 0 0 0 0 3 1 0 0 20 0 4 0 %d 0 0\n", ticks)),
			write("/sys/class/drm/renderD128/dev", "226:128\n"), write("/run/udev/data/c226:128", "I:6400000\nG:uaccess\n"))
	}
	Run(t, realVendors, []Case{
		{Name: "afterwards", Build: startedAt(900)},
		{
			Name:  "before, and it waited",
			Build: all(startedAt(410), write("/proc/812/maps", "7f0-7f1 rw-s 0 00:05 9 /dev/dri/renderD128\n")),
		},
		{
			Name: "before", Build: startedAt(410), Want: []string{"service.started-early?"},
			Then: Mentions("service.started-early", "4.1 s", "6.4 s", "try-restart fah-client.service"),
		},
	})
}

// DaVinci Resolve could not use ROCm while Rusticl offered the same Radeon.
func TestOneGPUUnderTwoDrivers(t *testing.T) {
	rusticl := func(f *Fake) {
		f.Install("rusticl", "/usr/lib/libRusticlOpenCL.so.1", Driver{
			Platform: "rusticl", Device: "AMD Radeon RX 6800 (radeonsi)",
			Properties: map[string]cl.Value{"CL_DEVICE_VENDOR_ID": cl.Value("4098")},
		})
	}
	secondCard := func(f *Fake) { f.PCI("0000:04:00.0", "1002:164e", "amdgpu", "renderD129") }
	Run(t, realVendors, []Case{
		{Name: "one driver", Build: radeon, Want: []string{"!device.two-drivers"}},
		{
			Name: "two cards, and no telling which is whose", Build: all(radeon, secondCard, rusticl),
			Want: []string{"!device.two-drivers"},
		},
		{
			Name: "two drivers", Build: all(radeon, rusticl), Want: []string{"device.two-drivers"},
			Then: Mentions("device.two-drivers", "are one GPU", "mv /etc/OpenCL/vendors/rusticl.icd"),
		},
	})
}
