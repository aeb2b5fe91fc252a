package redact

import (
	"iter"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/shell"
	"cldoctor/probe/host"
	"cldoctor/report"
)

// Runnable returns a copy of a redacted report for the terminal, in which every command runs as
// it is printed. What the person's shell has no variable for is spelled out, private or not.
func Runnable(redacted, original *report.Report, id host.Identity, rules []*checks.Rule) *report.Report {
	if original.Redacted || len(original.Findings) == 0 { // what was masked is gone for good
		return redacted
	}
	expandable := host.Identity{Homes: []string{id.Shell.Home}, Shell: id.Shell}
	n := newNames(expandable, publicIn(original, rules), newLabels())
	word := func(value string, isUser bool) string {
		masked := n.replace(n.replaceHomes(value), prose)
		if isUser {
			masked = n.user(value)
		}
		if placeholder().MatchString(value) || strings.Contains(masked, labelPrefix) {
			return shell.Quote(value)
		}
		return expanding(masked)
	}

	shown := *redacted
	shown.Findings = slices.Clone(shown.Findings)
	for i := range shown.Findings {
		shown.Findings[i].Consequences = slices.Clone(shown.Findings[i].Consequences)
	}
	for remedy, whole := range remedies(&shown, original) {
		remedy.Commands, remedy.Masked = whole.Commands, whole.Masked
		if whole.Script != nil {
			remedy.Commands = checks.Map(whole.Script, func(c shell.Command) string { return c.Render(word) })
		}
	}
	return &shown
}

// remedies yields each remedy in a copy of a report, with the one that it was copied from.
func remedies(copied, original *report.Report) iter.Seq2[*checks.Remedy, checks.Remedy] {
	return func(yield func(*checks.Remedy, checks.Remedy) bool) {
		for i, f := range original.Findings {
			if !yield(&copied.Findings[i].Remedy, f.Remedy) {
				return
			}
			for j, c := range f.Consequences {
				if !yield(&copied.Findings[i].Consequences[j].Remedy, c.Remedy) {
					return
				}
			}
		}
	}
}

// maskCommands writes a remedy's commands with nothing private in them.
func (d *redactor) maskCommands(remedy *checks.Remedy, original checks.Remedy) {
	if original.Script == nil { // from a file
		maskText(remedy, func(command string) string { return d.replace(command, prose) })
		return
	}
	word := func(value string, isUser bool) string {
		masked := d.replace(value, prose)
		if isUser {
			masked = d.names.user(value)
		} else if d.names.has(value) { // such as the user's own group
			masked = d.replace(value, path)
		}
		// It goes by the result, since the facts of a redacted report bring their labels with them.
		remedy.Masked = remedy.Masked || isMasked(masked)
		if placeholder().MatchString(value) { // a "$HOME" that was there before must not be expanded
			remedy.Masked = remedy.Masked || masked != value
			return shell.Quote(masked)
		}
		return expanding(masked)
	}
	remedy.Commands = nil
	for _, command := range original.Script {
		if strings.HasPrefix(command.Format, "#") { // a comment has its values in its text
			command.Format = d.replace(command.Format, prose)
		}
		remedy.Commands = append(remedy.Commands, command.Render(word))
	}
}

// maskText edits commands whose values cannot be told from their syntax. Any change may keep them from running.
func maskText(remedy *checks.Remedy, edit func(string) string) {
	for i, command := range remedy.Commands {
		remedy.Commands[i] = edit(command)
		remedy.Masked = remedy.Masked || remedy.Commands[i] != command
	}
}

// isMasked reports whether a shell cannot get a value back. Only some shells have $HOSTNAME.
func isMasked(value string) bool {
	return mentions(labelPrefix, hostVariable, "="+hiddenValue)(value)
}

// expanding quotes a value as one word, in which a shell expands the placeholders and nothing else.
func expanding(value string) string {
	var word strings.Builder
	done := 0
	for _, at := range placeholder().FindAllStringIndex(value, -1) {
		if at[0] > done {
			word.WriteString(shell.Quote(value[done:at[0]]))
		}
		word.WriteString(`"` + value[at[0]:at[1]] + `"`)
		done = at[1]
	}
	if done < len(value) || value == "" {
		word.WriteString(shell.Quote(value[done:]))
	}
	return word.String()
}
