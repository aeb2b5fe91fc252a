package pocl_test

import (
	"slices"
	"strings"
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/vendors/pocl"
)

const (
	cacheFolder = "/home/alice/.cache/pocl"
	softFloat   = "/usr/bin/ld: /lib/riscv64-linux-gnu/libm.so: can't link double-float modules with soft-float modules"
	noLinker    = `error: unable to execute command: Executable "ld" doesn't exist!`
)

var (
	vendors = []*checks.Vendor{pocl.Vendor}

	noDevice = Behaviour{NoDevice: true}
)

// machine has a PoCL, and then the changes.
func machine(does func(Process) Behaviour, changes ...func(*Fake)) func(*Fake) {
	return func(f *Fake) {
		driver := Driver{Platform: "Portable Computing Language", Device: "cpu", Properties: OnProcessor, Does: does}
		f.Install("pocl", "/usr/lib/libpocl.so.2", driver)
		for _, change := range changes {
			change(f)
		}
	}
}

// unless is a PoCL that has a fault in every process but those that cured accepts.
func unless(cured func(Process) bool, fault Behaviour) func(Process) Behaviour {
	return func(p Process) Behaviour {
		if cured(p) {
			return Behaviour{}
		}
		return fault
	}
}

func cacheIsMoved(p Process) bool { return p.Has("POCL_CACHE_DIR") }

func cacheIsDefault(p Process) bool { return !cacheIsMoved(p) }

func set(name, value string) func(*Fake) { return func(f *Fake) { f.Env[name] = value } }

func workFolder(folder string, place host.WorkFolder) func(*Fake) {
	return func(f *Fake) { f.WorkFolders[folder] = place }
}

// crashes ends the process at every launch.
func crashes(signal, output string) Behaviour {
	crash := facts.Outcome{Result: facts.Crashed, Fault: Crash(signal, "clFinish"), Detail: signal, Output: output}
	return Behaviour{Fails: map[string]facts.Outcome{"": crash}}
}

func commandsAre(id string, want ...string) func(*testing.T, *Fake, *checks.Result) {
	return func(t *testing.T, _ *Fake, result *checks.Result) {
		if got := Find(t, result, id).Remedy.Commands; !slices.Equal(got, want) {
			t.Errorf("the commands are %q, want %q", got, want)
		}
	}
}

func TestCache(t *testing.T) {
	needsCache := unless(cacheIsMoved, noDevice)
	locked := workFolder(cacheFolder, host.WorkFolder{Nearest: "/home/alice", Error: host.Denied})
	proven := []string{"pocl.cache+"}

	Run(t, vendors, []Case{
		{Name: "healthy", Build: machine(nil)},
		{Name: "not the cause", Build: machine(Always(noDevice)), Want: []string{"opencl.no-device"}},
		{
			Name:  "not writable",
			Build: machine(needsCache, locked),
			Want:  proven,
			Then:  commandsAre("pocl.cache", `export POCL_CACHE_DIR="$(mktemp -d -p /tmp)"`),
		},
		{
			Name: "noexec, as is /tmp",
			Build: machine(unless(cacheIsMoved, crashes("SIGABRT", "")),
				workFolder(cacheFolder, host.WorkFolder{Nearest: cacheFolder, NoExec: true}),
				workFolder("/tmp", host.WorkFolder{Nearest: "/tmp", NoExec: true})),
			Want: proven,
			Then: Mentions("pocl.cache", "mounted noexec", "-p /var/tmp"),
		},
		{Name: "full", Build: machine(needsCache), Want: proven, Then: Mentions("pocl.cache", "full, damaged")},
		{
			Name:  "set and empty",
			Build: machine(unless(cacheIsDefault, noDevice), set("POCL_CACHE_DIR", "")),
			Want:  proven,
			Then:  commandsAre("pocl.cache", "unset POCL_CACHE_DIR"),
		},
		{
			Name: "root's, so the remedy is not the one that was tried",
			Build: machine(needsCache,
				workFolder(cacheFolder, host.WorkFolder{Nearest: "/home/alice/.cache", Error: host.Denied, OwnedByRoot: true})),
			Want: []string{"pocl.cache"},
			Then: commandsAre("pocl.cache", "sudo chown -R alice: /home/alice/.cache"),
		},
		{
			Name: "root's, and not the user's to take",
			Build: machine(needsCache, set("HOME", "/none"),
				workFolder("/none/.cache/pocl", host.WorkFolder{Nearest: "/", Error: host.Denied, OwnedByRoot: true})),
			Want: proven,
		},
	})
}

func TestInstallation(t *testing.T) {
	linkerOnPath := func(p Process) bool { return slices.Contains(strings.Split(p.Env["PATH"], ":"), "/usr/bin") }
	knownDevice := func(p Process) bool { return p.Env["POCL_DEVICES"] != "gpu" }
	debugging := func(p Process) Behaviour {
		if p.Has("POCL_DEBUG") {
			return Behaviour{NoDevice: true, Prints: "Loading /usr/lib/pocl/libpocl-devices-pthread.so failed: no file"}
		}
		return noDevice
	}
	unknownCPU := Refusal("clBuildProgram", cl.BuildProgramFailure, "error: unknown target CPU 'generic'")

	Run(t, vendors, []Case{
		{Name: "a right variable", Build: machine(unless(knownDevice, noDevice), set("POCL_DEVICES", "cpu"))},
		{
			Name:  "a wrong variable",
			Build: machine(unless(knownDevice, noDevice), set("POCL_DEVICES", "gpu")),
			Want:  []string{"pocl.variable+"},
		},
		{
			Name:  "no linker",
			Build: machine(Always(crashes("SIGABRT", noLinker))),
			Want:  []string{"pocl.linker"},
			Then:  commandsAre("pocl.linker", "sudo apt install binutils gcc libc6-dev"),
		},
		{
			Name: "the linker is off the PATH",
			Build: machine(unless(linkerOnPath, crashes("SIGABRT", noLinker)),
				set("PATH", "/opt/app"), func(f *Fake) { f.Write("/usr/bin/ld", "") }),
			Want: []string{"pocl.linker+"},
			Then: commandsAre("pocl.linker", `export PATH=/usr/bin:"$PATH"`),
		},
		{Name: "no CPU device", Build: machine(debugging), Want: []string{"pocl.incomplete"}},
		{
			Name:  "a processor that is too new",
			Build: machine(Always(Behaviour{Fails: map[string]facts.Outcome{"": unknownCPU}})),
			Want:  []string{"pocl.unknown-cpu"},
		},
		{
			Name:  "built for another float ABI",
			Build: machine(Always(crashes("SIGABRT", softFloat+"\nFinal linking of kernel k failed."))),
			Want:  []string{"pocl.float-abi"},
		},
		{
			Name:  "a guess at SIGILL leaves the crash in sight",
			Build: machine(Always(crashes("SIGILL", ""))),
			Want:  []string{"driver.crash", "pocl.illegal-instruction?"},
		},
		{
			Name:  "SIGILL from a copied cache needs no guess",
			Build: machine(unless(cacheIsMoved, crashes("SIGILL", ""))),
			Want:  []string{"pocl.cache+"},
		},
		{Name: "another signal", Build: machine(Always(crashes("SIGSEGV", ""))), Want: []string{"driver.crash"}},
	})
}
