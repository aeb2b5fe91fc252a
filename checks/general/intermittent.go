package general

import (
	"fmt"

	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/facts"
)

var intermittent = Rules.Add(checks.Rule{
	ID: "driver.intermittent", Severity: checks.Warning, Generic: true,
	Summary: "a driver or device fails now and then",
	Why: "The same step failed at one try and passed at another, so no setting and no limit explains it. Heat, a " +
		"weak power supply, another program on the GPU, or a race in the driver can. It is an error if it " +
		"happened more than once.",
	Advice:  "Check again to see whether it stays so, and read the kernel log.",
	Actions: []checks.Action{checks.Manual("cldoctor check"), checks.Manual("sudo dmesg | tail")},
})

var intermittentCheck = &checks.Check{
	Name: "intermittent", Needs: checks.NeedsProbes, Run: intermittentFailures,
	Rules: []*checks.Rule{intermittent},
}

func intermittentFailures(m *checks.Machine) (found []checks.Finding) {
	inListing := func(who string, outcome facts.Outcome) checks.Finding {
		outcome.Probe = "listing devices"
		return failsNowAndThen(who, []facts.Outcome{outcome})
	}
	for _, d := range m.Drivers {
		if d.Intermittent != nil {
			found = append(found, inListing(m.Label(d), *d.Intermittent))
		}
	}
	if found == nil && m.Together != nil && m.Together.Intermittent != nil {
		found = append(found, inListing("the loader or a driver", *m.Together.Intermittent))
	}
	for _, d := range m.Devices() {
		outcomes := checks.Filter(d.Probes, facts.Outcome.Intermittent)
		if len(outcomes) == 0 {
			continue
		}
		part := checks.Feature.OfDevice(d)
		if d.Outcome(battery.Repeat).Failures > 1 { // so many launches fail that any probe can have met one
			part = checks.Device.OfDevice(d)
		}
		found = append(found, weigh(m, d, failsNowAndThen(d.Name(), outcomes)).At(part))
	}
	return found
}

// failsNowAndThen words the outcomes that have a count.
func failsNowAndThen(who string, outcomes []facts.Outcome) checks.Finding {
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
