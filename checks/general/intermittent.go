package general

import (
	"fmt"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/worker"
)

var intermittent = Rules.Add(checks.Rule{
	ID: "driver.intermittent", Severity: checks.Warning, Summary: "a driver or device fails now and then",
	Why: "The same step failed at one try and passed at another, so no setting and no limit explains it. Heat, a weak power supply, " +
		"another program on the GPU, or a race in the driver can. It is an error if it happened more than once.",
	Advice:   "Check again to see whether it stays so, and read the kernel log.",
	Commands: []string{"cldoctor check", "sudo dmesg | tail"},
})

// failsNowAndThen words the outcomes that have a count.
func failsNowAndThen(who string, outcomes []worker.Outcome) checks.Finding {
	var failures, tries int
	var evidence []string
	for _, o := range outcomes {
		failures, tries = failures+o.Failures, tries+o.Tries
		evidence = append(evidence, fmt.Sprintf("%s, %d of %d: %s", probeName(o), o.Failures, o.Tries, o.Detail))
	}
	f := intermittent.Found("%s fails now and then: %d of %d tries", who, failures, tries)
	if failures > 1 {
		f = f.As(checks.Error)
	}
	return f.Seen(evidence...).Seen(printed(outcomes[0].Output)...)
}

func intermittentFailures(m *checks.Machine) (found []checks.Finding) {
	listing := func(who string, outcome *worker.Outcome) {
		if outcome != nil {
			named := *outcome
			named.Probe = "listing devices"
			found = append(found, failsNowAndThen(who, []worker.Outcome{named}))
		}
	}
	for _, d := range m.Drivers {
		listing(m.Label(d), d.Intermittent)
	}
	if m.Together != nil && found == nil {
		listing("the loader or a driver", m.Together.Intermittent)
	}
	for _, d := range m.Devices() {
		if outcomes := checks.Filter(d.Probes, worker.Outcome.Intermittent); len(outcomes) > 0 {
			f := weigh(m, d, failsNowAndThen(d.Name(), outcomes)).Explaining(checks.OfWorkOn(d))
			if unreliable(d) {
				f = f.Explaining(checks.OfDevice(d))
			}
			found = append(found, f)
		}
	}
	return found
}

// unreliable reports whether so many launches fail that any probe can have met one.
func unreliable(d probe.Device) bool { return d.Outcome(battery.Repeat).Failures > 1 }
