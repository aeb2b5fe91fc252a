package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"

	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// Explanation is a finding or an error code, as `explain` shows it.
type Explanation struct {
	ID       string          `json:"id"`
	Code     cl.Status       `json:"status,omitempty"`
	Severity checks.Severity `json:"severity,omitempty"`
	Summary  string          `json:"summary"`
	Why      string          `json:"explanation,omitempty"`
	Remedy   checks.Remedy   `json:"remedy,omitzero"`
	Messages []string        `json:"messages,omitempty"`
	Codes    []cl.Status     `json:"shows_as,omitempty"`
	// Causes are the findings that an error code can stand for.
	Causes []Explanation `json:"causes,omitempty"`
}

// Explanations is the answer to one query.
type Explanations []Explanation

// Explain looks up a finding's ID or a prefix of some, an error code, or a code's name. "" gives every finding.
func Explain(query string, rules []*checks.Rule) Explanations {
	query = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(query)), "\u2212", "-") // the minus of web pages
	if rule, found := checks.First(rules, func(r *checks.Rule) bool { return r.ID == query }); found {
		return Explanations{explainRule(rule)}
	}
	if status, known := statusNamed(query); known {
		return Explanations{explainCode(status, checks.Causes(rules, status))}
	}
	below := checks.Filter(rules, func(r *checks.Rule) bool {
		return query == "" || strings.HasPrefix(r.ID, strings.TrimSuffix(query, ".")+".")
	})
	slices.SortFunc(below, func(a, b *checks.Rule) int { return strings.Compare(a.ID, b.ID) })
	return checks.Map(below, explainRule)
}

// statusNamed reads an error code, or its name in lower case, which may lack cl_ and _khr.
func statusNamed(query string) (status cl.Status, known bool) {
	if number, err := strconv.ParseInt(query, 10, 32); err == nil {
		status = cl.Status(min(number, -number)) // logs drop the sign
		return status, status.Name() != "" || checks.Meaning(status) != ""
	}
	names := []string{query, "cl_" + query, query + "_khr", "cl_" + query + "_khr"}
	return checks.First(cl.Statuses(), func(s cl.Status) bool {
		return slices.Contains(names, strings.ToLower(s.Name()))
	})
}

// Write writes one explanation in full, and several as a list or, in Markdown, a reference.
func (all Explanations) Write(w io.Writer, format Format, style Style) error {
	p := &page{Style: style}
	switch {
	case format == JUnit:
		return errors.New("an explanation has no JUnit form: use text, json or markdown")
	case format == JSON && len(all) == 1:
		return WriteJSON(w, all[0])
	case format == JSON:
		return WriteJSON(w, all)
	case format == Markdown:
		p.WriteString(all.reference())
	case len(all) == 1:
		all[0].show(p)
	default:
		p.list("", all)
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func explainRule(rule *checks.Rule) Explanation {
	return Explanation{
		ID: rule.ID, Severity: rule.Severity, Summary: rule.Summary, Why: rule.Why, Codes: rule.Codes,
		Remedy:   rule.Remedy(),
		Messages: checks.Map(rule.Messages, func(m checks.Message) string { return strings.TrimSpace(m.Text) }),
	}
}

func explainCode(status cl.Status, causes []*checks.Rule) Explanation {
	command := "cldoctor run -- PROGRAM"
	if status == cl.PlatformNotFound || status == cl.DeviceNotFound {
		command = "cldoctor check"
	}
	const ofAnExtension = "It belongs to the extension that its name ends in; " +
		"that specification says when it is returned."
	e := Explanation{
		ID:      cmp.Or(status.Name(), fmt.Sprint(int32(status))),
		Code:    status,
		Summary: status.String(),
		Why:     cmp.Or(checks.Meaning(status), ofAnExtension),
	}
	for _, rule := range causes {
		e.Causes = append(e.Causes, Explanation{ID: rule.ID, Summary: rule.Summary})
	}
	if status != cl.Success {
		e.Remedy = checks.Remedy{Text: "To find the cause:", Commands: []string{command}}
	}
	return e
}

func (e Explanation) show(p *page) {
	if e.Severity == "" {
		p.raw(p.paint(e.Summary, color.Bold))
	} else {
		p.hanging("", 2, fmt.Sprintf("%s[%s]: %s", e.Severity, e.ID, e.Summary))
	}
	p.gap()
	p.say("%s", e.Why)
	p.gap()
	if len(e.Causes) > 0 {
		p.say("Causes that cldoctor knows, the usual ones first:")
		p.list("  ", e.Causes)
		p.gap()
	}
	if e.Codes != nil {
		p.wrapped("Shows as: ", strings.Join(checks.Map(e.Codes, cl.Status.String), ", "))
	}
	label := "In logs:  "
	for _, message := range e.Messages {
		p.wrapped(label, message)
		label = strings.Repeat(" ", len(label))
	}
	p.gap()
	if e.Remedy.Text != "" {
		p.say("%s", e.Remedy.Text)
	}
	for _, command := range e.Remedy.Commands {
		p.command(2, command)
	}
}

func (p *page) list(margin string, all []Explanation) {
	widest := slices.Max(checks.Map(all, func(e Explanation) int { return len(e.ID) }))
	for _, e := range all {
		p.wrapped(fmt.Sprintf("%s%-*s  ", margin, widest, e.ID), e.Summary)
	}
}

func (all Explanations) reference() string {
	var text strings.Builder
	for _, e := range all {
		fmt.Fprintf(&text, "## %s\n\n", e.ID)
		if e.Severity != "" {
			fmt.Fprintf(&text, "**%s:** ", e.Severity)
		}
		prose := strings.NewReplacer("_", `\_`, "<", `\<`, "*", `\*`)
		fmt.Fprintf(&text, "%s.\n\n%s\n\n", prose.Replace(e.Summary), prose.Replace(e.Why))
		for _, cause := range e.Causes {
			fmt.Fprintf(&text, "- `%s`: %s\n", cause.ID, prose.Replace(cause.Summary))
		}
		if len(e.Causes) > 0 {
			text.WriteString("\n")
		}
		text.WriteString(prose.Replace(e.Remedy.Text) + "\n\n")
		if e.Remedy.Commands != nil {
			text.WriteString("```sh\n" + strings.Join(e.Remedy.Commands, "\n") + "\n```\n\n")
		}
	}
	return strings.TrimSuffix(text.String(), "\n")
}
