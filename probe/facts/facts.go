// Package facts holds what is known of a machine, as plain values. They are
// observations: the checks compute all else from them, now or from a saved report.
package facts

import (
	"slices"

	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/xclbin"
)

// Facts is everything that findings rest on.
type Facts struct {
	Host     host.System     `json:"host"`
	Hardware []host.Hardware `json:"hardware,omitempty"`
	// Loader is the libOpenCL that programs get. Its Path is "" if there is none.
	Loader       icd.Loader   `json:"loader"`
	OtherLoaders []icd.Loader `json:"other_loaders,omitempty"`
	Vetoes       []Veto       `json:"vetoes,omitempty"`

	// Drivers were each tried alone; Together is all of them through the loader.
	Drivers   []*Driver   `json:"drivers"`
	Together  *Listing    `json:"together,omitempty"`
	Platforms []*Platform `json:"platforms"`
	Trials    []*Trial    `json:"trials,omitempty"`

	Source *Source      `json:"source,omitempty"`
	Xclbin *xclbin.File `json:"xclbin,omitempty"`
	Run    *Run         `json:"run,omitempty"`

	// Position is set if the facts hold for an application's position, and not for the shell.
	Position *Position `json:"position,omitempty"`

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
	Listing
}

// File is what to hand to dlopen to get this driver.
func (d *Driver) File() string {
	if d.Path != "" {
		return d.Path
	}
	return d.Name
}

// Running reports whether the machine is a running one, and not a tree.
func (f *Facts) Running() bool { return f.Host.Sysroot == "" }

// LoaderUsable reports whether there is a loader that is safe to call.
func (f *Facts) LoaderUsable() bool {
	return f.Loader.Path != "" && f.Loader.LoadsDrivers() && !slices.ContainsFunc(f.Loader.Entries, f.Loader.Hangs)
}
