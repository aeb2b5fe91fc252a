package worker

import (
	"context"
	"errors"
	"slices"

	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// List loads a library and asks about its platforms and devices. A crash must
// repeat to count. One in a property costs a new worker, which leaves that out.
func (r *Runner) List(ctx context.Context, load probe.Load, depth cl.Depth) (facts.Listing, []*facts.Platform) {
	const mostCrashes = 8
	r.Progress(load.Library, "listing devices")
	var faults []facts.Fault
	var avoid []string
	var printed string
	for {
		l := r.listWithRetries(ctx, load, lister{depth: depth, vetoes: r.Vetoes, avoid: avoid})
		if l.fault != nil || len(faults) == 0 {
			printed = l.Output
		}
		if l.fault != nil {
			faults = append(faults, *l.fault)
			call := l.fault.Call
			inQuery := call.Function == "clGetDeviceInfo" || call.Function == "clGetPlatformInfo"
			if inQuery && !l.fault.Hung() && len(faults) < mostCrashes && !slices.Contains(avoid, call.Property) {
				avoid = append(avoid, call.Property)
				continue
			}
			l.Aborted = call.Function != cl.Exiting
		}
		l.Faults, l.Output = faults, printed
		return l.Listing, l.platforms
	}
}

// listWithRetries tries a listing that crashes again, and returns one that does not if there is any.
func (r *Runner) listWithRetries(ctx context.Context, load probe.Load, job lister) lister {
	first := r.listOnce(ctx, load, job)
	if first.fault == nil || first.fault.Hung() {
		return first
	}
	for failures := 1; failures < mostTries; failures++ {
		load.PlaceCrash = unplaced(first.fault)
		again := r.listOnce(ctx, load, job)
		copyPlace(first.fault, again.fault)
		if again.fault != nil && again.fault.Hung() {
			return again
		}
		if again.fault != nil {
			continue
		}
		if !first.fault.FromOutside() {
			again.Intermittent = new(first.fault.Outcome().Counted(failures, failures+1))
			again.Intermittent.Output = first.Output
		}
		return again
	}
	return first
}

func (r *Runner) listOnce(ctx context.Context, load probe.Load, l lister) lister {
	fault, output := r.run(ctx, load, r.listingDeadline, func(p cl.Process) { l.list(p, load) })
	l.fault, l.Output = fault, output
	return l
}

// Locate only opens a library, to learn which file the dynamic linker takes for a name.
func (r *Runner) Locate(ctx context.Context, name string) string {
	var listing facts.Listing
	_, _ = r.run(ctx, probe.Load{}, r.listingDeadline, func(p cl.Process) {
		_, listing = open(probe.Load{Library: name, Role: cl.API, Lazy: true}, p)
	})
	return listing.Loaded
}

// lister is one worker's listing: what to ask, and what came of it.
type lister struct {
	depth  cl.Depth
	vetoes []facts.Veto
	avoid  []string // properties that crashed an earlier worker

	facts.Listing
	platforms []*facts.Platform
	fault     *facts.Fault
}

func (l *lister) list(p cl.Process, load probe.Load) {
	var library *cl.Library
	library, l.Listing = open(load, p)
	if library == nil {
		return
	}
	handles, err := library.Platforms()
	l.NoEntry = errors.Is(err, cl.ErrNoEntry)
	l.Status = cl.StatusOf(err)
	if load.Role == cl.API {
		l.LoaderVersion = library.LoaderVersion()
	}

	// Everything is named before any hardware is touched, so that a crash or a
	// hang in a later query leaves the list whole.
	var later []func()
	for index, handle := range handles {
		platform := &facts.Platform{Index: index, Answers: newAnswers(), Devices: []*facts.DeviceRecord{}}
		if !ask(platform.Answers, handle.Query, cl.PlatformProperties, l.avoid) {
			return
		}
		l.platforms = append(l.platforms, platform)
		const openCL12 = 12 // the first version with custom devices
		found, err := handle.Devices(platform.Properties.Version() >= openCL12)
		platform.Status = cl.StatusOf(err)
		for _, handle := range found {
			device := &facts.DeviceRecord{Answers: newAnswers()}
			if !ask(device.Answers, handle.Query, cl.DeviceQueries(cl.Identity), l.avoid) {
				return
			}
			platform.Devices = append(platform.Devices, device)
			for depth := cl.Limits; depth <= l.depth && l.mayTouch(platform); depth++ {
				later = append(later, func() { ask(device.Answers, handle.Query, cl.DeviceQueries(depth), l.avoid) })
			}
		}
	}
	for _, query := range later {
		query()
	}
}

// mayTouch reports whether the vetoes allow queries that can reach a platform's hardware.
func (l *lister) mayTouch(platform *facts.Platform) bool {
	if len(l.vetoes) > 0 && platform.Properties.Name() == "" { // it could be one that a veto is meant for
		return false
	}
	return facts.Forbidden(l.vetoes, platform.Properties, nil, facts.TouchHardware) == ""
}

func newAnswers() facts.Answers {
	return facts.Answers{Properties: cl.Properties{}, Refused: map[string]cl.Status{}}
}

// ask adds the answers to queries, and reports whether the worker lived through them.
func ask(a facts.Answers, query func(cl.Property) (cl.Value, error), properties []cl.Property, avoid []string) bool {
	for _, property := range properties {
		if slices.Contains(avoid, property.Name) || !property.Applies(a.Properties) {
			continue
		}
		value, err := query(property)
		if _, died := errors.AsType[*facts.Fault](err); died {
			return false
		}
		if err == nil {
			a.Properties[property.Name] = value
		} else {
			a.Refused[property.Name] = cl.StatusOf(err)
		}
	}
	return true
}
