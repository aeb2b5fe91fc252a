package inquiry_test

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
	library = "/opt/acme/lib/libacmecl.so"
	data    = "/usr/share/kernels/builtins.bc"
)

// machine has a driver that is in no list, and then the changes.
func machine(does func(Process) Behaviour, changes ...func(*Fake)) func(*Fake) {
	return func(f *Fake) {
		f.Install("acme", library, Driver{Platform: "Acme", Does: does})
		f.Write(data, "built-in functions")
		f.Package("acme-data", data)
		for _, change := range changes {
			change(f)
		}
	}
}

// failsToBuild has read the data, and is then refused these.
func failsToBuild(log string, refusals ...facts.Refusal) Behaviour {
	return Behaviour{
		Fails: map[string]facts.Outcome{"": Refusal("clBuildProgram", cl.BuildProgramFailure, log)},
		Shows: facts.Watch{Used: []string{library, data}, Refusals: refusals},
	}
}

func when(broken func(Process) bool, fault Behaviour) func(Process) Behaviour {
	return func(p Process) Behaviour {
		if broken(p) {
			return fault
		}
		return Behaviour{}
	}
}

func set(name, value string) func(*Fake) { return func(f *Fake) { f.Env[name] = value } }

func write(path, text string) func(*Fake) { return func(f *Fake) { f.Write(path, text) } }

func remove(path string) func(*Fake) { return func(f *Fake) { f.Remove(path) } }

func notFound(path string, later int) facts.Refusal {
	return facts.Refusal{Act: facts.Read, Path: path, Error: host.NotFound, Later: later}
}

func denied(path string) facts.Refusal {
	return facts.Refusal{Act: facts.Read, Path: path, Error: host.Denied, Later: 4}
}

var (
	// known is a vendor that has nothing on these machines.
	known = []*checks.Vendor{{
		Name: "Other", Present: func(*checks.Machine) bool { return false }, Shielding: []string{"OTHER_EMULATOR"},
		Rules: &checks.Rules{{
			ID: "other.mismatch", Severity: checks.Error, Summary: "it differs", Why: "It is old.", Advice: "Reboot.",
			Messages: []checks.Message{checks.Sure("API mismatch")},
		}},
	}}
	unexplained = []string{"kernel.build-failed"}
	otherDriver = func(f *Fake) { f.Install("other", "/usr/lib/libother.so", Driver{Platform: "Other"}) }
)

func TestFiles(t *testing.T) {
	settled := notFound("/opt/acme/lib/libm.so.6", 0)
	settled.Settled = true
	const ssl = "/usr/lib/libssl.so.3"
	usesSSL := failsToBuild("")
	usesSSL.Shows.Used = []string{library, ssl, data}
	Run(t, known, []Case{
		{
			Name: "a healthy driver is not watched", Build: machine(nil, write(data, "edited")),
			Then: func(t *testing.T, _ *Fake, result *checks.Result) {
				if result.Lookups.Watches != nil || result.Lookups.Packaged != nil {
					t.Errorf("it was: %+v", result.Lookups)
				}
			},
		},
		{
			Name:  "ordinary searching is no cause",
			Build: machine(Always(failsToBuild("", notFound("/opt/acme/etc/acme.conf", 2), settled, notFound("/etc/drirc", 0)))),
			Want:  unexplained,
			Then:  Mentions("kernel.build-failed", "Ruled out", "cache and temporary folders", "packaged files", "/etc/drirc"),
		},
		{
			Name:  "a package's file is gone, among others that were sought later",
			Build: machine(Always(failsToBuild("", notFound(data, 5), notFound("/opt/acme/etc/acme.conf", 0))), remove(data)),
			Want:  []string{"driver.file-missing"},
			Then:  Mentions("driver.file-missing", data, "--reinstall acme-data"),
		},
		{
			Name:  "no package has the file that the log names",
			Build: machine(Always(failsToBuild("ld: cannot find -lgcc", notFound("/usr/lib/libgcc.a", 3)))),
			Want:  []string{"driver.file-missing"},
			Then:  Mentions("driver.file-missing", "apt-file search /libgcc.a"),
		},
		{
			Name: "it is in the folder of another release",
			Build: machine(Always(failsToBuild("error: 'cl.h' file not found", notFound("/usr/lib/llvm-15/cl.h", 0))),
				write("/usr/lib/llvm-16/cl.h", "")),
			Want: []string{"driver.file-missing"},
			Then: Mentions("driver.file-missing", "/usr/lib/llvm-15 does not exist", "ln -s /usr/lib/llvm-16 /usr/lib/llvm-15"),
		},
		{
			Name:  "cut short",
			Build: machine(Always(failsToBuild("")), write(data, "built")),
			Want:  []string{"driver.file-damaged"},
			Then:  Mentions("driver.file-damaged", data, "--reinstall acme-data"),
		},
		{
			Name:  "a patched library of the system's is only a lead",
			Build: machine(Always(usesSSL), write(ssl, "old"), func(f *Fake) { f.Package("libssl3", ssl) }, write(ssl, "new")),
			Want:  unexplained, Then: Mentions("kernel.build-failed", "differ from their packages: "+ssl),
		},
		{
			Name:  "closed",
			Build: machine(Always(failsToBuild("", denied(data)))),
			Want:  []string{"driver.file-denied"},
		},
		{
			Name:  "a closed file of somebody else's, long before",
			Build: machine(Always(failsToBuild("", denied("/root/.rc")))),
			Want:  unexplained,
		},
	})
}

func TestWithoutAWatch(t *testing.T) {
	exits := func(saying string) func(Process) Behaviour {
		return Always(Behaviour{Prints: saying, Fault: &facts.Fault{Call: cl.Call{Function: "dlopen"}, ExitStatus: 1}})
	}
	modules := write("/sys/module/acme_core/refcnt", "1")
	Run(t, known, []Case{
		{
			Name: "a path that it names is tested", Build: machine(exits("cannot open "+data), remove(data)),
			Want: []string{"driver.file-missing"},
		},
		{
			Name: "and is sound", Build: machine(exits("cannot open " + data)),
			Want: []string{"driver.exit"}, Then: Mentions("driver.exit", "could not be watched"),
		},
		{Name: "a place in its source", Build: machine(exits("/src/init.c:12: not found")), Want: []string{"driver.exit"}},
		{Name: "a module", Build: machine(exits("error: run modprobe acme"), modules), Want: []string{"driver.module"}},
		{Name: "a loaded one", Build: machine(exits("error: run modprobe acme-core"), modules), Want: []string{"driver.exit"}},
		{
			Name: "a message of another vendor's", Build: machine(exits("API mismatch")),
			Want: []string{"other.mismatch"},
		},
	})
}

func TestExperiments(t *testing.T) {
	has := func(names ...string) func(Process) bool {
		return func(p Process) bool { return slices.ContainsFunc(names, p.Has) }
	}
	crowd := func(f *Fake) {
		for _, name := range strings.Fields("A B C D E F G H I J K") {
			f.Env[name] = "1"
		}
	}
	stale := func(p Process) bool { return p.Env["LD_LIBRARY_PATH"] != "/opt/acme/lib" }
	loadsStale := failsToBuild("")
	loadsStale.Shows.Used = []string{library, "/opt/old/libLLVM.so"}
	hang := facts.Fault{Call: cl.Call{Function: "clBuildProgram"}, Waited: 1}
	launchesAtMost := func(most int) func(*testing.T, *Fake, *checks.Result) {
		return func(t *testing.T, f *Fake, _ *checks.Result) {
			if f.Launches[library] > most {
				t.Errorf("%d workers ran kernels", f.Launches[library])
			}
		}
	}
	Run(t, known, []Case{
		{
			Name: "two among many", Build: machine(when(has("C", "J"), failsToBuild("")), crowd),
			Want: []string{"driver.variable+"}, Then: Mentions("driver.variable", "unset C J"),
		},
		{
			Name:  "one element of a path that it needs",
			Build: machine(when(stale, loadsStale), set("LD_LIBRARY_PATH", "/opt/acme/lib:/opt/old")),
			Want:  []string{"library.foreign+"},
			Then:  Mentions("library.foreign", "export LD_LIBRARY_PATH=/opt/acme/lib", "/opt/old/libLLVM.so"),
		},
		{
			Name: "the driver that was chosen comes before those that the choice hides",
			Build: machine(Always(Behaviour{Fault: Crash("SIGBUS", "dlopen"), Shows: failsToBuild("").Shows}),
				otherDriver, set("OCL_ICD_VENDORS", library), write(data, "built")),
			Want: []string{"driver.file-damaged", "loader.variable"},
		},
		{
			Name:  "another job's device is left alone",
			Build: machine(when(has("ACME_VISIBLE_DEVICES"), failsToBuild("")), set("ACME_VISIBLE_DEVICES", "1")),
			Want:  unexplained,
		},
		{
			Name:  "and so is the hardware behind an emulator",
			Build: machine(when(has("OTHER_EMULATOR"), failsToBuild("")), set("OTHER_EMULATOR", "1")),
			Want:  unexplained,
		},
		{
			Name:  "nothing is repeated after a hang",
			Build: machine(Always(Behaviour{Fails: map[string]facts.Outcome{"": hang.Outcome()}}), crowd),
			Want:  []string{"driver.hang"}, Then: launchesAtMost(2),
		},
		{
			Name: "nor after a hang in an experiment",
			Build: machine(func(p Process) Behaviour {
				if p.Env["HOME"] != "/home/alice" {
					return Behaviour{Fails: map[string]facts.Outcome{"": hang.Outcome()}}
				}
				return failsToBuild("")
			}, crowd),
			Want: unexplained, Then: launchesAtMost(5),
		},
	})
}

func TestRequests(t *testing.T) {
	empty := func(refusals ...facts.Refusal) func(Process) Behaviour {
		return Always(Behaviour{NoDevice: true, Shows: facts.Watch{Refusals: refusals}})
	}
	absent := facts.Refusal{Act: facts.Write, Path: "/dev/acme0", Error: host.NotFound}
	closed := facts.Refusal{Act: facts.Write, Path: "/dev/acme0", Error: host.Denied}
	optional := facts.Refusal{Act: facts.Control, Path: "/dev/acme0", Error: "EINVAL", Accepted: 12}
	limited := failsToBuild("", facts.Refusal{Act: facts.Read, Error: "EMFILE"})
	limited.Shows.Limits = map[host.Resource]uint64{host.OpenFiles: 20}
	Run(t, known, []Case{
		{Name: "no hardware for it, beside a device that works", Build: machine(empty(absent), otherDriver)},
		{Name: "and alone", Build: machine(empty(absent)), Want: []string{"driver.node-missing?"}, Alone: "any fault fits"},
		{
			Name:  "its node is closed, beside a device that works",
			Build: machine(empty(closed), otherDriver, func(f *Fake) { f.Node("/dev/acme0", ForGroup) }),
			Want:  []string{"node.group"},
		},
		{Name: "one request of many is unknown", Build: machine(Always(failsToBuild("", optional))), Want: unexplained},
		{
			Name: "too few open files", Build: machine(Always(limited)),
			Want: []string{"limit.reached"}, Then: Mentions("limit.reached", "20 on open files (ulimit -n)"),
		},
	})
}
