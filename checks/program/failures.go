package program

import (
	"slices"
	"strings"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Need is how much of the machine must be tested to explain a failure.
type Need int

// The needs.
const (
	// Nothing means that the record says it all, or that testing could do harm.
	Nothing Need = iota
	// Compiler is one new kernel on the device that the program used.
	Compiler
	// Device is the whole battery on that device.
	Device
	// Machine is all that `cldoctor check` does, since the program never got as far as a device.
	Machine
)

// NeedOf says what to test after a failure.
func NeedOf(failure facts.Failure) Need {
	switch {
	case failure.Hung(), ownMistake(failure) != nil:
		return Nothing
	case looksForDevices(failure), failure.Device == "" && !failure.Forked:
		return Machine
	case failure.Build != nil:
		return Compiler
	case failure.Fault != nil, isLate(failure), opensDevice(failure):
		return Device
	case refusedSize(failure) && len(brokenLimits(failure.Launch)) == 0:
		return Device // its real limit must be measured
	}
	return Nothing
}

// RanOn reports whether a failure happened on this device, or one just like it.
func RanOn(failure facts.Failure, d facts.Device) bool {
	return d.Properties.Name() == strings.TrimSpace(failure.Device) &&
		d.Platform.Properties.Name() == strings.TrimSpace(failure.Platform)
}

// looksForDevices reports whether a search for platforms or devices returned an error.
func looksForDevices(failure facts.Failure) bool {
	searches := []string{"clGetPlatformIDs", "clGetDeviceIDs", "clCreateContextFromType"}
	return failure.Fault == nil && slices.Contains(searches, failure.Function)
}

// opensDevice reports whether the call creates a context or a queue.
func opensDevice(failure facts.Failure) bool {
	return strings.HasPrefix(failure.Function, "clCreateContext") ||
		strings.HasPrefix(failure.Function, "clCreateCommand")
}

// isLate reports whether the call only passed on the error of a kernel that was launched before it.
func isLate(failure facts.Failure) bool {
	return len(failure.InFlight) > 0 && (failure.Event || slices.Contains(lateError.Codes, failure.Status))
}

// brokenByFork reports whether the error is that of a driver whose state did not survive a fork.
func brokenByFork(failure facts.Failure) bool {
	codes := []cl.Status{
		cl.OutOfResources, cl.OutOfHostMemory, cl.DeviceNotAvailable, cl.InvalidCommandQueue, cl.IllegalAccess,
	}
	return failure.Forked && slices.Contains(codes, failure.Status)
}

// refusedByCompiler reports whether the compiler ran. Other codes mean that the call's arguments were wrong.
func refusedByCompiler(failure facts.Failure) bool {
	codes := []cl.Status{
		cl.BuildProgramFailure, cl.CompileProgramFailure, cl.LinkProgramFailure,
		cl.InvalidBuildOptions, cl.InvalidCompilerOptions, cl.InvalidLinkerOptions,
	}
	return failure.Build != nil && slices.Contains(codes, failure.Status)
}

// WorthRebuilding reports whether a worker can repeat a failed build. A link's inputs and options are of another kind.
func WorthRebuilding(failure facts.Failure) bool {
	return refusedByCompiler(failure) && failure.Function != "clLinkProgram"
}

// refusedSize reports whether a launch was refused for its local size.
func refusedSize(failure facts.Failure) bool {
	return failure.Launch != nil && slices.Contains(launchSize.Codes, failure.Status)
}

// returned is the call with its error, as evidence.
func returned(failure facts.Failure) string {
	if failure.Status == 0 { // clSVMAlloc has none
		return failure.Function + " returned NULL"
	}
	return failure.Function + " returned " + failure.Status.String()
}
