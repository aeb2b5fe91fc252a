package probe

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"cldoctor/probe/battery"
	"cldoctor/probe/facts"
)

func newSubject(d facts.Device, load Load) Subject {
	return Subject{
		Load:     load,
		Position: Position{Platform: d.Platform.Index, Device: d.Index},
		Platform: d.Platform.Properties,
		Device:   d.Properties,
	}
}

// alone reaches a device through its own driver, with no other driver loaded.
func (m *Machine) alone(d facts.Device) Subject {
	return newSubject(d, m.loadAlone(m.Driver(d.Platform.Driver)))
}

// Selected lists the devices that the plan is about.
func (m *Machine) Selected() []facts.Device {
	return slices.DeleteFunc(m.Listed(), func(d facts.Device) bool { return !m.live.Selects(d) })
}

// Exercise runs the battery on the selected devices, each through its driver
// alone. Each platform also gets its fresh kernel through the loader, as programs meet it.
func (m *Machine) Exercise() {
	var runs []*deviceRun
	for _, d := range m.Selected() {
		if reason := m.whySkipped(d); reason != "" {
			d.Probes = []facts.Outcome{{Probe: battery.Fresh, Result: facts.Skipped, Detail: reason}}
			continue
		}
		firstOfPlatform := !slices.ContainsFunc(runs, func(r *deviceRun) bool { return r.Platform == d.Platform })
		runs = append(runs, &deviceRun{Device: d, throughLoader: firstOfPlatform})
	}

	// A loader opens every driver, so where there is a GPU its workers take turns.
	anyGPU := slices.ContainsFunc(m.Listed(), func(d facts.Device) bool { return !d.Properties.OnHost() })
	var tasks []func()
	if anyGPU {
		tasks = append(tasks, func() { m.runSerialized(runs) })
	}
	for _, r := range runs {
		if r.Properties.OnHost() {
			tasks = append(tasks, func() { m.runRest(r) })
		}
		if r.Properties.OnHost() && (!anyGPU || !r.throughLoader) {
			tasks = append(tasks, func() { m.runFresh(r) })
		}
	}
	m.inParallel(tasks...)
	for _, r := range runs {
		r.Probes = merge(r.fresh, r.rest)
	}
}

// deviceRun is a device's two halves of the battery, which run in separate workers.
type deviceRun struct {
	facts.Device
	throughLoader bool
	fresh, rest   []facts.Outcome
}

func (m *Machine) runRest(r *deviceRun) {
	r.rest, r.WorkGroup = m.battery(m.alone(r.Device), m.live.Wants)
}

// runSerialized runs the tests that touch a GPU, with at most one worker on each GPU at a time.
func (m *Machine) runSerialized(runs []*deviceRun) {
	hung := false
	for _, r := range runs {
		if r.throughLoader {
			r.throughLoader = !hung // the loader would call the driver that hung
			m.runFresh(r)
			hung = hung || facts.AnyTimedOut(r.fresh)
		}
	}

	gpus := slices.DeleteFunc(slices.Clone(runs), func(r *deviceRun) bool { return r.Properties.OnHost() })
	// Two drivers can show the same GPU, and only its address reveals that. If one is missing, all share a queue.
	allHaveAddress := !slices.ContainsFunc(gpus, func(r *deviceRun) bool { return r.Properties.PCIAddress() == "" })
	queues := map[string][]*deviceRun{}
	for _, r := range gpus {
		slot := ""
		if allHaveAddress {
			slot = withoutPCIDomain(r.Properties.PCIAddress())
		}
		queues[slot] = append(queues[slot], r)
	}
	var tasks []func()
	for queue := range maps.Values(queues) {
		tasks = append(tasks, func() {
			for _, r := range queue {
				if r.fresh == nil {
					m.runFresh(r)
				}
				if !facts.AnyTimedOut(r.fresh) {
					m.runRest(r)
				}
			}
		})
	}
	m.inParallel(tasks...)
}

// withoutPCIDomain keeps an address's bus, device and function.
func withoutPCIDomain(address string) string {
	return address[max(0, len(address)-len("00:00.0")):]
}

// whySkipped is why it is not safe to run anything on a device, or "".
func (m *Machine) whySkipped(d facts.Device) string {
	driver := m.Driver(d.Platform.Driver)
	switch {
	case driver != nil && driver.Hung():
		return "its driver hung in " + driver.Faults[len(driver.Faults)-1].Call.String()
	case driver != nil && driver.Aborted:
		return "its driver crashed while listing it"
	case len(m.Vetoes) > 0 && d.Platform.Properties.Name() == "":
		return "its platform has no name, so it may be one that must not be used here"
	}
	return ""
}

// battery runs the wanted probes but those of the fresh kernel.
func (m *Machine) battery(s Subject, wanted func(string) bool) ([]facts.Outcome, *battery.WorkGroup) {
	return m.live.workers.Exercise(m.live.ctx, s, func(probe string) bool { return !isFresh(probe) && wanted(probe) })
}

// isFresh picks the probes that use the fresh kernel.
func isFresh(probe string) bool { return probe == battery.Fresh || probe == battery.Repeat }

// fresh builds in a private cache: the real one would hide a broken compiler, and grow with each run.
func (m *Machine) fresh(s Subject, wanted func(string) bool) []facts.Outcome {
	s.Scratch = slices.Concat(s.Scratch, m.live.Settings.CacheVariables)
	wantedHere := func(probe string) bool { return isFresh(probe) && wanted(probe) }
	outcomes, _ := m.live.workers.Exercise(m.live.ctx, s, wantedHere)
	return outcomes
}

// runFresh tests the fresh kernel. If that fails through the loader, the driver is
// tried alone too, to tell which of the two is at fault.
func (m *Machine) runFresh(r *deviceRun) {
	alone := m.alone(r.Device)
	if !r.throughLoader || !r.Reachable() || alone.Library == m.Loader.Path {
		r.fresh = m.fresh(alone, m.live.Wants)
		return
	}
	together := newSubject(r.Device, m.loadTogether())
	together.Position.Platform, _ = strconv.Atoi(r.Platform.Number)
	r.fresh = m.fresh(together, m.live.Wants)
	if i := slices.IndexFunc(r.fresh, facts.Outcome.Steady); i >= 0 && !facts.AnyTimedOut(r.fresh) {
		failure := r.fresh[i]
		r.fresh = m.fresh(alone, m.live.Wants)
		if !slices.ContainsFunc(r.fresh, facts.Outcome.Bad) {
			failure.Probe = facts.ThroughLoader
			r.fresh = append(r.fresh, failure)
		}
	}
}

// merge puts two workers' outcomes in the battery's order, the worse one for a probe that both have.
func merge(first, second []facts.Outcome) []facts.Outcome {
	order := battery.Probes()
	rank := func(o facts.Outcome) int {
		if i := slices.Index(order, o.Probe); i >= 0 {
			return i
		}
		return len(order)
	}
	all := slices.Clone(first)
	for _, outcome := range second {
		i := slices.IndexFunc(all, func(o facts.Outcome) bool { return o.Probe == outcome.Probe })
		switch {
		case i < 0:
			all = append(all, outcome)
		case !all[i].Bad() || outcome.WorseThan(all[i]):
			all[i] = outcome
		}
	}
	slices.SortStableFunc(all, func(a, b facts.Outcome) int { return rank(a) - rank(b) })
	return all
}

// TryProgram builds or loads a person's program on one device.
func (m *Machine) TryProgram(d facts.Device, program facts.Program) {
	d.Program = m.tryProgram(d, program)
}

func (m *Machine) tryProgram(d facts.Device, program facts.Program) *facts.ProgramResult {
	reason := m.whySkipped(d)
	if reason == "" && program.IL != nil && !d.Properties.TakesSPIRV() {
		reason = "the device takes no SPIR-V"
	}
	if reason != "" || d.Hung() {
		skipped := facts.Outcome{Probe: facts.Building, Result: facts.Skipped, Detail: cmp.Or(reason, "the device hung")}
		return &facts.ProgramResult{Outcome: skipped}
	}
	s := m.alone(d)
	s.Scratch = m.live.Settings.CacheVariables // some caches miss a change in an included file
	return m.live.workers.TryProgram(m.live.ctx, s, program)
}

// TryCompiler runs only the fresh kernel on one device, to tell a broken compiler from a broken kernel.
func (m *Machine) TryCompiler(d facts.Device) { d.Probes = m.fresh(m.alone(d), m.live.Wants) }
