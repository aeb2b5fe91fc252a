package probe

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/icd"
)

// inParallel runs tasks at once, as far as cores, free memory and limits allow.
func (m *Machine) inParallel(tasks ...func()) {
	const workerMemory = 400 << 20 // a compiler at work
	limit := 1
	if len(tasks) > 1 && m.Host.Limits.Processes == 0 {
		fitInMemory := int(m.live.running.FreeMemory() / workerMemory)
		limit = max(1, min(runtime.GOMAXPROCS(0), fitInMemory))
	}
	var group errgroup.Group
	group.SetLimit(limit)
	for _, task := range tasks {
		group.Go(func() error { task(); return nil })
	}
	_ = group.Wait() // no task returns an error
}

func (m *Machine) loadTogether() Load {
	return Load{Library: m.Loader.Path, Role: cl.API}
}

func (m *Machine) loadAlone(driver *facts.Driver) Load {
	if driver == nil || driver.Direct {
		return m.loadTogether()
	}
	return Load{Library: driver.File(), Role: cl.ICD, Lazy: m.Loader.Family == icd.OclICD}
}

// ListQuickly lists the devices with one worker, and isolates the drivers only if that fails.
func (m *Machine) ListQuickly(depth cl.Depth) {
	m.BeforeLoading()
	if m.LoaderUsable() {
		listing, platforms := m.live.workers.List(m.live.ctx, m.loadTogether(), depth)
		m.Together = &listing
		if len(listing.Faults) == 0 {
			m.Drivers = m.Drivers[:0]
			m.assignNumbers(platforms)
			return
		}
	}
	m.Survey(depth)
}

// Survey lists each driver's devices alone, and then all of them through the loader.
func (m *Machine) Survey(depth cl.Depth) {
	m.BeforeLoading()
	l := m.live
	found := make([][]*facts.Platform, len(m.Drivers))
	var tasks []func()
	for i, driver := range m.Drivers {
		tasks = append(tasks, func() {
			driver.Listing, found[i] = l.workers.List(l.ctx, m.loadAlone(driver), depth)
			driver.Path = cmp.Or(driver.Loaded, driver.Path)
			for _, platform := range found[i] {
				platform.Driver = driver.Name
			}
		})
	}
	m.inParallel(tasks...)
	m.Platforms = append(m.Platforms, slices.Concat(found...)...)

	anyHung := slices.ContainsFunc(m.Drivers, m.Hung) || (m.Together != nil && m.Together.Hung())
	switch {
	case m.Loader.Family == icd.Direct:
		m.assignNumbers(slices.Clone(m.Platforms))
	case m.LoaderUsable() && !anyHung:
		listing, platforms := l.workers.List(l.ctx, m.loadTogether(), cl.Identity)
		if slices.ContainsFunc(platforms, m.fromUnknownDriver) {
			listing, platforms = l.workers.List(l.ctx, m.loadTogether(), depth)
		}
		m.Together = &listing
		if !listing.Aborted {
			m.assignNumbers(platforms)
		}
	}
}

func samePlatform(a, b *facts.Platform) bool {
	const version = "CL_PLATFORM_VERSION"
	return a.Properties.Name() == b.Properties.Name() && a.Properties.Text(version) == b.Properties.Text(version)
}

func sameDeviceNames(a, b *facts.Platform) bool {
	return slices.EqualFunc(a.Devices, b.Devices, func(x, y *facts.DeviceRecord) bool {
		return x.Properties.Name() == y.Properties.Name()
	})
}

// fromUnknownDriver reports whether the loader has a platform that none of the known drivers has.
func (m *Machine) fromUnknownDriver(seen *facts.Platform) bool {
	return !slices.ContainsFunc(m.Platforms, func(p *facts.Platform) bool {
		return p.Driver != m.Loader.Path && samePlatform(p, seen)
	})
}

// assignNumbers gives platforms and devices the numbers that programs see, and sorts them in that order.
func (m *Machine) assignNumbers(seen []*facts.Platform) {
	numbered := []*facts.Platform{}
	for number, visible := range seen {
		isCandidate := func(p *facts.Platform) bool { return p.Number == "" && samePlatform(p, visible) }
		i := slices.IndexFunc(m.Platforms, func(p *facts.Platform) bool {
			return isCandidate(p) && sameDeviceNames(p, visible)
		})
		if i < 0 {
			i = slices.IndexFunc(m.Platforms, isCandidate)
		}
		platform := visible
		if i >= 0 {
			platform = m.Platforms[i]
		} else {
			platform.Driver = m.Loader.Path
			if !m.fromUnknownDriver(visible) {
				continue // a driver that is registered twice
			}
		}
		platform.Number = strconv.Itoa(number)
		numbered = append(numbered, platform)
		visibleDevices := min(len(platform.Devices), len(visible.Devices))
		for index, device := range platform.Devices[:visibleDevices] {
			device.Number = fmt.Sprint(number, ":", index)
		}
	}
	unnumbered := slices.DeleteFunc(m.Platforms, func(p *facts.Platform) bool { return p.Number != "" })
	numbered = append(numbered, unnumbered...)
	m.Platforms = numbered
}
