// Package redact takes what is private out of a report. It works on every
// string of the JSON document, and all formats are written from its result.
package redact

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/report"
)

// The placeholders are shell variables, so that commands still run.
const (
	homeVariable = "$HOME"
	userVariable = "$USER"
	hostVariable = "$HOSTNAME"
)

// Report returns a redacted copy. rules supply the words that belong to the
// subject, so that a user called mali does not garble it.
func Report(r *report.Report, id host.Identity, rules []*checks.Rule) (*report.Report, error) {
	names := newNames(id, rules, r.Facts != nil && r.Host.Sudo)
	marks := newMarks(r, id)
	redacted, err := rewrite(r, func(key, text string) string {
		switch {
		case key == "user" && text == id.User && text != "root":
			return userVariable
		case key == "CL_DEVICE_LUID_KHR":
			return marks.label("luid", text)
		}
		return names.replace(marks.replace(text), key == "commands")
	})
	if err == nil {
		redacted.Redacted = true
	}
	return redacted, err
}

// StandIn is an identity to put in place of the placeholders.
var StandIn = host.Identity{User: "redacteduser", Homes: []string{"/home/redacteduser"}, Host: "redactedhost"}

// Restore gives a redacted report the identity StandIn, so that checks see real paths again.
func Restore(r *report.Report) (*report.Report, error) {
	replacer := strings.NewReplacer(homeVariable, StandIn.Homes[0], userVariable, StandIn.User, hostVariable, StandIn.Host)
	return rewrite(r, func(_, text string) string { return replacer.Replace(text) })
}

// rewrite copies a report with each string edited. key is the string's JSON key, or its list's.
func rewrite(r *report.Report, edit func(key, text string) string) (*report.Report, error) {
	data, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	var document any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	if data, err = json.Marshal(walk(document, nil, edit)); err != nil {
		return nil, err
	}
	edited := &report.Report{}
	return edited, json.Unmarshal(data, edited)
}

// ownWords are the keys whose values cldoctor chooses from fixed lists.
var ownWords = []string{"id", "severity", "certainty", "layer", "reached", "fail_on", "command", "status", "result", "probe", "proof", "family", "kind", "defect", "forbids", "bus", "created"}

func walk(value any, path []string, edit func(key, text string) string) any {
	switch value := value.(type) {
	case string:
		if key := path[len(path)-1]; !slices.Contains(ownWords, key) {
			return edit(key, value)
		}
	case []any:
		for i := range value {
			value[i] = walk(value[i], path, edit)
		}
	case map[string]any:
		edited := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) { // labels are numbered as they are met
			child := walk(value[key], append(path, key), edit)
			if len(path) == 2 && path[0] == "lookups" { // its keys are paths
				key = edit("", key)
			}
			edited[key] = child
		}
		return edited
	}
	return value
}
