package vc4_test

import (
	"strings"
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/vendors/vc4"
)

const (
	library   = "/usr/lib/libVC4CL.so"
	compiler  = "/usr/lib/libVC4CC.so.1.2"
	config    = "/boot/firmware/config.txt"
	wedgeLine = "raspberrypi-firmware soc:firmware: Firmware transaction timeout"
)

var vendors = []*checks.Vendor{vc4.Vendor}

type step = func(*checktest.Fake)

// pi3 is a healthy Pi 3 with VC4CL, after the steps.
func pi3(steps ...step) step {
	return func(f *checktest.Fake) {
		f.Board("Raspberry Pi 3 Model B Rev 1.2", "raspberrypi,3-model-b", "brcm,bcm2837")
		for _, node := range []string{"/dev/vcio", "/dev/vchiq", "/dev/vcsm-cma"} {
			f.Node(node, checktest.Open)
		}
		f.Write(config, "gpu_mem=128\n")
		f.Write("/proc/meminfo", "MemTotal: 930000 kB\nCmaTotal: 262144 kB\n")
		f.Write("/usr/bin/clang-14", "")
		f.Library(compiler, checktest.Library{Strings: []string{"/usr/bin/clang-14"}})
		f.Install("VC4CL", library, driver(nil))
		for _, apply := range steps {
			apply(f)
		}
	}
}

func driver(does func(checktest.Process) checktest.Behaviour) checktest.Driver {
	return checktest.Driver{
		Platform: "OpenCL for the Raspberry Pi VideoCore IV GPU",
		Device:   "VideoCore IV GPU",
		Library:  checktest.Library{Needs: []string{"libVC4CC.so.1.2"}, Strings: []string{"[VC4CL]", "VC4CL_EMULATOR"}},
		Does:     does,
	}
}

func behaves(b checktest.Behaviour) step {
	return func(f *checktest.Fake) { f.Driver(library, driver(checktest.Always(b))) }
}

func fails(probe string, outcome facts.Outcome) step {
	return behaves(checktest.Behaviour{Fails: map[string]facts.Outcome{probe: outcome}})
}

func failsToBuild(log string) step {
	return fails("", checktest.Refusal("clBuildProgram", cl.CompileProgramFailure, log))
}

func aborts(message string) step {
	return behaves(checktest.Behaviour{Prints: message, Fault: checktest.Crash("SIGABRT", "clGetDeviceInfo")})
}

func writes(path, text string) step { return func(f *checktest.Fake) { f.Write(path, text) } }

func removes(paths ...string) step { return func(f *checktest.Fake) { f.Remove(paths...) } }

func sets(name, value string) step { return func(f *checktest.Fake) { f.Env[name] = value } }

var unregistered = removes("/etc/OpenCL/vendors/VC4CL.icd")

func kms(f *checktest.Fake) {
	f.Platform("3fc00000.v3d", "vc4_v3d", "brcm,vc4-v3d")
	f.Write(config, "gpu_mem=128\ndtoverlay=vc4-kms-v3d\n")
}

func wedged(f *checktest.Fake) { f.Log = []string{wedgeLine} }

func container(f *checktest.Fake) {
	f.System.Container = "docker"
	f.Remove("/proc/device-tree")
}

func pi4(f *checktest.Fake) {
	f.Board("Raspberry Pi 4 Model B Rev 1.4", "raspberrypi,4-model-b", "brcm,bcm2711")
	f.Platform("fec00000.v3d", "v3d", "brcm,2711-v3d")
}

func launchesNothing(t *testing.T, f *checktest.Fake, _ *checks.Result) {
	if f.Launches[library] > 0 {
		t.Error("a kernel was launched on VC4CL")
	}
}

func TestKMS(t *testing.T) {
	checktest.Run(t, vendors, []checktest.Case{
		{Name: "legacy stack", Build: pi3(), Want: []string{"!vc4.emulator"}},
		{Name: "KMS", Build: pi3(kms), Want: []string{"vc4.kms-conflict"}, Then: launchesNothing},
		{
			Name: "KMS in a container", Build: pi3(kms, container),
			Want: []string{"vc4.kms-conflict"}, Then: launchesNothing,
		},
		{Name: "edited", Build: pi3(kms, writes(config, "")), Want: []string{"vc4.reboot-pending"}},
		{Name: "only at the next boot", Build: pi3(writes(config, "dtoverlay=vc4-kms-v3d\n"))},
		{Name: "image", Tree: true, Build: pi3()},
		{Name: "image with KMS", Tree: true, Build: pi3(kms), Want: []string{"vc4.kms-conflict"}},
		{
			Name: "image with KMS under a filter", Tree: true,
			Build: pi3(writes(config, "[gpio4=1]\ndtoverlay=vc4-kms-v3d\n")),
			Want:  []string{"vc4.kms-conflict?"},
		},
		{
			Name:  "KMS and no firmware libraries",
			Build: pi3(kms, aborts("Could not find supported libbcm_host.so")),
			Want:  []string{"vc4.kms-conflict", "vc4.userland"},
			Then:  checktest.Mentions("vc4.userland", "apt install libraspberrypi-dev"),
		},
		{
			Name:  "KMS and no node",
			Build: pi3(kms, removes("/dev/vchiq"), aborts("* failed to open vchiq instance")),
			Want:  []string{"vc4.kms-conflict", "node.missing"},
		},
		{
			Name:  "KMS and a container without the nodes",
			Build: pi3(kms, container, removes("/dev/vchiq", "/dev/vcio"), aborts("* failed to open vchiq instance")),
			Want:  []string{"vc4.kms-conflict", "vc4.firmware-access"},
		},
	})
}

func TestWedgedFirmware(t *testing.T) {
	saysDuringRun := func(want bool) func(*testing.T, *checktest.Fake, *checks.Result) {
		return func(t *testing.T, f *checktest.Fake, result *checks.Result) {
			evidence := strings.Join(checktest.Find(t, result, "vc4.mailbox-wedged").Evidence, "\n")
			if strings.Contains(evidence, "while cldoctor ran") != want {
				t.Errorf("the time is wrong:\n%s", evidence)
			}
			if !want {
				launchesNothing(t, f, result)
			}
		}
	}
	timesOut := checktest.Refusal("clEnqueueNDRangeKernel", cl.OutOfResources, "")
	wedges := behaves(checktest.Behaviour{Logs: []string{wedgeLine}, Fails: map[string]facts.Outcome{"": timesOut}})
	checktest.Run(t, vendors, []checktest.Case{
		{Name: "before", Build: pi3(wedged), Want: []string{"vc4.mailbox-wedged"}, Then: saysDuringRun(false)},
		{Name: "during this run", Build: pi3(wedges), Want: []string{"vc4.mailbox-wedged"}, Then: saysDuringRun(true)},
		{Name: "under KMS", Build: pi3(kms, wedged), Want: []string{"vc4.kms-conflict"}},
		{
			Name:  "another GPIO error",
			Build: pi3(func(f *checktest.Fake) { f.Log = []string{"Failed to get GPIO 4 state (-22 84)"} }),
		},
	})
}

func TestLaterBoards(t *testing.T) {
	byRevision := func(code string) step { return writes("/proc/cpuinfo", "Revision\t: "+code+"\n") }
	checktest.Run(t, vendors, []checktest.Case{
		{Name: "Pi 4", Build: pi3(pi4), Want: []string{"vc4.wrong-pi"}, Then: launchesNothing},
		{Name: "no use in building VC4C", Build: pi3(pi4, removes(compiler)), Want: []string{"vc4.wrong-pi"}},
		{
			Name: "unregistered", Build: pi3(pi4, unregistered),
			Want: []string{"hardware.unused", "vc4.wrong-pi", "!icd.unregistered"}, Then: launchesNothing,
		},
		{
			Name:  "GPU off",
			Build: pi3(pi4, unregistered, removes(library, "/sys/bus/platform")),
			Want:  []string{"vc4.no-kms"},
		},
		{
			Name:  "GPU off until the next boot",
			Build: pi3(pi4, unregistered, removes(library, "/sys/bus/platform"), writes(config, "dtoverlay=vc4-kms-v3d\n")),
			Want:  []string{"vc4.no-kms"},
			Then:  checktest.Mentions("vc4.no-kms", "has the overlay already"),
		},
		{Name: "Pi 4 in a container", Build: pi3(container, byRevision("c03111")), Want: []string{"vc4.wrong-pi"}},
		{Name: "Pi 3 in a container", Build: pi3(container, byRevision("a02082"))},
		{Name: "Pi 1 in a container", Build: pi3(container, byRevision("000e"))},
	})
}

func TestMemoryAndModes(t *testing.T) {
	const noMem = "[VC4CL] can't open /dev/mem"
	noBuffers := fails("buffer.", checktest.Refusal("clCreateBuffer", cl.OutOfResources, ""))
	mailboxNeedsRoot := func(f *checktest.Fake) {
		f.Driver(library, driver(func(p checktest.Process) checktest.Behaviour {
			if p.Has("VC4CL_MEMORY_MAILBOX") {
				return checktest.Behaviour{Prints: noMem, Fault: checktest.Crash("SIGABRT", "clGetDeviceInfo")}
			}
			return checktest.Behaviour{}
		}))
	}
	from2020 := func(f *checktest.Fake) {
		old := driver(nil)
		old.Strings = []string{"[VC4CL]"}
		f.Driver(library, old)
	}
	checktest.Run(t, vendors, []checktest.Case{
		{
			Name: "gpu_mem", Build: pi3(writes(config, "gpu_mem=16\n")),
			Want: []string{"vc4.gpu-mem"}, Then: checktest.Mentions("vc4.gpu-mem", "1s/=.*/=128/"),
		},
		{Name: "gpu_mem overridden", Build: pi3(writes(config, "gpu_mem_1024=128\ngpu_mem=16\n"))},
		{Name: "CMA", Build: pi3(noBuffers, writes("/proc/meminfo", "CmaTotal: 8192 kB\n")), Want: []string{"vc4.cma"}},
		{Name: "enough CMA", Build: pi3(noBuffers), Want: []string{"buffer.failed"}},
		{Name: "needs root", Build: pi3(aborts(noMem)), Want: []string{"vc4.needs-root"}},
		{
			Name: "a variable needs root", Build: pi3(mailboxNeedsRoot, sets("VC4CL_MEMORY_MAILBOX", "0")),
			Want: []string{"vc4.needs-root+"}, Then: checktest.Mentions("vc4.needs-root", "unset VC4CL_MEMORY_MAILBOX"),
		},
		{Name: "emulator", Build: pi3(sets("VC4CL_EMULATOR", "0")), Want: []string{"vc4.emulator"}},
		{Name: "no emulator in that build", Build: pi3(from2020, sets("VC4CL_EMULATOR", "1"))},
	})
}

func TestInstallation(t *testing.T) {
	const (
		headers  = "/usr/local/include/vc4cl-stdlib/"
		notFound = "Required VC4CL standard library file not found in any of the provided paths: " + headers
	)
	withoutICD := func(f *checktest.Fake) {
		plain := driver(checktest.Always(checktest.Behaviour{Fault: checktest.Crash("SIGSEGV", "clGetPlatformIDs")}))
		plain.Defines = []string{"clGetPlatformIDs", "clGetExtensionFunctionAddress"}
		f.Driver(library, plain)
	}
	checktest.Run(t, vendors, []checktest.Case{
		{
			Name: "no ICD interface", Build: pi3(withoutICD, unregistered),
			Want: []string{"vc4.no-icd-interface", "!icd.unregistered"},
		},
		{
			Name: "no ICD interface, registered", Build: pi3(withoutICD),
			Want: []string{"vc4.no-icd-interface"},
			Then: checktest.Mentions("vc4.no-icd-interface", "VC4CL.icd.disabled"),
		},
		{Name: "merely unregistered", Build: pi3(unregistered), Want: []string{"icd.unregistered+"}},
		{Name: "no VC4C", Build: pi3(removes(compiler)), Want: []string{"vc4.no-compiler"}},
		{Name: "no VC4C in an image", Tree: true, Build: pi3(removes(compiler)), Want: []string{"vc4.no-compiler"}},
		{
			Name: "no clang", Build: pi3(removes("/usr/bin/clang-14"), failsToBuild("")),
			Want: []string{"vc4.clang"}, Then: checktest.Mentions("vc4.clang", "apt install clang-14"),
		},
		{
			Name: "no clang headers", Build: pi3(failsToBuild("Error in precompilation: 'opencl-c.h' file not found")),
			Want: []string{"vc4.clang"}, Then: checktest.Mentions("vc4.clang", "--reinstall libclang-common-14-dev"),
		},
		{
			Name: "no standard library", Build: pi3(failsToBuild(notFound)),
			Want: []string{"vc4.stdlib"}, Then: checktest.Mentions("vc4.stdlib", "are not installed"),
		},
		{
			Name:  "not precompiled",
			Build: pi3(failsToBuild(notFound), writes(headers+"VC4CLStdLib.h", ""), writes(headers+"defines.h", "")),
			Want:  []string{"vc4.stdlib"}, Then: checktest.Mentions("vc4.stdlib", "is not precompiled"),
		},
		{
			Name: "stale bitcode", Build: pi3(failsToBuild("llvm-link: /opt/vc4cc/VC4CLStdLib.bc: error: bad record")),
			Want: []string{"vc4.stdlib"}, Then: checktest.Mentions("vc4.stdlib", "-o /opt/vc4cc/ "),
		},
		{Name: "another build error", Build: pi3(failsToBuild("odd")), Want: []string{"kernel.build-failed"}},
	})
}
