package vivante_test

import (
	"slices"
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/vendors/vivante"
)

const (
	library = "/usr/lib/libVivanteOpenCL.so"
	gal     = "/usr/lib/libGAL.so"
	gpu     = "130000.gpu"
)

var (
	vendors    = []*checks.Vendor{vivante.Vendor}
	galSymbols = []string{"gcoCL_DestroyTexture", "gcKERNEL_FUNCTION_GetName"}

	healthy      = checktest.Behaviour{}
	noPlatform   = checktest.Behaviour{NoPlatform: true}
	noGalcore    = checktest.Behaviour{NoPlatform: true, Prints: "Failed to open device: No such file, Try again..."}
	otherRelease = checktest.Behaviour{NoPlatform: true, Prints: "HAL user version 4.6.9.9754"}
)

type step = func(*checktest.Fake)

// imx6 is an i.MX6 Quad with galcore and libGAL, after the steps.
func imx6(steps ...step) step {
	return func(f *checktest.Fake) {
		f.Board("Freescale i.MX6 Quad SABRE", "fsl,imx6q")
		f.Platform(gpu, "galcore", "fsl,imx6q-gpu")
		f.Node("/dev/galcore", checktest.Open)
		f.Log = []string{"Galcore version 4.6.9.9754"}
		f.Library(gal, checktest.Library{
			Defines: galSymbols, Strings: []string{"$VERSION$4.6.9:9754$", "HAL kernel version %d"},
		})
		f.Library("/usr/lib/libCLC.so", checktest.Library{})
		for _, apply := range steps {
			apply(f)
		}
	}
}

func driver(b checktest.Behaviour, library checktest.Library) checktest.Driver {
	return checktest.Driver{
		Platform: "Vivante OpenCL Platform", Device: "Vivante OpenCL Device",
		Properties: cl.Properties{"CL_DEVICE_PROFILE": cl.Value(`"EMBEDDED_PROFILE"`)},
		Library:    library,
		Does:       checktest.Always(b),
	}
}

// registered installs a current release, which a loader loads.
func registered(b checktest.Behaviour) step {
	return func(f *checktest.Fake) {
		links := checktest.Library{Needs: []string{"libGAL.so"}, Strings: []string{"libCLC.so"}}
		f.Install("Vivante", library, driver(b, links))
	}
}

// underlinked installs an old release, whose libOpenCL is the driver and does not link libGAL.
func underlinked(b checktest.Behaviour) step {
	return func(f *checktest.Fake) {
		direct := checktest.Library{Defines: []string{"clGetPlatformIDs"}, Imports: galSymbols}
		f.Driver(checktest.Loader, driver(b, direct))
	}
}

func removes(paths ...string) step { return func(f *checktest.Fake) { f.Remove(paths...) } }

func boundTo(module string) step {
	return func(f *checktest.Fake) {
		f.Platform(gpu, module, "fsl,imx6q-gpu")
		f.Remove("/dev/galcore")
	}
}

func reaches(want checks.Reach) func(*testing.T, *checktest.Fake, *checks.Result) {
	return func(t *testing.T, _ *checktest.Fake, result *checks.Result) {
		if got := checktest.Find(t, result, "vivante.underlinked").Remedy.Reached; got != want {
			t.Errorf("the proof reached %q, want %q", got, want)
		}
	}
}

func eachHasRemedy(t *testing.T, _ *checktest.Fake, result *checks.Result) {
	commands := checktest.Find(t, result, "vivante.underlinked").Remedy.Commands
	if !slices.Equal(commands, []string{"export LD_PRELOAD=" + gal}) {
		t.Errorf("the commands are %q", commands)
	}
	for _, f := range result.Findings {
		if f.Remedy.Text == "" {
			t.Errorf("%s has no remedy", f.ID)
		}
	}
}

func TestUnderlinked(t *testing.T) {
	crash := facts.Outcome{Result: facts.Crashed, Fault: checktest.Crash("SIGSEGV", "clCreateContext")}
	crashes := map[string]facts.Outcome{"context": crash}
	crashesInListing := checktest.Behaviour{Fault: checktest.Crash("SIGSEGV", "clGetDeviceIDs")}
	olderGAL := func(f *checktest.Fake) { f.Library(gal, checktest.Library{Defines: galSymbols[:1]}) }
	checktest.Run(t, vendors, []checktest.Case{
		{
			Name:  "preloaded already",
			Build: imx6(underlinked(healthy), func(f *checktest.Fake) { f.Env["LD_PRELOAD"] = gal }),
		},
		{
			Name: "alone", Build: imx6(underlinked(healthy)),
			Want: []string{"vivante.underlinked+"}, Then: reaches(checks.RunsKernels),
		},
		{Name: "in an image", Tree: true, Build: imx6(underlinked(healthy)), Want: []string{"vivante.underlinked"}},
		{
			Name: "no libGAL", Build: imx6(underlinked(healthy), removes(gal)),
			Want: []string{"vivante.underlinked"}, Then: checktest.Mentions("vivante.underlinked", "libgal-imx"),
		},
		{Name: "older libGAL", Build: imx6(underlinked(healthy), olderGAL), Want: []string{"vivante.version-mismatch"}},
		{
			Name:  "and the device crashes",
			Build: imx6(underlinked(checktest.Behaviour{Fails: crashes})),
			Want:  []string{"vivante.underlinked+", "driver.crash"}, Then: reaches(checks.ListsDevice),
		},
		{
			Name:  "and the listing crashes",
			Build: imx6(underlinked(crashesInListing)),
			Want:  []string{"vivante.underlinked"}, Then: checktest.Mentions("vivante.underlinked", "SIGSEGV"),
		},
		{
			Name: "and no galcore", Build: imx6(underlinked(noGalcore), boundTo("")),
			Want: []string{"vivante.underlinked", "hardware.no-kernel-driver"}, Then: eachHasRemedy,
		},
		{
			Name:  "and no galcore, on a kernel that shows no GPU",
			Build: imx6(underlinked(noGalcore), removes("/dev/galcore", "/sys/bus/platform")),
			Want:  []string{"vivante.open-failed", "vivante.underlinked"}, Then: eachHasRemedy,
		},
		{
			Name:  "the same, where it crashes without a word",
			Build: imx6(underlinked(crashesInListing), removes("/dev/galcore", "/sys/bus/platform")),
			Want:  []string{"vivante.open-failed", "vivante.underlinked"}, Then: eachHasRemedy,
		},
		{
			Name:  "and another release's galcore, on which the device crashes",
			Build: imx6(underlinked(checktest.Behaviour{Prints: otherRelease.Prints, Fails: crashes})),
			Want:  []string{"vivante.underlinked+", "vivante.version-mismatch"}, Then: reaches(checks.ListsDevice),
		},
		{
			Name: "and another release's galcore", Build: imx6(underlinked(otherRelease)),
			Want: []string{"vivante.underlinked", "vivante.version-mismatch"}, Then: eachHasRemedy,
		},
	})
}

func TestRegistered(t *testing.T) {
	olderGalcore := func(f *checktest.Fake) { f.Log = []string{"Galcore version 4.6.9.6622"} }
	tolerantGAL := func(f *checktest.Fake) { f.Library(gal, checktest.Library{Strings: []string{"$VERSION$4.6.9:1$"}}) }
	chip := func(name string) step { return func(f *checktest.Fake) { f.Board("A board", name) } }
	refusal := checktest.Refusal("clBuildProgram", cl.BuildProgramFailure, "")
	cannotBuild := checktest.Behaviour{Fails: map[string]facts.Outcome{"": refusal}}
	unregistered := removes("/etc/OpenCL/vendors/Vivante.icd")

	checktest.Run(t, vendors, []checktest.Case{
		{Name: "healthy", Build: imx6(registered(healthy)), Want: []string{"vivante.embedded-profile"}},
		{Name: "works with another galcore", Build: imx6(registered(healthy), olderGalcore)},
		{
			Name: "versions differ", Build: imx6(registered(noPlatform), olderGalcore),
			Want: []string{"vivante.version-mismatch"},
			Then: checktest.Mentions("vivante.version-mismatch", "galcore is 4.6.9.6622"),
		},
		{Name: "says that they do", Build: imx6(registered(otherRelease)), Want: []string{"vivante.version-mismatch"}},
		{Name: "does not compare", Build: imx6(registered(noPlatform), tolerantGAL), Want: []string{"hardware.unused"}},
		{
			Name: "no compiler", Build: imx6(registered(cannotBuild), removes("/usr/lib/libCLC.so")),
			Want: []string{"vivante.no-compiler"},
		},
		{
			Name: "no galcore", Build: imx6(registered(noGalcore), boundTo("")),
			Want: []string{"hardware.no-kernel-driver"},
		},
		{
			Name: "etnaviv", Build: imx6(registered(noGalcore), boundTo("etnaviv-gpu")),
			Want: []string{"vivante.etnaviv"},
		},
		{
			Name: "etnaviv, unregistered", Build: imx6(registered(noGalcore), unregistered, boundTo("etnaviv-gpu")),
			Want: []string{"vivante.etnaviv", "!icd.unregistered"},
		},
		{Name: "i.MX8M Mini", Build: imx6(chip("fsl,imx8mm")), Want: []string{"vivante.no-opencl"}},
		{Name: "i.MX6 DualLite", Build: imx6(chip("fsl,imx6dl")), Want: []string{"vivante.no-opencl?"}},
		{
			Name: "DualLite that works", Build: imx6(chip("fsl,imx6dl"), registered(healthy)),
			Want: []string{"!vivante.no-opencl"},
		},
	})
}

func TestPremises(t *testing.T) {
	noHeader := checktest.Refusal("clBuildProgram", cl.BuildProgramFailure, "Cannot find the header file cl_viv_vx_ext.h.")
	checktest.Run(t, vendors, []checktest.Case{{
		Name: "galcore is loaded", Build: imx6(registered(noGalcore)),
		Want: []string{"vivante.open-failed"}, Then: checktest.Mentions("vivante.open-failed", "galcore is loaded"),
	}, {
		Name: "the header is installed",
		Build: imx6(registered(checktest.Behaviour{Fails: map[string]facts.Outcome{"": noHeader}}), func(f *checktest.Fake) {
			f.Write("/usr/include/CL/cl_viv_vx_ext.h", "")
		}),
		Want: []string{"vivante.vx-header"}, Then: checktest.Mentions("vivante.vx-header", "export VIVANTE_SDK_DIR=/usr"),
	}})
}
