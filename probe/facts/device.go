package facts

import (
	"fmt"
	"slices"

	"cldoctor/probe/battery"
)

// Device is a device with where it came from.
type Device struct {
	*DeviceRecord
	Platform *Platform
	// Key is the same for this device in every listing.
	Key string
	// Trial is the trial that brought it up, or nil if it is there as things are.
	Trial *Trial

	// Index is its place on its platform.
	Index int
}

func devicesOf(platforms []*Platform, trial *Trial) []Device {
	var devices []Device
	occurrences := map[string]int{}
	for _, platform := range platforms {
		for index, device := range platform.Devices {
			name := platform.Properties.Name() + "/" + device.Properties.Name()
			occurrences[name]++
			key := fmt.Sprint(name, "#", occurrences[name])
			devices = append(devices, Device{DeviceRecord: device, Platform: platform, Key: key, Trial: trial, Index: index})
		}
	}
	return devices
}

// Listed gives the devices that some driver lists as things are.
func (f *Facts) Listed() []Device { return devicesOf(f.Platforms, nil) }

// Programmed gives those of them that were handed a person's source or binary.
func (f *Facts) Programmed() []Device {
	return slices.DeleteFunc(f.Listed(), func(d Device) bool { return d.Program == nil })
}

// Devices gives the listed ones, and then the ones that only a trial brought up.
func (f *Facts) Devices() []Device {
	devices := f.Listed()
	for _, trial := range f.Trials {
		devices = append(devices, without(trial.Devices(), devices)...)
	}
	return devices
}

func without(devices, known []Device) []Device {
	return slices.DeleteFunc(devices, func(d Device) bool {
		return slices.ContainsFunc(known, func(other Device) bool { return other.Key == d.Key })
	})
}

// Known reports whether it is a device at all, and not the zero value.
func (d Device) Known() bool { return d.DeviceRecord != nil }

// Name is the device's name, or its platform's where it has none.
func (d Device) Name() string {
	if name := d.Properties.Name(); name != "" {
		return name
	}
	return "unnamed " + d.Platform.Properties.Name() + " device"
}

// Reachable reports whether programs see the device as things are.
func (d Device) Reachable() bool { return d.Number != "" }

// Failures lists the probes that ran and did not pass.
func (d Device) Failures() []Outcome {
	return slices.DeleteFunc(slices.Clone(d.Probes), func(o Outcome) bool { return !o.Bad() })
}

// SteadyFailures lists those that failed at every try. Only they can be traced to a cause by a trial.
func (d Device) SteadyFailures() []Outcome {
	return slices.DeleteFunc(d.Failures(), Outcome.Intermittent)
}

// Outcome is what one probe did. Its Result is "" if it was not asked for.
func (d Device) Outcome(probe string) Outcome {
	if i := slices.IndexFunc(d.Probes, func(o Outcome) bool { return o.Probe == probe }); i >= 0 {
		return d.Probes[i]
	}
	return Outcome{}
}

// Passed reports whether its compiler built something new, which ran, and nothing failed.
func (d Device) Passed() bool {
	return d.Outcome(battery.Fresh).Result == Passed && len(d.Failures()) == 0
}

// RunsKernels reports whether its compiler built something new, which ran, whatever else fails.
func (d Device) RunsKernels() bool {
	fresh := d.Outcome(battery.Fresh)
	if fresh.Result != Passed && !fresh.Intermittent() {
		return false
	}
	return !slices.ContainsFunc(d.Probes, func(o Outcome) bool { return o.Steady() && battery.Fundamental(o.Probe) })
}

// Hung reports whether a call on the device never returned.
func (d Device) Hung() bool {
	return AnyTimedOut(d.Probes)
}

// Driver finds a driver by its registered name, or returns nil.
func (f *Facts) Driver(name string) *Driver {
	if i := slices.IndexFunc(f.Drivers, func(d *Driver) bool { return d.Name == name }); i >= 0 {
		return f.Drivers[i]
	}
	return nil
}

// FileOf is the file of a device's driver, or "" if it was seen only through the loader.
func (f *Facts) FileOf(d Device) string {
	if d.Trial != nil {
		return d.Trial.Change.Driver
	}
	if driver := f.Driver(d.Platform.Driver); driver != nil {
		return driver.File()
	}
	return ""
}

// PlatformsOf lists a driver's platforms.
func (f *Facts) PlatformsOf(driver *Driver) []*Platform {
	return slices.DeleteFunc(slices.Clone(f.Platforms), func(p *Platform) bool { return p.Driver != driver.Name })
}

// DevicesOf lists a driver's devices.
func (f *Facts) DevicesOf(driver *Driver) []Device {
	return slices.DeleteFunc(f.Listed(), func(d Device) bool { return d.Platform.Driver != driver.Name })
}

// Hung reports whether a driver is one to leave alone.
func (f *Facts) Hung(driver *Driver) bool {
	return driver.Hung() || slices.ContainsFunc(f.DevicesOf(driver), Device.Hung)
}

// SoundDrivers lists the files of the drivers that load, and neither crash nor hang when asked for their devices.
func (f *Facts) SoundDrivers() []string {
	files := []string{}
	for _, driver := range f.Drivers {
		if driver.Loaded != "" && len(driver.Faults) == 0 && !f.Hung(driver) {
			files = append(files, driver.File())
		}
	}
	return files
}
