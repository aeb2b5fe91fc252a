package vc4

import (
	"path/filepath"
	"regexp"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// Where `make install` puts the standard library's headers, and where VC4C looks for its bitcode.
const (
	usualHeaders = "/usr/local/include/vc4cl-stdlib"
	usualBitcode = "/usr/local/share/vc4cc"
)

var badStdlib = rules.Add(checks.Rule{
	ID: "vc4.stdlib", Severity: checks.Error,
	Summary: "VC4CL's standard library is missing, not precompiled, or stale",
	Why: "The compiler needs the headers of VC4CLStdLib, and VC4CLStdLib.bc compiled from them by the same clang. " +
		"They are missing, only in another user's home, or from before an upgrade. Builds then return -15.",
	Advice:  "Precompile it for all users.",
	Actions: []checks.Action{precompile(usualHeaders, usualBitcode)},
	Codes:   compileFailure,
	Messages: []checks.Message{
		checks.Sure("VC4CL standard library file not found"),
		checks.Sure("VC4CLStdLib.bc").Where(`(?i)error(:|\s+loading)`),
	},
})

var stdlibCheck = &checks.Check{
	Name: "stdlib", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{badStdlib}, Run: stdlib,
}

func stdlib(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.DriversOf(vc4cl), func(d *facts.Driver) []checks.Finding {
		signs := badStdlib.Signs(m.OutputOf(d)...)
		if len(signs) == 0 || !m.DriverFails(d) {
			return nil
		}
		return []checks.Finding{stdlibFault(m, signs[0]).At(checks.Setup.OfDriver(d))}
	})
}

var (
	refusedBitcode  = regexp.MustCompile(`(/[^\s':=]*)/VC4CLStdLib\.bc`)
	searchedFolders = regexp.MustCompile(`provided paths: (.*)`)
)

// stdlibFault tells the three faults apart, by the folders that the compiler's message names.
func stdlibFault(m *checks.Machine, message string) checks.Finding {
	f := badStdlib.Finding().Seen(message)
	hasHeaders := func(folder string) bool {
		return m.Exists(mainHeader(folder)) && m.Exists(filepath.Join(folder, "defines.h"))
	}

	if refused := refusedBitcode.FindStringSubmatch(message); refused != nil {
		folder, headers := filepath.Clean(refused[1]), usualHeaders
		if hasHeaders(folder) {
			headers = folder
		}
		f = f.Titled("VC4CL's precompiled standard library is damaged, or of another LLVM")
		return f.Fix("Precompile it again.", precompile(headers, folder))
	}
	searched := searchedFolders.FindStringSubmatch(message)
	if searched == nil {
		return f
	}
	if headers, found := checks.First(strings.Split(searched[1], ", "), hasHeaders); found {
		return f.Titled("VC4CL's standard library is not precompiled").FixBy(precompile(headers, usualBitcode))
	}
	f = f.Titled("the headers of VC4CL's standard library are not installed")
	return f.Fix("Get github.com/doe300/VC4CLStdLib, and then in its folder:",
		checks.Manual("cmake -B build && sudo make -C build install"), precompile(usualHeaders, usualBitcode))
}

func mainHeader(folder string) string { return filepath.Join(folder, "VC4CLStdLib.h") }

// precompile makes the bitcode in one folder from the headers in another.
func precompile(headers, bitcode string) checks.Action {
	output := strings.TrimSuffix(bitcode, "/") + "/"
	return checks.Manual("sudo vc4c --quiet --precompile-stdlib -o %s %s", output, mainHeader(headers))
}
