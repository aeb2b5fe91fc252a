// Package battery is the set of probes that a device must pass: real kernels
// whose results are compared with values computed on the host.
package battery

import (
	"cmp"
	"slices"

	"cldoctor/probe/cl"
)

// Probes that others refer to.
const (
	// Context creates a context and a queue.
	Context = "context"
	// Fresh is a kernel that no cache can hold, because its source is new.
	Fresh = "kernel.fresh"
	// Simplest is the kernel to try when many fail: if it fails too, none can pass.
	Simplest = "kernel.run"
	// Limit searches for the largest work-group that runs.
	Limit = "workgroup.limit"
)

// Case is the smallest thing that can be tried. Most probes have one; a vector
// probe has one for each width.
type Case struct {
	// Name is the probe's name, and for a vector a dot and the width.
	Name  string
	Probe string
	// Vector is the type that a vector case tries, such as float3.
	Vector string
	// Unsupported says why the device cannot be asked to do this, or is "".
	Unsupported string

	direct func(*session) error // either this, or
	kernel func() piece         // a part of the shared program
}

// Cases lists the battery for a device, foundations first.
func Cases(device cl.Properties) []Case {
	return slices.Concat(
		[]Case{
			direct(Context, func(*session) error { return nil }), // passes once a session has opened
			direct("buffer.write-read", writeAndRead),
			direct("buffer.copy", copyBuffer),
			direct("buffer.map", mapBuffer),
		},
		basicCases(), vectorCases(device), memoryCases(device), mathCases(device), workGroupCases(device),
	)
}

// Probes lists the names of all probes.
func Probes() []string {
	var names []string
	for _, c := range Cases(nil) {
		names = append(names, c.Probe)
	}
	return slices.Compact(names)
}

func direct(name string, run func(*session) error) Case {
	return Case{Name: name, Probe: name, direct: run}
}

func kernel(name string, build func() piece) Case {
	return Case{Name: name, Probe: name, kernel: build}
}

// needs marks the case unsupported unless the device offers what is named.
func (c Case) needs(offered bool, what string) Case {
	if !offered {
		c.Unsupported = cmp.Or(c.Unsupported, "the device has no "+what)
	}
	return c
}

func hasOpenCL11(device cl.Properties) bool {
	return device.Version() >= 11 && cl.ParseVersion(device.Text("CL_DEVICE_OPENCL_C_VERSION")) != 10
}

// smallGroup is a size that any kernel can have, and more than 1 wherever possible.
func smallGroup(device cl.Properties, dimension int) int {
	size := min(2, device.Number("CL_DEVICE_MAX_WORK_GROUP_SIZE"))
	if sizes := device.Numbers("CL_DEVICE_MAX_WORK_ITEM_SIZES"); dimension < len(sizes) {
		size = min(size, sizes[dimension])
	}
	return max(1, int(size))
}
