package amd_test

import (
	"fmt"
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/vendors"
)

const (
	library  = "/opt/rocm/lib/libamdocl64.so"
	comgr    = "/usr/lib/libamd_comgr.so.2"
	topology = "/sys/devices/virtual/kfd/kfd/topology/nodes"
	override = "HSA_OVERRIDE_GFX_VERSION"
)

type chip struct {
	id     string
	target int
}

var (
	gfx803  = chip{"1002:67df", 80003}
	gfx1030 = chip{"1002:73bf", 100300}
)

type behaviour = func(checktest.Process) checktest.Behaviour

var (
	works    = checktest.Always(checktest.Behaviour{})
	noDevice = checktest.Always(checktest.Behaviour{NoDevice: true})
)

// machine has GPUs on buses 1, 2 and so on. ROCm's one device is the first of them.
func machine(f *checktest.Fake, release string, does behaviour, chips ...chip) {
	f.Node("/dev/kfd", checktest.Open)
	f.Write(topology+"/0/properties", "simd_count 0\n")
	for i, chip := range chips {
		bus := i + 1
		f.PCI(fmt.Sprintf("0000:%02x:00.0", bus), chip.id, "amdgpu", fmt.Sprint("renderD", 128+i))
		f.Write(fmt.Sprintf("%s/%d/properties", topology, bus),
			fmt.Sprintf("simd_count 144\ngfx_target_version %d\nlocation_id %d\ndomain 0\n", chip.target, bus<<8))
	}
	f.Write("/opt/rocm/.info/version", release+"-63\n")
	f.Library(comgr, checktest.Library{})
	f.Install("amdocl64", library, checktest.Driver{
		Library:    checktest.Library{Strings: []string{"libamd_comgr.so.2"}},
		Platform:   "AMD Accelerated Parallel Processing",
		Properties: cl.Properties{"CL_DEVICE_PCI_BUS_INFO_KHR": cl.Value(`"0000:01:00.0"`)},
		Does:       does,
	})
}

func hiddenBy(variable string) behaviour {
	return func(p checktest.Process) checktest.Behaviour { return checktest.Behaviour{NoDevice: p.Has(variable)} }
}

func onlyWith(variable string) behaviour {
	return func(p checktest.Process) checktest.Behaviour { return checktest.Behaviour{NoDevice: !p.Has(variable)} }
}

func failing(probes string, outcome facts.Outcome) behaviour {
	return checktest.Always(checktest.Behaviour{Fails: map[string]facts.Outcome{probes: outcome}})
}

func launchesNothing(t *testing.T, f *checktest.Fake, _ *checks.Result) {
	if f.Launches[library] > 0 {
		t.Error("kernels were run on the GPU")
	}
}

func TestKernel(t *testing.T) {
	checktest.Run(t, vendors.All, []checktest.Case{{
		Name:  "healthy",
		Build: func(f *checktest.Fake) { machine(f, "6.4.0", works, gfx1030) },
	}, {
		Name: "on radeon",
		Build: func(f *checktest.Fake) {
			machine(f, "6.4.0", noDevice)
			f.PCI("0000:01:00.0", "1002:6798", "radeon", "renderD128")
		},
		Want: []string{"amd.radeon"},
		Then: checktest.Mentions("amd.radeon", "apt install mesa-opencl-icd"),
	}, {
		Name: "what keeps ROCm from a GPU does not hide a crash of Rusticl",
		Build: func(f *checktest.Fake) {
			machine(f, "6.4.0", noDevice)
			f.PCI("0000:01:00.0", "1002:6798", "radeon", "renderD128")
			crashes := checktest.Always(checktest.Behaviour{Fault: checktest.Crash("SIGSEGV", "clGetDeviceIDs")})
			rusticl := checktest.Driver{Platform: "rusticl", Does: crashes}
			f.Install("rusticl", "/usr/lib/libRusticlOpenCL.so.1", rusticl)
			f.Env["RUSTICL_ENABLE"] = "radeonsi"
		},
		Want: []string{"driver.crash", "amd.radeon"},
		Then: checktest.Mentions("amd.radeon", "Rusticl is installed already"),
	}, {
		Name: "a kernel without KFD",
		Build: func(f *checktest.Fake) {
			machine(f, "6.4.0", noDevice, gfx1030, gfx1030)
			f.Remove("/dev/kfd", topology)
		},
		Want: []string{"amd.no-kfd"},
	}, {
		Name: "refused by KFD",
		Build: func(f *checktest.Fake) {
			machine(f, "6.4.0", noDevice, gfx1030)
			f.Remove(topology + "/1")
		},
		Want: []string{"amd.not-in-kfd"},
		Then: checktest.Mentions("amd.not-in-kfd", "KFD supports gfx1030"),
	}, {
		Name: "ROCm refuses a loaded amdgpu",
		Build: func(f *checktest.Fake) {
			complains := checktest.Behaviour{NoDevice: true, Prints: "Incompatible kernel and userspace"}
			machine(f, "6.4.0", checktest.Always(complains), gfx1030)
		},
		Want: []string{"amd.kernel-driver"},
		Then: checktest.Mentions("amd.kernel-driver", "amdgpu is loaded, so"),
	}, {
		Name: "no atomics",
		Build: func(f *checktest.Fake) {
			machine(f, "5.7.1", noDevice, gfx803)
			f.Remove(topology + "/1")
			f.Log = []string{"kfd kfd: skipped device 1002:67df, PCI rejects atomics"}
		},
		Want: []string{"amd.pcie-atomics"},
	}, {
		Name: "a container without the node says nothing of the kernel",
		Build: func(f *checktest.Fake) {
			machine(f, "6.4.0", noDevice, gfx1030)
			f.System.Container = "docker"
			f.Remove("/dev/kfd")
			f.Write(topology+"/1/properties", "")
		},
		Want: []string{"node.not-passed"},
	}, {
		Name: "ROCm's complaint follows from the unbound GPU",
		Build: func(f *checktest.Fake) {
			complains := checktest.Behaviour{NoDevice: true, Prints: "ROCk module is NOT loaded"}
			machine(f, "6.4.0", checktest.Always(complains))
			f.Remove("/dev/kfd", topology)
			f.PCI("0000:01:00.0", gfx1030.id, "")
		},
		Want: []string{"hardware.no-kernel-driver"},
	}})
}

func TestReleases(t *testing.T) {
	checktest.Run(t, vendors.All, []checktest.Case{{
		Name:  "gfx803 on a release that shows it",
		Build: func(f *checktest.Fake) { machine(f, "3.9.0", works, gfx803) },
	}, {
		Name:  "gfx803 behind its variable",
		Build: func(f *checktest.Fake) { machine(f, "5.3.0", onlyWith("ROC_ENABLE_PRE_VEGA"), gfx803) },
		Want:  []string{"amd.pre-vega+"},
		Then:  launchesNothing,
	}, {
		Name:  "the variable is not blamed where it does not help",
		Build: func(f *checktest.Fake) { machine(f, "5.3.0", noDevice, gfx803) },
		Want:  []string{"hardware.unused"},
	}, {
		Name:  "gfx803 on ROCm 6",
		Build: func(f *checktest.Fake) { machine(f, "6.4.0", noDevice, gfx803) },
		Want:  []string{"amd.unsupported-target"},
	}, {
		Name: "a dropped GPU does not hide the fault of another",
		Build: func(f *checktest.Fake) {
			machine(f, "6.4.0", failing("", checktest.WrongValues), gfx1030, gfx803)
		},
		Want: []string{"kernel.wrong-result", "amd.unsupported-target"},
	}, {
		Name: "a dropped GPU and no compiler are two faults",
		Build: func(f *checktest.Fake) {
			machine(f, "6.4.0", noDevice, gfx803)
			f.Remove(comgr)
		},
		Want: []string{"amd.comgr", "amd.unsupported-target"},
	}})
}

func TestCompiler(t *testing.T) {
	const log = "fatal error: could not find file '/usr/lib/llvm-17/lib/clang/17/include/opencl-c-base.h' " +
		"referenced by AST file '/tmp/comgr-1a2b3c/include/opencl1.2-c.pch'"
	checktest.Run(t, vendors.All, []checktest.Case{{
		Name: "no comgr",
		Build: func(f *checktest.Fake) {
			machine(f, "6.4.0", noDevice, gfx1030)
			f.Remove(comgr)
		},
		Want: []string{"amd.comgr"},
	}, {
		Name: "no headers",
		Build: func(f *checktest.Fake) {
			refusal := checktest.Refusal("clBuildProgram", cl.BuildProgramFailure, log)
			machine(f, "6.4.0", failing("", refusal), gfx1030)
		},
		Want: []string{"amd.clang-headers"},
		Then: checktest.Mentions("amd.clang-headers", "apt install libclang-common-17-dev"),
	}})
}

func TestVariables(t *testing.T) {
	overridden := func(env map[string]string, chips ...chip) func(*checktest.Fake) {
		return func(f *checktest.Fake) {
			machine(f, "5.7.1", works, chips...)
			for name, value := range env {
				f.Env[name] = value
			}
		}
	}
	run := checks.Request{Command: checks.RunCommand}
	checktest.Run(t, vendors.All, []checktest.Case{{
		Name: "hidden GPUs are only listed",
		Build: func(f *checktest.Fake) {
			machine(f, "6.4.0", hiddenBy("ROCR_VISIBLE_DEVICES"), gfx1030)
			f.Env["ROCR_VISIBLE_DEVICES"] = ""
		},
		Want: []string{"amd.variable+"},
		Then: launchesNothing,
	}, {
		Name:  "an override that is true",
		Build: overridden(map[string]string{override: "10.3.0"}, gfx1030),
		Want:  []string{"!amd.override"},
	}, {
		Name:  "an override within a generation",
		Build: overridden(map[string]string{override: "10.3.1"}, gfx1030),
		Want:  []string{"amd.override"},
		Then: func(t *testing.T, f *checktest.Fake, result *checks.Result) {
			if checktest.Find(t, result, "amd.override").Severity != checks.Info || f.Launches[library] == 0 {
				t.Error("it is treated as a danger")
			}
		},
	}, {
		Name:  "an override across generations",
		Build: overridden(map[string]string{override: "10.3.0"}, gfx803),
		Want:  []string{"amd.override"},
		Then:  launchesNothing,
	}, {
		Name:    "it explains a withheld program",
		Build:   overridden(map[string]string{override: "10.3.0"}, gfx803),
		Request: run,
		Want:    []string{"amd.override"},
		Then: func(t *testing.T, _ *checktest.Fake, result *checks.Result) {
			if !result.Run.Withheld {
				t.Error("the program was started")
			}
		},
	}, {
		Name:    "the variable for one node wins",
		Build:   overridden(map[string]string{override: "10.3.0", override + "_2": "8.0.3"}, gfx1030, gfx803),
		Request: run,
	}, {
		Name:    "a GPU that programs cannot see is in no danger",
		Build:   overridden(map[string]string{override: "10.3.0", "ROCR_VISIBLE_DEVICES": "0"}, gfx1030, gfx803),
		Request: run,
	}, {
		Name: "an override is not blamed for a node that does not open",
		Build: func(f *checktest.Fake) {
			machine(f, "5.7.1", noDevice, gfx803)
			f.Node("/dev/kfd", checktest.ForGroup)
			f.Env[override] = "10.3.0"
		},
		Want: []string{"node.group", "amd.override"},
	}})
}

// A removed ROCm leaves amdocl64.icd behind. That is not why a GPU with another driver has no device.
func TestStaleRegistration(t *testing.T) {
	lockedOut := func(id, kernelDriver, path, platform string) func(*checktest.Fake) {
		return func(f *checktest.Fake) {
			f.PCI("0000:01:00.0", id, kernelDriver, "renderD128")
			f.Node("/dev/dri/renderD128", checktest.ForGroup)
			f.Install("gpu", path, checktest.Driver{Platform: platform, Does: noDevice})
			f.Env["RUSTICL_ENABLE"] = "radeonsi"
			f.Register("amdocl64", "libamdocl64.so")
		}
	}
	nodeFirst := []string{"node.group", "icd.library-missing"}
	onlyNodeIsError := func(t *testing.T, _ *checktest.Fake, result *checks.Result) {
		node, stale := checktest.Find(t, result, nodeFirst[0]), checktest.Find(t, result, nodeFirst[1])
		if node.Severity != checks.Error || stale.Severity != checks.Warning {
			t.Errorf("the node is of severity %s, and the stale file %s", node.Severity, stale.Severity)
		}
	}
	checktest.Run(t, vendors.All, []checktest.Case{{
		Name:  "an Intel GPU",
		Build: lockedOut("8086:9a49", "i915", "/usr/lib/libigdrcl.so", "Intel(R) OpenCL Graphics"),
		Want:  nodeFirst,
		Then:  onlyNodeIsError,
	}, {
		Name:  "an AMD GPU on Rusticl",
		Build: lockedOut(gfx1030.id, "amdgpu", "/usr/lib/libRusticlOpenCL.so.1", "rusticl"),
		Want:  nodeFirst,
		Then:  onlyNodeIsError,
	}})
}
