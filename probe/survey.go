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

// sideBySide runs tasks at once, as far as cores, free memory and limits allow.
func (m *Machine) sideBySide(tasks ...func()) {
	const workerMemory = 400 << 20 // a compiler at work
	width := 1
	if len(tasks) > 1 && m.Host.Limits.Processes == 0 {
		width = max(1, min(runtime.GOMAXPROCS(0), int(m.live.running.FreeMemory()/workerMemory)))
	}
	var group errgroup.Group
	group.SetLimit(width)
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

// Glance lists the devices with one worker, and isolates the drivers only if that fails.
func (m *Machine) Glance(depth cl.Depth) {
	m.DriversLoad()
	if m.LoaderUsable() {
		listing, platforms := m.live.workers.List(m.live.ctx, m.loadTogether(), depth)
		if m.Together = &listing; len(listing.Faults) == 0 {
			m.Drivers = m.Drivers[:0]
			m.number(platforms)
			return
		}
	}
	m.Survey(depth)
}

// Survey lists each driver's devices alone, and then all of them through the loader.
func (m *Machine) Survey(depth cl.Depth) {
	m.DriversLoad()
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
	m.sideBySide(tasks...)
	m.Platforms = append(m.Platforms, slices.Concat(found...)...)

	switch {
	case m.Loader.Family == icd.Direct:
		m.number(slices.Clone(m.Platforms))
	case m.LoaderUsable() && !slices.ContainsFunc(m.Drivers, m.Hung) && (m.Together == nil || !m.Together.Hung()):
		listing, platforms := l.workers.List(l.ctx, m.loadTogether(), cl.Identity)
		if slices.ContainsFunc(platforms, m.stranger) {
			listing, platforms = l.workers.List(l.ctx, m.loadTogether(), depth)
		}
		if m.Together = &listing; !listing.Aborted {
			m.number(platforms)
		}
	}
}

func alike(a, b *facts.Platform) bool {
	const version = "CL_PLATFORM_VERSION"
	return a.Properties.Name() == b.Properties.Name() && a.Properties.Text(version) == b.Properties.Text(version)
}

// stranger reports whether the loader has a platform that none of the known drivers has.
func (m *Machine) stranger(seen *facts.Platform) bool {
	return !slices.ContainsFunc(m.Platforms, func(p *facts.Platform) bool { return p.Driver != m.Loader.Path && alike(p, seen) })
}

// number gives platforms and devices the numbers that programs see, and that order.
func (m *Machine) number(seen []*facts.Platform) {
	numbered := []*facts.Platform{}
	for number, visible := range seen {
		free := func(p *facts.Platform) bool { return p.Number == "" && alike(p, visible) }
		i := slices.IndexFunc(m.Platforms, func(p *facts.Platform) bool {
			return free(p) && slices.EqualFunc(p.Devices, visible.Devices, func(a, b *facts.DeviceRecord) bool { return a.Properties.Name() == b.Properties.Name() })
		})
		if i < 0 {
			i = slices.IndexFunc(m.Platforms, free)
		}
		platform := visible
		if i >= 0 {
			platform = m.Platforms[i]
		} else if platform.Driver = m.Loader.Path; !m.stranger(visible) {
			continue // a driver that is registered twice
		}
		platform.Number, numbered = strconv.Itoa(number), append(numbered, platform)
		for index, device := range platform.Devices[:min(len(platform.Devices), len(visible.Devices))] {
			device.Number = fmt.Sprint(number, ":", index)
		}
	}
	numbered = append(numbered, slices.DeleteFunc(m.Platforms, func(p *facts.Platform) bool { return p.Number != "" })...)
	m.Platforms = numbered
}
