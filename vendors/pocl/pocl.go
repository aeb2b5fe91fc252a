// Package pocl knows PoCL, the driver that runs on the processor.
package pocl

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

var rules checks.Rules

var driver = &checks.Kind{
	Name: "PoCL", Libraries: []string{"libpocl.so.[0-9]", "libpocl.so*"}, Platform: "Portable Computing Language", ICDFile: "pocl.icd",
	Fallback: checks.Packages{
		checks.Debian: "pocl-opencl-icd", checks.Fedora: "pocl", checks.Arch: "pocl", checks.SUSE: "pocl",
		checks.Alpine: "pocl", checks.NixOS: "pocl", checks.Conda: "pocl",
	},
}

// Vendor is PoCL.
var Vendor = &checks.Vendor{
	Name: "PoCL", Rules: &rules, Kinds: []*checks.Kind{driver},
	Variables: []string{
		"POCL_DEVICES", "POCL_EXTRA_BUILD_FLAGS", "POCL_KERNEL_CACHE", "POCL_MEMORY_LIMIT", "POCL_MAX_WORK_GROUP_SIZE", "POCL_CPU_MAX_CU_COUNT",
		"POCL_OFFLINE_COMPILE", "POCL_PATH_CLANG", "POCL_PLATFORM_NAME_OVERRIDE", "POCL_LLVM_CPU_NAME", "POCL_KERNELLIB_NAME",
	},
	CacheVariables: []string{cacheVariable},
	Checks:         []checks.Check{cache, variables, linker, missingDevices, illegalInstruction},
}

// cure tries a change on a PoCL that shows no device, or whose device fails.
func cure(m *checks.Machine, d *probe.Driver, adjust func(probe.Change) probe.Change) checks.Proof {
	change, prove := m.Retry(d)
	return prove(adjust(change))
}

func broken(m *checks.Machine) []*probe.Driver {
	return checks.Filter(m.DriversOf(driver), func(d *probe.Driver) bool { return d.Loaded != "" && (len(m.DevicesOf(d)) == 0 || m.Ailing(d)) })
}

const cacheVariable = "POCL_CACHE_DIR"

var cacheUnusable = rules.Add(checks.Rule{
	ID: "pocl.cache", Severity: checks.Warning, Summary: "PoCL cannot use its cache folder",
	Why: "PoCL compiles each kernel into a library in its cache, and loads it from there. It has no fallback: without a writable folder " +
		"that allows execution it shows no device, fails every build, or aborts. Services and containers with a foreign user ID run into this.",
	Advice: "Give it a folder that this user can write to and run code from.", Commands: []string{`export POCL_CACHE_DIR="$(mktemp -d)"`},
	Codes: []cl.Status{cl.DeviceNotFound, cl.BuildProgramFailure},
	Messages: []checks.Message{
		checks.Sure("Could not create top directory"), checks.Sure("Cache directory initialization failed"), checks.Sure("strlen(cache_topdir) > 0"),
		checks.Sure("failed to map").Where(`dlopen\(.*\.so`),
	},
})

func cacheFolder(m *checks.Machine) string {
	if folder, set := m.Env(cacheVariable); set {
		return folder
	}
	if base := m.Host.Env["XDG_CACHE_HOME"]; base != "" {
		return base + "/pocl/kcache"
	}
	if home, set := m.Env("HOME"); set {
		return home + "/.cache/pocl/kcache"
	}
	return "/tmp/pocl/kcache"
}

func cache(m *checks.Machine) (found []checks.Finding) {
	for _, d := range broken(m) {
		folder := cacheFolder(m)
		f := cacheUnusable.Found("PoCL cannot use its cache folder %s", folder)
		proof := cure(m, d, func(change probe.Change) probe.Change {
			if folder == "" {
				return checks.Without(change, cacheVariable)
			}
			change.Scratch = []string{cacheVariable}
			return change
		})
		switch place := m.Workplace(folder); {
		case folder == "":
			f = cacheUnusable.Found("%s is set and empty, which PoCL cannot work with", cacheVariable).Fix("Unset it.", checks.Unset(cacheVariable))
		case place.Error != "":
			f = f.Seenf("writing in %s gives %s", place.Nearest, place.Error)
		case place.NoExec:
			f = f.Seenf("%s is mounted noexec", place.Nearest)
		case proof == checks.Proven:
			f = f.Seen("it works with an empty cache elsewhere, so this one is full, damaged or cannot be created")
		default:
			continue
		}
		if parent, exists := checks.First([]string{"/tmp", "/var/tmp", "/dev/shm"}, func(parent string) bool {
			return m.Workplace(parent) == host.Workplace{Nearest: parent}
		}); exists && folder != "" {
			f = f.Run(`export POCL_CACHE_DIR="$(mktemp -d -p ` + parent + `)"`)
		}
		f = f.Proved(proof)
		if place, home := m.Workplace(folder), m.Host.Env["HOME"]; place.Roots && len(home) > 1 && strings.HasPrefix(place.Nearest, home+"/") {
			f = f.Seenf("%s belongs to root, as after a program was run with sudo -E", place.Nearest).
				Fix("Take the folder back.", "sudo chown -R "+m.UserWord()+": "+checks.Quote(place.Nearest))
		}
		found = append(found, f.Explaining(m.Behind(d)...))
	}
	return found
}

var badVariable = rules.Add(checks.Rule{
	ID: "pocl.variable", Severity: checks.Warning, Summary: "a POCL_ variable breaks PoCL",
	Why: "POCL_DEVICES takes names that changed between releases (pthread up to 3.1, cpu from 4.0), and " +
		"POCL_EXTRA_BUILD_FLAGS goes into every build. A wrong value leaves no device, or no kernel that builds.",
	Advice: "Unset the variable.", Codes: []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Sure("no devices found. POCL_DEVICES=")},
})

func variables(m *checks.Machine) []checks.Finding {
	return m.Blame(badVariable, broken(m),
		"POCL_DEVICES", "POCL_EXTRA_BUILD_FLAGS", "POCL_OFFLINE_COMPILE", "POCL_PATH_CLANG", "POCL_LLVM_CPU_NAME", "POCL_KERNELLIB_NAME")
}

var noLinker = rules.Add(checks.Rule{
	ID: "pocl.linker", Severity: checks.Error, Summary: "PoCL cannot link kernels",
	Why:    "PoCL runs the system's linker at a kernel's first launch, so builds succeed and launches abort. Kernels that are in its cache still run.",
	Advice: "Install the linker and the C compiler's support files.",
	Messages: []checks.Message{
		checks.Sure("Final linking of kernel"), checks.Sure(`Executable "ld" doesn't exist`),
	},
})

func linker(m *checks.Machine) (found []checks.Finding) {
	toolchain := checks.Packages{
		checks.Debian: "binutils gcc libc6-dev", checks.Fedora: "binutils gcc glibc-devel", checks.Arch: "binutils gcc",
		checks.SUSE: "binutils gcc glibc-devel", checks.Alpine: "binutils gcc musl-dev",
	}
	for _, d := range broken(m) {
		said, fails := checks.First(m.Said(d), func(text string) bool { return len(noLinker.Heard(text)) > 0 })
		if !fails {
			continue
		}
		f := noLinker.Found("PoCL cannot link kernels").Seen(said).Run(m.Install(toolchain)...).Explaining(m.Behind(d)...)
		if strings.Contains(said, `"ld" doesn't exist`) && m.Exists("/usr/bin/ld") {
			f = f.Seen("/usr/bin/ld exists").Fix("Put the linker on the PATH.", `export PATH="$PATH:/usr/bin"`).
				Proved(cure(m, d, func(change probe.Change) probe.Change { return change.Setting("PATH", "/usr/bin") }))
		}
		found = append(found, f)
	}
	return found
}

var incomplete = rules.Add(checks.Rule{
	ID: "pocl.incomplete", Severity: checks.Warning, Summary: "part of PoCL is not installed",
	Why:    "PoCL loads its CPU device and its library of built-in functions from files of their own.",
	Advice: "Reinstall PoCL with all its parts. In conda the CPU device is the package pocl-cpu.", Codes: []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{
		checks.Sure("libpocl-devices-").Where(`Loading .*(pthread|cpu)\.so failed`), checks.Sure("Kernel library file").Where(`doesn't exist`),
	},
})

// missingDevices asks a silent PoCL why it has no device.
func missingDevices(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Empty(driver) {
		said := m.Try(probe.Change{Driver: d.File(), ListOnly: true}.Setting("POCL_DEBUG", "err,warn")).Output
		if lines := incomplete.Heard(said); len(lines) > 0 {
			found = append(found, incomplete.Found("PoCL's CPU device is not installed").Seen(lines[0]).
				Run(m.Reinstall(d.File())...).About(checks.OfDriver(d)).Explaining(m.Behind(d)...))
		}
	}
	return found
}

var _ = rules.Add(checks.Rule{
	ID: "pocl.unknown-cpu", Severity: checks.Error, Summary: "the processor is newer than PoCL's LLVM",
	Why:    "An LLVM that does not recognise the processor calls it \"generic\", and then cannot compile for it.",
	Advice: "Install a newer PoCL. From PoCL 5.0 on, POCL_LLVM_CPU_NAME=x86-64 gets round it.", Codes: []cl.Status{cl.BuildProgramFailure},
	Messages: []checks.Message{checks.Sure("unknown target CPU 'generic'")},
})

var wrongProcessor = rules.Add(checks.Rule{
	ID: "pocl.illegal-instruction", Severity: checks.Error, Summary: "PoCL compiles for a newer processor than this one",
	Why:    "A PoCL, or a kernel cache, that was built on one machine and copied to an older one uses instructions that it lacks. CI caches do this.",
	Advice: "Delete PoCL's cache, and use a distribution's PoCL or one built for a baseline processor.",
	Messages: []checks.Message{
		checks.Hint("Illegal instruction").After(" cpu-"), checks.Hint("Illegal instruction").After("pthread-"), checks.Hint("Illegal instruction").After("pocl"),
	},
})

func illegalInstruction(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.DevicesFrom(driver) {
		if failures := d.Failures(); len(failures) > 0 && failures[0].Fault != nil && failures[0].Fault.Signal == "SIGILL" {
			found = append(found, wrongProcessor.Holds().Guess().Seen(d.Name()+": "+failures[0].Detail).Explaining(checks.OfDevice(d)))
		}
	}
	return found
}
