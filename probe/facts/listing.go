package facts

import (
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
)

// Listing is what happened when a library was loaded and asked for its platforms.
type Listing struct {
	// Loaded is the file that dlopen chose; LoadError is why it chose none.
	Loaded    string `json:"loaded,omitempty"`
	LoadError string `json:"load_error,omitempty"`
	// StrictError is why the library loads only with lazy binding.
	StrictError string `json:"strict_error,omitempty"`
	// NoEntry means that it has no function that lists platforms.
	NoEntry bool `json:"no_entry,omitempty"`
	// Status is the error that listing its platforms returned.
	Status        cl.Status `json:"status,omitempty"`
	LoaderVersion string    `json:"loader_version,omitempty"`
	Faults        []Fault   `json:"faults,omitempty"`
	// Aborted means that the last fault left the list unfinished.
	Aborted bool `json:"aborted,omitempty"`
	// Intermittent is a crash that did not repeat. The rest is of the try that went well.
	Intermittent *Outcome `json:"intermittent,omitempty"`
	// Output is what the library printed.
	Output string `json:"output,omitempty"`
}

// Hung reports whether a call never returned.
func (l *Listing) Hung() bool { return len(l.Faults) > 0 && l.Faults[len(l.Faults)-1].Hung() }

// Answers holds the properties of a platform or device.
type Answers struct {
	Properties cl.Properties        `json:"properties"`
	Refused    map[string]cl.Status `json:"refused,omitempty"`
}

// Platform is a platform with its devices.
type Platform struct {
	// Driver is the library that it comes from, as that is registered.
	Driver string `json:"driver"`
	// Number is its place as programs see it, or "" if they do not see it.
	Number string `json:"number,omitempty"`
	// Index is its place in its driver's own list.
	Index int `json:"index"`
	Answers
	// Status is the error that listing its devices returned.
	Status  cl.Status       `json:"status,omitempty"`
	Devices []*DeviceRecord `json:"devices"`
}

// DeviceRecord is a device with all that was tried on it.
type DeviceRecord struct {
	// Number is P:D as programs see it, or "" if they do not see this device.
	Number string `json:"number,omitempty"`
	Answers
	Probes    []Outcome          `json:"probes,omitempty"`
	WorkGroup *battery.WorkGroup `json:"work_group,omitempty"`
	// Program is how a person's own source or binary fared.
	Program *ProgramResult `json:"program,omitempty"`
}
