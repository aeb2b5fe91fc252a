// Package apps holds what is known of single applications, one file each, and the checks that read it.
package apps

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// App is an application that uses OpenCL.
type App struct {
	Name string
	// Units are the systemd services, Flatpaks the IDs and Snaps the names under which it is installed.
	Units, Flatpaks, Snaps []string
	// Files has shell patterns for the names of its programs and libraries. A process that has one is this application.
	Files []string
	// KernelCache has shell patterns for the files in which it keeps compiled kernels. See CacheFiles.
	KernelCache []string

	// Variables, Options and Libraries are what run records for Switches. The last two are shell patterns,
	// and one for an option has a blank if the next argument belongs to it.
	Variables, Options, Libraries []string
	// Switches lists the settings that keep it from devices as things are.
	Switches func(*checks.Machine) []Switch
	// Needs are what it demands of a device.
	Needs []Need
	// Remembers means that it saves a switch for each device.
	Remembers bool
	// Insists means that it fails without a device, where others go on with the processor.
	Insists bool
}

// Switch is a setting that keeps an application from devices.
type Switch struct {
	// Finding names the setting, and says how to change it.
	checks.Finding
	// Bars reports whether it rules out a device. It is nil if OpenCL is off altogether.
	Bars func(facts.Device) bool
	// Saved means that it is in a settings file, and so holds for every run.
	Saved bool
}

// Need is one thing that an application demands of a device.
type Need struct {
	Rule *checks.Rule
	// What follows "it needs".
	What string
	// Property is the device's or its platform's answer that decides.
	Property string
	Lacking  func(facts.Device) bool
	// Advice, if set, replaces the rule's.
	Advice string
	// Late is set if the application opens such a device all the same. It reports whether a run ended as it then does.
	Late func(*facts.Run) bool
}

// All lists them.
var All = []*App{BOINC, Darktable, FFmpeg, FoldingAtHome, Hashcat, Jellyfin, OpenCV, PyOpenCL, Resolve}

// Rules are this package's findings.
var Rules checks.Rules

// Of lists the applications that were seen in a run's processes.
func Of(run *facts.Run) []*App {
	return checks.Filter(All, func(a *App) bool { return loaded(run, a.Files...) })
}

func loaded(run *facts.Run, patterns ...string) bool {
	return slices.ContainsFunc(run.Files, func(name string) bool { return host.Matches(name, patterns...) })
}

// Sought is what run must record of a process for all the applications.
func Sought() (files, options, variables []string) {
	for _, a := range All {
		files = slices.Concat(files, a.Files, a.Libraries)
		options = append(options, a.Options...)
		variables = append(variables, a.Variables...)
	}
	return files, options, variables
}
