package worker

import (
	"context"
	"errors"
	"slices"

	"cldoctor/probe/cl"
)

// List loads a library and asks about its platforms and devices. A property that
// crashes the driver costs a new worker, which leaves it out.
func (r *Runner) List(ctx context.Context, target Target, depth cl.Depth) (Listing, []*Platform) {
	const mostCrashes = 8
	var listing Listing
	var platforms []*Platform
	var faults []Fault
	var printed string
	j := job{Depth: depth, Vetoes: r.Vetoes}
	r.Progress(target.Library, "listing devices")
	for {
		fault, output := r.run(ctx, target, j, r.deadline(listingDeadline), func(e event) {
			if e.Listing != nil {
				listing = *e.Listing
			}
			if e.Platforms != nil {
				platforms = e.Platforms
			}
		})
		if fault != nil || len(faults) == 0 {
			printed = output
		}
		if fault == nil {
			break
		}
		faults = append(faults, *fault)
		inQuery := fault.Call.Function == "clGetDeviceInfo" || fault.Call.Function == "clGetPlatformInfo"
		if !inQuery || fault.Hung() || len(faults) == mostCrashes || slices.Contains(j.Avoid, fault.Call.Property) {
			listing.Aborted = true
			break
		}
		j.Avoid = append(j.Avoid, fault.Call.Property)
	}
	listing.Faults, listing.Output = faults, printed
	return listing, platforms
}

// Locate only opens a library, to learn which file the dynamic linker takes for a name.
func (r *Runner) Locate(ctx context.Context, name string) (path string) {
	r.run(ctx, Target{Library: name, Role: cl.API, Lazy: true}, job{OnlyOpen: true}, r.deadline(listingDeadline), func(e event) {
		path = e.Listing.Loaded
	})
	return path
}

func (c *child) list() {
	library, listing := c.open()
	c.send(event{Listing: &listing})
	if library == nil || c.OnlyOpen {
		return
	}
	handles, err := library.Platforms()
	listing.NoEntry, listing.Status = errors.Is(err, cl.ErrNoEntry), cl.StatusOf(err)
	if c.Role == cl.API {
		listing.LoaderVersion = library.LoaderVersion()
	}
	c.send(event{Listing: &listing})

	// Everything is named before any hardware is touched, so that a crash or a
	// hang in a later query leaves the list whole.
	var platforms []*Platform
	var later []func()
	for index, handle := range handles {
		platform := &Platform{Index: index, Answers: c.ask(handle.Query, Answers{}, cl.PlatformProperties), Devices: []*Device{}}
		platforms = append(platforms, platform)
		c.send(event{Platforms: platforms})
		found, err := handle.Devices()
		platform.Status = cl.StatusOf(err)
		for _, handle := range found {
			device := &Device{Answers: c.ask(handle.Query, Answers{}, cl.DeviceQueries(cl.Identity))}
			platform.Devices = append(platform.Devices, device)
			// A platform whose name is unknown could be one that a veto is meant for.
			if Forbidden(c.Vetoes, platform.Properties, nil, Hardware) != "" || len(c.Vetoes) > 0 && platform.Properties.Name() == "" {
				continue
			}
			for depth := cl.Limits; depth <= c.Depth; depth++ {
				later = append(later, func() { c.ask(handle.Query, device.Answers, cl.DeviceQueries(depth)) })
			}
		}
	}
	c.send(event{Platforms: platforms})
	for _, ask := range later {
		ask()
	}
	if len(later) > 0 {
		c.send(event{Platforms: platforms})
	}
}

// ask adds answers to those known, and returns them.
func (c *child) ask(query func(cl.Property) (cl.Value, error), known Answers, properties []cl.Property) Answers {
	if known.Properties == nil {
		known = Answers{cl.Properties{}, map[string]cl.Status{}}
	}
	for _, property := range properties {
		if slices.Contains(c.Avoid, property.Name) || !property.Applies(known.Properties) {
			continue
		}
		if value, err := query(property); err == nil {
			known.Properties[property.Name] = value
		} else {
			known.Refused[property.Name] = cl.StatusOf(err)
		}
	}
	return known
}
