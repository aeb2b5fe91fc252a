package require

import (
	"slices"
	"strings"

	"cldoctor/checks"
)

// RunCheck reports the requirement if a program's kernels ran on too few devices that meet it.
func (r Requirement) RunCheck() *checks.Check {
	return &checks.Check{Name: "require", Needs: checks.NeedsProgram, Rules: []*checks.Rule{unmet}, Run: r.judgeRun}
}

func (r Requirement) judgeRun(m *checks.Machine) []checks.Finding {
	meeting := 0
	var evidence []string
	for _, used := range m.Run.Story.Used() {
		d, listed := checks.First(m.Listed(), used.Is)
		if !listed {
			d = used.Device()
		}
		ran := checks.Count(used.Launches, "kernel") + " ran on " + used.String()
		switch missed := r.assess(m, d).missed; {
		case len(missed) == 0:
			meeting += max(1, min(used.Count, len(checks.Filter(m.Listed(), used.Is))))
			evidence = append(evidence, ran)
		case listed:
			evidence = slices.Concat(evidence, []string{ran + ", which lacks:"}, checks.Map(missed, checks.Indent))
		default:
			evidence = append(evidence, ran+", of which only the name and the type are known")
		}
	}
	if meeting >= r.devices {
		return nil
	}

	f := unmet.Found("no kernel of the program was seen to run")
	switch {
	case meeting > 0:
		f = f.Titled("%d devices are required, and the program's kernels ran on %d", r.devices, meeting)
	case evidence != nil:
		wanted := checks.Map(r.terms, func(t term) string { return t.text })
		f = f.Titled("no kernel of the program ran on a device with all of: %s", strings.Join(wanted, ", "))
	}
	terms := strings.Join(m.Request.Require, ",")
	const advice = "Fix any other finding, or choose such a device in the program. To see whether the machine has one:"
	return []checks.Finding{f.Seen(evidence...).Fix(advice, checks.Manual("cldoctor check --require %s", terms))}
}

// Missed reports whether the findings have a requirement that is not met.
func Missed(findings []checks.Finding) bool {
	return slices.ContainsFunc(findings, func(f checks.Finding) bool { return f.Is(unmet) })
}
