package xilinx_test

import (
	"testing"

	"cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/vendors"
)

const (
	library = "/opt/xilinx/xrt/lib/libxilinxopencl.so.2"
	u200    = "xilinx_u200_xdma_201830_2"

	management = "0000:01:00.0"
	user       = "0000:01:00.1"
	pciDevices = "/sys/bus/pci/devices/"
)

type behaviour = func(checktest.Process) checktest.Behaviour

var (
	works    = checktest.Always(checktest.Behaviour{})
	noDevice = checktest.Always(checktest.Behaviour{NoDevice: true})
)

func xrt(does behaviour) checktest.Driver {
	accelerator := cl.Properties{"CL_DEVICE_TYPE": cl.Value(`["CL_DEVICE_TYPE_ACCELERATOR"]`)}
	return checktest.Driver{Platform: "Xilinx", Device: u200, Properties: accelerator, Does: does}
}

func installXRT(f *checktest.Fake, does behaviour) {
	f.Install("xilinx", library, xrt(does))
	f.Write("/opt/xilinx/xrt/version.json", `{"BUILD_VERSION": "2.13.466"}`)
	f.Env["XILINX_XRT"] = "/opt/xilinx/xrt"
}

func addCard(f *checktest.Fake, address, shell, timestamp string) {
	f.PCI(address, "10ee:5001", "xocl", "renderD129")
	f.Write(pciDevices+address+"/ready", "0x1\n")
	f.Write(pciDevices+address+"/rom.u.0/VBNV", shell+"\n")
	f.Write(pciDevices+address+"/rom.u.0/timestamp", timestamp+"\n")
	f.Write("/sys/module/xocl/version", "2.13.466,abcdef\n")
}

// machine has an Alveo U200 and XRT.
func machine(f *checktest.Fake, does behaviour) {
	f.PCI(management, "10ee:5000", "xclmgmt")
	addCard(f, user, u200, "1561465320")
	installXRT(f, does)
}

// Without --load no kernel can run on an FPGA, so a healthy one is untested.
var untested = []string{"device.untested"}

func TestCards(t *testing.T) {
	zynq := func(f *checktest.Fake, does behaviour) {
		f.Board("ZynqMP ZCU104", "xlnx,zynqmp-zcu104", "xlnx,zynqmp")
		installXRT(f, does)
	}
	checktest.Run(t, vendors.All, []checktest.Case{{
		Name:  "healthy",
		Build: func(f *checktest.Fake) { machine(f, works) },
		Want:  untested,
	}, {
		Name: "factory image",
		Build: func(f *checktest.Fake) {
			f.PCI(management, "10ee:d000", "xclmgmt")
			installXRT(f, noDevice)
		},
		Want: []string{"xilinx.factory-image"},
		Then: checktest.Mentions("xilinx.factory-image", "xbmgmt program --base --device "+management),
	}, {
		Name: "not ready",
		Build: func(f *checktest.Fake) {
			machine(f, noDevice)
			f.Write(pciDevices+user+"/ready", "0x0\n")
		},
		Want: []string{"xilinx.not-ready"},
		Then: checktest.Mentions("xilinx.not-ready", "loaded already", "dmesg"),
	}, {
		Name: "not ready without the management driver",
		Build: func(f *checktest.Fake) {
			machine(f, noDevice)
			f.Write(pciDevices+user+"/ready", "0x0\n")
			f.PCI(management, "10ee:5000", "")
		},
		Want: []string{"xilinx.not-ready"},
		Then: checktest.Mentions("xilinx.not-ready", "modprobe xclmgmt"),
	}, {
		Name: "not ready in a virtual machine",
		Build: func(f *checktest.Fake) {
			machine(f, noDevice)
			f.Write(pciDevices+user+"/ready", "0x0\n")
			f.Remove(pciDevices + management)
		},
		Want: []string{"xilinx.not-ready"},
		Then: checktest.Mentions("xilinx.not-ready", "systemctl start mpd"),
	}, {
		Name:  "a Zynq without zocl",
		Build: func(f *checktest.Fake) { zynq(f, noDevice) },
		Want:  []string{"xilinx.no-zocl"},
	}, {
		Name: "a Zynq with zocl, whose version is not XRT's",
		Build: func(f *checktest.Fake) {
			zynq(f, works)
			f.Platform("zyxclmm_drm", "zocl-drm", "xlnx,zocl")
			f.Write("/sys/module/zocl/version", "2.12.0\n")
		},
		Want: untested,
	}, {
		Name: "an older kernel driver",
		Build: func(f *checktest.Fake) {
			machine(f, works)
			f.Write("/sys/module/xocl/version", "2.11.634,abcdef\n")
		},
		Want: []string{"xilinx.version-mismatch", "device.untested"},
	}})
}

func TestVariables(t *testing.T) {
	aborts := checktest.Behaviour{Prints: "XILINX_XRT not set", Fault: checktest.Crash("SIGABRT", "clGetPlatformIDs")}
	unlessSet := func(without checktest.Behaviour) behaviour {
		return func(p checktest.Process) checktest.Behaviour {
			if p.Has("XILINX_XRT") {
				return checktest.Behaviour{}
			}
			return without
		}
	}
	withoutPrefix := func(does behaviour) func(*checktest.Fake) {
		return func(f *checktest.Fake) {
			machine(f, does)
			delete(f.Env, "XILINX_XRT")
		}
	}
	noPlatform := checktest.Behaviour{NoPlatform: true}
	checktest.Run(t, vendors.All, []checktest.Case{{
		Name:  "XRT aborts without its prefix",
		Build: withoutPrefix(unlessSet(aborts)),
		Want:  []string{"xilinx.xrt-variable+", "device.untested"},
		Then:  checktest.Mentions("xilinx.xrt-variable", "export XILINX_XRT=/opt/xilinx/xrt"),
	}, {
		Name:  "XRT loses its platform without a word",
		Build: withoutPrefix(unlessSet(noPlatform)),
		Want:  []string{"xilinx.xrt-variable+", "device.untested"},
	}, {
		Name:  "the prefix is not blamed where it changes nothing",
		Build: withoutPrefix(checktest.Always(noPlatform)),
		Want:  []string{"hardware.unused"},
	}, {
		Name:  "XRT aborts with its prefix too",
		Build: withoutPrefix(checktest.Always(aborts)),
		Want:  []string{"xilinx.xrt-variable"},
		Then:  checktest.Mentions("xilinx.xrt-variable", "install all of it", "mv /etc/OpenCL/vendors/xilinx.icd"),
	}, {
		Name: "Debian's XRT is registered together with a prefix of links",
		Build: func(f *checktest.Fake) {
			addCard(f, user, u200, "1561465320")
			f.Driver("/usr/lib/x86_64-linux-gnu/libxilinxopencl.so.2", xrt(unlessSet(aborts)))
		},
		Want: []string{"icd.unregistered+", "device.untested"},
		Then: checktest.Mentions("icd.unregistered", "ln -sfn /usr/lib/x86_64-linux-gnu /opt/xilinx/debian-xrt/lib"),
	}, {
		Name: "SDAccel's value for emulation",
		Build: func(f *checktest.Fake) {
			machine(f, noDevice)
			f.Env["XCL_EMULATION_MODE"] = "true"
		},
		Want: []string{"xilinx.emulation"},
		Then: checktest.Mentions("xilinx.emulation", "is no emulation mode"),
	}, {
		Name: "emulation hides a card",
		Build: func(f *checktest.Fake) {
			machine(f, works)
			f.Env["XCL_EMULATION_MODE"] = "sw_emu"
		},
		Want: []string{"xilinx.emulation", "device.untested"},
	}, {
		Name: "emulation without a card",
		Build: func(f *checktest.Fake) {
			installXRT(f, works)
			f.Env["XCL_EMULATION_MODE"] = "sw_emu"
		},
		Want: untested,
	}})
}
