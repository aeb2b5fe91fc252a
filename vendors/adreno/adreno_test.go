package adreno_test

import (
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/vendors/adreno"
)

const (
	library  = "/usr/lib/libOpenCL_adreno.so.1"
	kgslNode = "/dev/kgsl-3d0"
)

// driver stands in for Qualcomm's library.
var driver = checktest.Driver{Platform: "QUALCOMM Snapdragon(TM)", Device: "QUALCOMM Adreno(TM) 643"}

// healthy builds a board on which OpenCL works. Each faulty case breaks one thing on it.
func healthy(f *checktest.Fake) {
	f.Platform("3d00000.gpu", "kgsl-3d", "qcom,kgsl-3d0")
	f.Node(kgslNode, checktest.Open)
	f.Install("adreno", library, driver)
}

// mainline builds a board with the mainline kernel driver, and no OpenCL driver.
func mainline(f *checktest.Fake) {
	f.Platform("3d00000.gpu", "adreno", "qcom,adreno-635.0", "qcom,adreno")
	f.Node("/dev/dri/renderD128", checktest.Open)
}

// Want lists every error and warning, so a case fails on one too many as it does on one too few.
// An ID that ends in + must have a remedy that was tried, and cured.
func TestAdreno(t *testing.T) {
	checktest.Run(t, []*checks.Vendor{adreno.Vendor}, []checktest.Case{
		{
			Name:  "healthy",
			Build: healthy,
		},
		{
			Name: "the power controller is no second GPU",
			Build: func(f *checktest.Fake) {
				healthy(f)
				f.Platform("3d6a000.gmu", "", "qcom,adreno-gmu")
			},
			Then: func(t *testing.T, _ *checktest.Fake, result *checks.Result) {
				if len(result.Hardware) != 1 {
					t.Errorf("the hardware is %v", result.Hardware)
				}
			},
		},
		{
			Name: "the library is not registered",
			Build: func(f *checktest.Fake) {
				healthy(f)
				f.Remove("/etc/OpenCL/vendors/adreno.icd")
			},
			Want: []string{"icd.unregistered+"},
			Then: checktest.Mentions("icd.unregistered", "/etc/OpenCL/vendors/adreno.icd"),
		},
		{
			Name: "the user may not open the node",
			Build: func(f *checktest.Fake) {
				healthy(f)
				f.Node(kgslNode, checktest.ForGroup)
				lockedOut := driver
				lockedOut.Does = checktest.Always(checktest.Behaviour{NoDevice: true})
				f.Driver(library, lockedOut)
			},
			Want: []string{"node.group"},
			Then: checktest.Mentions("node.group", kgslNode),
		},
		{
			Name: "KGSL needs Qualcomm's library",
			Build: func(f *checktest.Fake) {
				healthy(f)
				f.Remove(library, "/etc/OpenCL/vendors/adreno.icd")
			},
			Want: []string{"hardware.unused"},
			Then: checktest.Mentions("hardware.unused", "qcom-adreno-cl"),
		},
		{
			Name:  "the mainline driver needs Rusticl",
			Build: mainline,
			Want:  []string{"hardware.unused"},
			Then:  checktest.Mentions("hardware.unused", "RUSTICL_ENABLE=freedreno", "apt install mesa-opencl-icd"),
		},
		{
			Name: "the render node belongs to the display controller",
			Build: func(f *checktest.Fake) {
				mainline(f)
				f.Node("/dev/dri/renderD128", checktest.ForGroup)
			},
			Want: []string{"node.group"},
			Then: checktest.Mentions("node.group", "/dev/dri/renderD128"),
		},
		{
			Name:  "no kernel driver is bound",
			Build: func(f *checktest.Fake) { f.Platform("3d00000.gpu", "", "qcom,adreno") },
			Want:  []string{"hardware.no-kernel-driver"},
			Then:  checktest.Mentions("hardware.no-kernel-driver", "modprobe msm"),
		},
	})
}
