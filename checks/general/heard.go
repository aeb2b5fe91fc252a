package general

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// These checks raise a vendor's rule when one of its Sure messages turns up.

var messageCheck = &checks.Check{
	Name: "message", Needs: checks.NeedsDrivers, Run: messages, Borrows: true,
}

func messages(m *checks.Machine) []checks.Finding {
	found := checks.Each(m, m.Drivers, func(d *facts.Driver) []checks.Finding {
		kind := m.KindOf(d)
		leavesNoDevice := len(m.DevicesOf(d)) == 0 && !m.AnyReachable()
		if kind == nil || (!m.DriverFails(d) && !leavesNoDevice) {
			return nil
		}
		return checks.Map(overhear(*kind.Vendor().Rules, complaints(m, d)), func(f checks.Finding) checks.Finding {
			if f.Certainty == checks.Observed {
				return f.At(checks.Setup.OfDriver(d))
			}
			return f.At(checks.Driver.OfDriver(d))
		})
	})
	for _, d := range m.Devices() {
		if kind := m.KindOfDevice(d); d.Trial != nil && kind != nil {
			for _, f := range overhear(*kind.Vendor().Rules, checks.OutputOn(d)) {
				found = append(found, weigh(m, d, f).At(checks.Device.OfDevice(d)))
			}
		}
	}
	return found
}

// complaints is what a failing driver has to say.
func complaints(m *checks.Machine, d *facts.Driver) []string {
	kind, devices, output := m.KindOf(d), m.DevicesOf(d), m.OutputOf(d)
	if len(d.Faults) == 0 && slices.ContainsFunc(devices, facts.Device.RunsKernels) {
		// What it prints at every start did not keep it from working.
		usual := strings.Split(d.Output, "\n")
		lines := strings.Split(strings.Join(output, "\n"), "\n")
		output = checks.Filter(lines, func(line string) bool { return !slices.Contains(usual, line) })
	}
	for _, trial := range m.Trials { // where an older report has what it says with its debug variables set
		if trial.Change.Key() == (facts.Change{Driver: d.File(), ListOnly: true, Set: kind.Verbose}).Key() {
			output = append(output, trial.Output)
		}
	}
	return output
}

var kernelMessageCheck = &checks.Check{
	Name: "kernel-message", Needs: checks.NeedsDrivers, Run: kernelMessages, Borrows: true,
}

func kernelMessages(m *checks.Machine) []checks.Finding {
	return checks.Each(m, notWorking(m), func(h host.Hardware) (found []checks.Finding) {
		vendor := m.Owner(h)
		log := m.KernelLog(vendor.KernelWords...)
		ofInstallation := checks.Filter(*vendor.Rules, func(rule *checks.Rule) bool { return !rule.AtRunTime })
		for _, f := range overhear(ofInstallation, log) {
			found = append(found, f.At(checks.KernelDriver.OfHardware(h)))
		}
		opened := func(d facts.Device) bool { return d.Outcome(battery.Context).Result == facts.Passed }
		if !slices.ContainsFunc(m.DevicesOn(h), opened) {
			return found
		}
		ofKernels := checks.Filter(*vendor.Rules, func(rule *checks.Rule) bool { return rule.AtRunTime })
		for _, f := range overhear(ofKernels, log) {
			found = append(found, f.Guess()) // graphics programs leave the same lines
		}
		return found
	})
}

// overhear gives a finding for each rule that texts bear out.
func overhear(rules []*checks.Rule, texts []string) (found []checks.Finding) {
	const most = 4
	for _, rule := range rules {
		if lines := rule.Signs(texts...); len(lines) > 0 && !rule.InSource {
			found = append(found, rule.Finding().Seen(lines[:min(most, len(lines))]...).FromMessage())
		}
	}
	return found
}
