package general

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/icd"
	"cldoctor/probe/worker"
)

var (
	loaderPackages = checks.Packages{
		checks.Debian: "ocl-icd-libopencl1", checks.Fedora: "ocl-icd", checks.Arch: "ocl-icd", checks.SUSE: "libOpenCL1",
		checks.Alpine: "opencl-icd-loader", checks.NixOS: "ocl-icd", checks.Conda: "ocl-icd",
	}
	developmentPackages = checks.Packages{
		checks.Debian: "ocl-icd-opencl-dev", checks.Fedora: "ocl-icd-devel", checks.Arch: "ocl-icd", checks.SUSE: "ocl-icd-devel",
		checks.Alpine: "opencl-icd-loader-dev", checks.Conda: "ocl-icd",
	}
)

var loaderMissing = Rules.Add(checks.Rule{
	ID: "loader.missing", Severity: checks.Error, Summary: "no OpenCL library is installed",
	Why: "Programs reach OpenCL through libOpenCL.so.1, the loader, which passes their calls to the installed drivers. " +
		"Some driver packages do not pull it in.",
	Advice:   "Install the loader, and a driver if there is none.",
	Messages: []checks.Message{checks.Sure("libOpenCL.so.1: cannot open shared object file")},
})

var noDevelopmentLink = Rules.Add(checks.Rule{
	ID: "loader.no-dev-link", Severity: checks.Info, Summary: "libOpenCL.so, the development link, is missing",
	Why:    "Most programs use libOpenCL.so.1. Linking with -lOpenCL needs the name without a number, and so do a few programs that open it at run time.",
	Advice: "To build OpenCL programs, or if one asks for libOpenCL.so, install the development package.",
	Messages: []checks.Message{
		checks.Hint("libOpenCL.so: cannot open shared object file"), checks.Hint("cannot find -lOpenCL"),
	},
})

func developmentLink(m *checks.Machine) []checks.Finding {
	if m.Resolve("libOpenCL.so") != "" || m.Resolve("libOpenCL.so.1") == "" {
		return nil
	}
	return []checks.Finding{noDevelopmentLink.Found("libOpenCL.so is missing; only libOpenCL.so.1 is installed").Run(m.InstallUnchecked(developmentPackages)...)}
}

// NoLoader reports a machine that has no libOpenCL.
func NoLoader(m *checks.Machine) []checks.Finding {
	if m.Loader.Path != "" {
		return nil
	}
	f := loaderMissing.Found("no OpenCL library is installed").Seen("libOpenCL.so.1 is not on the library search path").Explaining(checks.NoDevice)
	if stray := m.Library("libOpenCL.so.1"); stray.Path != "" {
		f = f.Seenf("%s cannot be used: %s", stray.Path, describeDefect(m, stray))
	}
	for _, other := range m.OtherLoaders {
		f = f.Seenf("%s is a copy that only its own programs find", other.Path)
	}
	if len(m.Drivers) > 0 {
		return []checks.Finding{f.Fix("Install the loader.", m.Install(loaderPackages)...)}
	}
	return []checks.Finding{f.Seenf("no driver is registered in %s either", icd.SystemFolder).
		Fix("Install the loader, and a driver that runs on the processor.", m.Install(loaderPackages, m.Fallback())...)}
}

var loaderStub = Rules.Add(checks.Rule{
	ID: "loader.stub", Severity: checks.Error, Summary: "programs get a libOpenCL that is only for linking",
	Why:      "Some toolkits ship an empty libOpenCL so that programs can be linked on a machine without OpenCL. At run time it finds nothing.",
	Advice:   "Take the stub off the library search path, and use the real loader.",
	Messages: []checks.Message{checks.Sure("from stub libOpenCL.so library called")},
	Codes:    []cl.Status{cl.PlatformNotFound},
})

var loaderShadowed = Rules.Add(checks.Rule{
	ID: "loader.shadowed", Severity: checks.Warning, Summary: "another libOpenCL hides the system's loader",
	Why: "The dynamic linker takes the first libOpenCL.so.1 that it finds. A vendor's driver or an old loader under that name " +
		"hides the other drivers, and programs built against the system's loader may not start.",
	Advice: "Let the system's loader win: remove the other copy, or take its folder off the library search path.",
	Messages: []checks.Message{
		checks.Sure("not defined in file libOpenCL.so"),
	},
	Codes: []cl.Status{cl.PlatformNotFound},
})

func shadowedLoader(m *checks.Machine) []checks.Finding {
	if m.Loader.Path == "" {
		return nil
	}
	inUse := m.Library(m.Loader.Path)
	hidden, exists := checks.First(m.OtherLoaders, func(l icd.Loader) bool {
		return l.OnPath && l.LoadsDrivers() && len(m.Library(l.Path).Versions) > 0
	})
	if m.Loader.Family == icd.Stub {
		f := loaderStub.Found("%s is a stub that is only for linking", m.Loader.Path).Explaining(checks.Loader, checks.NoDevice)
		if !exists {
			return []checks.Finding{f.Run(append(stepAside(m), m.Install(loaderPackages)...)...)}
		}
		return []checks.Finding{f.Seenf("it hides %s", hidden.Path).Run(stepAside(m)...).Proved(m.Reveals(probe.Change{Loader: hidden.Path}))}
	}
	if !exists || m.Loader.LoadsDrivers() && inUse.Sound() && !tooOld(m) && len(inUse.Versions) > 0 {
		return nil
	}
	proof := m.Shows(probe.Change{Loader: hidden.Path}, m.Listed())
	// A vendor's own library is in the way only if the loader does at least as well.
	if !m.Loader.LoadsDrivers() && inUse.Defect == "" && proof != checks.Proven {
		return nil
	}
	f := loaderShadowed.Found("%s hides the loader %s", m.Loader.Path, hidden.Path).Seen(describeLoader(m.Loader), describeLoader(hidden))
	switch {
	case inUse.Defect != "":
		f = f.Seenf("the first one is %s", describeDefect(m, inUse))
	case len(inUse.Versions) == 0:
		f = f.Seen("the first one has no symbol versions")
	}
	return []checks.Finding{f.Run(stepAside(m)...).Proved(proof).Explaining(checks.Loader, checks.OfLibrary(m.Loader.Path), checks.NoDevice)}
}

// stepAside is the commands that take the libOpenCL in use off the search path.
func stepAside(m *checks.Machine) []string {
	folders := filepath.SplitList(m.Host.Env["LD_LIBRARY_PATH"])
	rest := checks.Filter(folders, func(folder string) bool { return filepath.Clean(folder) != filepath.Dir(m.Loader.Path) })
	switch {
	case len(rest) == len(folders):
		// A link goes with its file, which ldconfig would link again, unless that file is a driver under its own name.
		paths := []string{m.Loader.Path}
		if name := filepath.Base(m.Loader.Real); strings.HasPrefix(name, "libOpenCL.so") && name != filepath.Base(m.Loader.Path) {
			paths = append(paths, m.Loader.Real)
		}
		return append(checks.Map(paths, func(path string) string {
			return checks.Sudo("mv", path, m.Unused(filepath.Dir(path)+"/disabled-"+filepath.Base(path), ""))
		}), "sudo ldconfig")
	case len(rest) == 0:
		return []string{checks.Unset("LD_LIBRARY_PATH")}
	}
	return []string{checks.Export("LD_LIBRARY_PATH", strings.Join(rest, ":"))}
}

func describeLoader(l icd.Loader) string {
	return l.Path + " is " + l.Family.Description()
}

var loaderTooOld = Rules.Add(checks.Rule{
	ID: "loader.too-old", Severity: checks.Warning, Summary: "the loader is older than a platform",
	Why:      "A loader has only the functions of the OpenCL version that it was written for. Programs that use newer ones do not start, whatever the driver offers.",
	Advice:   "Install a newer loader.",
	Messages: []checks.Message{checks.Sure("version `OPENCL_").Where(`not found`)},
})

var loaderUnversioned = Rules.Add(checks.Rule{
	ID: "loader.no-symbol-versions", Severity: checks.Info, Summary: "libOpenCL has no symbol versions",
	Why: "Programs built against a distribution's loader then print \"no version information available\". That message alone is harmless, " +
		"but an older glibc can refuse such a program with a relocation error.",
	Advice: "Nothing needs doing if programs run. The distribution's loader ends the message.",
})

func loaderVersion(m *checks.Machine) cl.Version {
	return slices.Max(append(checks.Map(m.Library(m.Loader.Path).Versions, cl.ParseVersion), 0))
}

func newerPlatform(m *checks.Machine) (*worker.Platform, bool) {
	const lastWithManyFunctions = 30
	return checks.First(m.Platforms, func(p *worker.Platform) bool {
		return len(p.Devices) > 0 && loaderVersion(m) > 0 && min(p.Properties.Version(), lastWithManyFunctions) > loaderVersion(m)
	})
}

func tooOld(m *checks.Machine) bool {
	_, newer := newerPlatform(m)
	return newer
}

func loaderSymbols(m *checks.Machine) []checks.Finding {
	hides := slices.ContainsFunc(m.OtherLoaders, func(l icd.Loader) bool { return l.OnPath && l.LoadsDrivers() })
	if m.Loader.Path == "" || !m.Loader.LoadsDrivers() && !hides || !m.Library(m.Loader.Path).Sound() {
		return nil
	}
	if platform, newer := newerPlatform(m); newer && m.Loader.LoadsDrivers() {
		return []checks.Finding{loaderTooOld.Found("the loader stops at OpenCL %s, and %s offers %s", loaderVersion(m), platform.Properties.Name(), platform.Properties.Version()).
			Seen(describeLoader(m.Loader)).Run(m.Install(loaderPackages)...).About(checks.Loader)}
	}
	if loaderVersion(m) == 0 {
		return []checks.Finding{loaderUnversioned.Found("%s has no symbol versions", m.Loader.Path).About(checks.Loader)}
	}
	return nil
}

var loaderCopies = Rules.Add(checks.Rule{
	ID: "loader.copies", Severity: checks.Info, Summary: "several copies of libOpenCL are installed",
	Why:    "Each loader has its own folder and variables, and a program with its own run path can get another one than cldoctor did.",
	Advice: "If one program sees other devices than the rest, find out which copy it gets: cldoctor run -- PROGRAM",
})

var loadersDisagree = Rules.Add(checks.Rule{
	ID: "loader.disagree", Severity: checks.Warning, Summary: "a driver is found by only one of the installed loaders",
	Why: "Loaders differ in the folder that they read and in how they read a file. Programs that get the other loader, " +
		"as those of a conda environment do, silently lose the driver.",
	Advice: "Register the driver where the other loader finds it too.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

func otherLoaders(m *checks.Machine) (found []checks.Finding) {
	others := checks.Filter(m.OtherLoaders, func(l icd.Loader) bool { return l.OnPath })
	if m.Loader.Path == "" || len(others) == 0 {
		return nil
	}
	for _, other := range checks.Filter(others, icd.Loader.LoadsDrivers) {
		for _, entry := range missingFrom(other.Registry, m.Loader.Registry) {
			driver := m.Driver(string(entry.Name))
			if driver == nil || !entry.InFile() || len(m.DevicesOf(driver)) == 0 {
				continue
			}
			f := loadersDisagree.Found("programs that get %s do not see %s", other.Path, m.Label(driver)).
				Seen(describeLoader(other)).Seenf("it reads %s", other.Reads).About(checks.Loader)
			switch sameFile := slices.ContainsFunc(other.Entries, func(e icd.Entry) bool { return e.File.Real == entry.File.Real }); {
			case sameFile:
				f = f.Seenf("it takes the whole of %s for a name: %q", entry.Source, entry.Content).
					Fix("Leave only the library's name in the file.", m.Rewrite(entry, entry.Meant())...)
			case other.NeedsSlash:
				f = f.Fix("End the variable with a slash, which suits every loader.", checks.Export(other.Variable, other.Reads+"/"))
			case other.Variable != "":
				f = f.Fix(fmt.Sprintf("Point %s at a folder, and end it with a slash: that suits every loader.", other.Variable))
			default:
				f = f.Run(m.RegisterIn(other.Reads, entry.Library)...)
			}
			if (len(other.Drivers()) > 0 || !m.InConda(other.Path)) && !slices.ContainsFunc(m.DevicesOf(driver), offHost) {
				f = f.As(checks.Info)
			}
			found = append(found, f)
		}
	}
	copies := loaderCopies.Found("%d copies of libOpenCL are installed; programs get %s", len(others)+1, m.Loader.Path).Seen(describeLoader(m.Loader))
	for _, other := range others {
		copies = copies.Seen(describeLoader(other))
		for _, entry := range missingFrom(m.Loader.Registry, other.Registry) {
			copies = copies.Seenf("  only this one would load %s", entry.Library)
		}
	}
	return append(found, copies.About(checks.Loader))
}

func offHost(d probe.Device) bool { return !d.Properties.OnHost() }

// missingFrom lists the drivers of other that registry does not load.
func missingFrom(registry, other icd.Registry) []icd.Entry {
	return checks.Filter(other.Drivers(), func(entry icd.Entry) bool {
		return entry.Defect == "" && !registered(registry, entry.Real)
	})
}
