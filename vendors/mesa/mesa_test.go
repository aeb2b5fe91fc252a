package mesa_test

import (
	"slices"
	"strings"
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/vendors/adreno"
	"cldoctor/vendors/intel"
	"cldoctor/vendors/mesa"
	"cldoctor/vendors/nvidia"
	"cldoctor/vendors/pocl"
	"cldoctor/vendors/powervr"
)

const (
	library  = "/usr/lib/libRusticlOpenCL.so.1"
	disabled = "mesa.rusticl-disabled"
)

// Mesa makes no hardware, so its tests borrow some.
var vendors = []*checks.Vendor{mesa.Vendor, adreno.Vendor, intel.Vendor, nvidia.Vendor, pocl.Vendor, powervr.Vendor}

func machine(steps ...func(*Fake)) func(*Fake) {
	return func(f *Fake) {
		for _, step := range steps {
			step(f)
		}
	}
}

// rusticl installs one that has a device only if RUSTICL_ENABLE has this name.
func rusticl(name string) func(*Fake) {
	driver := Driver{Platform: "rusticl", Device: name, Does: func(p Process) Behaviour {
		return Behaviour{NoDevice: !slices.Contains(strings.Split(p.Env["RUSTICL_ENABLE"], ","), name)}
	}}
	if name == "llvmpipe" {
		driver.Properties = OnProcessor
	}
	return func(f *Fake) { f.Install("rusticl", library, driver) }
}

func enable(value string) func(*Fake) { return func(f *Fake) { f.Env["RUSTICL_ENABLE"] = value } }

func adrenoGPU(f *Fake) { f.Platform("3d00000.gpu", "adreno", "qcom,adreno") }
func intelGPU(f *Fake)  { f.PCI("0000:00:02.0", "8086:9a49", "i915", "renderD128") }

func noLibclc(f *Fake) {
	f.Library("/usr/lib/libLLVM-15.so.1", Library{})
	f.Install("rusticl", library, Driver{
		Library:  Library{Needs: []string{"libLLVM-15.so.1"}},
		Platform: "rusticl",
		Does: func(p Process) Behaviour {
			if p.Has("RUSTICL_ENABLE") {
				return Behaviour{NoDevice: true, Prints: "Libclc failed to load. Please make sure it is installed"}
			}
			return Behaviour{NoDevice: true}
		},
	})
}

func launchesNothing(t *testing.T, f *Fake, _ *checks.Result) {
	if f.Launches[library] > 0 {
		t.Error("kernels ran on the GPU")
	}
}

func TestEnable(t *testing.T) {
	Run(t, vendors, []Case{
		{Name: "healthy", Build: machine(adrenoGPU, rusticl("freedreno"), enable("freedreno"))},
		{
			Name:  "not set",
			Build: machine(adrenoGPU, rusticl("freedreno")),
			Want:  []string{disabled + "+"},
			Then:  Mentions(disabled, "export RUSTICL_ENABLE=freedreno"),
		},
		{
			Name:  "what was asked for stays",
			Build: machine(intelGPU, rusticl("iris"), enable("1, LLVMpipe")),
			Want:  []string{disabled + "+"},
			Then:  Mentions(disabled, "export RUSTICL_ENABLE=iris,llvmpipe"),
		},
		{
			Name: "an experimental GPU is only listed",
			Build: machine(rusticl("zink"), func(f *Fake) {
				f.Platform("fd00000.gpu", "powervr", "img,img-axe")
			}),
			Want: []string{disabled + "+"},
			Then: launchesNothing,
		},
		{
			Name:    "skipped",
			Build:   machine(adrenoGPU, rusticl("freedreno"), poclThat(Behaviour{})),
			Request: checks.Request{Skip: []string{disabled}},
			Then:    launchesNothing,
		},
		{
			Name:  "a locked node comes first",
			Build: machine(intelGPU, rusticl("none"), func(f *Fake) { f.Node("/dev/dri/renderD128", ForGroup) }),
			Want:  []string{"node.group"},
		},
		{Name: "too old", Build: machine(adrenoGPU, rusticl("llvmpipe")), Want: []string{"mesa.too-old?"}},
		{
			Name:  "too old, where the maker has a driver",
			Build: machine(intelGPU, rusticl("llvmpipe")),
			Want:  []string{"hardware.unused"},
		},
		{
			Name:  "no libclc",
			Build: machine(adrenoGPU, noLibclc),
			Want:  []string{"mesa.libclc"},
			Then:  Mentions("mesa.libclc", "apt install libclc-15"),
		},
		{
			Name:    "no libclc, with the variable's finding skipped",
			Build:   machine(adrenoGPU, noLibclc, poclThat(Behaviour{})),
			Request: checks.Request{Skip: []string{disabled}},
			Want:    []string{"mesa.libclc"},
		},
	})
}

func poclThat(does Behaviour) func(*Fake) {
	driver := Driver{Platform: "Portable Computing Language", Properties: OnProcessor, Does: Always(does)}
	return func(f *Fake) { f.Install("pocl", "/usr/lib/libpocl.so.2", driver) }
}

func TestLastResort(t *testing.T) {
	severityIs := func(want checks.Severity) func(*testing.T, *Fake, *checks.Result) {
		return func(t *testing.T, _ *Fake, result *checks.Result) {
			if got := Find(t, result, disabled).Severity; got != want {
				t.Errorf("llvmpipe is offered as %s, want %s", got, want)
			}
		}
	}
	beside := func(name string, fault func(*Fake), id string) Case {
		return Case{
			Name:  name,
			Build: machine(rusticl("llvmpipe"), fault),
			Want:  []string{id, disabled + "+"},
			Then:  severityIs(checks.Info),
		}
	}
	Run(t, vendors, []Case{
		{Name: "alone", Build: rusticl("llvmpipe"), Want: []string{disabled + "+"}, Then: severityIs(checks.Error)},
		{
			Name:  "not needed",
			Build: machine(rusticl("llvmpipe"), poclThat(Behaviour{})),
			Want:  []string{"!" + disabled},
		},
		beside("PoCL is incomplete",
			poclThat(Behaviour{NoDevice: true, Prints: "Loading libpocl-devices-cpu.so failed"}), "pocl.incomplete"),
		beside("PoCL does not load", func(f *Fake) {
			f.Install("pocl", "/usr/lib/libpocl.so.2", Driver{Library: Library{Needs: []string{"libhwloc.so.15"}}})
		}, "library.missing-dependency"),
		beside("a Jetson", func(f *Fake) { f.Board("Jetson Nano", "nvidia,tegra210") }, "nvidia.jetson"),
		beside("a sandbox lacks NVIDIA's library", func(f *Fake) {
			f.System.Container = "docker"
			f.Node("/dev/nvidiactl", Open)
		}, "nvidia.container"),
	})
}

func TestDevices(t *testing.T) {
	withoutDouble := func(release string) func(*Fake) {
		return func(f *Fake) {
			f.Install("rusticl", library, Driver{Platform: "rusticl", Properties: cl.Properties{
				"CL_DEVICE_EXTENSIONS": cl.Value(`""`),
				"CL_DRIVER_VERSION":    cl.Value(`"` + release + `"`),
			}})
		}
	}
	clover := func(fails map[string]facts.Outcome) func(*Fake) {
		driver := Driver{Platform: "Clover", Does: Always(Behaviour{Fails: fails})}
		return func(f *Fake) { f.Install("mesa", "/usr/lib/libMesaOpenCL.so.1", driver) }
	}
	const noBitcode = "fatal error: cannot open file '/usr/lib/clc/gfx1100-amdgcn-mesa-mesa3d.bc'"

	Run(t, vendors, []Case{
		{Name: "double on request", Build: withoutDouble("24.2.8"), Want: []string{"mesa.fp64?", "!device.no-double"}},
		{Name: "too old for double", Build: withoutDouble("22.3.6"), Want: []string{"device.no-double", "!mesa.fp64"}},
		{
			Name:  "double was requested",
			Build: machine(withoutDouble("24.2.8"), func(f *Fake) { f.Env["RUSTICL_FEATURES"] = "fp64" }),
			Want:  []string{"device.no-double", "!mesa.fp64"},
		},
		{Name: "a healthy Clover", Build: clover(nil)},
		{
			Name:  "Clover has no bitcode",
			Build: clover(map[string]facts.Outcome{"": Refusal("clBuildProgram", cl.BuildProgramFailure, noBitcode)}),
			Want:  []string{"mesa.clover-bitcode"},
			Then:  Mentions("mesa.clover-bitcode", "mesa.icd.disabled"),
		},
	})
}

func TestLibclc(t *testing.T) {
	const (
		spv       = "/usr/lib/clc/spirv64-mesa3d-.spv"
		warning   = "=== Rusticl warning: Patched Mesa libclc not detected. Upstream libclc may contain known bugs ==="
		unpatched = "mesa.libclc-unpatched"
	)
	packaged := func(f *Fake) {
		f.Write(spv, "SPIR-V")
		f.Package("libclc-15", spv)
	}
	unlinked := Refusal("clBuildProgram", cl.BuildProgramFailure, "Internal compilation error: nir_shader not fully linked")
	mesa26 := func(prints string, fails map[string]facts.Outcome) func(*Fake) {
		driver := Driver{Platform: "rusticl", Properties: OnProcessor, Does: Always(Behaviour{Prints: prints, Fails: fails})}
		return machine(enable("llvmpipe"), packaged, func(f *Fake) { f.Install("rusticl", library, driver) })
	}
	Run(t, vendors, []Case{
		{
			Name: "its package's file is gone", Build: machine(adrenoGPU, noLibclc, packaged, func(f *Fake) { f.Remove(spv) }),
			Want: []string{"mesa.libclc"}, Then: Mentions("mesa.libclc", "apt install --reinstall libclc-15"),
		},
		{
			Name: "it is whole", Build: machine(adrenoGPU, noLibclc, packaged),
			Want: []string{"mesa.libclc"}, Then: Mentions("mesa.libclc", "installed and whole"),
		},
		{Name: "the warning alone is no fault", Build: mesa26(warning, nil)},
		{
			Name: "built-in functions do not link", Build: mesa26(warning, map[string]facts.Outcome{"math.": unlinked}),
			Want: []string{unpatched}, Then: Mentions(unpatched, "Patched Mesa libclc", "libclc-15", "mesa-libclc"),
		},
		{Name: "nothing links", Build: mesa26(warning, map[string]facts.Outcome{"": unlinked}), Want: []string{unpatched}},
		{
			Name: "before the warning came", Build: mesa26("", map[string]facts.Outcome{"math.": unlinked}),
			Want: []string{unpatched},
		},
	})
}

func TestRelease(t *testing.T) {
	release := func(version string) func(*Fake) {
		marked := Library{Strings: []string{"%s " + version + " build "}}
		driver := Driver{Platform: "rusticl", Library: marked, Does: Always(Behaviour{NoDevice: true})}
		return machine(adrenoGPU, func(f *Fake) { f.Install("rusticl", library, driver) })
	}
	want := []string{"mesa.too-old?"}
	Run(t, vendors, []Case{
		{Name: "older", Build: release("22.3.6"), Want: want, Then: Mentions("mesa.too-old", "22.3.6", "Install Mesa 24.3")},
		{Name: "newer", Build: release("25.0.7-2"), Want: want, Then: Mentions("mesa.too-old", "this build may leave it out")},
	})
}
