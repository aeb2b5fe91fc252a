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
	// Repeat launches one kernel many times in one process.
	Repeat = "kernel.repeat"
	// LargeKernel and LargeBuffer are of the size that programs use.
	LargeKernel = "kernel.large"
	LargeBuffer = "buffer.large"
	// Limit searches for the largest work-group that runs.
	Limit = "workgroup.limit"

	smallBuffer = "buffer.write-read"
)

// Fundamental reports whether no program can work on a device that fails a probe.
func Fundamental(probe string) bool {
	return slices.Contains([]string{Context, smallBuffer, Fresh, Simplest}, probe)
}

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
	kernel func() piece         // a part of the shared program; Repeat and Limit have neither
}

// Cases lists the battery for a device, foundations first.
func Cases(device cl.Properties) []Case {
	return slices.Concat(
		[]Case{
			direct(Context, func(*session) error { return nil }), // passes once a session has opened
			direct(smallBuffer, writeAndRead),
			direct("buffer.copy", copyBuffer),
			direct("buffer.map", mapBuffer),
			direct(LargeBuffer, largeBuffer),
		},
		basicCases(device), vectorCases(device), memoryCases(device), mathCases(device), workGroupCases(device),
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

// sameByteOrder marks a case that passes a value unsupported on a big-endian
// device: OpenCL leaves open whether the driver or the program swaps its bytes.
func (c Case) sameByteOrder(device cl.Properties) Case {
	return c.needs(!isBigEndian(device), "defined byte order for arguments")
}

func isBigEndian(device cl.Properties) bool { return device.Denies("CL_DEVICE_ENDIAN_LITTLE") }

// largeSize is a megapixel of 32-bit values, or less where memory is scarce.
func largeSize(device cl.Properties) int {
	const usual, least = 4 << 20, 64 << 10
	size := usual
	for size > least && uint64(size) > device.Number("CL_DEVICE_MAX_MEM_ALLOC_SIZE")/8 {
		size /= 2
	}
	return size
}
