package vc4_test

import (
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
)

// A build with the ICD interface exports no clGetPlatformIDs, so programs cannot link it, and it needs registering.
func TestBuildThatWasNeverInstalled(t *testing.T) {
	const built = "/opt/VC4CL/build/src/libVC4CL.so"
	inBuildFolder := func(f *checktest.Fake) {
		f.Remove(library)
		asICD := driver(nil)
		asICD.Defines = []string{"clGetExtensionFunctionAddress", "VC4CL_clIcdGetPlatformIDsKHR"}
		asICD.Strings = append(asICD.Strings, "cl_khr_icd")
		f.Driver(built, asICD)
	}
	checktest.Run(t, vendors, []checktest.Case{
		{
			Name: "Pi 3", Build: pi3(unregistered, inBuildFolder), Want: []string{"icd.unregistered+"},
			Then: checktest.Mentions("icd.unregistered", built, "VC4CL.icd"),
		},
		{
			Name: "Pi 4, where it must not be loaded", Build: pi3(pi4, unregistered, inBuildFolder),
			Want: []string{"hardware.unused"},
			Then: func(t *testing.T, f *checktest.Fake, _ *checks.Result) {
				if f.Loads[built] > 0 {
					t.Error("it was loaded")
				}
			},
		},
	})
}
