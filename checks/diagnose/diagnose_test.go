package diagnose_test

import (
	"strings"
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/checks/diagnose"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

const driverPath = "/usr/lib/libacme.so"

// acme is a vendor with one rule, and one check that does what it is given.
func acme(run func(*checks.Machine, *checks.Rule) []checks.Finding) *checks.Vendor {
	rules := &checks.Rules{}
	rule := rules.Add(checks.Rule{ID: "acme.fault", Severity: checks.Warning, Summary: "s", Why: "w", Advice: "a"})
	return &checks.Vendor{
		Name: "Acme", Rules: rules,
		Drivers: []*checks.DriverKind{{Name: "Acme", Libraries: []string{"libacme.so"}, Platform: "Acme"}},
		Checks: []*checks.Check{{
			Name: "fault", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{rule},
			Run: func(m *checks.Machine) []checks.Finding { return run(m, rule) },
		}},
	}
}

func installed(does func(Process) Behaviour) func(*Fake) {
	return func(f *Fake) { f.Install("acme", driverPath, Driver{Platform: "Acme", Does: does}) }
}

func TestEachMistakeGetsAClearMessage(t *testing.T) {
	for message, mistake := range map[string]func(*checks.Vendor){
		"has Owns and no Support": func(v *checks.Vendor) { v.Owns = func(host.Hardware) bool { return true } },
		"has no Platform":         func(v *checks.Vendor) { v.Drivers[0].Platform = "" },
		"has no Libraries":        func(v *checks.Vendor) { v.Drivers[0].Libraries = nil },
		"fits only its own":       func(v *checks.Vendor) { v.Drivers[0].Libraries = []string{"lib*"} },
		"has no Rules; without":   func(v *checks.Vendor) { v.Rules = nil },
		"has no Needs":            func(v *checks.Vendor) { v.Checks[0].Needs = "" },
		"has no Run":              func(v *checks.Vendor) { v.Checks[0].Run = nil },
		"nothing can report it":   func(v *checks.Vendor) { v.Checks = nil },
		"would never run":         func(v *checks.Vendor) { v.Drivers = nil },
		"not made with":           func(v *checks.Vendor) { v.Rules = &checks.Rules{} },
		"is used twice":           func(v *checks.Vendor) { (*v.Rules)[0].ID = "icd.empty" },
		"must look like":          func(v *checks.Vendor) { (*v.Rules)[0].ID = "Fault" },
		"needs a Summary":         func(v *checks.Vendor) { (*v.Rules)[0].Why = "" },
	} {
		vendor := acme(nil)
		doctor := diagnose.Doctor{Vendors: []*checks.Vendor{vendor}}
		if err := doctor.Validate(); err != nil {
			t.Fatal(err)
		}
		mistake(vendor)
		if err := doctor.Validate(); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestABrokenCheckCostsOnlyItself(t *testing.T) {
	stray := &checks.Rule{ID: "acme.stray"}
	for says, run := range map[string]func(*checks.Machine, *checks.Rule) []checks.Finding{
		"with length 0, at diagnose_test.go:": func(m *checks.Machine, _ *checks.Rule) []checks.Finding {
			_ = m.Hardware[0]
			return nil
		},
		"not among its Rules": func(*checks.Machine, *checks.Rule) []checks.Finding {
			return []checks.Finding{stray.Finding()}
		},
	} {
		Run(t, []*checks.Vendor{acme(run)}, []Case{{
			Name: says, Build: installed(Always(Behaviour{Fails: map[string]facts.Outcome{"": WrongValues}})),
			Want: []string{"kernel.wrong-result", "check.internal-error"},
			Then: Mentions("check.internal-error", "fault for Acme", says),
		}})
	}
}

func TestAProofHasAControl(t *testing.T) {
	vendor := acme(func(m *checks.Machine, rule *checks.Rule) []checks.Finding {
		return m.BlameVariables(rule, m.Drivers, "ACME_MODE") // which the vendor does not list
	})
	withVariable := func(does func() func(Process) Behaviour) func(*Fake) {
		return func(f *Fake) {
			f.Env["ACME_MODE"] = "odd"
			installed(does())(f)
		}
	}
	wrong := map[string]facts.Outcome{"": WrongValues}
	Run(t, []*checks.Vendor{vendor}, []Case{
		{
			Name: "the variable is the cause", Want: []string{"acme.fault+"},
			Build: withVariable(func() func(Process) Behaviour {
				return func(p Process) Behaviour {
					if p.Has("ACME_MODE") {
						return Behaviour{Fails: wrong}
					}
					return Behaviour{}
				}
			}),
		},
		{
			Name: "the fault ends by itself", Want: []string{"kernel.wrong-result"},
			Build: withVariable(func() func(Process) Behaviour {
				ended := false
				return func(p Process) Behaviour {
					ended = ended || !p.Has("ACME_MODE")
					if ended {
						return Behaviour{}
					}
					return Behaviour{Fails: wrong}
				}
			}),
		},
	})
}

func TestAVetoBindsEveryCommand(t *testing.T) {
	vendor := acme(func(*checks.Machine, *checks.Rule) []checks.Finding { return nil })
	vendor.Vetoes = func(*checks.Machine) []facts.Veto {
		return []facts.Veto{{Platform: "Acme", Forbids: facts.Launch, Reason: "it would catch fire"}}
	}
	unlaunched := func(t *testing.T, f *Fake, result *checks.Result) {
		if f.Launches[driverPath] > 0 || (result.Run != nil && !result.Run.Withheld) {
			t.Error("kernels were launched")
		}
	}
	Run(t, []*checks.Vendor{vendor}, []Case{
		{Name: "check", Build: installed(nil), Want: []string{"opencl.no-device"}, Then: unlaunched},
		{
			Name: "run", Build: installed(nil), Want: []string{"program.withheld"}, Then: unlaunched,
			Request: checks.Request{Command: checks.RunCommand},
		},
	})
}
