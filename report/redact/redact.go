// Package redact takes what is private out of a report. All formats are written from its result.
//
// What is known to be private is replaced exactly: the names and homes of a host.Identity
// (names.go), and the values of -D options (definitions.go). Guesses by shape (shapes.go) are
// made only in text that others wrote, and what they find is then replaced everywhere.
//
// Different paths stay different, and one path reads the same in the facts and in the findings.
// That is why a redacted report can be judged again.
package redact

import (
	"path/filepath"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/report"
)

// The placeholders. The first two are used only where the person's shell expands them
// to what they replace, so that a command with no other placeholder or label still runs.
const (
	homeVariable = "$HOME"
	userVariable = "$USER"
	hostVariable = "$HOSTNAME"
)

var placeholder = lazy(`\$(?:HOME|USER|HOSTNAME)`)

// StandIn is an identity to put in place of the placeholders. Its home is not
// named after its user, so that $HOME and /home/$USER come back as they were.
var StandIn = host.Identity{
	User:  "redacteduser",
	Homes: []string{"/home/redactedhome"},
	Host:  "redactedhost",
	Shell: host.Shell{User: "redacteduser", Home: "/home/redactedhome"},
}

// Report returns a redacted copy, in which a command that no longer runs is marked as masked.
// rules supply the words of the subject, so that a user called mali does not garble it.
func Report(r *report.Report, id host.Identity, rules []*checks.Rule) *report.Report {
	d := newRedactor(r, id, rules)
	redacted := rewrite(r, d.edit)
	for saved, original := range remedies(redacted, r) {
		d.maskCommands(saved, original)
	}
	redacted.Redacted = true
	return redacted
}

// Restore gives a redacted report the identity StandIn, so that checks see real paths again.
func Restore(r *report.Report) *report.Report {
	values := map[string]string{homeVariable: StandIn.Homes[0], userVariable: StandIn.User, hostVariable: StandIn.Host}
	return rewrite(r, func(_ field, text string) string {
		for variable, value := range values {
			text = replaceWord(text, variable, value)
		}
		return text
	})
}

// redactor edits the strings of one report.
type redactor struct {
	labels      *labels
	names       *names
	shapes      *shapes
	definitions *definitions
}

func newRedactor(r *report.Report, id host.Identity, rules []*checks.Rule) *redactor {
	public := publicIn(r, rules)
	d := &redactor{labels: newLabels(), definitions: newDefinitions(variablesIn(r))}
	d.names = newNames(id, public, d.labels)
	d.shapes = &shapes{public: public, names: d.names, labels: d.labels}
	for _, serial := range id.Serials {
		d.labels.hide("serial", serial)
	}

	// A first reading finds what must go everywhere. The facts come first, so
	// that their labels have the same numbers whatever the findings are.
	visit(r, d.labels.reserve)
	visit(r.Facts, d.learn)
	visit(r.Findings, d.learn)
	return d
}

// variablesIn lists the values of the variables that a report holds.
func variablesIn(r *report.Report) (values []string) {
	visit(r.Facts, func(f field, text string) {
		if f.key == "env" || f.key == "set" {
			values = append(values, text)
		}
	})
	return values
}

// learn notes the private values in a string that other strings may quote out of context.
func (d *redactor) learn(f field, text string) {
	switch {
	case f.entry == "CL_DEVICE_LUID_KHR" && !isBlank(text):
		d.labels.hide("luid", text)
	case f.entry == "CL_DEVICE_UUID_KHR" && !isBlank(text):
		d.labels.hide("uuid", text)
		d.labels.hide("uuid", strings.ReplaceAll(text, "-", ""))
	case f.key == "text" && host.Matches(filepath.Base(f.entry), "*serial*", "unique_id") && !isBlank(text):
		d.labels.hide("serial", host.Trim(text))
	}
	edited := d.edit(f, text)
	if f.content() != path || edited == text {
		return
	}
	// Titles quote a file by its last part alone, where nothing shows that it is a path.
	if base := filepath.Base(text); !d.names.has(base) && strings.Contains(base, ".") {
		d.labels.remember(base, filepath.Base(edited))
	}
	if !filepath.IsAbs(text) && !d.names.has(text) {
		d.labels.remember(text, edited)
	}
}

// isBlank reports whether an identifier identifies nothing, or is a label already.
func isBlank(text string) bool {
	return strings.Trim(text, "0x-\x00\n") == "" || isLabel(text)
}

func (d *redactor) edit(f field, text string) string {
	content := f.content()
	switch {
	case content == fixed || text == "":
		return text
	case f.parent == "host" && f.key == "user":
		return d.names.user(text)
	case f.parent == "folders" && f.key == "found":
		// Whether a name is private depends on the folder that it is in.
		return filepath.Base(d.replace(filepath.Join(f.entry, text), path))
	}
	return d.replace(d.definitions.hideQuoted(f, text), content)
}

// replace goes from the longest things to the shortest, so that no step cuts up what a later one would find whole.
func (d *redactor) replace(text string, content content) string {
	text = d.definitions.hide(text)
	text = d.names.replaceHomes(text)
	text = d.shapes.replace(text, content)
	text = d.labels.replaceKnown(text)
	return d.names.replace(text, content)
}
