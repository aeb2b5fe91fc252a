package position

import (
	"cldoctor/checks"
	"cldoctor/probe/facts"
)

var withheld = Rules.Add(checks.Rule{
	ID: "position.withheld", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "no kernel was run in the application's position, because that could harm the machine",
	Why:     "A sandbox can hide why a kernel would hang the GPU, so the reasons that the shell sees hold there too.",
	Advice:  "Check the machine itself, with the application's variables.",
	Actions: []checks.Action{checks.OnHost{Action: checks.Manual("cldoctor check")}},
})

var withheldCheck = &checks.Check{
	Name: "withheld", Needs: checks.NeedsDrivers, Run: vetoed, Rules: []*checks.Rule{withheld},
}

func vetoed(m *checks.Machine) (found []checks.Finding) {
	if m.Position == nil {
		return nil
	}
	for _, d := range m.Listed() {
		if reason := facts.Forbidden(m.Vetoes, d.Platform.Properties, d.Properties, facts.Launch); reason != "" {
			found = append(found, withheld.Found("no kernel was run on %s: %s", d.Name(), reason).At(checks.Device.OfDevice(d)))
		}
	}
	return found
}
