// Package logs finds the causes that a program's output or a kernel log points to.
package logs

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// Explain reads a log and ranks its causes, the likeliest first. Only a message
// that no other cause prints gives a finding that is not marked as suspected.
// Even that is no more than Inferred, since nothing was seen of the machine itself.
func Explain(log io.Reader, rules []*checks.Rule) ([]checks.Finding, error) {
	s := newScanner(rules)
	if err := s.scan(log); err != nil {
		return nil, err
	}
	e := explanation{found: []checks.Finding{}}
	for _, c := range s.candidates() {
		e.addCandidate(c)
	}
	for _, status := range s.codes {
		e.addCode(status, s.codeLines[status], rules)
	}
	return e.found, nil
}

// explanation collects a log's findings, the likeliest first.
type explanation struct {
	found []checks.Finding
	// sureLines and sureCodes are what the sure causes account for.
	sureLines []string
	sureCodes []cl.Status
}

func (e *explanation) addCandidate(c *candidate) {
	f := c.rule.Finding().Seen(c.lines...)
	if f.Certainty == checks.Observed {
		f = f.Known(checks.Inferred)
	}
	switch {
	case c.weight == symptom:
		e.addConsequence(f)
	case len(notAmong(c.lines, e.sureLines)) == 0:
		// A sure cause already accounts for each of its lines.
	case c.weight == sure:
		e.found = append(e.found, f)
		e.sureLines = append(e.sureLines, c.lines...)
		e.sureCodes = append(e.sureCodes, c.rule.Codes...)
	default:
		e.found = append(e.found, f.Guess())
	}
}

func (e *explanation) addCode(status cl.Status, line string, rules []*checks.Rule) {
	// Healthy programs print this one for each empty platform.
	if status == cl.DeviceNotFound && len(e.found) == 0 && !soundsLikeError(line) {
		return
	}
	f := explainCode(status, line, rules)
	if status == cl.PlatformNotFound || slices.Contains(e.sureCodes, status) {
		e.addConsequence(f)
	} else {
		e.found = append(e.found, f)
	}
}

// addConsequence folds a finding under the likeliest cause if that is sure, and else lets it stand.
func (e *explanation) addConsequence(f checks.Finding) {
	if len(e.sureLines) == 0 {
		e.found = append(e.found, f)
		return
	}
	likeliest := &e.found[0]
	likeliest.Consequences = append(likeliest.Consequences, checks.Consequence(f.Statement))
}

func soundsLikeError(line string) bool {
	return strings.Contains(line, "ERROR") || strings.Contains(line, "rror") || strings.Contains(line, "(): ")
}

func explainCode(status cl.Status, line string, rules []*checks.Rule) checks.Finding {
	const mostCauses = 6
	f := errorCode.Found("the log has %s", status).Seen(line)
	if causes := checks.Causes(rules, status); len(causes) > 0 {
		ids := checks.Map(causes, func(rule *checks.Rule) string { return rule.ID })
		f = f.Seenf("possible causes: %s", checks.Some(ids, mostCauses))
	}
	meaning := cmp.Or(checks.Meaning(status), "It belongs to an extension.")
	if status == cl.PlatformNotFound || status == cl.DeviceNotFound {
		return f.Fix(meaning, checks.Manual("cldoctor check")).Spelled()
	}
	return f.Fix(meaning+" "+errorCode.Advice, errorCode.Actions...).Spelled()
}
