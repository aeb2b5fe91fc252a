package vc4

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/library"
)

// This file is about the installation of VC4C, VC4CL's compiler.

// compileFailure is what VC4CL returns when clang or the linker fails.
var compileFailure = []cl.Status{cl.CompileProgramFailure}

var noCompiler = rules.Add(checks.Rule{
	ID: "vc4.no-compiler", Severity: checks.Error,
	Summary: "VC4CL's compiler, VC4C, is not installed",
	Why:     "VC4CL links libVC4CC.so, which comes from a project of its own. No distribution packages it.",
	Advice:  "Build github.com/doe300/VC4C, and then in its build folder:",
	Actions: []checks.Action{checks.Manual("sudo make install && sudo ldconfig")},
	Codes:   []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{
		checks.Sure("libVC4CC.so").Where(`libVC4CC\.so[.\d]*: cannot open shared object file`),
	},
})

var compilerCheck = &checks.Check{
	Name: "compiler", Needs: checks.NeedsFiles, Rules: []*checks.Rule{noCompiler}, Run: missingCompiler,
}

func isCompiler(path string) bool { return strings.HasPrefix(filepath.Base(path), "libVC4CC.so") }

func missingCompiler(m *checks.Machine) []checks.Finding {
	if m.Running() && isLaterPi(m) { // hours of building would not help there
		return nil
	}
	return checks.Each(m, m.DriversOf(vc4cl), func(d *facts.Driver) []checks.Finding {
		if d.Loaded != "" {
			return nil
		}
		need, lacks := checks.First(m.Library(d.Name).Missing, func(need library.Need) bool {
			return isCompiler(need.Name) && need.Defect == library.Absent
		})
		// One that is merely off the search path is for the general checks.
		if !lacks || len(m.Installed([]string{need.Name})) > 0 {
			return nil
		}
		f := noCompiler.Finding().Seenf("%s needs %s, which is nowhere on this machine", d.File(), need.Name)
		return []checks.Finding{f.At(checks.Library.OfDriver(d))}
	})
}

var noClang = rules.Add(checks.Rule{
	ID: "vc4.clang", Severity: checks.Error,
	Summary: "the clang that VC4C was built with is missing or incomplete",
	Why: "VC4C runs clang and llvm-link from the paths that they had when it was built, " +
		"and needs clang's OpenCL headers. Without clang a build aborts the program with bad_optional_access. " +
		"A system upgrade can remove that release.",
	Advice: "Install that release of clang and LLVM, or build VC4C again with the one that is here.",
	Codes:  compileFailure,
	Messages: []checks.Message{
		checks.Sure("Error in precompilation").Where(`'opencl-c(-base)?\.h' file not found`),
		checks.Hint("Failed to find executable file for tool '"),
	},
})

var clangCheck = &checks.Check{Name: "clang", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{noClang}, Run: clang}

func clang(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.DriversOf(vc4cl), func(d *facts.Driver) []checks.Finding {
		if !slices.ContainsFunc(m.DevicesOf(d), cannotBuild) {
			return nil
		}
		tools := toolsOf(m, d)
		gone := checks.Filter(tools, func(tool string) bool { return isGone(m, tool) })
		headerErrors := noClang.Signs(m.OutputOf(d)...)

		f := noClang.Finding().At(checks.Setup.OfDriver(d))
		var packages string
		switch {
		case len(gone) > 0:
			f = f.Seenf("VC4C runs %s, which does not exist", strings.Join(gone, " and "))
			packages = strings.Join(checks.Map(gone, packageOf), " ")
		case len(headerErrors) > 0:
			f = f.Seen(headerErrors[0])
			packages = "--reinstall " + headerPackage(tools)
		default:
			return nil
		}
		return []checks.Finding{f.FixBy(checks.Install{{checks.Debian: packages}})}
	})
}

func cannotBuild(d facts.Device) bool {
	fresh := d.Outcome(battery.Fresh)
	return fresh.Call == "clBuildProgram" || (fresh.Fault != nil && fresh.Fault.Call.Function == "clBuildProgram")
}

var toolPath = regexp.MustCompile(`^/\S*/(clang|llvm-link)(-[\d.]+)?\x00`)

// toolsOf lists the paths of clang and llvm-link that are built into a driver's compiler.
func toolsOf(m *checks.Machine, d *facts.Driver) []string {
	compiler, linked := checks.First(m.Library(d.Name).Dependencies, isCompiler)
	if !linked {
		return nil
	}
	return m.Strings(compiler, toolPath)
}

// isGone is false where VC4C can fall back on the tool's plain name, which then has errors of its own.
func isGone(m *checks.Machine, tool string) bool {
	plainName := strings.TrimRight(filepath.Base(tool), "-.0123456789")
	return !m.Exists(tool) && !m.Exists("/usr/bin/"+plainName)
}

// packageOf is Debian's package for a tool: clang-14 for clang-14, and llvm for llvm-link.
func packageOf(tool string) string {
	return strings.Replace(filepath.Base(tool), "llvm-link", "llvm", 1)
}

// headerPackage is Debian's package with the headers of the clang among the tools.
func headerPackage(tools []string) string {
	for _, tool := range tools {
		if release, numbered := strings.CutPrefix(filepath.Base(tool), "clang-"); numbered {
			return "libclang-common-" + release + "-dev"
		}
	}
	return "clang"
}

var _ = rules.Add(checks.Rule{
	ID: "vc4.tmp", Severity: checks.Error,
	Summary:  "VC4C cannot write to /tmp",
	Why:      "It compiles through files in /tmp, a few megabytes of them, and does not read TMPDIR.",
	Advice:   "Make /tmp writable for everyone, and see that it has room. On a read-only system, mount a tmpfs there.",
	Actions:  []checks.Action{checks.Manual("ls -ld /tmp; df -h /tmp")},
	Codes:    compileFailure,
	Messages: []checks.Message{checks.Sure("Failed to create an unique temporary file")},
})
