package mesa

import (
	"fmt"
	"path/filepath"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/packages"
)

// libclc is the library of OpenCL's built-in functions, which Rusticl links into every kernel.

var libclcRule = rules.Add(checks.Rule{
	ID:       "mesa.libclc",
	Severity: checks.Warning,
	Summary:  "Rusticl cannot load libclc",
	Why: "It needs libclc's SPIR-V files, spirv64-mesa3d-.spv among them. " +
		"They are missing, or a libclc that is newer than Mesa keeps them elsewhere.",
	Advice:   "Install the libclc that belongs to Mesa's LLVM.",
	Codes:    []cl.Status{cl.DeviceNotFound},
	Open:     true,
	Messages: []checks.Message{checks.Sure("Libclc failed to load")},
})

// libclcFiles are where distributions put it.
var libclcFiles = []string{
	"/usr/lib/clc/spirv64-mesa3d-.spv", "/usr/lib64/clc/spirv64-mesa3d-.spv", "/usr/share/clc/spirv64-mesa3d-.spv",
}

// packagedLibclc is the one that a package has installed, and that is still as it was.
func packagedLibclc(m *checks.Machine) (file packages.File, found bool) {
	m.Known(func() {
		files := m.Packaged(libclcFiles...)
		path, _ := checks.First(libclcFiles, func(path string) bool { return files[path].State == packages.Intact })
		file = files[path]
	})
	return file, file.Owned()
}

func libclcDoesNotLoad(m *checks.Machine, d *facts.Driver, signs []string) checks.Finding {
	f := libclcRule.Finding().Seen(signs...).At(checks.Setup.OfDriver(d))
	if restored, damaged := m.Restoring(f, libclcFiles...); damaged {
		return restored
	}
	if file, found := packagedLibclc(m); found {
		f = f.Seen(checks.Provenance(file.Path, file))
		return f.Fix("A libclc is installed and whole, so this Mesa may look for another, or in another place. " +
			"Take Mesa and libclc from one release of the system.")
	}
	return f.FixBy(installLibclc(m, d))
}

// installLibclc picks, on Debian, the release of the LLVM that Rusticl links.
func installLibclc(m *checks.Machine, d *facts.Driver) checks.Action {
	names := checks.Packages{
		checks.Fedora: "libclc", checks.Arch: "libclc", checks.SUSE: "libclc", checks.Alpine: "libclc",
	}
	for _, path := range m.Library(d.Name).Dependencies {
		name := filepath.Base(path)
		if release := checks.Release(name); strings.HasPrefix(name, "libLLVM") && len(release) > 0 {
			names[checks.Debian] = fmt.Sprint("libclc-", release[0])
		}
	}
	if names[checks.Debian] == "" { // Mesa links LLVM in a way that does not tell
		return checks.FindPackage(libclcFiles[0])
	}
	return checks.Install{names}
}

// unpatchedWarning is printed at every start, also where all kernels build, so alone it is no fault.
const unpatchedWarning = "Patched Mesa libclc not detected"

var unlinkedRule = rules.Add(checks.Rule{
	ID:       "mesa.libclc-unpatched",
	Severity: checks.Error,
	Summary:  "this libclc leaves built-in functions undefined, so Rusticl cannot link kernels that use them",
	Why: "LLVM 22's own libclc lacks a function that sin, cos, fma and others call, and from 26.1.5 on Mesa " +
		"refuses such kernels. Simpler ones build. Mesa keeps a patched libclc, and 26.2 warns where it finds another.",
	Advice: "Replace libclc's .spv files with those of Mesa's patched one: from an update of the distribution's " +
		"package, or from gitlab.freedesktop.org/karolherbst/mesa-libclc.",
	Codes:    []cl.Status{cl.BuildProgramFailure},
	InSource: true,
	Messages: []checks.Message{checks.Sure("nir_shader not fully linked")},
})

var unlinkedCheck = &checks.Check{
	Name: "libclc-unpatched", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{unlinkedRule}, Run: unlinked,
}

func unlinked(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.DevicesFrom(rusticl), func(device facts.Device) []checks.Finding {
		output := checks.OutputOn(device)
		signs := unlinkedRule.Signs(output...)
		if len(signs) == 0 {
			return nil
		}
		f := unlinkedRule.Finding().Seen(signs[0]).At(checks.Device.OfDevice(device))
		if d := m.Driver(device.Platform.Driver); d != nil {
			output = append(output, d.Output)
		}
		if strings.Contains(strings.Join(output, "\n"), unpatchedWarning) {
			f = f.Seen("Rusticl warns: " + unpatchedWarning)
		} else {
			f = f.Known(checks.Inferred)
		}
		if file, found := packagedLibclc(m); found {
			f = f.Seen(checks.Provenance(file.Path, file))
		}
		return []checks.Finding{f}
	})
}
