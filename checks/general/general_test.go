package general_test

import (
	"slices"
	"strings"
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

const (
	driverPath = "/usr/lib/libacme.so"
	node       = "/dev/dri/renderD128"
)

// vendors has one that is made up, so that these tests rest on no real one.
var vendors = []*checks.Vendor{{
	Name: "Acme", Rules: &checks.Rules{},
	Owns: func(h host.Hardware) bool { return h.Vendor == 0xAC3E },
	Support: func(_ *checks.Machine, _ host.Hardware) checks.Support {
		return checks.Support{Name: "Acme GPU", Module: "acme", Nodes: []string{node}, Advice: "Install it."}
	},
	Drivers: []*checks.DriverKind{{Name: "Acme", Libraries: []string{"libacme.so"}, Platform: "Acme", ICDFile: "acme.icd"}},
}}

func acme(b Behaviour) Driver { return Driver{Platform: "Acme", Does: Always(b)} }

// with is a machine that has the GPU and its registered driver, and then a change.
func with(b Behaviour, change func(*Fake)) func(*Fake) {
	return func(f *Fake) {
		f.PCI("0000:01:00.0", "ac3e:0001", "acme", "renderD128")
		f.Install("acme", driverPath, acme(b))
		if change != nil {
			change(f)
		}
	}
}

func changed(change func(*Fake)) func(*Fake) { return with(Behaviour{}, change) }

func failing(probes string, outcome facts.Outcome) func(*Fake) {
	return with(Behaviour{Fails: map[string]facts.Outcome{probes: outcome}}, nil)
}

func TestHardware(t *testing.T) {
	empty := Behaviour{NoDevice: true}
	Run(t, vendors, []Case{
		{Name: "healthy", Build: changed(nil)},
		{Name: "nothing installed", Build: func(*Fake) {}, Want: []string{"opencl.no-device"}},
		{Name: "no reason known", Build: with(empty, nil), Want: []string{"hardware.unused"}},
		{
			Name: "no kernel driver", Want: []string{"hardware.no-kernel-driver"},
			Build: with(empty, func(f *Fake) { f.PCI("0000:01:00.0", "ac3e:0001", "") }),
		},
		{
			Name: "node for a group", Want: []string{"node.group"},
			Build: with(Behaviour{Status: cl.OutOfHostMemory}, func(f *Fake) { f.Node(node, ForGroup) }),
			Then: func(t *testing.T, _ *Fake, result *checks.Result) {
				i := slices.IndexFunc(result.Findings[0].Consequences, func(c checks.Consequence) bool {
					return c.ID == "driver.devices-error"
				})
				if i < 0 || result.Findings[0].Consequences[i].Remedy.Text == "" {
					t.Errorf("the consequence is not kept whole: %+v", result.Findings[0].Consequences)
				}
			},
		},
		{Name: "node for root", Build: with(empty, func(f *Fake) { f.Node(node, ForRoot) }), Want: []string{"node.root-only"}},
		{Name: "no node", Build: with(empty, func(f *Fake) { f.Remove(node) }), Want: []string{"node.missing"}},
		{
			Name: "a locked node and a driver that does not load", Want: []string{"node.group", "library.missing-dependency"},
			Build: with(empty, func(f *Fake) {
				f.Node(node, ForGroup)
				f.Driver(driverPath, Driver{Library: Library{Needs: []string{"libpart.so"}}})
			}),
		},
	})
}

func TestRegistration(t *testing.T) {
	const file = "/etc/OpenCL/vendors/acme.icd"
	unregistered := changed(func(f *Fake) { f.Remove(file) })
	Run(t, vendors, []Case{
		{Name: "unregistered", Build: unregistered, Want: []string{"icd.unregistered+"}, Then: reached(checks.RunsKernels)},
		{
			Name: "unregistered, and skipped", Build: unregistered, Want: []string{"hardware.unused"},
			Request: checks.Request{Skip: []string{"icd.unregistered"}},
			Then: func(t *testing.T, f *Fake, _ *checks.Result) {
				if f.Loads[driverPath] > 0 {
					t.Error("the driver was loaded")
				}
			},
		},
		{
			Name: "unregistered, and then wrong", Want: []string{"icd.unregistered+", "kernel.wrong-result"},
			Build: with(Behaviour{Fails: map[string]facts.Outcome{"": WrongValues}}, func(f *Fake) { f.Remove(file) }),
			Then:  reached(checks.ListsDevice),
		},
		{
			Name: "CRLF, and a backup of it", Want: []string{"icd.malformed+"},
			Build: changed(func(f *Fake) {
				f.Write(file, "libacme.so\r\n")
				f.Write(file+".bak", "libacme.so\n")
			}),
		},
		{Name: "CRLF", Build: changed(func(f *Fake) { f.Write(file, "libacme.so\r\n") }), Want: []string{"icd.malformed+"}},
		{
			Name: "CRLF and .txt", Want: []string{"icd.wrong-suffix+"}, Then: Mentions("icd.wrong-suffix", "tee "+file),
			Build: changed(func(f *Fake) {
				f.Remove(file)
				f.Write(file+".txt", "libacme.so\r\n")
			}),
		},
		{
			Name: "two libraries in one file", Want: []string{"icd.malformed+"},
			Then: Mentions("icd.malformed", "echo libother.so | sudo tee /etc/OpenCL/vendors/other.icd"),
			Build: changed(func(f *Fake) {
				f.Driver("/usr/lib/libother.so", Driver{})
				f.Write(file, "libacme.so\nlibother.so\n")
			}),
		},
		{
			Name: "a variable", Want: []string{"loader.variable+"},
			Build: changed(func(f *Fake) { f.Env["OCL_ICD_VENDORS"] = "/nowhere" }),
		},
		{
			Name: "a variable, and CRLF where it points", Want: []string{"icd.malformed+", "loader.variable+"},
			Build: changed(func(f *Fake) {
				f.Env["OCL_ICD_VENDORS"] = "/opt/vendors"
				f.Write("/opt/vendors/acme.icd", "libacme.so\r\n")
			}),
		},
		{
			Name: "in a tree", Tree: true, Want: []string{"icd.malformed"},
			Build: changed(func(f *Fake) { f.Write(file, "# mine\nlibacme.so\n") }),
			Then: func(t *testing.T, f *Fake, result *checks.Result) {
				for _, command := range result.Findings[0].Remedy.Commands {
					if strings.Contains(command, " /etc") || !strings.Contains(command, string(f.Files())+file) {
						t.Errorf("%s does not act on the tree", command)
					}
				}
			},
		},
	})
}

func reached(want checks.Reach) func(*testing.T, *Fake, *checks.Result) {
	return func(t *testing.T, _ *Fake, result *checks.Result) {
		if got := result.Findings[0].Remedy.Reached; got != want {
			t.Errorf("the trial reached %q, want %q", got, want)
		}
	}
}

func TestLibraries(t *testing.T) {
	offPath := func(configuration string) func(*Fake) {
		return changed(func(f *Fake) {
			f.Driver(driverPath, Driver{Platform: "Acme", Library: Library{Needs: []string{"libpart.so"}}})
			f.Library("/opt/acme/lib/libpart.so", Library{})
			f.Write("/etc/ld.so.cache", "glibc-ld.so.cache1.1"+strings.Repeat("\x00", 28))
			f.Write("/etc/ld.so.conf.d/acme.conf", configuration)
		})
	}
	Run(t, vendors, []Case{
		{
			Name: "a folder in a comment", Build: offPath("# /opt/acme/lib\n"), Want: []string{"library.off-path+"},
			Then: Mentions("library.off-path", "export LD_LIBRARY_PATH=/opt/acme/lib"),
		},
		{
			Name: "a stale cache", Build: offPath("/opt/acme/lib\n"), Want: []string{"library.off-path"},
			Then: Mentions("library.off-path", "sudo ldconfig"),
		},
		{Name: "damaged", Build: changed(func(f *Fake) { f.Write(driverPath, "text") }), Want: []string{"library.damaged"}},
		{Name: "no loader", Build: changed(func(f *Fake) { f.Remove(Loader) }), Want: []string{"loader.missing"}},
	})
}

func TestDevices(t *testing.T) {
	clashing := func(name, other string) Driver {
		return Driver{Platform: name, Does: func(p Process) Behaviour {
			if slices.Contains(p.Drivers, other) {
				return Behaviour{Fault: Crash("SIGABRT", "clGetPlatformIDs")}
			}
			return Behaviour{}
		}}
	}
	Run(t, vendors, []Case{
		{Name: "wrong values", Build: failing("", WrongValues), Want: []string{"kernel.wrong-result"}},
		{Name: "one feature", Build: failing("image", WrongValues), Want: []string{"kernel.feature-failed"}},
		{
			Name: "no build", Want: []string{"kernel.build-failed"},
			Build: failing("", Refusal("clBuildProgram", cl.BuildProgramFailure, "")),
		},
		{Name: "a crash", Build: with(Behaviour{Fault: Crash("SIGSEGV", "dlopen")}, nil), Want: []string{"driver.crash"}},
		{
			Name: "a clash, and a third driver that does not load",
			Want: []string{"driver.clash+", "library.missing-dependency"},
			Build: func(f *Fake) {
				f.Install("a", "/usr/lib/liba.so", clashing("A", "/usr/lib/libb.so"))
				f.Install("b", "/usr/lib/libb.so", clashing("B", "/usr/lib/liba.so"))
				f.Install("c", "/usr/lib/libzz.so", Driver{Library: Library{Needs: []string{"libgone.so"}}})
			},
			Alone: "it has a bystander already",
		},
	})
}
