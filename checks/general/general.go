// Package general holds the checks that are the same for every vendor.
package general

import (
	"path/filepath"

	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// Rules are this package's findings.
var Rules checks.Rules

// Checks are its checks, in no particular order.
var Checks = []*checks.Check{
	loaderCheck, developmentLinkCheck, shadowCheck, loaderVersionCheck, copiesCheck,
	folderCheck, filenamesCheck, defaultPlatformCheck, layerCheck,
	entryCheck, unregisteredCheck,
	libraryCheck, runtimeLibraryCheck, interposedCheck,
	kernelDriverCheck, nodeCheck, coverageCheck,
	messageCheck, kernelMessageCheck,
	driverCheck, entryPointCheck, droppedCheck, clashCheck,
	probeCheck, intermittentCheck, workGroupCheck, deviceCheck, busyCheck, anyDeviceCheck,
}

var noPlatform = []cl.Status{cl.PlatformNotFound}

const reportIt = "Send the driver's maker the report from: cldoctor check -o report.json"

// one is a check's result when it has a single finding.
func one(f checks.Finding) []checks.Finding { return []checks.Finding{f} }

// printed is a driver's output as evidence.
func printed(output string) []string {
	if output == "" {
		return nil
	}
	return []string{"the driver printed:", checks.Indent(output)}
}

// list is the elements of a variable that holds several, between colons.
func list(m *checks.Machine, variable string) []string {
	return checks.Filter(filepath.SplitList(m.Getenv(variable)), func(element string) bool { return element != "" })
}
