package redact

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe/buildlog"
	"cldoctor/report"
)

var definition = regexp.MustCompile(`(-D\s*"?\w+=)("[^"]*"|'[^']*'|(?:\\.|\S)+)`)

const hiddenValue = "..."

// Work returns a copy without a program's arguments, the values of -D options,
// and source beyond the offending lines. It is for reports that get passed on.
func Work(r *report.Report) (*report.Report, error) {
	if r.Facts == nil || r.Run == nil && r.Source == nil {
		return r, nil
	}
	var options []string
	if r.Source != nil {
		options = append(options, r.Source.Options)
	}
	if r.Run != nil {
		for _, failure := range r.Run.Failures {
			if failure.Build != nil {
				options = append(options, failure.Build.Options)
			}
		}
	}
	// A compiler's message can quote a value, or a word of it. Short ones would match anything.
	const shortest = 4
	word := regexp.MustCompile(fmt.Sprintf(`\w{%d,}`, shortest))
	var values []string
	for _, match := range definition.FindAllStringSubmatch(strings.Join(options, " "), -1) {
		if value := strings.Trim(match[2], `\"'`); len(value) >= shortest {
			values = append(values, regexp.QuoteMeta(value))
			values = append(values, word.FindAllString(value, -1)...)
		}
	}
	quoted := regexp.MustCompile(`(^|\W)(?:` + strings.Join(append(values, `\x00`), "|") + `)(\W|$)`)

	saved, err := rewrite(r, func(key, text string) string {
		text = definition.ReplaceAllString(text, "${1}"+hiddenValue)
		if slices.Contains([]string{"message", "log", "output", "evidence"}, key) {
			text = quoted.ReplaceAllString(text, "${1}"+hiddenValue+"${2}")
		}
		return text
	})
	if err != nil {
		return nil, err
	}
	for _, d := range saved.Programmed() {
		if placed(d.Program.Diagnostics) {
			d.Program.Log, d.Program.Output = "", ""
		}
	}
	if saved.Run != nil {
		saved.Run.Arguments = nil
		for _, failure := range saved.Run.Failures {
			if failure.Build != nil && placed(failure.Build.Diagnostics) {
				failure.Build.Log = ""
			}
		}
	}
	saved.Omitted = "the program's arguments, the values of -D options, and all source but the offending lines"
	return saved, nil
}

// placed reports whether a log quotes source, whose notes go beyond the offending lines.
func placed(diagnostics []buildlog.Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d buildlog.Diagnostic) bool { return d.Line > 0 })
}
