package probe

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/worker"
)

// sideBySide runs tasks at once, as far as cores, free memory and limits allow.
func (m *Machine) sideBySide(tasks ...func()) {
	const workerMemory = 400 << 20 // a compiler at work
	width := 1
	if len(tasks) > 1 && m.Host.Limits.Processes == 0 {
		width = max(1, min(runtime.GOMAXPROCS(0), int(host.FreeMemory()/workerMemory)))
	}
	var group errgroup.Group
	group.SetLimit(width)
	for _, task := range tasks {
		group.Go(func() error { task(); return nil })
	}
	_ = group.Wait() // no task returns an error
}

func (m *Machine) loaderTarget() worker.Target {
	return worker.Target{Library: m.Loader.Path, Role: cl.API}
}

func (m *Machine) aloneTarget(driver *Driver) worker.Target {
	if driver == nil || driver.Direct {
		return m.loaderTarget()
	}
	return worker.Target{Library: driver.File(), Role: cl.ICD, Lazy: m.Loader.Family == icd.OclICD}
}

// LoaderUsable reports whether there is a loader that is safe to call.
func (f *Facts) LoaderUsable() bool {
	return f.Loader.Path != "" && f.Loader.LoadsDrivers() && !slices.ContainsFunc(f.Loader.Entries, f.Loader.Hangs)
}

// Glance lists the devices with one worker, and isolates the drivers only if that fails.
func (m *Machine) Glance(depth cl.Depth) {
	if m.LoaderUsable() {
		listing, platforms := m.live.Runner.List(m.live.ctx, m.loaderTarget(), depth)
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
	l := m.live
	found := make([][]*worker.Platform, len(m.Drivers))
	var tasks []func()
	for i, driver := range m.Drivers {
		tasks = append(tasks, func() {
			driver.Listing, found[i] = l.Runner.List(l.ctx, m.aloneTarget(driver), depth)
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
	case m.LoaderUsable() && !slices.ContainsFunc(m.Drivers, m.hung) && (m.Together == nil || !m.Together.Hung()):
		listing, platforms := l.Runner.List(l.ctx, m.loaderTarget(), cl.Identity)
		if slices.ContainsFunc(platforms, m.stranger) {
			listing, platforms = l.Runner.List(l.ctx, m.loaderTarget(), depth)
		}
		if m.Together = &listing; !listing.Aborted {
			m.number(platforms)
		}
	}
}

func alike(a, b *worker.Platform) bool {
	const version = "CL_PLATFORM_VERSION"
	return a.Properties.Name() == b.Properties.Name() && a.Properties.Text(version) == b.Properties.Text(version)
}

// stranger reports whether the loader has a platform that none of the known drivers has.
func (m *Machine) stranger(seen *worker.Platform) bool {
	return !slices.ContainsFunc(m.Platforms, func(p *worker.Platform) bool { return p.Driver != m.Loader.Path && alike(p, seen) })
}

// number gives platforms and devices the numbers that programs see, and that order.
func (m *Machine) number(seen []*worker.Platform) {
	numbered := []*worker.Platform{}
	for number, visible := range seen {
		free := func(p *worker.Platform) bool { return p.Number == "" && alike(p, visible) }
		i := slices.IndexFunc(m.Platforms, func(p *worker.Platform) bool {
			return free(p) && slices.EqualFunc(p.Devices, visible.Devices, func(a, b *worker.Device) bool { return a.Properties.Name() == b.Properties.Name() })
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
	numbered = append(numbered, slices.DeleteFunc(m.Platforms, func(p *worker.Platform) bool { return p.Number != "" })...)
	m.Platforms = numbered
}
