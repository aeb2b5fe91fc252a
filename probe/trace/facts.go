// Package trace runs a person's program with a small library preloaded that
// records its OpenCL calls, and reads that record.
package trace

import (
	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
	"cldoctor/probe/worker"
	"cldoctor/probe/xclbin"
)

// Run is what a program did.
type Run struct {
	Program   string   `json:"program"`
	Arguments []string `json:"arguments,omitempty"`
	// Withheld means that it was not started, because a launch would harm the machine.
	Withheld bool `json:"withheld,omitempty"`
	// Refused counts the launches that were stopped for that reason once it ran.
	Refused    int    `json:"refused_launches,omitempty"`
	ExitStatus int    `json:"exit_status"`
	Signal     string `json:"signal,omitempty"`
	// Unseen is why its calls could not be seen.
	Unseen string `json:"unseen,omitempty"`

	// Library is the libOpenCL that it got, or "" if it made no call.
	Library  string `json:"library,omitempty"`
	Contexts int    `json:"contexts"`
	Launches int    `json:"launches"`
	// Failures holds the first few for each function, in order of time.
	Failures []Failure `json:"failures,omitempty"`

	Simulation *Simulation `json:"simulation,omitempty"`
}

// Failure is a call that returned an error, crashed or never returned.
type Failure struct {
	// Function is "" for a crash outside any call.
	Function string        `json:"function,omitempty"`
	Status   cl.Status     `json:"status,omitempty"`
	Fault    *worker.Fault `json:"fault,omitempty"`
	// Event means that Status is a command's, which the call only passed on.
	Event bool `json:"event,omitempty"`
	// Forked means that the process is a fork of one that had used OpenCL.
	Forked bool `json:"forked,omitempty"`

	Platform string `json:"platform,omitempty"`
	Device   string `json:"device,omitempty"`
	// InFlight names the kernels launched since the last wait, or else the last one.
	InFlight []string `json:"in_flight,omitempty"`

	Kernel   string    `json:"kernel,omitempty"`
	Argument *Argument `json:"argument,omitempty"`
	Launch   *Launch   `json:"launch,omitempty"`
	Buffer   *Buffer   `json:"buffer,omitempty"`
	Build    *Build    `json:"build,omitempty"`
	Binary   *Binary   `json:"binary,omitempty"`

	// Environment is that of the process. It never goes into a report.
	Environment map[string]string `json:"-"`

	time uint64
}

// Hung reports whether the call never returned.
func (f Failure) Hung() bool { return f.Fault != nil && f.Fault.Hung() }

// Vetoed reports whether it can be a launch that a Guard refused.
func (f Failure) Vetoed() bool { return f.Launch != nil && f.Status == cl.InvalidOperation }

// Argument is a refused clSetKernelArg.
type Argument struct {
	Index uint64 `json:"index"`
	Count uint64 `json:"kernel_has"`
	Size  uint64 `json:"size"`
	Type  string `json:"type,omitempty"`
}

// Launch is a refused launch with the limits that applied. A limit of 0 is unknown.
type Launch struct {
	Dimensions uint64   `json:"dimensions"`
	Global     []uint64 `json:"global,omitempty"`
	Local      []uint64 `json:"local,omitempty"`
	Required   []uint64 `json:"required,omitempty"`
	Unset      []uint64 `json:"unset_arguments,omitempty"`

	DeviceLimit      uint64   `json:"device_limit"`
	KernelLimit      uint64   `json:"kernel_limit"`
	DimensionLimits  []uint64 `json:"dimension_limits,omitempty"`
	LocalMemory      uint64   `json:"local_memory"`
	LocalMemoryLimit uint64   `json:"local_memory_limit"`
}

// Buffer is a refused buffer.
type Buffer struct {
	Size  uint64 `json:"size"`
	Limit uint64 `json:"limit"`
}

// Build is a failed build.
type Build struct {
	Options     string                `json:"options,omitempty"`
	Log         string                `json:"log,omitempty"`
	Diagnostics []buildlog.Diagnostic `json:"diagnostics,omitempty"`
	// Source is the program's own, and never goes into a report.
	Source string `json:"-"`
}

// Binary is a refused binary: the xclbin that it is, or why it is none.
type Binary struct {
	Xclbin    *xclbin.File `json:"xclbin,omitempty"`
	NotXclbin string       `json:"not_xclbin,omitempty"`
}
