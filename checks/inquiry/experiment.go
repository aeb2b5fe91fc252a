package inquiry

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var badVariable = Rules.Add(checks.Rule{
	ID: "driver.variable", Severity: checks.Warning,
	Summary: "a variable breaks a driver",
	Why: "Drivers and the compilers that they start read dozens of variables, and seldom say that one is wrong. " +
		"cldoctor ran the failing step without some of those that are set, until the fewest were left that matter.",
	Advice: "Unset it, here and wherever it is set.",
	Codes:  []cl.Status{cl.DeviceNotFound, cl.BuildProgramFailure},
})

// suspects keeps every variable without which a driver could reach a device that it must leave alone.
func (q *inquiry) suspects() probe.Suspects {
	var s probe.Suspects
	if kind := q.KindOf(q.driver); kind != nil {
		s.Variables, s.Caches = kind.Vendor().Variables, kind.Vendor().CacheVariables
	}
	for _, vendor := range q.Vendors {
		s.Keep = slices.Concat(s.Keep, vendor.Assigning, vendor.Shielding)
	}
	if len(q.DevicesOf(q.driver)) > 0 {
		s.Keep = append(s.Keep, assigning...)
	}
	return s
}

// assigning are the usual names of the variables with which a job is given its own devices.
var assigning = []string{"*VISIBLE*", "*DEVICE_ORDINAL", "*AFFINITY_MASK"}

// experiment reports what, once changed, makes the driver work.
func (q *inquiry) experiment() (checks.Finding, bool) {
	var made facts.Experiment
	var cures [][]facts.Tweak
	switch {
	case q.seen.Passed: // then anything would seem to cure it
	case !q.Known(func() { made = q.Experiment(q.driver, q.suspects()) }):
		cures = q.usualCures()
	case made.Cure != nil:
		cures = [][]facts.Tweak{made.Cure}
	}
	for _, cure := range cures {
		var f checks.Finding
		var proven bool
		if q.Known(func() { f, proven = q.confirm(cure) }) && proven {
			return f, true
		}
	}
	return checks.Finding{}, false
}

// partialCure is a change that gets the driver past its failure, and on to another one.
func (q *inquiry) partialCure() (clues []clue) {
	if cure := q.Lookups.Experiments[q.driver.Name].Cure; cure != nil {
		q.Known(func() {
			f, _ := q.confirm(cure)
			if f.Remedy.Proof == checks.ProofInsufficient && q.getsFurther(q.TrialOf(f, q.Recovers(q.driver))) {
				f = f.Known(checks.Inferred).Seen("with the change below it gets further, and then fails in another way")
				clues = []clue{{Finding: f, broken: true, named: true}}
			}
		})
	}
	return clues
}

// getsFurther reports whether the first probe that a device fails has passed in a trial.
func (q *inquiry) getsFurther(trial *facts.Trial) bool {
	d, fails := checks.First(q.DevicesOf(q.driver), func(d facts.Device) bool { return len(d.SteadyFailures()) > 0 })
	return fails && slices.ContainsFunc(trial.Devices(), func(again facts.Device) bool {
		return again.Key == d.Key && again.Outcome(d.SteadyFailures()[0].Probe).Result == facts.Passed
	})
}

// usualCures are those whose trials a report without an experiment can hold.
func (q *inquiry) usualCures() (cures [][]facts.Tweak) {
	s := q.suspects()
	for _, name := range slices.Concat(s.Variables, s.Caches, []string{"LD_PRELOAD", "LD_LIBRARY_PATH"}) {
		if _, set := q.Host.Env[name]; set && !host.Matches(name, s.Keep...) {
			cures = append(cures, []facts.Tweak{{Variable: name}})
		}
	}
	for _, name := range s.Caches {
		cures = append(cures, []facts.Tweak{{Variable: name, Fresh: true}})
	}
	return cures
}

// confirm tries a cure as programs would meet it: through the loader, on every probe, and with a control.
func (q *inquiry) confirm(cure []facts.Tweak) (checks.Finding, bool) {
	goal := q.Recovers(q.driver)
	if slices.ContainsFunc(cure, func(t facts.Tweak) bool { return host.Matches(t.Variable, assigning...) }) {
		goal = goal.ListOnly()
	}
	if !cure[0].Fresh {
		return q.Confirm(q.blame(cure), goal)
	}
	f, proven := q.Confirm(q.badFolder(cure), goal)
	return q.takingBack(f, cure[0].Variable), proven
}

// blame words variables that are to go, or to lose elements.
func (q *inquiry) blame(cure []facts.Tweak) checks.Finding {
	names := slices.Compact(checks.Map(cure, func(t facts.Tweak) string { return t.Variable }))
	rule := q.ruleFor(names[0], badVariable)
	f := rule.Found("%s keeps %s from working", strings.Join(names, " with "), q.name).Specific()

	values := map[string]string{}
	for _, name := range names {
		// The value of a variable that we do not know may be a secret.
		if value, recorded := q.Host.Env[name]; recorded || rule != badVariable || name == "PATH" {
			if !recorded {
				value = q.Getenv(name)
			}
			values[name] = value
			f = f.Seenf("%s=%s", name, value)
		}
	}
	for _, tweak := range cure {
		taken := checks.Filter(q.seen.Used, func(path string) bool { return host.Within(path, tweak.Element) })
		if len(taken) > 0 {
			f = f.Seenf("through it, %s gets %s", q.name, checks.Some(taken, 3))
		}
	}
	f = f.Seen(q.driver.LoadError).Seen(q.quoting(names...)...)

	change := facts.Tweaked(values, cure)
	var actions []checks.Action
	if change.Unset != nil {
		actions = append(actions, checks.Unset(change.Unset))
	}
	if change.Set == nil {
		return f.Fix(badVariable.Advice, actions...)
	}
	elements := checks.Filter(checks.Map(cure, func(t facts.Tweak) string { return t.Element }), notEmpty)
	advice := "Take " + strings.Join(elements, " and ") + " out of it, here and wherever it is set."
	return f.Fix(advice, append(actions, checks.Set(change.Set))...)
}

func notEmpty(text string) bool { return text != "" }

// ruleFor is the first rule that claims a variable, or else the given one.
func (q *inquiry) ruleFor(variable string, otherwise *checks.Rule) *checks.Rule {
	rules := knownRules(q.Machine)
	rule, found := checks.First(rules, func(r *checks.Rule) bool { return slices.Contains(r.Variables, variable) })
	if !found {
		rule, found = checks.First(rules, func(r *checks.Rule) bool { return host.Matches(variable, r.Variables...) })
	}
	if !found || !q.Wants(rule.ID) {
		return otherwise
	}
	return rule
}
