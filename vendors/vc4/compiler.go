package vc4

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/library"
)

// This file is about the installation of VC4C, VC4CL's compiler.

// compileFailure is what VC4CL returns when clang or the linker fails.
var compileFailure = []cl.Status{-15}

var noCompiler = rules.Add(checks.Rule{
	ID: "vc4.no-compiler", Severity: checks.Error, Summary: "VC4CL's compiler, VC4C, is not installed",
	Why:      "VC4CL links libVC4CC.so, which comes from a project of its own. No distribution packages it.",
	Advice:   "Build github.com/doe300/VC4C, and then in its build folder:",
	Commands: []string{"sudo make install && sudo ldconfig"}, Codes: []cl.Status{cl.PlatformNotFound},
	Messages: []checks.Message{checks.Sure("libVC4CC.so").Where(`libVC4CC\.so[.\d]*: cannot open shared object file`)},
})

func isCompiler(path string) bool { return strings.HasPrefix(filepath.Base(path), "libVC4CC.so") }

func missingCompiler(m *checks.Machine) (found []checks.Finding) {
	for _, d := range checks.Filter(m.DriversOf(vc4cl), func(d *probe.Driver) bool { return d.Loaded == "" }) {
		need, lacks := checks.First(m.Library(d.Name).Missing, func(need library.Need) bool {
			return isCompiler(need.Name) && need.Defect == library.Absent
		})
		if lacks && len(m.Find([]string{need.Name})) == 0 {
			f := noCompiler.Holds().Seenf("%s needs %s, which is nowhere on this machine", d.File(), need.Name)
			found = append(found, f.Explaining(m.Behind(d)...).Explaining(checks.OfLibrary(d.Name)))
		}
	}
	return found
}

var noClang = rules.Add(checks.Rule{
	ID: "vc4.clang", Severity: checks.Error, Summary: "the clang that VC4C was built with is missing or incomplete",
	Why: "VC4C runs clang and llvm-link from the paths that they had when it was built, and needs clang's OpenCL headers. " +
		"Without clang a build aborts the program with bad_optional_access. A system upgrade can remove that release.",
	Advice: "Install that release of clang and LLVM, or build VC4C again with the one that is here.", Codes: compileFailure,
	Messages: []checks.Message{
		checks.Sure("Error in precompilation").Where(`'opencl-c(-base)?\.h' file not found`),
		checks.Hint("Failed to find executable file for tool '"),
	},
})

var toolPath = regexp.MustCompile(`^/\S*/(clang|llvm-link)(-[\d.]+)?\x00`)

// packageOf is Debian's package for a tool: clang-14 for clang-14, and llvm for llvm-link.
func packageOf(tool string) string {
	return strings.Replace(filepath.Base(tool), "llvm-link", "llvm", 1)
}

func cannotBuild(m *checks.Machine, d *probe.Driver) bool {
	return slices.ContainsFunc(m.DevicesOf(d), func(device probe.Device) bool {
		fresh := device.Outcome(battery.Fresh)
		return fresh.Call == "clBuildProgram" || (fresh.Fault != nil && fresh.Fault.Call.Function == "clBuildProgram")
	})
}

func clang(m *checks.Machine) (found []checks.Finding) {
	for _, d := range checks.Filter(m.DriversOf(vc4cl), func(d *probe.Driver) bool { return cannotBuild(m, d) }) {
		var tools []string
		if compiler, linked := checks.First(m.Library(d.Name).Dependencies, isCompiler); linked {
			tools = m.Strings(compiler, toolPath)
		}
		// It falls back on the plain name, which then has errors of its own.
		gone := checks.Filter(tools, func(tool string) bool {
			return !m.Exists(tool) && !m.Exists("/usr/bin/"+strings.TrimRight(filepath.Base(tool), "-.0123456789"))
		})
		f, packages := noClang.Holds().Explaining(m.Behind(d)...), checks.Map(gone, packageOf)
		switch headers := noClang.Heard(m.Said(d)...); {
		case len(gone) > 0:
			f = f.Seenf("VC4C runs %s, which does not exist", strings.Join(gone, " and "))
		case len(headers) > 0:
			f, packages = f.Seen(headers[0]), []string{"--reinstall", headerPackage(tools)}
		default:
			continue
		}
		found = append(found, f.Run(m.Install(checks.Packages{checks.Debian: strings.Join(packages, " ")})...))
	}
	return found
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

const usualHeader = "/usr/local/include/vc4cl-stdlib/VC4CLStdLib.h"

func precompile(header, folder string) string {
	return checks.Sudo("vc4c --quiet --precompile-stdlib -o", strings.TrimSuffix(folder, "/")+"/", header)
}

var badStdlib = rules.Add(checks.Rule{
	ID: "vc4.stdlib", Severity: checks.Error, Summary: "VC4CL's standard library is missing, not precompiled, or stale",
	Why: "The compiler needs the headers of VC4CLStdLib, and VC4CLStdLib.bc compiled from them by the same clang. " +
		"They are missing, only in another user's home, or from before an upgrade. Builds then return -15.",
	Advice: "Precompile it for all users.", Commands: []string{precompile(usualHeader, "/usr/local/share/vc4cc")}, Codes: compileFailure,
	Messages: []checks.Message{
		checks.Sure("VC4CL standard library file not found"), checks.Sure("VC4CLStdLib.bc").Where(`(?i)error(:|\s+loading)`),
	},
})

var (
	searchedFolders = regexp.MustCompile(`provided paths: (.*)`)
	refusedBitcode  = regexp.MustCompile(`(/[^\s':=]*)/VC4CLStdLib\.bc`)
)

func stdlib(m *checks.Machine) (found []checks.Finding) {
	for _, d := range checks.Filter(m.DriversOf(vc4cl), m.Ailing) {
		said := badStdlib.Heard(m.Said(d)...)
		if len(said) == 0 {
			continue
		}
		f := badStdlib.Holds().Seen(said[0]).Explaining(m.Behind(d)...)
		headerIn := func(folder string) string { return filepath.Join(folder, "VC4CLStdLib.h") }
		hasHeaders := func(folder string) bool {
			return m.Exists(headerIn(folder)) && m.Exists(filepath.Join(folder, "defines.h"))
		}

		if refused := refusedBitcode.FindStringSubmatch(said[0]); refused != nil {
			folder, header := filepath.Clean(refused[1]), usualHeader
			if hasHeaders(folder) {
				header = headerIn(folder)
			}
			f.Title = "VC4CL's precompiled standard library is damaged, or of another LLVM"
			f = f.Fix("Precompile it again.", precompile(header, folder))
		} else if searched := searchedFolders.FindStringSubmatch(said[0]); searched != nil {
			if folder, exists := checks.First(strings.Split(searched[1], ", "), hasHeaders); exists {
				f.Title = "VC4CL's standard library is not precompiled"
				f = f.Run(precompile(headerIn(folder), "/usr/local/share/vc4cc"))
			} else {
				f.Title = "the headers of VC4CL's standard library are not installed"
				f = f.Fix("Get github.com/doe300/VC4CLStdLib, and then in its folder:",
					append([]string{"cmake -B build && sudo make -C build install"}, f.Remedy.Commands...)...)
			}
		}
		found = append(found, f)
	}
	return found
}

var _ = rules.Add(checks.Rule{
	ID: "vc4.tmp", Severity: checks.Error, Summary: "VC4C cannot write to /tmp",
	Why:    "It compiles through files in /tmp, a few megabytes of them, and does not read TMPDIR.",
	Advice: "Make /tmp writable for everyone, and see that it has room. On a read-only system, mount a tmpfs there.", Codes: compileFailure,
	Commands: []string{"ls -ld /tmp; df -h /tmp"},
	Messages: []checks.Message{checks.Sure("Failed to create an unique temporary file")},
})
