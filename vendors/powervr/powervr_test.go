package powervr_test

import (
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/vendors/powervr"
)

func TestPowerVR(t *testing.T) {
	const library = "/usr/lib/libPVROCL.so.1"
	makersKernel := func(f *Fake) { f.Platform("fd00000.gpu", "pvrsrvkm", "img,img-axe") }
	Run(t, []*checks.Vendor{powervr.Vendor}, []Case{
		{
			Name: "healthy",
			Build: func(f *Fake) {
				makersKernel(f)
				f.Install("IMG", library, Driver{Platform: "PowerVR"})
			},
		},
		{
			Name: "not registered",
			Build: func(f *Fake) {
				makersKernel(f)
				f.Driver(library, Driver{Platform: "PowerVR"})
			},
			Want: []string{"icd.unregistered+"},
			Then: Mentions("icd.unregistered", "IMG.icd"),
		},
		{
			Name:  "the board maker's kernel",
			Build: makersKernel,
			Want:  []string{"hardware.unused"},
			Then:  Mentions("hardware.unused", "libPVROCL"),
		},
		{
			Name:  "the mainline kernel",
			Build: func(f *Fake) { f.Platform("fd00000.gpu", "powervr", "ti,am62-gpu", "img,img-axe") },
			Want:  []string{"hardware.unused"},
			Then:  Mentions("hardware.unused", "clvk"),
		},
		{
			Name: "an SGX has no route, so it may go unused",
			Build: func(f *Fake) {
				f.Platform("56000000.gpu", "", "img,powervr-sgx530")
				f.Install("cpu", "/usr/lib/libcpu.so", Driver{Properties: OnProcessor})
			},
		},
	})
}
