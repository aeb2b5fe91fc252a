package apps

import (
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// choice is the switch for a variable or option that picks these devices, and so rules out the others.
func choice(m *checks.Machine, rule *checks.Rule, setting string, picked []facts.Device) Switch {
	f := rule.Found("%s fits no device", setting)
	if len(picked) > 0 {
		f = rule.Found("%s picks %s", setting, checks.Some(checks.Map(picked, facts.Device.Name), 2))
	}
	bars := func(d facts.Device) bool {
		return !slices.ContainsFunc(picked, func(p facts.Device) bool { return p.Key == d.Key })
	}
	return Switch{Finding: withDevices(m, f), Bars: bars}
}

func withDevices(m *checks.Machine, f checks.Finding) checks.Finding {
	for _, d := range reachable(m) {
		f = f.Seenf("%s is %s (%s) on %s", d.Number, d.Name(), d.Properties.Type(), d.Platform.Properties.Name())
	}
	return f
}

// best is the device to suggest: the first that is not the processor, if there is one.
func best(m *checks.Machine) (facts.Device, bool) {
	if d, found := checks.First(reachable(m), isAccelerated); found {
		return d, true
	}
	return checks.First(reachable(m), facts.Device.Known)
}

// platformIndex is the place of a device's platform in the loader's list.
func platformIndex(d facts.Device) int {
	digits, _, _ := strings.Cut(d.Number, ":")
	index, _ := strconv.Atoi(digits) // every reachable device has a number
	return index
}

// options lists the values that a run gave an option, which has several spellings. Each ends as its value begins.
func options(m *checks.Machine, spellings ...string) (values []string) {
	if m.Run == nil {
		return nil
	}
	for _, option := range m.Run.Options {
		if spelling, fits := checks.First(spellings, func(s string) bool { return strings.HasPrefix(option, s) }); fits {
			values = append(values, option[len(spelling):])
		}
	}
	return values
}
