// Package general holds the checks that are the same for every vendor.
package general

import "cldoctor/checks"

// Rules are this package's findings.
var Rules checks.Rules

// Files are the checks that need only files, and so work on a tree that is not running.
var Files = []checks.Check{
	NoLoader, developmentLink, shadowedLoader, loaderSymbols, icdFiles, hiddenDrivers, filenamesVariable,
	otherLoaders, foreignLibraries, libraries, unregistered,
}

// Causes follow Files on a running machine.
var Causes = []checks.Check{
	defaultPlatform, layers, companions, kernelHeard, kernelDrivers, nodes, heard, notICD, dropped, clash,
}

// Glance is for a mere listing, which says that something is wrong and leaves the why to check.
var Glance = []checks.Check{NoLoader, driverFaults, emptyList}

// Symptoms come last, so that they fold under whatever explains them.
var Symptoms = []checks.Check{driverFaults, intermittentFailures, failedProbes, unusable, workGroups, limits, unusedHardware, NoDevice}
