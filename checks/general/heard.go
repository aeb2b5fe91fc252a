package general

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/worker"
)

// heard raises a vendor's finding when a troubled driver of theirs prints its message.
func heard(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Drivers {
		kind := m.KindOf(d)
		if kind == nil || !m.Ailing(d) && (len(m.DevicesOf(d)) > 0 || m.AnyReachable()) {
			continue
		}
		said := m.Said(d)
		if len(d.Faults) == 0 && slices.ContainsFunc(m.DevicesOf(d), probe.Device.RunsKernels) {
			said = withoutLinesOf(said, d.Output) // what it prints at every start did not keep it from working
		}
		if kind.Verbose != nil && d.Loaded != "" && len(m.DevicesOf(d)) == 0 && m.Awaited(kind) {
			said = append(said, m.Try(checks.With(probe.Change{Driver: d.File(), ListOnly: true}, kind.Verbose)).Output)
		}
		found = append(found, listen(kind.Vendor(), said, func(f checks.Finding, _ *checks.Rule) (checks.Finding, bool) {
			return f.About(checks.OfDriver(d)).Explaining(m.Behind(d)...), true
		})...)
	}
	for _, d := range checks.Filter(m.Devices(), func(d probe.Device) bool { return d.Trial != nil && m.KindOfDevice(d) != nil }) {
		found = append(found, listen(m.KindOfDevice(d).Vendor(), checks.SaidOn(d), func(f checks.Finding, _ *checks.Rule) (checks.Finding, bool) {
			return weigh(m, d, f).About(checks.OfDevice(d)).Explaining(checks.OfDevice(d)), true
		})...)
	}
	return found
}

func withoutLinesOf(texts []string, other string) []string {
	usual := strings.Split(other, "\n")
	return checks.Filter(strings.Split(strings.Join(texts, "\n"), "\n"), func(line string) bool { return !slices.Contains(usual, line) })
}

// kernelHeard does the same for the kernel log, where hardware is in trouble.
func kernelHeard(m *checks.Machine) (found []checks.Finding) {
	for _, h := range needy(m) {
		vendor := m.Owner(h)
		ranKernels := slices.ContainsFunc(m.DevicesOn(h), func(d probe.Device) bool { return d.Outcome(battery.Context).Result == worker.Passed })
		found = append(found, listen(vendor, m.KernelLog(vendor.KernelWords...), func(f checks.Finding, rule *checks.Rule) (checks.Finding, bool) {
			if rule.AtRunTime { // graphics programs leave the same lines
				return f.Guess(), ranKernels
			}
			return f.About(checks.OfHardware(h)).Explaining(m.Blocks(h)...), true
		})...)
	}
	return found
}

// listen returns the vendor's first finding that texts bear out and that complete accepts.
func listen(vendor *checks.Vendor, texts []string, complete func(checks.Finding, *checks.Rule) (checks.Finding, bool)) []checks.Finding {
	const most = 4
	for _, rule := range *vendor.Rules {
		if lines := rule.Heard(texts...); len(lines) > 0 && !rule.InSource {
			if f, ok := complete(rule.Holds().Seen(lines[:min(most, len(lines))]...), rule); ok {
				return []checks.Finding{f}
			}
		}
	}
	return nil
}
