package worker

import (
	"context"
	"errors"
	"slices"

	"cldoctor/probe/cl"
)

// List loads a library and asks about its platforms and devices. A crash must
// repeat to count. One in a property costs a new worker, which leaves that out.
func (r *Runner) List(ctx context.Context, target Target, depth cl.Depth) (Listing, []*Platform) {
	const mostCrashes = 8
	r.Progress(target.Library, "listing devices")
	var faults []Fault
	var avoid []string
	var printed string
	for {
		l := r.listSteadily(ctx, target, lister{depth: depth, vetoes: r.Vetoes, avoid: avoid})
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

// listSteadily tries a listing that crashes again, and returns one that does not if there is any.
func (r *Runner) listSteadily(ctx context.Context, target Target, job lister) lister {
	first := r.listOnce(ctx, target, job)
	if first.fault == nil || first.fault.Hung() {
		return first
	}
	for failures := 1; failures < mostTries; failures++ {
		again := r.listOnce(ctx, target, job)
		if again.fault != nil && again.fault.Hung() {
			return again
		}
		if again.fault != nil {
			continue
		}
		if !first.fault.FromOutside() {
			again.Intermittent = new(first.fault.outcome().counted(failures, failures+1))
			again.Intermittent.Output = first.Output
		}
		return again
	}
	return first
}

func (r *Runner) listOnce(ctx context.Context, target Target, l lister) lister {
	fault, output := r.run(ctx, target, r.listingDeadline, func(p cl.Process) { l.list(p, target) })
	l.fault, l.Output = fault, output
	return l
}

// Locate only opens a library, to learn which file the dynamic linker takes for a name.
func (r *Runner) Locate(ctx context.Context, name string) string {
	var listing Listing
	_, _ = r.run(ctx, Target{}, r.listingDeadline, func(p cl.Process) {
		_, listing = Target{Library: name, Role: cl.API, Lazy: true}.open(p)
	})
	return listing.Loaded
}

// lister is one worker's listing: what to ask, and what came of it.
type lister struct {
	depth  cl.Depth
	vetoes []Veto
	avoid  []string // properties that crashed an earlier worker

	Listing
	platforms []*Platform
	fault     *Fault
}

func (l *lister) list(p cl.Process, target Target) {
	var library *cl.Library
	if library, l.Listing = target.open(p); library == nil {
		return
	}
	handles, err := library.Platforms()
	l.NoEntry, l.Status = errors.Is(err, cl.ErrNoEntry), cl.StatusOf(err)
	if target.Role == cl.API {
		l.LoaderVersion = library.LoaderVersion()
	}

	// Everything is named before any hardware is touched, so that a crash or a
	// hang in a later query leaves the list whole.
	var later []func()
	for index, handle := range handles {
		platform := &Platform{Index: index, Answers: newAnswers(), Devices: []*Device{}}
		if !platform.ask(handle.Query, cl.PlatformProperties, l.avoid) {
			return
		}
		l.platforms = append(l.platforms, platform)
		found, err := handle.Devices(platform.Properties.Version() >= 12)
		platform.Status = cl.StatusOf(err)
		for _, handle := range found {
			device := &Device{Answers: newAnswers()}
			if !device.ask(handle.Query, cl.DeviceQueries(cl.Identity), l.avoid) {
				return
			}
			platform.Devices = append(platform.Devices, device)
			for depth := cl.Limits; depth <= l.depth && l.mayTouch(platform); depth++ {
				later = append(later, func() { device.ask(handle.Query, cl.DeviceQueries(depth), l.avoid) })
			}
		}
	}
	for _, ask := range later {
		ask()
	}
}

func (l *lister) mayTouch(platform *Platform) bool {
	if len(l.vetoes) > 0 && platform.Properties.Name() == "" { // it could be one that a veto is meant for
		return false
	}
	return Forbidden(l.vetoes, platform.Properties, nil, Hardware) == ""
}

func newAnswers() Answers { return Answers{cl.Properties{}, map[string]cl.Status{}} }

// ask adds the answers to queries, and reports whether the worker lived through them.
func (a Answers) ask(query func(cl.Property) (cl.Value, error), properties []cl.Property, avoid []string) bool {
	for _, property := range properties {
		if slices.Contains(avoid, property.Name) || !property.Applies(a.Properties) {
			continue
		}
		value, err := query(property)
		if _, died := errors.AsType[*Fault](err); died {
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
