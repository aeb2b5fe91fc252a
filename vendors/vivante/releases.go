package vivante

import (
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

var mismatch = rules.Add(checks.Rule{
	ID: "vivante.version-mismatch", Severity: checks.Error,
	Summary: "Vivante's libraries and galcore come from different releases",
	Why: "Some builds demand that they agree down to the build number, and others do not compare at all. " +
		"Some builds print the same number twice; the message itself is the evidence.",
	Advice: "Take the kernel driver and all libraries from one BSP release. " +
		"In Yocto, give imx-gpu-viv and kernel-module-imx-gpu-viv the same version.",
	Messages: []checks.Message{checks.Sure("HAL user version"), checks.Sure("HAL kernel version")},
	Codes:    []cl.Status{cl.PlatformNotFound},
})

var releasesCheck = &checks.Check{
	Name: "releases", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{mismatch}, Run: releases,
}

func releases(m *checks.Machine) []checks.Finding {
	works := func(d facts.Device) bool { return d.RunsKernels() || !m.DeviceFails(d) }
	if slices.ContainsFunc(m.DevicesFrom(runtime), works) {
		return nil
	}
	complaints := printedInTrials(m, mismatch)
	for _, d := range m.DriversOf(runtime) {
		if len(complaints) == 0 {
			complaints = mismatch.Signs(m.OutputOf(d)...)
		}
	}
	differences := differingVersions(m)
	if len(complaints) == 0 && len(differences) == 0 {
		return nil
	}
	f := mismatch.Finding().Seen(complaints...).Seen(differences...)
	if len(complaints) == 0 {
		f = f.Known(checks.Inferred)
	}
	// 4.6.9 goes on after its complaint, and crashes at the first buffer. A device that only
	// a trial saw depends on no other part, so it must be named for that crash to fold.
	inTrials := checks.Filter(m.DevicesFrom(runtime), func(d facts.Device) bool { return d.Trial != nil })
	f = f.At(checks.Setup.OfKind(runtime))
	return []checks.Finding{f.At(checks.Map(inTrials, checks.Device.OfDevice)...)}
}

var (
	libraryVersion = regexp.MustCompile(`\$VERSION\$\d+\.\d+\.\d+[^$]*\$`)
	kernelVersion  = regexp.MustCompile(`\d+\.\d+\.\d+\S*`)
	complaint      = regexp.MustCompile(`HAL kernel version`)
)

// differingVersions words the versions of libGAL and galcore, if they differ and libGAL minds that.
func differingVersions(m *checks.Machine) []string {
	kernel := galcoreVersion(m)
	path := m.Resolve("libGAL.so")
	if build(kernel) == nil || path == "" || !comparesVersions(m, path) {
		return nil
	}
	for _, mark := range m.Strings(path, libraryVersion) {
		version := strings.Trim(strings.TrimPrefix(mark, "$VERSION"), "$")
		if build(version) != nil && !slices.Equal(build(version), build(kernel)) {
			return []string{path + " is " + version, "galcore is " + kernel}
		}
	}
	return nil
}

// galcoreVersion is "" if the kernel does not tell it.
func galcoreVersion(m *checks.Machine) string {
	texts := append(m.KernelLog("Galcore version"),
		m.Read("/sys/kernel/debug/gc/version").Text,
		m.FirstLine("/sys/bus/platform/drivers/galcore/*/version"),
	)
	return kernelVersion.FindString(strings.Join(texts, "\n"))
}

// comparesVersions reports whether a libGAL has the message for another galcore. NXP's 6.4.3 has not.
func comparesVersions(m *checks.Machine, path string) bool {
	var messages []string
	known := m.Known(func() { messages = m.Strings(path, complaint) })
	return len(messages) > 0 || !known
}

// build reduces a version to its first three numbers and its last, so that 6.4.11.p3.1049711 is 6.4.11:1049711.
func build(version string) []int {
	numbers := checks.Release(version)
	if len(numbers) < 4 {
		return nil
	}
	return []int{numbers[0], numbers[1], numbers[2], numbers[len(numbers)-1]}
}
