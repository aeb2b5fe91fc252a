package checktest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
)

// Driver is a fake OpenCL driver with one platform. The zero value is a healthy GPU.
type Driver struct {
	Library
	Platform, Device string
	// Properties are added to the device's, or replace them.
	Properties cl.Properties
	// NoICD means that a loader cannot use it.
	NoICD bool
	// Does, if set, says how it behaves in a process.
	Does func(Process) Behaviour
}

// OnProcessor are the Properties of a CPU device.
var OnProcessor = cl.Properties{"CL_DEVICE_TYPE": cl.Value(`["CL_DEVICE_TYPE_CPU"]`)}

// Process is the worker that a driver finds itself in.
type Process struct {
	Env map[string]string
	// Drivers are the files of all that are loaded with it.
	Drivers []string
}

// Has reports whether a variable is set.
func (p Process) Has(variable string) bool {
	_, set := p.Env[variable]
	return set
}

// Behaviour is what a driver does. The zero value is to work.
type Behaviour struct {
	// Prints is its output, and Logs what it makes the kernel log when kernels are run.
	Prints string
	Logs   []string

	NoPlatform, NoDevice bool
	// Status is the error with which it answers when asked for its devices.
	Status cl.Status
	// Fault ends the process while it lists its devices.
	Fault *facts.Fault
	// Fails has the outcome for the probes that start with each key; "" is all but the context.
	Fails map[string]facts.Outcome
	// Shows is what it is seen to do when it is watched. With no file and no refusal, it cannot be watched.
	Shows facts.Watch
	// Program is how a person's source or binary fares.
	Program *facts.ProgramResult
	// Builds takes its place where that depends on the source or the options.
	Builds func(facts.Program) *facts.ProgramResult
}

// Always is a Driver's Does for one that behaves the same in every process.
func Always(b Behaviour) func(Process) Behaviour { return func(Process) Behaviour { return b } }

// Crash is a fault inside a call.
func Crash(signal, call string) *facts.Fault {
	return &facts.Fault{Call: cl.Call{Function: call}, Signal: signal}
}

// Refusal is the outcome of a call that returns an error. log is the compiler's.
func Refusal(call string, status cl.Status, log string) facts.Outcome {
	detail := call + " returned " + status.String()
	return facts.Outcome{Result: facts.Failed, Call: call, Status: status, Detail: detail, Log: log}
}

// WrongValues is the outcome of a kernel that ran.
var WrongValues = facts.Outcome{Result: facts.Failed, Detail: "2 of 2 values are wrong"}

// Driver installs a driver, and does not register it. At the path Loader it is a vendor's own libOpenCL.
func (f *Fake) Driver(path string, driver Driver) {
	if driver.Defines == nil {
		driver.Defines = []string{"clGetExtensionFunctionAddress"}
	}
	driver.Platform = cmp.Or(driver.Platform, "Fake")
	driver.Device = cmp.Or(driver.Device, "Fake GPU")
	if driver.Does == nil {
		driver.Does = Always(Behaviour{})
	}
	f.Library(path, driver.Library)
	f.drivers[f.Files().Real(path)] = driver
}

// Install is Driver and Register together.
func (f *Fake) Install(name, path string, driver Driver) {
	f.Driver(path, driver)
	f.Register(name, path)
}

// Workers imitates the processes that load drivers.
func (f *Fake) Workers(settings *probe.Settings) probe.Workers { return workers{f, settings} }

type workers struct {
	*Fake
	*probe.Settings
}

func (workers) Err() error                            { return nil }
func (workers) Locate(context.Context, string) string { return "" }

// start loads a library in a new process.
func (w workers) start(load probe.Load) (p Process, listing facts.Listing) {
	p.Env = maps.Clone(w.Env)
	for _, name := range load.Unset {
		delete(p.Env, name)
	}
	maps.Copy(p.Env, load.Set)
	for _, name := range load.Scratch {
		p.Env[name] = "/tmp/scratch"
	}
	arch, _ := library.ArchOf(w.Files(), "/bin/sh")
	linker := library.NewLinker(w.Files(), arch, p.Env)
	open := func(name string, lazy bool) (listing facts.Listing) {
		analysis := linker.Analyse(name, "")
		if lazy && len(analysis.Undefined) > 0 {
			listing.StrictError, analysis.Undefined = name+": undefined symbol", nil
		}
		if !analysis.Sound() {
			return facts.Listing{LoadError: name + " cannot be loaded"}
		}
		listing.Loaded = analysis.Path
		return listing
	}

	listing = open(load.Library, load.Lazy)
	if listing.Loaded == "" {
		return p, listing
	}
	names := []string{listing.Loaded}
	loader := icd.Identify(w.Files(), listing.Loaded).Read(w.Files(), linker, p.Env)
	if loader.LoadsDrivers() && load.Drivers != nil {
		names = load.Drivers
	} else if loader.LoadsDrivers() {
		names = checks.Map(loader.Drivers(), func(e icd.Entry) string { return string(e.Name) })
	}
	for _, name := range names {
		file := w.Files().Real(open(name, true).Loaded)
		if driver, isDriver := w.drivers[file]; isDriver && (!driver.NoICD || !loader.LoadsDrivers()) {
			p.Drivers = append(p.Drivers, file)
			w.Loads[file]++
		}
	}
	listing.NoEntry = load.Role == cl.ICD && p.Drivers == nil
	return p, listing
}

func text(value string) cl.Value { return cl.Value(`"` + value + `"`) }

func (w workers) List(_ context.Context, load probe.Load, _ cl.Depth) (facts.Listing, []*facts.Platform) {
	p, listing := w.start(load)
	var platforms []*facts.Platform
	for _, file := range p.Drivers {
		driver := w.drivers[file]
		does := driver.Does(p)
		listing.Output = strings.TrimSpace(listing.Output + "\n" + does.Prints)
		if does.Fault != nil {
			listing.Faults, listing.Aborted = []facts.Fault{*does.Fault}, true
			return listing, nil
		}
		if does.NoPlatform {
			continue
		}
		platform := &facts.Platform{Index: len(platforms), Status: does.Status, Devices: []*facts.DeviceRecord{}}
		platform.Properties = cl.Properties{
			"CL_PLATFORM_NAME":    text(driver.Platform),
			"CL_PLATFORM_VERSION": text("OpenCL 1.2"),
		}
		if !does.NoDevice && does.Status == cl.Success {
			platform.Devices = append(platform.Devices, driver.record())
		}
		platforms = append(platforms, platform)
	}
	if platforms == nil && listing.Loaded != "" && !listing.NoEntry {
		listing.Status = cl.PlatformNotFound
	}
	return listing, platforms
}

func (d Driver) record() *facts.DeviceRecord {
	properties := cl.Properties{
		"CL_DEVICE_NAME": text(d.Device), "CL_DEVICE_TYPE": cl.Value(`["CL_DEVICE_TYPE_GPU"]`),
		"CL_DEVICE_VERSION": text("OpenCL 1.2"), "CL_DEVICE_EXTENSIONS": text("cl_khr_fp64"),
	}
	maps.Copy(properties, d.Properties)
	return &facts.DeviceRecord{Answers: facts.Answers{Properties: properties}}
}

// open finds the driver of a subject in a new process, and how it behaves there.
func (w workers) open(s probe.Subject) (file string, does Behaviour) {
	p, _ := w.start(s.Load)
	file, found := checks.First(p.Drivers, func(file string) bool {
		return w.drivers[file].Platform == s.Platform.Name()
	})
	if !found {
		w.t.Fatalf("%s is not loaded with %+v", s.Platform.Name(), s.Load)
	}
	return file, w.drivers[file].Does(p)
}

func (w workers) Exercise(
	_ context.Context, s probe.Subject, wanted func(string) bool,
) ([]facts.Outcome, *battery.WorkGroup) {
	file, does := w.open(s)
	var outcomes []facts.Outcome
	abandoned := facts.Forbidden(w.Vetoes, s.Platform, s.Device, facts.Launch)
	if abandoned == "" {
		w.Launches[file]++
		w.Log = append(slices.Clone(w.Log), does.Logs...)
	}
	for _, name := range checks.Filter(battery.Probes(), wanted) {
		outcome := does.outcomeOf(name)
		reason := abandoned
		if name != battery.Context {
			reason = cmp.Or(reason, facts.Forbidden(w.Vetoes, s.Platform, s.Device, facts.Compile))
		}
		if reason != "" {
			outcome = facts.Outcome{Result: facts.Skipped, Detail: reason}
		}
		outcome.Probe = name
		outcomes = append(outcomes, outcome)
		if outcome.Result == facts.TimedOut || (outcome.Steady() && battery.Fundamental(name)) {
			abandoned = name + " fails"
		}
	}
	return outcomes, nil
}

// outcomeOf goes by the longest key that fits. Buffers need no kernel, so "" spares them too.
func (b Behaviour) outcomeOf(probe string) facts.Outcome {
	needsKernel := probe != battery.Context && !strings.HasPrefix(probe, "buffer.")
	for _, start := range slices.Backward(slices.Sorted(maps.Keys(b.Fails))) {
		if strings.HasPrefix(probe, start) && (start != "" || needsKernel) {
			outcome := b.Fails[start]
			outcome.Output = cmp.Or(outcome.Output, b.Prints)
			return outcome
		}
	}
	return facts.Outcome{Result: facts.Passed}
}

func (w workers) Repeat(_ context.Context, step probe.Step, watched bool) (seen facts.Watch) {
	p, listing := w.start(step.Load)
	if p.Drivers == nil {
		return facts.Watch{Output: listing.LoadError}
	}
	does := w.drivers[p.Drivers[0]].Does(p)
	outcome := facts.Outcome{Result: facts.Passed, Output: does.Prints}
	switch {
	case does.Fault != nil:
		outcome.Result = does.Fault.Outcome().Result
	case does.NoPlatform || does.NoDevice || does.Status != cl.Success:
		outcome.Result = facts.Failed
	case step.Probe != "" && facts.Forbidden(w.Vetoes, step.Platform, step.Device, facts.Launch) != "":
		return facts.Watch{}
	case step.Probe != "":
		w.Launches[p.Drivers[0]]++
		outcome = does.outcomeOf(step.Probe)
	}
	if watched {
		seen = does.Shows
		if seen.Used == nil && seen.Refusals == nil {
			seen.Blind = "the fake driver shows none"
		}
	}
	seen.Stopped = outcome.Call != "" || outcome.Fault != nil
	seen.Passed, seen.Hung = outcome.Result == facts.Passed, outcome.Result == facts.TimedOut
	seen.Output = strings.TrimSpace(outcome.Log + "\n" + outcome.Output)
	return seen
}

func (w workers) TryProgram(_ context.Context, s probe.Subject, p facts.Program) *facts.ProgramResult {
	_, does := w.open(s)
	if does.Builds != nil {
		return does.Builds(p)
	}
	passed := facts.Outcome{Probe: facts.CreatingKernels, Result: facts.Passed}
	return cmp.Or(does.Program, &facts.ProgramResult{Outcome: passed})
}
