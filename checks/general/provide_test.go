package general_test

import (
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
)

func TestAdviceToInstall(t *testing.T) {
	const icdFile, noDevice = "/etc/OpenCL/vendors/cpu.icd", "opencl.no-device"
	fallback := checks.Packages{checks.Debian: "cpu-icd", checks.Conda: "cpu", checks.Termux: "cpu"}
	kind := &checks.DriverKind{Name: "CPU", Libraries: []string{"libcpu.so"}, Platform: "CPU", Fallback: fallback}
	withFallback := []*checks.Vendor{{Name: "CPU", Rules: &checks.Rules{}, Drivers: []*checks.DriverKind{kind}}}
	advises := func(name string, build func(*Fake), texts ...string) Case {
		return Case{Name: name, Build: build, Want: []string{noDevice}, Then: Mentions(noDevice, texts...)}
	}
	noCompiler := func(f *Fake) {
		f.Install("acme", driverPath, Driver{Properties: cl.Properties{"CL_DEVICE_COMPILER_AVAILABLE": cl.Value("false")}})
	}
	Run(t, withFallback, []Case{
		advises("absent", func(*Fake) {}, "sudo apt install cpu-icd", "found no other driver"),
		advises("installed, and its file is gone", func(f *Fake) {
			f.Write(icdFile, "libcpu.so\n")
			f.Package("cpu-icd", icdFile)
			f.Remove(icdFile)
		}, "--reinstall", icdFile+" is gone"),
		advises("installed and whole", func(f *Fake) {
			f.Package("cpu-icd", "/bin/sh")
			f.Write("/usr/bin/apt-cache", "")
		}, "cpu-icd is installed already", "apt-cache search opencl"),
		advises("an unknown distribution", func(f *Fake) {
			f.Write("/etc/os-release", "ID=void\n")
			f.Write("/usr/bin/xbps-query", "")
		}, "Debian calls cpu-icd", "xbps-query -Rs opencl", "conda install"),
		advises("Termux", func(f *Fake) {
			f.Remove("/etc/os-release")
			f.Env["TERMUX_VERSION"] = "0.118.0"
		}, "pkg install cpu"),
		{
			Name: "no compiler, in a package", Want: []string{"device.no-compiler"},
			Build: func(f *Fake) {
				noCompiler(f)
				f.Package("acme-icd", driverPath)
			},
			Then: Mentions("device.no-compiler", "--reinstall acme-icd"),
		},
		{
			Name: "no compiler, built by hand", Build: noCompiler, Want: []string{"device.no-compiler"},
			Then: Mentions("device.no-compiler", "no package owns", "apt install cpu-icd"),
		},
	})
}
