package general

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/worker"
)

// Variables are those that steer loaders, the dynamic linker and caches.
var Variables = []string{
	"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OCL_ICD_PLATFORM_SORT", "OCL_ICD_DEFAULT_PLATFORM", "OCL_ICD_ASSUME_ICD_EXTENSION",
	"OCL_ICD_DEBUG", "OCL_ICD_ENABLE_TRACE", "OPENCL_VENDOR_PATH", "OPENCL_LAYERS", "OPENCL_LAYER_PATH",
	"LD_LIBRARY_PATH", "LD_PRELOAD", "GLIBC_TUNABLES", "CONDA_PREFIX", "HOME", "XDG_CACHE_HOME",
}

var variableHides = Rules.Add(checks.Rule{
	ID: "loader.variable", Severity: checks.Warning, Summary: "a variable points the loader away from the installed drivers",
	Why: "OCL_ICD_VENDORS and OPENCL_VENDOR_PATH replace the loader's folder; they do not add to it. ocl-icd also takes one .icd file or " +
		"library. Khronos loaders take only a folder, and old ones need a slash at its end. sudo drops the variable, which looks like a permission problem.",
	Advice: "Unset the variable, here and wherever it is set.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

var otherFolder = Rules.Add(checks.Rule{
	ID: "loader.other-folder", Severity: checks.Warning, Usual: true, Summary: "the loader does not read /etc/OpenCL/vendors",
	Why:    "The loaders of conda, Nix and cluster software stacks read a folder of their own, and miss the drivers that the system has registered.",
	Advice: "Point the loader at the system's folder.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

var folderUnreadable = Rules.Add(checks.Rule{
	ID: "loader.folder-unreadable", Severity: checks.Warning, Summary: "the vendors folder cannot be read",
	Why:    "A folder that was created under a strict umask hides every driver from all but root.",
	Advice: "Let everyone read it.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

func hiddenDrivers(m *checks.Machine) []checks.Finding {
	l := m.Loader
	everything := append(checks.Map(m.Kinds, checks.OfKind), checks.NoDevice)
	switch {
	case !l.LoadsDrivers():
		return nil
	case l.ReadsError == host.Denied:
		return []checks.Finding{folderUnreadable.Found("%s cannot be read", l.Reads).
			Run(checks.Sudo("chmod a+rX", filepath.Dir(l.Reads), l.Reads)).Explaining(everything...)}
	case l.NeedsSlash:
		return []checks.Finding{variableHides.Found("this loader finds nothing unless %s ends in a slash", l.Variable).
			Seenf("%s=%s", l.Variable, l.Reads).Seen(describeLoader(l)).Fix("Add the slash.", checks.Export(l.Variable, l.Reads+"/")).
			Proved(m.Reveals(probe.Change{}.Setting(l.Variable, l.Reads+"/"))).Explaining(everything...)}
	case l.Variable != "":
		f := variableHides.Found("%s hides the drivers in %s", l.Variable, l.Folder).Seenf("%s=%s", l.Variable, l.Reads)
		if l.ReadsError != "" {
			f = f.Seenf("%s cannot read that as a folder (%s)", l.Family.Description(), l.ReadsError)
		}
		set := checks.Filter([]string{"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"}, func(name string) bool { _, set := m.Env(name); return set })
		return reportHidden(m, f.Run(checks.Unset(set...)), l.Folder, probe.Change{Unset: set})
	case l.Folder != icd.SystemFolder:
		f := otherFolder.Found("the loader reads %s and not %s", l.Folder, icd.SystemFolder).Seen(describeLoader(l)).
			Run(checks.Export("OCL_ICD_VENDORS", icd.SystemFolder+"/"))
		if m.InConda(l.Path) {
			f.Remedy.Text += " To keep the environment's own drivers too: conda install -c conda-forge ocl-icd-system"
		}
		return reportHidden(m, f, icd.SystemFolder, probe.Change{}.Setting("OCL_ICD_VENDORS", icd.SystemFolder+"/"))
	}
	return nil
}

// reportHidden completes a finding about the drivers in folder. Narrowing the
// choice is only a fault when a device is lost that the machine needs.
func reportHidden(m *checks.Machine, f checks.Finding, folder string, change probe.Change) []checks.Finding {
	hidden := missingFrom(m.Loader.Registry, m.Registry(folder))
	if len(hidden) == 0 {
		return nil
	}
	wanted := false
	for _, entry := range hidden {
		kind := m.KindOfLibrary(entry.Library)
		if f = f.Seenf("not loaded: %s", entry.Source); kind != nil {
			f = f.Explaining(checks.OfKind(kind))
		}
		if m.Wanted(kind) {
			f, wanted = f.Explaining(m.BehindKind(kind)...), true
		}
	}
	if !wanted {
		f.Remedy.Text = "If that is not meant: " + strings.ToLower(f.Remedy.Text[:1]) + f.Remedy.Text[1:]
		return []checks.Finding{f.As(checks.Info)}
	}
	return []checks.Finding{f.Proved(m.Reveals(change))}
}

var filenamesIgnored = Rules.Add(checks.Rule{
	ID: "loader.filenames-ignored", Severity: checks.Warning, Summary: "this loader ignores OCL_ICD_FILENAMES",
	Why:    "Only Khronos loaders read OCL_ICD_FILENAMES. ocl-icd, which most distributions ship, does not.",
	Advice: "Register the driver with a file, which every loader reads.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

var filenamesOnly = Rules.Add(checks.Rule{
	ID: "loader.filenames-only", Severity: checks.Warning, Summary: "a driver depends on one loader and a variable",
	Why: "The driver is named only in OCL_ICD_FILENAMES. A program that gets ocl-icd, or that loses the variable under sudo, " +
		"ssh or a service manager, silently goes without it.",
	Advice: "Register the driver with a file, which every loader reads.",
})

func filenamesVariable(m *checks.Machine) (found []checks.Finding) {
	const name = "OCL_ICD_FILENAMES"
	if !m.Loader.LoadsDrivers() {
		return nil
	}
	for _, library := range checks.Filter(filepath.SplitList(m.Host.Env[name]), func(s string) bool { return s != "" }) {
		path, driver := m.Library(library).Path, m.Driver(library)
		inFile := slices.ContainsFunc(m.Loader.Entries, func(e icd.Entry) bool { return e.InFile() && !e.Ignored && e.Real == m.Stat(path).Real })
		switch {
		case m.Library(library).Defect != "" || inFile:
		case !m.Loader.ReadsFilenames:
			f := filenamesIgnored.Found("%s is named only in %s, which this loader ignores", filepath.Base(path), name).
				Seenf("%s=%s", name, m.Host.Env[name]).Seen(describeLoader(m.Loader)).Run(m.Register(path)...)
			found = append(found, revive(m, f, path))
		case driver != nil && len(m.DevicesOf(driver)) > 0:
			f := filenamesOnly.Found("%s is seen only through this loader and %s", m.DevicesOf(driver)[0].Name(), name).
				Seenf("%s=%s", name, m.Host.Env[name]).Seenf("no .icd file names %s", library).Seen(describeLoader(m.Loader))
			change := probe.Change{Driver: driver.File(), ListOnly: true}
			if other, exists := checks.First(m.OtherLoaders, func(l icd.Loader) bool { return l.LoadsDrivers() && !l.ReadsFilenames }); exists {
				f, change.Loader = f.Seenf("%s, which ignores the variable", describeLoader(other)), other.Path
			}
			found = append(found, f.Run(m.Register(path)...).Proved(m.Shows(change, m.DevicesOf(driver))))
		}
	}
	return found
}

var badDefaultPlatform = Rules.Add(checks.Rule{
	ID: "loader.default-platform", Severity: checks.Warning, Summary: "OCL_ICD_DEFAULT_PLATFORM names no platform with devices",
	Why:    "ocl-icd uses this index wherever a program passes no platform. Such programs fail when it is out of range or the platform is empty.",
	Advice: "Unset the variable.", Commands: []string{checks.Unset("OCL_ICD_DEFAULT_PLATFORM")},
})

func defaultPlatform(m *checks.Machine) []checks.Finding {
	value, set := m.Env("OCL_ICD_DEFAULT_PLATFORM")
	index, err := strconv.Atoi(strings.TrimLeft(value, " "))
	exists := func(p *worker.Platform) bool { return p.Number == fmt.Sprint(index) && len(p.Devices) > 0 }
	if !set || value == "" || m.Loader.Family != icd.OclICD || !m.AnyReachable() || err == nil && slices.ContainsFunc(m.Platforms, exists) {
		return nil
	}
	return []checks.Finding{badDefaultPlatform.Found("OCL_ICD_DEFAULT_PLATFORM=%s names no platform with devices", value)}
}

var badLayer = Rules.Add(checks.Rule{
	ID: "loader.layer", Severity: checks.Warning, Summary: "an OpenCL layer is missing or breaks programs",
	Why:    "Loaders put the libraries named in OPENCL_LAYERS, and in the .lay files of /etc/OpenCL/layers, between every program and its driver.",
	Advice: "Stop loading the layer.",
})

func layers(m *checks.Machine) (found []checks.Finding) {
	if m.Loader.Family != icd.OclICD && m.Loader.Family != icd.Khronos {
		return nil
	}
	named := checks.Filter(filepath.SplitList(m.Host.Env["OPENCL_LAYERS"]), func(s string) bool { return s != "" })
	files := m.Glob(cmp.Or(m.Host.Env["OPENCL_LAYER_PATH"], "/etc/OpenCL/layers") + "/*.lay")
	if change, failure, broken := brokenTogether(m); broken && len(named)+len(files) > 0 {
		change.Unset, change.Scratch = []string{"OPENCL_LAYERS"}, []string{"OPENCL_LAYER_PATH"}
		if mends(m.Try(change)) == checks.Proven {
			commands := checks.Map(files, m.Disable)
			if len(named) > 0 {
				commands = append(commands, checks.Unset("OPENCL_LAYERS"))
			}
			return []checks.Finding{badLayer.Found("a layer breaks OpenCL programs").Seen(failure).Seen(slices.Concat(named, files)...).
				Run(commands...).Proved(checks.Proven).As(checks.Error).Explaining(together, checks.NoDevice)}
		}
	}
	for _, layer := range named {
		if analysis := m.Library(layer); analysis.Defect != "" {
			found = append(found, badLayer.Found("OPENCL_LAYERS names %s, which is %s", layer, describeDefect(m, analysis)).Run(checks.Unset("OPENCL_LAYERS")))
		}
	}
	return found
}
