// Package logs finds the causes that a program's output or a kernel log points to.
package logs

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// Rules are this package's findings.
var Rules checks.Rules

var errorCode = Rules.Add(checks.Rule{
	ID: "log.error-code", Severity: checks.Error, Summary: "a log has an OpenCL error code",
	Why:    "A code alone seldom says what the cause is.",
	Advice: "Run the program under cldoctor, which sees what the log leaves out:", Commands: []string{"cldoctor run -- PROGRAM"}, Symptom: true,
})

var _ = Rules.Add(checks.Rule{
	ID: "log.no-headers", Severity: checks.Error, Summary: "the OpenCL headers are not installed",
	Why:    "Building a program needs CL/cl.h, which neither the loader nor a driver brings.",
	Advice: "Install opencl-headers. For C++ on Debian and Ubuntu, add opencl-clhpp-headers.",
	Messages: []checks.Message{
		checks.Sure("fatal error: CL/").Where("No such file"), checks.Sure("fatal error: 'CL/").Where("file not found"),
	},
})

var _ = Rules.Add(checks.Rule{
	ID: "log.not-linked", Severity: checks.Error, Summary: "the program is not linked against libOpenCL",
	Why:      "-lOpenCL is missing, or comes before the files that use it. If only newer functions are undefined, the loader is too old for them.",
	Advice:   "Put -lOpenCL at the end of the link command.",
	Messages: []checks.Message{checks.Hint("undefined reference to `cl").Where("`cl(Get|Create|Enqueue|Build|Set|Release|Finish)")},
})

// candidate is a rule with the lines that point to it.
type candidate struct {
	rule  *checks.Rule
	lines []string
	// weight is 3 for a sure message, 2 for two that agree, 1 for a hint, and 0 for a symptom.
	weight int
}

const sure = 3

func (s *scanner) candidates() []candidate {
	var all []candidate
	for _, seen := range s.sightings {
		weight := 1
		switch {
		case seen.count == 0 || seen.message.Needs != "" && !s.present[seen.message.Needs]:
			continue
		case seen.rule.Symptom:
			weight = 0
		case seen.message.Sure:
			weight = sure
		case seen.message.Needs != "":
			weight = 2
		}
		if len(all) == 0 || all[len(all)-1].rule != seen.rule {
			all = append(all, candidate{rule: seen.rule})
		}
		c := &all[len(all)-1]
		c.weight, c.lines = max(c.weight, weight), append(c.lines, checks.Filter(seen.lines, func(line string) bool { return !slices.Contains(c.lines, line) })...)
	}
	slices.SortStableFunc(all, func(a, b candidate) int {
		if a.weight == b.weight && a.weight < sure {
			return slices.Index(checks.Severities, a.rule.Severity) - slices.Index(checks.Severities, b.rule.Severity)
		}
		return b.weight - a.weight
	})
	return all
}

// Explain reads a log and ranks its causes, the likeliest first. Only a message
// that no other cause prints gives a finding that is not marked as suspected.
func Explain(log io.Reader, rules []*checks.Rule) ([]checks.Finding, error) {
	s := newScanner(rules)
	if err := s.scan(log); err != nil {
		return nil, err
	}
	found, certain := []checks.Finding{}, []string{}
	// What merely follows from a cause goes under the likeliest one.
	var codes []cl.Status
	symptom := func(f checks.Finding, follows bool) {
		if len(certain) == 0 || !follows {
			found = append(found, f)
		} else {
			found[0].Consequences = append(found[0].Consequences, checks.Consequence{ID: f.ID, Title: f.Title})
		}
	}
	for _, c := range s.candidates() {
		f := c.rule.Holds().Seen(c.lines...)
		switch {
		case c.weight == 0:
			symptom(f, true)
		case !slices.ContainsFunc(c.lines, func(line string) bool { return !slices.Contains(certain, line) }):
		case c.weight == sure:
			found, certain, codes = append(found, f), append(certain, c.lines...), append(codes, c.rule.Codes...)
		default:
			found = append(found, f.Guess())
		}
	}
	for _, status := range s.codes {
		// Healthy programs print this one for each empty platform.
		if status != cl.DeviceNotFound || len(found) > 0 || slices.ContainsFunc([]string{"ERROR", "rror", "(): "}, func(word string) bool { return strings.Contains(s.codeLines[status], word) }) {
			symptom(explainCode(status, s.codeLines[status], rules), slices.Contains(codes, status) || status == cl.PlatformNotFound)
		}
	}
	return found, nil
}

func explainCode(status cl.Status, line string, rules []*checks.Rule) checks.Finding {
	f := errorCode.Found("the log has %s", status).Seen(line)
	if causes := checks.Causes(rules, status); len(causes) > 0 {
		f = f.Seenf("possible causes: %s", checks.Some(checks.Map(causes, func(rule *checks.Rule) string { return rule.ID }), 6))
	}
	if status == cl.PlatformNotFound || status == cl.DeviceNotFound {
		return f.Fix(checks.Meaning(status), "cldoctor check")
	}
	f.Remedy.Text = fmt.Sprint(cmp.Or(checks.Meaning(status), "It belongs to an extension."), " ", f.Remedy.Text)
	return f
}
