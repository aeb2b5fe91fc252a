package mesa

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

const featuresVariable = "RUSTICL_FEATURES"

var doublesRule = rules.Add(checks.Rule{
	ID:       "mesa.fp64",
	Severity: checks.Info,
	Summary:  "Rusticl offers double precision only on request",
	Why:      "Mesa calls it experimental, and keeps it off by default.",
	Advice:   "If a program needs double, set the variable for it.",
	Actions:  []checks.Action{checks.Set{featuresVariable: "fp64"}},
})

var doublesCheck = &checks.Check{
	Name: "fp64", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{doublesRule}, Run: doubles,
}

// doubles goes by the release: trying it would cost every healthy machine a worker.
func doubles(m *checks.Machine) []checks.Finding {
	if strings.Contains(m.Getenv(featuresVariable), "fp64") {
		return nil
	}
	return checks.Each(m, m.DevicesFrom(rusticl), func(d facts.Device) []checks.Finding {
		tooOld := checks.Before(d.Properties.Text("CL_DRIVER_VERSION"), 23, 2)
		if tooOld || !d.Passed() || d.Properties.Has("cl_khr_fp64") {
			return nil
		}
		f := doublesRule.Found("%s has no double precision unless Rusticl is asked for it", d.Name())
		return []checks.Finding{f.Guess().At(checks.Capability.OfDevice(d))}
	})
}
