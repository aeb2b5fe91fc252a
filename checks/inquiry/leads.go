package inquiry

import (
	"maps"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Leads completes the failures whose cause was not found, with what was seen and what was ruled out.
func Leads(m *checks.Machine, findings []checks.Finding) []checks.Finding {
	return checks.Map(findings, func(f checks.Finding) checks.Finding {
		for _, d := range m.Drivers {
			_, watched := m.Lookups.Watches[d.Name]
			if watched && f.IsOpen() && m.Concerns(f, d) {
				m.Known(func() { f = open(m, d).leads(f) })
			}
		}
		return f
	})
}

func (q *inquiry) leads(f checks.Finding) checks.Finding {
	var lines []string
	if q.seen.Passed {
		lines = append(lines, q.name+" did not fail when it was watched")
	}
	if q.seen.Blind != "" {
		lines = append(lines, q.name+"'s system calls could not be watched: "+q.seen.Blind)
	}
	if cure := q.Lookups.Experiments[q.driver.Name].Cure; cure != nil {
		lines = append(lines, "that step passed with "+cure[0].Variable+" changed, which did not cure all")
	}
	lines = slices.Concat(lines, q.lastSteps(), q.debugOutput(f))
	f = f.Seen(lines...)
	if ruledOut := q.ruledOut(); ruledOut != nil {
		f.Remedy.Text = "Ruled out for " + q.name + ": " + strings.Join(ruledOut, "; ") + ". " + f.Remedy.Text
	}
	return f
}

var verbs = map[facts.Act]string{
	facts.Look: "find", facts.Read: "read", facts.Write: "write", facts.Start: "start", facts.Map: "map",
	facts.Connect: "connect to", facts.Control: "use",
}

// lastSteps is the last file that the driver read, and what it was refused from then on or in its own folders.
func (q *inquiry) lastSteps() (lines []string) {
	const most = 3
	if n := len(q.seen.Used); n > 0 {
		lines = append(lines, "the last file that "+q.name+" read is "+q.seen.Used[n-1])
	}
	last := checks.Filter(q.seen.Refusals, func(r facts.Refusal) bool {
		missInCache := r.IsSearch() && strings.Contains(r.Path, "cache/")
		telling := !r.OfKernel() && (r.Later == 0 || q.owns(r.Path))
		return r.Path != "" && !r.Settled && !missInCache && telling
	})
	for _, r := range last[max(0, len(last)-most):] {
		lines = append(lines, q.name+" could not "+verbs[r.Act]+" "+r.Path+": "+r.Error.Words())
	}
	if altered := q.altered(); len(altered) > 0 {
		lines = append(lines, "these files of those that it used differ from their packages: "+checks.Some(altered, most))
	}
	return lines
}

// debugOutput is the end of what the driver says only when it is asked to.
func (q *inquiry) debugOutput(f checks.Finding) []string {
	const most = 4
	shown := strings.Join(f.Evidence, "\n")
	isNew := func(line string) bool { return !strings.Contains(shown, line) }
	lines := checks.Filter(complaintsIn([]string{q.seen.Output}), isNew)
	if len(q.seen.Debug) == 0 || len(lines) == 0 {
		return nil
	}
	heading := "with " + checks.Some(q.seen.Debug, 2) + " set, it says:"
	return append([]string{heading}, checks.Map(lines[max(0, len(lines)-most):], checks.Indent)...)
}

// ruledOut lists only what was tried in full, and made no difference.
func (q *inquiry) ruledOut() (causes []string) {
	made := q.Lookups.Experiments[q.driver.Name]
	if made.Cure != nil || made.Hung {
		return nil
	}
	if made.Others > 0 || slices.ContainsFunc(made.Tried, func(t facts.Tweak) bool { return !t.Fresh }) {
		kept := checks.Filter(slices.Sorted(maps.Keys(q.Host.Env)), func(name string) bool {
			return host.Matches(name, q.suspects().Keep...)
		})
		variables := "the variables that are set"
		if len(kept) > 0 {
			variables += " (" + strings.Join(kept, ", ") + " stayed)"
		}
		causes = append(causes, variables)
	}
	if slices.ContainsFunc(made.Tried, func(t facts.Tweak) bool { return t.Fresh }) {
		causes = append(causes, "its cache and temporary folders")
	}
	packaged := slices.ContainsFunc(q.seen.Used, func(path string) bool { return q.Lookups.Packaged[path].Owned() })
	if packaged && len(q.altered()) == 0 {
		causes = append(causes, "damage to the packaged files that it used")
	}
	return causes
}

func (q *inquiry) altered() []string {
	return checks.Filter(q.seen.Used, func(path string) bool { return q.Lookups.Packaged[path].Damaged() })
}
