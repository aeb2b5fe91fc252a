package vivante

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/library"
)

var underlinkedRule = rules.Add(checks.Rule{
	ID: "vivante.underlinked", Severity: checks.Error, Summary: "Vivante's libOpenCL needs libGAL, and does not link it",
	Why: "In old releases libOpenCL.so is the driver itself, and leaves its gc* symbols for the program to supply. " +
		"dlopen fails, and wrappers turn that into \"OpenCL library not found\".",
	Advice: "Link with -lOpenCL -Wl,--no-as-needed -lGAL. A program that uses dlopen must open libGAL.so with RTLD_GLOBAL first. " +
		"For an existing binary, preload it.",
	Messages: []checks.Message{
		checks.Sure("undefined symbol: gc").Where(`libOpenCL.*undefined symbol: gc(o[A-Z]|[A-Z]{3})`),
		checks.Sure("undefined reference to ").Where("undefined reference to .gc(o[A-Z]|[A-Z]{3})"),
	},
})

var mismatch = rules.Add(checks.Rule{
	ID: "vivante.version-mismatch", Severity: checks.Error, Summary: "Vivante's libraries and galcore come from different releases",
	Why:      "Some builds demand that they agree down to the build number, and others do not compare at all. Some builds print the same number twice; the message itself is the evidence.",
	Advice:   "Take the kernel driver and all libraries from one BSP release. In Yocto, give imx-gpu-viv and kernel-module-imx-gpu-viv the same version.",
	Messages: []checks.Message{checks.Sure("HAL user version"), checks.Sure("HAL kernel version")},
	Codes:    []cl.Status{cl.PlatformNotFound},
})

// underlinkedSymbols lists, for each driver that has them, the gc* symbols that nothing defines.
func underlinkedSymbols(m *checks.Machine) map[*probe.Driver]library.Unresolved {
	all := map[*probe.Driver]library.Unresolved{}
	for _, d := range m.Drivers {
		if d.LoadError == "" && d.StrictError == "" && m.Running() {
			continue
		}
		for _, unresolved := range m.Library(d.Name).Undefined {
			if slices.ContainsFunc(unresolved.Symbols, func(symbol string) bool { return strings.HasPrefix(symbol, "gco") }) {
				all[d] = unresolved
			}
		}
	}
	return all
}

func isGAL(path string) bool { return strings.HasPrefix(filepath.Base(path), "libGAL") }

func underlinked(m *checks.Machine) (found []checks.Finding) {
	symbols := underlinkedSymbols(m)
	for _, d := range m.Drivers {
		unresolved, lacking := symbols[d]
		if !lacking {
			continue
		}
		f := underlinkedRule.Found("%s needs libGAL, and does not link it", unresolved.Library)
		definers := m.Definers(unresolved, filepath.Dir(unresolved.Library), "galcore")
		paths, defined := checks.Map(definers, func(d library.Definer) string { return d.Path }), 0
		for _, definer := range definers {
			f, defined = f.Seenf("%s defines %d of its %d undefined symbols", definer.Path, definer.Defines, len(unresolved.Symbols)), defined+definer.Defines
		}
		switch {
		case defined < len(unresolved.Symbols) && (len(paths) > 0 || slices.ContainsFunc(m.Library(d.Name).Dependencies, isGAL)):
			f = mismatch.Found("Vivante's libraries come from different releases").Seenf("%s needs symbols that no libGAL here has", unresolved.Library)
		case len(paths) == 0:
			f = f.Seen("no library here defines its gc* symbols").Fix("Install libGAL.so from the same BSP release. In Yocto that is libgal-imx.")
		default:
			change, command := m.Prepending(checks.About(d), "LD_PRELOAD", paths...)
			f = f.Run(command).Proved(m.Shows(change, m.DevicesOf(d))).Seen(checks.Indent(m.Try(change).Output))
		}
		found = append(found, f.Seen(d.LoadError, d.StrictError).Explaining(m.Stack()...).Explaining(m.Behind(d)...).Explaining(checks.OfLibrary(d.Name)))
	}
	return found
}

var (
	libraryVersion = regexp.MustCompile(`\$VERSION\$\d+\.\d+\.\d+[^$]*\$`)
	kernelVersion  = regexp.MustCompile(`\d+\.\d+\.\d+\S*`)
)

// build reduces a version to its first three numbers and its last.
func build(version string) []int {
	numbers := checks.Release(version)
	if len(numbers) < 4 {
		return nil
	}
	return append(numbers[:3:3], numbers[len(numbers)-1])
}

var complaint = regexp.MustCompile(`HAL kernel version`)

// comparesVersions reports whether a libGAL has the message for another galcore. NXP's 6.4.3 has not.
func comparesVersions(m *checks.Machine, path string) (compares bool) {
	known := m.Optionally(func() { compares = len(m.Strings(path, complaint)) > 0 })
	return compares || !known
}

func versions(m *checks.Machine) []checks.Finding {
	if slices.ContainsFunc(m.DevicesFrom(runtime), func(d probe.Device) bool { return d.RunsKernels() || !m.Failing(d) }) {
		return nil
	}
	var said []string
	for _, trial := range m.Trials {
		said = append(said, mismatch.Heard(trial.Output)...)
	}
	kernel := kernelVersion.FindString(strings.Join(append(m.KernelLog("Galcore version"), m.Read("/sys/kernel/debug/gc/version").Text, m.First("/sys/bus/platform/drivers/galcore/*/version")), "\n"))
	if path := m.Resolve("libGAL.so"); path != "" && comparesVersions(m, path) {
		for _, version := range m.Strings(path, libraryVersion) {
			if build(kernel) != nil && build(version) != nil && !slices.Equal(build(kernel), build(version)) {
				said = append(said, path+" is "+strings.Trim(strings.TrimPrefix(version, "$VERSION"), "$"), "galcore is "+kernel)
			}
		}
	}
	if len(said) == 0 {
		return nil
	}
	return []checks.Finding{mismatch.Holds().Seen(slices.Compact(said)...).Explaining(m.Stack()...)}
}
