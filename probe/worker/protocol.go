// Package worker runs driver code in child processes, under deadlines, so that
// no driver can crash or hang cldoctor.
//
// A worker does one job. It announces each OpenCL call on a channel of its own
// before making it, which lets the parent name the call that it died in.
package worker

import (
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
)

// Command is the argument that makes cldoctor a worker.
const Command = "__worker"

// The worker's channels; standard output belongs to the driver.
const jobFD, eventFD = 3, 4

type job struct {
	Library string
	Role    cl.Role
	Lazy    bool

	// A job only opens the library,
	OnlyOpen bool

	// or lists platforms to a depth,
	Depth  cl.Depth
	Vetoes []Veto
	Avoid  []string // properties that crashed an earlier worker

	// or does one of two things on a device.
	Device  *Position
	Known   cl.Properties
	Cases   []string
	Program *Program
}

// Position finds a device again in a new worker.
type Position struct {
	Platform, Device int
}

type event struct {
	Call *cl.Call `json:",omitempty"`
	// Begin names the next step. The worker waits until the parent has shown it.
	Begin []string `json:",omitempty"`

	Listing   *Listing           `json:",omitempty"`
	Platforms []*Platform        `json:",omitempty"`
	Done      *Outcome           `json:",omitempty"`
	Failed    *Outcome           `json:",omitempty"`
	Log       string             `json:",omitempty"`
	WorkGroup *battery.WorkGroup `json:",omitempty"`
	Kernel    *Kernel            `json:",omitempty"`
	Finished  bool               `json:",omitempty"`
}
