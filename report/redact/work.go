package redact

import (
	"slices"

	"cldoctor/probe/buildlog"
	"cldoctor/probe/facts"
	"cldoctor/report"
)

// Work returns a copy without a program's arguments, the values of -D options,
// and source beyond the offending lines. It is for reports that get passed on.
func Work(r *report.Report) *report.Report {
	isLog := r.Facts == nil
	if !isLog && r.Run == nil && r.Source == nil {
		return r
	}
	saved := withoutDefinitions(r)
	if isLog {
		return saved
	}
	for _, d := range saved.Programmed() {
		result := d.Program
		if result.Result == facts.Passed && len(result.Diagnostics) > 0 {
			result.Log = "" // it has only warnings, and no reason to keep
		}
		result.Log = withoutSource(result.Log, result.Diagnostics)
		result.Output = withoutSource(result.Output, result.Diagnostics)
	}
	if saved.Run != nil {
		saved.Run.Arguments = nil
		for _, failure := range saved.Run.Failures {
			if failure.Build != nil {
				failure.Build.Log = withoutSource(failure.Build.Log, failure.Build.Diagnostics)
			}
		}
	}
	saved.Omitted = "the program's arguments, the values of -D options, and all source but the offending lines"
	return saved
}

func withoutDefinitions(r *report.Report) *report.Report {
	var options []string
	visit(r, func(f field, text string) {
		if f.content() == foreign {
			options = append(options, text)
		}
	})
	d := newDefinitions(options)
	edit := func(f field, text string) string {
		if f.content() == fixed || f.parent == "remedy" {
			return text
		}
		return d.hide(d.hideQuoted(f, text))
	}
	rewrite(r.Facts, edit) // to see which values the compiler quotes
	saved := rewrite(r, edit)
	for remedy := range remedies(saved, r) {
		maskText(remedy, d.hide)
	}
	return saved
}

// withoutSource drops a log that has source lines, and so perhaps notes that go beyond
// the offending ones. Where only warnings have a line, its end is kept for the reason.
func withoutSource(log string, diagnostics []buildlog.Diagnostic) string {
	switch {
	case buildlog.FirstError(diagnostics).Line > 0:
		return ""
	case slices.ContainsFunc(diagnostics, func(d buildlog.Diagnostic) bool { return d.Line > 0 }):
		return buildlog.Ending(log)
	}
	return log
}
