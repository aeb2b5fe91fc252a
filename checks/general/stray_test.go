package general_test

import (
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
)

var wholeAPI = []string{"clGetPlatformIDs", "clGetDeviceIDs", "clCreateContext", "clEnqueueNDRangeKernel"}

const strayPath = "/opt/zeta/sdk-2.1/runtime/lib/x64/libz9.so"

// zeta is a driver that no vendor knows.
func zeta(b Behaviour) Driver {
	return Driver{Platform: "Zeta", Device: "Z9", Library: Library{Strings: []string{"cl_khr_icd"}}, Does: Always(b)}
}

func at(path string, change func(*Fake)) func(*Fake) {
	return func(f *Fake) {
		f.Driver(path, zeta(Behaviour{}))
		if change != nil {
			change(f)
		}
	}
}

func searched(want bool) func(*testing.T, *Fake, *checks.Result) {
	return func(t *testing.T, _ *Fake, result *checks.Result) {
		if got := result.Lookups.Discovered != nil; got != want {
			t.Errorf("searched is %v", got)
		}
	}
}

func runAlone(t *testing.T, cases []Case) {
	for i := range cases {
		cases[i].Alone = "a registered driver that does not load is mended before any search"
	}
	Run(t, vendors, cases)
}

func TestStrayDrivers(t *testing.T) {
	proven := []string{"icd.unregistered+"}
	runAlone(t, []Case{
		{Name: "a healthy machine is not searched", Build: changed(at(strayPath, nil)), Then: searched(false)},
		{Name: "deep in /opt", Build: at(strayPath, nil), Want: proven, Then: Mentions("icd.unregistered", "echo "+strayPath)},
		{Name: "below a library folder", Build: at("/usr/lib/zeta/libz9.so.3", nil), Want: proven},
		{
			Name: "where a variable points", Want: proven,
			Build: at("/srv/zeta/lib/libz9.so", func(f *Fake) { f.Env["ZETA_ROOT"] = "/srv/zeta" }),
		},
		{
			Name: "in a person's conda environment", Want: proven,
			Build: at("/home/alice/miniforge3/envs/work/lib/libz9.so", nil),
			Then:  Mentions("icd.unregistered", "export OCL_ICD_VENDORS=/home/alice/"),
		},
		{
			Name: "named in another vendors folder", Want: proven,
			Build: at("/srv/libz9.so", func(f *Fake) { f.Write("/usr/local/etc/OpenCL/vendors/z.icd", "/srv/libz9.so\n") }),
			Then:  Mentions("icd.unregistered", "/usr/local/etc/OpenCL/vendors/z.icd names it"),
		},
		{
			Name: "found only by another loader", Want: proven,
			Build: at("/srv/libz9.so", func(f *Fake) {
				f.Library("/opt/z/lib/libOpenCL.so.1", Library{Defines: wholeAPI, Strings: []string{"/srv/OpenCL/vendors"}})
				f.Write("/srv/OpenCL/vendors/z.icd", "/srv/libz9.so\n")
			}),
			Then: Mentions("icd.unregistered", "programs that get /opt/z/lib/libOpenCL.so.1 find it"),
		},
		{
			Name: "with the libraries that it needs beside it", Want: proven,
			Build: func(f *Fake) {
				driver := zeta(Behaviour{})
				driver.Needs = []string{"libzcore.so"}
				f.Driver("/opt/z/rt/libz9.so", driver)
				f.Library("/opt/z/rt/libzcore.so", Library{})
			},
			Then: Mentions("icd.unregistered", "export LD_LIBRARY_PATH=/opt/z/rt"),
		},
		{
			Name: "moved from where its file says", Want: []string{"icd.library-missing+"},
			Build: at(strayPath, func(f *Fake) { f.Register("zeta", "/opt/zeta/old/libz9.so") }),
		},
		{
			Name: "a known one under another name, beside a device that works", Want: proven,
			Build: func(f *Fake) {
				f.PCI("0000:01:00.0", "ac3e:0001", "acme", "renderD128")
				f.Install("cpu", "/usr/lib/libcpu.so", Driver{Properties: OnProcessor})
				driver := zeta(Behaviour{})
				driver.Platform = "Acme"
				f.Driver(strayPath, driver)
			},
		},
		{
			Name: "a processor's driver is no answer to an unused GPU", Want: []string{"hardware.unused"},
			Build: func(f *Fake) {
				f.PCI("0000:01:00.0", "ac3e:0001", "acme", "renderD128")
				f.Install("cpu", "/usr/lib/libcpu.so", Driver{Properties: OnProcessor})
				driver := zeta(Behaviour{})
				driver.Properties = OnProcessor
				f.Driver(strayPath, driver)
			},
		},
		{
			Name: "one that shows no device", Want: []string{"opencl.no-device"},
			Build: func(f *Fake) { f.Driver(strayPath, zeta(Behaviour{NoDevice: true})) },
			Then:  Mentions("opencl.no-device", strayPath, "shows no device"),
		},
		{Name: "in a tree", Tree: true, Build: at(strayPath, nil), Want: []string{"icd.unregistered?"}},
		{
			Name: "layers, wrappers and programs are no drivers", Want: []string{"opencl.no-device"},
			Build: func(f *Fake) {
				f.Library("/opt/a/liblayer.so", Library{Defines: append([]string{"clInitLayer"}, wholeAPI...)})
				f.Library("/opt/a/libwrapper.so", Library{Defines: wholeAPI, Strings: []string{"libOpenCL.so.1"}})
				f.Library("/opt/a/libprogram.so", Library{Imports: wholeAPI, Strings: []string{"cl_khr_icd"}})
				f.Library("/opt/a/libstatic.so", Library{Defines: wholeAPI, Strings: []string{"/etc/OpenCL/vendors"}})
			},
			Then: func(t *testing.T, _ *Fake, result *checks.Result) {
				if found := result.Lookups.Discovered.Libraries; len(found) > 0 {
					t.Errorf("it found %+v", found)
				}
			},
		},
	})
}

func TestVendorsOwnLibrary(t *testing.T) {
	own := Driver{Platform: "Zeta", Library: Library{Defines: wholeAPI}, NoICD: true}
	proven := []string{"loader.wrong-library+"}
	runAlone(t, []Case{
		{
			Name: "Termux on a phone whose driver is no ICD", Want: proven,
			Build: func(f *Fake) {
				f.Remove("/etc/os-release", Loader)
				f.Library("/usr/lib/libOpenCL.so", Library{Strings: []string{"/etc/OpenCL/vendors", "OPENCL_VENDOR_PATH"}})
				f.Driver("/vendor/lib64/libOpenCL.so", own)
			},
			Then: Mentions("loader.wrong-library", "export LD_LIBRARY_PATH=/vendor/lib64"),
		},
		{
			Name: "under another name", Want: proven, Build: func(f *Fake) { f.Driver(strayPath, own) },
			Then: Mentions("loader.wrong-library", "ln -sb "+strayPath),
		},
		{
			Name: "and no loader", Want: proven,
			Build: func(f *Fake) {
				f.Remove(Loader)
				f.Driver("/opt/z/rt/libOpenCL.so.1", own)
			},
		},
		{
			Name: "hidden by a wheel's loader", Want: []string{"loader.wrong-library+"},
			Then: Mentions("loader.wrong-library", "unset LD_LIBRARY_PATH"),
			Build: func(f *Fake) {
				f.Driver(Loader, own)
				f.Library("/home/alice/wheel/libOpenCL.so.1", Library{Strings: []string{"/etc/OpenCL/vendors"}})
				f.Env["LD_LIBRARY_PATH"] = "/home/alice/wheel"
			},
		},
		{Name: "in use", Build: func(f *Fake) { f.Driver(Loader, own) }, Then: searched(false)},
	})
}
