// Package probe gathers the facts about a machine. It judges nothing.
package probe

import (
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/trace"
	"cldoctor/probe/worker"
	"cldoctor/probe/xclbin"
)

// Facts is everything that findings rest on.
type Facts struct {
	Host     host.System     `json:"host"`
	Hardware []host.Hardware `json:"hardware,omitempty"`
	// Loader is the libOpenCL that programs get. Its Path is "" if there is none.
	Loader       icd.Loader    `json:"loader"`
	OtherLoaders []icd.Loader  `json:"other_loaders,omitempty"`
	Vetoes       []worker.Veto `json:"vetoes,omitempty"`

	// Drivers were each tried alone; Together is all of them through the loader.
	Drivers   []*Driver          `json:"drivers"`
	Together  *worker.Listing    `json:"together,omitempty"`
	Platforms []*worker.Platform `json:"platforms"`
	Trials    []*Trial           `json:"trials,omitempty"`

	Source *Source      `json:"source,omitempty"`
	Xclbin *xclbin.File `json:"xclbin,omitempty"`
	Run    *trace.Run   `json:"run,omitempty"`

	Lookups Lookups `json:"lookups,omitzero"`
}

// Driver is a library that provides platforms.
type Driver struct {
	// Name is how it is registered, and Source the file or variable that does so.
	Name   string `json:"name"`
	Source string `json:"source,omitempty"`
	// Path is its file, if one was found.
	Path string `json:"path,omitempty"`
	// Direct means that programs link it as their libOpenCL.
	Direct bool `json:"direct,omitempty"`
	worker.Listing
}

// File is what to hand to dlopen to get this driver.
func (d *Driver) File() string {
	if d.Path != "" {
		return d.Path
	}
	return d.Name
}
