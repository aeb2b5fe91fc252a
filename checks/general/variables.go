package general

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
)

// Variables are those that steer loaders, the dynamic linker and caches.
var Variables = []string{
	"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OCL_ICD_PLATFORM_SORT", "OCL_ICD_DEFAULT_PLATFORM",
	"OCL_ICD_ASSUME_ICD_EXTENSION", "OCL_ICD_DEBUG", "OCL_ICD_ENABLE_TRACE",
	"OPENCL_VENDOR_PATH", "OPENCL_LAYERS", "OPENCL_LAYER_PATH",
	"LD_LIBRARY_PATH", "LD_PRELOAD", "GLIBC_TUNABLES", "CONDA_PREFIX", "HOME", "XDG_CACHE_HOME",
}

var variableHides = Rules.Add(checks.Rule{
	ID: "loader.variable", Severity: checks.Warning,
	Summary: "a variable points the loader away from the installed drivers",
	Why: "OCL_ICD_VENDORS and OPENCL_VENDOR_PATH replace the loader's folder; they do not add to it. ocl-icd " +
		"also takes one .icd file or library. Khronos loaders take only a folder, and old ones need a slash at " +
		"its end. sudo drops the variable, which looks like a permission problem.",
	Advice: "Unset the variable, here and wherever it is set.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

var otherFolder = Rules.Add(checks.Rule{
	ID: "loader.other-folder", Severity: checks.Warning, Usual: true,
	Summary: "the loader does not read /etc/OpenCL/vendors",
	Why: "The loaders of conda, Nix and cluster software stacks read a folder of their own, and miss the drivers " +
		"that the system has registered.",
	Advice: "Point the loader at the system's folder.",
	Codes:  []cl.Status{cl.PlatformNotFound},
})

var folderUnreadable = Rules.Add(checks.Rule{
	ID: "loader.folder-unreadable", Severity: checks.Warning,
	Summary: "the vendors folder cannot be read",
	Why:     "A folder that was created under a strict umask hides every driver from all but root.",
	Advice:  "Let everyone read it.",
	Codes:   []cl.Status{cl.PlatformNotFound},
})

var folderCheck = &checks.Check{
	Name: "vendors-folder", Needs: checks.NeedsFiles, Run: vendorsFolder,
	Rules: []*checks.Rule{variableHides, otherFolder, folderUnreadable},
}

// vendorsFolder finds out whether the loader looks where the drivers are registered.
func vendorsFolder(m *checks.Machine) []checks.Finding {
	l := m.Loader
	allRegistrations := m.Own(checks.Registration)
	switch {
	case !l.LoadsDrivers():
		return nil
	case l.ReadsError == host.Denied:
		f := folderUnreadable.Found("%s cannot be read", l.Reads).At(allRegistrations...)
		return one(f.FixBy(checks.MakeReadable{filepath.Dir(l.Reads), l.Reads}))
	case l.NeedsSlash:
		f := variableHides.Found("this loader finds nothing unless %s ends in a slash", l.Variable).At(allRegistrations...)
		f = f.Seenf("%s=%s", l.Variable, l.Reads).Seen(describeLoader(l))
		return one(m.Prove(f.Fix("Add the slash.", checks.Set{l.Variable: l.Reads + "/"}), m.NewDevice()))
	case l.Variable != "":
		f := variableHides.Found("%s hides the drivers in %s", l.Variable, l.Folder).Seenf("%s=%s", l.Variable, l.Reads)
		if l.ReadsError != "" {
			f = f.Seenf("%s cannot read that as a folder (%s)", l.Family.Description(), l.ReadsError)
		}
		set := checks.Filter([]string{"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"}, func(name string) bool { return m.IsSet(name) })
		found := hiding(m, f.FixBy(checks.Unset(set)), l.Folder)
		if found == nil && l.ReadsError == host.NotFound && !m.AnyReachable() {
			f = f.Titled("%s names %s, which does not exist", l.Variable, l.Reads).At(checks.Registration.OfFile(l.Reads))
			return one(f.Fix("Point it at the folder that holds the driver's .icd file. " +
				"Or unset it, and register or install a driver: " + l.Folder + " has none."))
		}
		return found
	case l.Folder != icd.SystemFolder:
		f := otherFolder.Found("the loader reads %s and not %s", l.Folder, icd.SystemFolder).Seen(describeLoader(l))
		if m.InConda(l.Path) {
			f = f.Advise("To keep the environment's own drivers too: conda install -c conda-forge ocl-icd-system")
		}
		return hiding(m, f.FixBy(checks.Set{"OCL_ICD_VENDORS": icd.SystemFolder + "/"}), icd.SystemFolder)
	}
	return nil
}

// hiding completes a finding about the drivers in folder. Narrowing the
// choice is only a fault when a device is lost that the machine needs.
func hiding(m *checks.Machine, f checks.Finding, folder string) []checks.Finding {
	hidden := missingFrom(m.Loader.Registry, m.Registry(folder))
	if len(hidden) == 0 {
		return nil
	}
	var missed []checks.Part
	for _, entry := range hidden {
		f = f.Seenf("not loaded: %s", entry.Source)
		if m.WorthTrying(m.KindOfLibrary(entry.Library)) {
			missed = append(missed, m.RegistrationOf(entry.Library))
		}
	}
	if missed == nil {
		f.Remedy.Text = "If that is not meant: " + strings.ToLower(f.Remedy.Text[:1]) + f.Remedy.Text[1:]
		return one(f.As(checks.Info))
	}
	// Whoever has chosen a driver wants to know first why that one fails.
	fails := func(d *facts.Driver) bool { return d.Path != "" && (d.LoadError != "" || m.DriverFails(d)) }
	if slices.ContainsFunc(m.Drivers, fails) {
		return one(m.Prove(f.RemarkOn(missed...), m.NewDevice()))
	}
	return one(m.Prove(f.At(missed...), m.NewDevice()))
}

var filenamesIgnored = Rules.Add(checks.Rule{
	ID: "loader.filenames-ignored", Severity: checks.Warning,
	Summary: "this loader ignores OCL_ICD_FILENAMES",
	Why:     "Only Khronos loaders read OCL_ICD_FILENAMES. ocl-icd, which most distributions ship, does not.",
	Advice:  "Register the driver with a file, which every loader reads.",
	Codes:   []cl.Status{cl.PlatformNotFound},
})

var filenamesOnly = Rules.Add(checks.Rule{
	ID: "loader.filenames-only", Severity: checks.Warning,
	Summary: "a driver depends on one loader and a variable",
	Why: "The driver is named only in OCL_ICD_FILENAMES. A program that gets ocl-icd, or that loses the variable " +
		"under sudo, ssh or a service manager, silently goes without it.",
	Advice: "Register the driver with a file, which every loader reads.",
})

var filenamesCheck = &checks.Check{
	Name: "filenames", Needs: checks.NeedsFiles, Run: filenames,
	Rules: []*checks.Rule{filenamesIgnored, filenamesOnly},
}

const filenamesVariable = "OCL_ICD_FILENAMES"

func filenames(m *checks.Machine) []checks.Finding {
	if !m.Loader.LoadsDrivers() {
		return nil
	}
	return checks.Each(m, list(m, filenamesVariable), func(name string) []checks.Finding {
		analysis, driver := m.Library(name), m.Driver(name)
		inFile := slices.ContainsFunc(m.Loader.Entries, func(e icd.Entry) bool {
			return e.InFile() && !e.Ignored && e.Real == m.Stat(analysis.Path).Real
		})
		setting, register := filenamesVariable+"="+m.Getenv(filenamesVariable), checks.Register{Library: analysis.Path}
		switch {
		case analysis.Defect != "" || inFile:
		case !m.Loader.ReadsFilenames:
			f := filenamesIgnored.Found("%s is named only in %s, which this loader ignores",
				filepath.Base(analysis.Path), filenamesVariable)
			return one(registering(m, f.Seen(setting, describeLoader(m.Loader)).FixBy(register), analysis.Path))
		case driver != nil && len(m.DevicesOf(driver)) > 0:
			devices := m.DevicesOf(driver)
			f := filenamesOnly.Found("%s is seen only through this loader and %s", devices[0].Name(), filenamesVariable)
			f = f.Seen(setting).Seenf("no .icd file names %s", name).Seen(describeLoader(m.Loader))
			return one(withoutFilenames(m, f.FixBy(register), devices))
		}
		return nil
	})
}

// withoutFilenames tries a remedy as a program would meet it that lacks the variable, or has a loader that ignores it.
func withoutFilenames(m *checks.Machine, f checks.Finding, devices []facts.Device) checks.Finding {
	goal := m.Lists(devices).ListOnly()
	other, exists := checks.First(m.OtherLoaders, func(l icd.Loader) bool { return l.LoadsDrivers() && !l.ReadsFilenames })
	if exists {
		f = f.Seenf("%s, which ignores the variable", describeLoader(other))
		goal.Start.Loader = other.Path
	} else {
		goal.Start.Unset = []string{filenamesVariable}
	}
	return m.Prove(f, goal)
}

var badDefaultPlatform = Rules.Add(checks.Rule{
	ID: "loader.default-platform", Severity: checks.Warning,
	Summary: "OCL_ICD_DEFAULT_PLATFORM names no platform with devices",
	Why: "ocl-icd uses this index wherever a program passes no platform. Such programs fail when it is out of " +
		"range or the platform is empty.",
	Advice:  "Unset the variable.",
	Actions: []checks.Action{checks.Unset{"OCL_ICD_DEFAULT_PLATFORM"}},
})

var defaultPlatformCheck = &checks.Check{
	Name: "default-platform", Needs: checks.NeedsDrivers, Run: defaultPlatform,
	Rules: []*checks.Rule{badDefaultPlatform},
}

func defaultPlatform(m *checks.Machine) []checks.Finding {
	value := m.Getenv("OCL_ICD_DEFAULT_PLATFORM")
	if value == "" || m.Loader.Family != icd.OclICD || !m.AnyReachable() {
		return nil
	}
	index, err := strconv.Atoi(strings.TrimLeft(value, " "))
	chosen := func(p *facts.Platform) bool { return p.Number == strconv.Itoa(index) && len(p.Devices) > 0 }
	if err == nil && slices.ContainsFunc(m.Platforms, chosen) {
		return nil
	}
	return one(badDefaultPlatform.Found("OCL_ICD_DEFAULT_PLATFORM=%s names no platform with devices", value))
}
