package program

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Ran says how many kernels ran, and where.
func Ran(run *facts.Run) string {
	ran := checks.Count(run.Launches, "kernel") + " ran"
	if run.Story != nil && run.Story.MayHideKernels() {
		ran = checks.Count(run.Launches, "kernel") + " ran that could be seen"
	}
	used := run.Story.Used()
	if len(used) == 1 && used[0].Launches == run.Launches {
		return ran + " on " + used[0].String()
	}
	for _, d := range used {
		ran += fmt.Sprintf(", %d on %s", d.Launches, d)
	}
	return ran
}

// RanNothing reports whether a program turned to OpenCL, and is known to have launched no kernel.
func RanNothing(run *facts.Run) bool {
	story := run.Story
	return story != nil && run.Launches == 0 && !story.MayHideKernels() && (run.Library != "" || len(story.Unopened) > 0)
}

// RanOnProcessor reports whether all of a program's kernels are known to have run on a processor.
func RanOnProcessor(run *facts.Run) bool {
	onProcessor := 0
	for _, d := range run.Story.Used() {
		if d.Type == cl.CPU {
			onProcessor += d.Launches
		}
	}
	return onProcessor > 0 && onProcessor == run.Launches && !run.Story.MayHideKernels()
}

// BesideGPU reports whether there is something faster than the processor, with a device or without.
func BesideGPU(m *checks.Machine) bool {
	metFast := slices.ContainsFunc(m.Run.Story.Devices, func(d facts.MetDevice) bool { return isFast(d.Type) })
	return len(wantedHardware(m)) > 0 ||
		slices.ContainsFunc(m.Listed(), func(d facts.Device) bool { return isFast(m.TypeOf(d)) }) ||
		(len(m.Listed()) == 0 && metFast)
}

func isFast(t cl.DeviceType) bool { return t == cl.GPU || t == cl.Accelerator }

// wantedHardware lists that for which there is an OpenCL driver, and which is not meant for someone else.
func wantedHardware(m *checks.Machine) (names []string) {
	for _, h := range m.Hardware {
		if support := m.SupportFor(h); !support.NoRoute && !m.Reserved(h) {
			names = append(names, support.Name)
		}
	}
	return names
}

// Declined reports whether a program did without a device that it could have been expected to use.
// The machine may then be at fault, however the program ended.
func Declined(m *checks.Machine) bool {
	run := m.Run
	return run.Simulation == nil && (RanNothing(run) || (RanOnProcessor(run) && BesideGPU(m)))
}

// explainDecline says what was seen of why a program left the devices alone. A fault of the machine takes its place.
func explainDecline(m *checks.Machine) checks.Finding {
	story := m.Run.Story
	f := noKernel.Finding()
	if m.Run.Launches > 0 {
		f = onProcessor.Found("the program's kernels ran only on the processor, %s", story.Used()[0].Name)
		if !slices.ContainsFunc(story.Sought, isFast) && len(story.Sought) > 0 { // as it was told to
			f = f.As(checks.Info)
		}
	}
	if m.Run.ExitStatus != 0 && m.Run.Launches == 0 {
		f = f.Fix("No OpenCL failure ended it, so read its own message first. If that is about a device, " +
			"hold the answers above against what it needs.")
	}
	passedOver := PassedOver(m)
	for _, met := range passedOver {
		f = f.Seen(whyPassedOver(m, met)...)
	}
	if len(passedOver) == 0 && !Unchecked(m) {
		f = f.Seen(checks.Map(wantedHardware(m), func(name string) string { return name + " has no device" })...)
	}
	return f.At(checks.Program.Whole()).Known(checks.Unexplained)
}

// PassedOver lists the devices on which a program ran nothing, whether or not it asked about them.
// Processors count only where there is nothing faster.
func PassedOver(m *checks.Machine) []facts.MetDevice {
	all := slices.Clone(m.Run.Story.Devices)
	for _, d := range checks.Filter(m.Listed(), facts.Device.Reachable) {
		if !slices.ContainsFunc(all, func(met facts.MetDevice) bool { return met.Is(d) }) {
			all = append(all, facts.MetDevice{
				Platform: d.Platform.Properties.Name(), Name: d.Properties.Name(), Type: d.Properties.Type(),
			})
		}
	}
	onlyFast := m.Run.Launches > 0 || slices.ContainsFunc(all, func(d facts.MetDevice) bool { return isFast(d.Type) })
	return checks.Filter(all, func(d facts.MetDevice) bool { return d.Launches == 0 && (isFast(d.Type) || !onlyFast) })
}

func whyPassedOver(m *checks.Machine, met facts.MetDevice) []string {
	story := m.Run.Story
	d, _ := checks.First(m.Listed(), met.Is)
	platform, _ := checks.First(story.Platforms, func(p facts.MetPlatform) bool { return p.Name == met.Platform })
	anySearched := slices.ContainsFunc(story.Platforms, func(p facts.MetPlatform) bool { return p.Searched })
	asked := slices.SortedFunc(slices.Values(slices.Concat(platform.Asked, met.Asked)), func(a, b facts.Question) int {
		return cmp.Compare(a.Order, b.Order)
	})

	var lead string
	switch {
	case met.Opened:
		lead = fmt.Sprintf("it opened %s, and launched nothing there", met)
	case len(met.Asked) > 0:
		lead = fmt.Sprintf("it looked at %s, and never opened it", met)
	case len(story.Sought) > 0 && !slices.Contains(story.Sought, met.Type):
		sought := checks.Map(story.Sought, func(t cl.DeviceType) string { return string(t) })
		return []string{fmt.Sprintf("it searched only for the type %s, and so never met %s", strings.Join(sought, " or "), met)}
	case !platform.Searched && (anySearched || len(story.Sought) == 0):
		lead = fmt.Sprintf("it never asked the platform %s for its devices, and so never met %s", met.Platform, met)
	default:
		lead = fmt.Sprintf("it asked nothing about %s", met)
	}
	return append([]string{lead}, checks.Map(describeQuestions(asked, d), checks.Indent)...)
}
