package intel_test

import (
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/vendors/intel"
)

const (
	library = "/usr/lib/libigdrcl.so"

	haswell    = "8086:0412"
	kabyLake   = "8086:5917"
	tigerLake  = "8086:9a49"
	battlemage = "8086:e20b"
)

var (
	vendors = []*checks.Vendor{intel.Vendor}

	works = Always(Behaviour{})
	empty = Always(Behaviour{NoPlatform: true})
)

func runtime(does func(Process) Behaviour, texts ...string) Driver {
	return Driver{Library: Library{Strings: texts}, Platform: "Intel(R) OpenCL Graphics", Does: does}
}

// machine has one GPU and the runtime, and then the changes.
func machine(gpu string, driver Driver, changes ...func(*Fake)) func(*Fake) {
	return func(f *Fake) {
		f.PCI("0000:00:02.0", gpu, "i915", "renderD128")
		f.Install("intel", library, driver)
		for _, change := range changes {
			change(f)
		}
	}
}

func TestGenerations(t *testing.T) {
	alsoHaswell := func(f *Fake) { f.PCI("0000:00:01.0", haswell, "i915", "renderD129") }
	Run(t, vendors, []Case{
		{Name: "healthy", Build: machine(tigerLake, runtime(works))},
		{Name: "no reason known", Build: machine(tigerLake, runtime(empty)), Want: []string{"hardware.unused"}},
		{Name: "too old for any", Build: machine(haswell, runtime(empty)), Want: []string{"intel.old-gpu"}},
		{
			Name: "too old for any, and Beignet crashes",
			Build: machine(haswell, runtime(empty), func(f *Fake) {
				crash := Behaviour{Fault: Crash("SIGSEGV", "clGetDeviceIDs")}
				f.Install("beignet", "/usr/lib/libcl.so", Driver{Does: Always(crash)})
			}),
			Want: []string{"driver.crash", "intel.old-gpu"},
		},
		{
			Name:  "an old GPU beside a new one",
			Build: machine(tigerLake, runtime(empty), alsoHaswell),
			Want:  []string{"intel.hidden-by-old-gpu?"},
		},
		{Name: "legacy with an old runtime", Build: machine(kabyLake, runtime(works, "22.43.24595"))},
		{
			Name:  "legacy with a new runtime",
			Build: machine(kabyLake, runtime(empty, "24.52.32224.5")),
			Want:  []string{"intel.legacy-gpu"},
			Then:  Mentions("intel.legacy-gpu", "the runtime is 24.52.32224.5", "apt install mesa-opencl-icd"),
		},
		{
			Name:  "legacy with a new runtime that says so",
			Build: machine(kabyLake, runtime(saysWhenAsked("FATAL: Unknown device: deviceId: 5917"), "24.52.32224.5")),
			Want:  []string{"intel.legacy-gpu"},
		},
		{
			Name:  "legacy with a runtime of unknown release",
			Build: machine(kabyLake, runtime(empty)),
			Want:  []string{"intel.legacy-gpu?"},
		},
		{
			Name:  "legacy with an old runtime that fails for another reason",
			Build: machine(kabyLake, runtime(empty, "22.43.24595")),
			Want:  []string{"hardware.unused"},
		},
		{
			Name:  "legacy with no runtime, on Debian 12",
			Build: func(f *Fake) { f.PCI("0000:00:02.0", kabyLake, "i915", "renderD128") },
			Want:  []string{"hardware.unused"},
			Then:  Mentions("hardware.unused", "apt install intel-opencl-icd"),
		},
		{
			Name:  "Battlemage needs xe",
			Build: func(f *Fake) { f.PCI("0000:03:00.0", battlemage, "") },
			Want:  []string{"hardware.no-kernel-driver"},
			Then:  Mentions("hardware.no-kernel-driver", "modprobe xe"),
		},
	})
}

func saysWhenAsked(message string) func(Process) Behaviour {
	return func(p Process) Behaviour {
		if p.Has("PrintDebugMessages") {
			return Behaviour{NoPlatform: true, Prints: message}
		}
		return Behaviour{NoPlatform: true}
	}
}

func TestRuntime(t *testing.T) {
	newKernel := func(f *Fake) { f.System.Kernel = "6.8.0-31-generic" }
	needsOverride := func(p Process) Behaviour {
		return Behaviour{NoPlatform: p.Env["OverrideGpuAddressSpace"] != "48"}
	}
	obeysMask := func(p Process) Behaviour { return Behaviour{NoPlatform: p.Env["ZE_AFFINITY_MASK"] == "3"} }
	mask := func(value string) func(*Fake) { return func(f *Fake) { f.Env["ZE_AFFINITY_MASK"] = value } }
	byPath := func(node string) func(*Fake) {
		return func(f *Fake) { f.Link("/dev/dri/by-path/pci-0000:00:02.0-render", "../"+node) }
	}
	smallBAR := Always(Behaviour{NoPlatform: true, Prints: "WARNING: Small BAR detected for device 0000:00:02.0"})
	unused := []string{"hardware.unused"}

	Run(t, vendors, []Case{
		{
			Name:  "Linux 6.8 with an old runtime",
			Build: machine(tigerLake, runtime(needsOverride), newKernel),
			Want:  []string{"intel.address-space+"},
			Then:  Mentions("intel.address-space", "export NEOReadDebugKeys=1", "export OverrideGpuAddressSpace=48"),
		},
		{Name: "Linux 6.8 with a mended runtime", Build: machine(tigerLake, runtime(works), newKernel)},
		{Name: "Linux 6.8 is not the cause", Build: machine(tigerLake, runtime(empty), newKernel), Want: unused},
		{
			Name:  "a mask that hides the GPU",
			Build: machine(tigerLake, runtime(obeysMask), mask("3")),
			Want:  []string{"intel.affinity-mask+"},
		},
		{Name: "a mask that chooses it", Build: machine(tigerLake, runtime(obeysMask), mask("0"))},
		{
			Name:  "by-path lacks the GPU",
			Build: machine(tigerLake, runtime(empty), byPath("renderD129")),
			Want:  []string{"intel.by-path"},
		},
		{Name: "by-path has the GPU", Build: machine(tigerLake, runtime(empty), byPath("renderD128")), Want: unused},
		{Name: "a small BAR", Build: machine(tigerLake, runtime(smallBAR)), Want: []string{"intel.small-bar"}},
		{
			Name:  "a small BAR, and by-path lacks the GPU",
			Build: machine(tigerLake, runtime(smallBAR), byPath("renderD129")),
			Want:  []string{"intel.by-path", "intel.small-bar"},
		},
		{
			Name:  "a GPU that is too new",
			Build: machine(tigerLake, runtime(saysWhenAsked("FATAL: Unknown device: deviceId: 9a49"))),
			Want:  []string{"intel.unknown-gpu"},
		},
		{
			Name:  "no compiler",
			Build: machine(tigerLake, runtime(Always(Behaviour{Status: cl.OutOfHostMemory}), "libigc.so.2")),
			Want:  []string{"intel.compiler"},
		},
	})
}

// The name of the platform for processors is the start of the others'.
func TestKindsAreToldApartByPlatform(t *testing.T) {
	kinds := map[string]string{
		"Intel(R) OpenCL":             "Intel CPU runtime",
		"Intel(R) OpenCL Graphics":    "Intel GPU runtime",
		"Intel(R) OpenCL HD Graphics": "Intel legacy GPU runtime",
	}
	for platform, kind := range kinds {
		Run(t, vendors, []Case{{
			Name: platform,
			Build: func(f *Fake) {
				f.Install("renamed", "/usr/lib/librenamed.so", Driver{
					Platform: platform, Does: Always(Behaviour{Status: cl.OutOfHostMemory}),
				})
				f.Install("cpu", "/usr/lib/libcpu.so", Driver{Properties: OnProcessor})
			},
			Want: []string{"driver.devices-error"},
			Then: Mentions("driver.devices-error", kind),
		}})
	}
}

func TestPremises(t *testing.T) {
	const gmmlib, stray = "/usr/lib/libigdgmm.so.12", "/usr/local/lib/libigdgmm.so.12"
	aborting := runtime(Always(Behaviour{
		Prints: "Abort was called at 15 line in file:\nshared/source/gmm_helper/client_context.cpp",
		Fault:  Crash("SIGABRT", "clGetPlatformIDs"),
	}))
	aborting.Needs = []string{"libigdgmm.so.12"}
	packaged := func(f *Fake) {
		f.Library(gmmlib, Library{})
		f.Package("libigdgmm12", gmmlib)
		f.Package("intel-opencl-icd", library)
	}
	gmm := []string{"intel.gmmlib"}
	Run(t, vendors, []Case{
		{
			Name: "all is as packaged", Build: machine(tigerLake, aborting, packaged),
			Want: gmm, Then: Mentions(gmm[0], "reinstalling would change nothing", "libigdgmm12"),
		},
		{
			Name: "a stray copy", Want: gmm, Then: Mentions(gmm[0], "suspect "+stray),
			Build: machine(tigerLake, aborting, packaged, func(f *Fake) {
				f.Library(stray, Library{})
				f.Env["LD_LIBRARY_PATH"] = "/usr/local/lib"
			}),
		},
		{
			Name: "an overwritten file", Want: gmm, Then: Mentions(gmm[0], "--reinstall libigdgmm12"),
			Build: machine(tigerLake, aborting, packaged, func(f *Fake) { f.Library(gmmlib, Library{Strings: []string{"x"}}) }),
		},
		{
			Name:  "the runtime is older than the GPU",
			Build: machine(tigerLake, runtime(saysWhenAsked("FATAL: Unknown device: deviceId: 9a49"), "20.13.16352")),
			Want:  []string{"intel.unknown-gpu"}, Then: Mentions("intel.unknown-gpu", "20.13.16352", "release of the runtime"),
		},
		{
			Name: "a driver for the processor is here already",
			Build: machine(haswell, runtime(empty), func(f *Fake) {
				f.Install("cpu", "/usr/lib/libcpu.so", Driver{Platform: "CPU", Properties: OnProcessor})
			}),
			Want: []string{"intel.old-gpu"}, Then: Mentions("intel.old-gpu", "installed already"),
		},
	})
}
