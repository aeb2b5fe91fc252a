package mali_test

import (
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/vendors/mali"
)

const (
	right    = "libmali-valhall-g610-g13p0-gbm.so"
	forG52   = "libmali-bifrost-g52-g13p0-gbm.so"
	gpuinfo  = "/sys/class/misc/mali0/device/gpuinfo"
	firmware = "/lib/firmware/mali_csffw.bin"
	gpu      = "fb000000.gpu"
)

var (
	vendors = []*checks.Vendor{mali.Vendor}

	healthy    = checktest.Behaviour{}
	refuses    = refusesWith("")
	cannotOpen = refusesWith("Failed creating base context during opening of kernel driver.")
)

func refusesWith(message string) checktest.Behaviour {
	return checktest.Behaviour{Status: cl.OutOfHostMemory, Prints: message}
}

type step = func(*checktest.Fake)

// rk3588 is a board with kbase and its firmware, after the steps.
func rk3588(steps ...step) step {
	return func(f *checktest.Fake) {
		f.Board("Orange Pi 5", "rockchip,rk3588")
		f.Platform(gpu, "mali", "arm,mali-bifrost")
		f.Write(gpuinfo, "Mali-G610 4 cores r0p0 0xA867\n")
		f.Write(firmware, "")
		f.Node("/dev/mali0", checktest.Open)
		for _, apply := range steps {
			apply(f)
		}
	}
}

func libmali(name string, b checktest.Behaviour) step {
	return func(f *checktest.Fake) {
		driver := checktest.Driver{Platform: "ARM Platform", Device: "Mali-G610", Does: checktest.Always(b)}
		f.Install("mali", "/usr/lib/"+name, driver)
	}
}

func removes(paths ...string) step { return func(f *checktest.Fake) { f.Remove(paths...) } }

func logs(line string) step { return func(f *checktest.Fake) { f.Log = []string{line} } }

var unregistered = removes("/etc/OpenCL/vendors/mali.icd")

func TestLibrary(t *testing.T) {
	const (
		otherInterface = "file /dev/mali0 is not of a compatible version (user 10.6, kernel 11.7)\n"
		otherRevision  = "The DDK is not compatible with any of the Mali GPUs. The DDK was built for 0x750 r1p0"
	)
	graphicsOnly := func(f *checktest.Fake) { f.Library("/usr/lib/libmali.so.1", checktest.Library{}) }
	refusal := checktest.Refusal("clBuildProgram", cl.BuildProgramFailure, "")
	cannotBuild := checktest.Behaviour{Fails: map[string]facts.Outcome{"": refusal}}

	checktest.Run(t, vendors, []checktest.Case{
		{Name: "healthy", Build: rk3588(libmali(right, healthy))},
		{
			Name: "none", Build: rk3588(),
			Want: []string{"hardware.unused"}, Then: checktest.Mentions("hardware.unused", "libmali-valhall-g610 "),
		},
		{
			Name: "none, and the model is unknown", Build: rk3588(removes(gpuinfo)),
			Want: []string{"hardware.unused"},
			Then: checktest.Mentions("hardware.unused", "the libmali for that model"),
		},
		{Name: "graphics only", Build: rk3588(graphicsOnly), Want: []string{"mali.variant"}},
		{
			Name: "no compiler", Build: rk3588(libmali("libmali-valhall-g610-g13p0-minicl.so", cannotBuild)),
			Want: []string{"mali.variant"},
		},
		{Name: "named for another GPU", Build: rk3588(libmali(forG52, refuses)), Want: []string{"mali.wrong-gpu"}},
		{
			Name: "the same, unregistered", Build: rk3588(libmali(forG52, refuses), unregistered),
			Want: []string{"mali.wrong-gpu"},
		},
		{
			Name: "misnamed, and works once registered", Build: rk3588(libmali(forG52, healthy), unregistered),
			Want: []string{"icd.unregistered+"},
		},
		{
			Name: "named for no GPU", Build: rk3588(libmali("libmali-midgard-r13p0-r0p0.so", refuses)),
			Want: []string{"driver.devices-error"},
		},
		{
			Name: "says that it is for another", Build: rk3588(libmali("libmali.so.1", refusesWith(otherRevision))),
			Want: []string{"mali.wrong-gpu"},
		},
		{
			Name: "another interface", Build: rk3588(libmali(right, refusesWith(otherInterface+cannotOpen.Prints))),
			Want: []string{"mali.interface-mismatch"},
		},
	})
}

func TestKernelDriver(t *testing.T) {
	bound := func(module, compatible string) step {
		return func(f *checktest.Fake) {
			f.Platform(gpu, module, compatible)
			f.Remove("/dev/mali0", gpuinfo)
		}
	}
	rootOnly := func(f *checktest.Fake) { f.Node("/dev/mali0", checktest.ForRoot) }
	checktest.Run(t, vendors, []checktest.Case{
		{
			Name: "panthor", Build: rk3588(libmali(right, cannotOpen), bound("panthor", "arm,mali-valhall-csf")),
			Want: []string{"mali.wrong-kernel-driver"},
		},
		{
			Name: "none", Build: rk3588(libmali(right, cannotOpen), bound("", "arm,mali-bifrost")),
			Want: []string{"hardware.no-kernel-driver"},
		},
		{Name: "root's node", Build: rk3588(libmali(right, cannotOpen), rootOnly), Want: []string{"node.root-only"}},
		{
			Name: "root's node, and another GPU's library", Build: rk3588(libmali(forG52, cannotOpen), rootOnly),
			Want: []string{"mali.wrong-gpu", "node.root-only"},
		},
		{Name: "Utgard", Build: rk3588(bound("lima", "arm,mali-400")), Want: []string{"mali.utgard"}},
	})
}

func TestFirmware(t *testing.T) {
	noFile := removes(firmware)
	badVectors := checktest.Behaviour{Fails: map[string]facts.Outcome{"vector.pointer.float": checktest.WrongValues}}
	checktest.Run(t, vendors, []checktest.Case{
		{Name: "built in", Build: rk3588(libmali(right, healthy), noFile)},
		{
			Name: "built in, and a vector probe fails", Build: rk3588(libmali(right, badVectors), noFile),
			Want: []string{"vector.failed"},
		},
		{
			Name:  "built in, as the kernel says",
			Build: rk3588(libmali(right, refuses), noFile, logs("mali fb000000.gpu: Loading Mali firmware 0x1010000")),
			Want:  []string{"driver.devices-error"},
		},
		{
			Name: "perhaps missing", Build: rk3588(libmali(right, refuses), noFile),
			Want: []string{"driver.devices-error", "mali.firmware?"},
		},
		{
			Name: "the library is wrong anyway", Build: rk3588(libmali(forG52, refuses), noFile),
			Want: []string{"mali.wrong-gpu"},
		},
		{
			Name:  "missing",
			Build: rk3588(libmali(right, refuses), noFile, logs("mali fb000000.gpu: Failed to load 'mali_csffw.bin'")),
			Want:  []string{"mali.firmware"},
		},
	})
}
