package facts

import (
	"encoding/json"
	"slices"
	"strings"

	"cldoctor/probe/cl"
)

// Story is how a program came to its devices, and what it did with each.
type Story struct {
	// Unopened are the OpenCL libraries that a process asked dlopen for, without ever getting a function of one.
	Unopened []Unopened `json:"unopened,omitempty"`
	// Sought are the types of device that it searched for.
	Sought    []cl.DeviceType `json:"sought,omitempty"`
	Platforms []MetPlatform   `json:"platforms,omitempty"`
	Devices   []MetDevice     `json:"devices,omitempty"`

	// UnseenFunctions are extensions' functions that it fetched, and whose calls could not be seen.
	UnseenFunctions []string `json:"unseen_functions,omitempty"`
	// UnseenLibraries are its OpenCL libraries beside the first, whose calls could not be seen either.
	UnseenLibraries []string `json:"unseen_libraries,omitempty"`

	// Environment is that of the last process to turn to OpenCL. It never goes into a report.
	Environment map[string]string `json:"-"`
}

// HasGaps reports whether the program can have made calls that were not seen.
func (s *Story) HasGaps() bool { return len(s.UnseenFunctions)+len(s.UnseenLibraries) > 0 }

// MayHideKernels reports whether those calls can have launched any.
func (s *Story) MayHideKernels() bool {
	launches := func(function string) bool {
		return strings.HasPrefix(function, "clEnqueue") &&
			(strings.Contains(function, "Kernel") || strings.Contains(function, "Command"))
	}
	return len(s.UnseenLibraries) > 0 || slices.ContainsFunc(s.UnseenFunctions, launches)
}

// Used lists the devices on which kernels ran. s may be nil.
func (s *Story) Used() []MetDevice {
	if s == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Devices), func(d MetDevice) bool { return d.Launches == 0 })
}

// Unopened is a library that a program asked for by name.
type Unopened struct {
	Name string `json:"name"`
	// Error is the dynamic linker's, or "" if it found the file.
	Error string `json:"error,omitempty"`
}

// MetPlatform is a platform that a program asked about.
type MetPlatform struct {
	Name string `json:"name"`
	// Searched means that it asked for the platform's devices.
	Searched bool       `json:"searched,omitempty"`
	Asked    []Question `json:"asked,omitempty"`
}

// MetDevice is a device that a program asked about or used. Devices of one name are one.
type MetDevice struct {
	Platform string        `json:"platform"`
	Name     string        `json:"name"`
	Type     cl.DeviceType `json:"type,omitempty"`
	// Opened means that it made a context or a queue there.
	Opened   bool `json:"opened,omitempty"`
	Launches int  `json:"launches"`
	// Count is the most devices of this name on which one process ran kernels.
	Count int `json:"count,omitempty"`
	// Asked is left out if kernels ran there.
	Asked []Question `json:"asked,omitempty"`
}

func (met MetDevice) String() string {
	if met.Type == "" {
		return met.Name
	}
	return met.Name + " (" + string(met.Type) + ")"
}

// Device has what is known of one that cldoctor could not list itself.
func (met MetDevice) Device() Device {
	value := func(v any) cl.Value {
		data, _ := json.Marshal(v) // text cannot fail
		return data
	}
	own := cl.Properties{
		"CL_DEVICE_NAME": value(met.Name),
		"CL_DEVICE_TYPE": value([]string{"CL_DEVICE_TYPE_" + strings.ToUpper(string(met.Type))}),
	}
	d := Device{DeviceRecord: &DeviceRecord{}, Platform: &Platform{}}
	d.Properties, d.Platform.Properties = own, cl.Properties{"CL_PLATFORM_NAME": value(met.Platform)}
	return d
}

// Is reports whether d is this device, or one just like it.
func (met MetDevice) Is(d Device) bool {
	return d.Properties.Name() == met.Name && d.Platform.Properties.Name() == met.Platform
}

// Question is a query of a program's with its answer. A list of them has each property once, the latest last.
type Question struct {
	Property string `json:"property"`
	// Answer is absent if it was long, or of a kind that identifies the machine.
	Answer cl.Value  `json:"answer,omitempty"`
	Status cl.Status `json:"status,omitempty"`
	// Order is its place among all the questions of its process.
	Order int `json:"order"`
}

// Sequel is what a process did after a failure.
type Sequel struct {
	// Process is the same number for all the failures of one.
	Process  int `json:"process"`
	Launches int `json:"launches"`
	// Progress counts the objects that it made and the programs that it built.
	Progress int `json:"progress"`
	// Transfers counts its reads and writes of buffers.
	Transfers int `json:"transfers"`
	// FoundDevice means that the call searched for devices, and that another search for such a type found one.
	FoundDevice bool `json:"found_device,omitempty"`
	// ExitStatus is the process's own if that was seen, or else the program's.
	ExitStatus int `json:"exit_status"`
}

// Elsewhere is what is known of a program's position, where that is not the shell's. What the
// program loaded there must not be loaded in the shell, which can have more rights.
type Elsewhere struct {
	// Launcher names the command that took it there, if that is known.
	Launcher string `json:"launcher,omitempty"`
	Sandbox  bool   `json:"sandbox,omitempty"`
	Flatpak  string `json:"flatpak,omitempty"`
	// Unchecked is why cldoctor could not go there itself.
	Unchecked string `json:"unchecked,omitempty"`
	// Route is the words that start any program there, if they are known. They never go into a report.
	Route []string `json:"-"`
}
