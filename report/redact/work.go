package redact

import (
	"slices"

	"cldoctor/probe/buildlog"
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
		if quotesSource(d.Program.Diagnostics) {
			d.Program.Log, d.Program.Output = "", ""
		}
	}
	if saved.Run != nil {
		saved.Run.Arguments = nil
		for _, failure := range saved.Run.Failures {
			if failure.Build != nil && quotesSource(failure.Build.Diagnostics) {
				failure.Build.Log = ""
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

// quotesSource reports whether a log has source lines, and so perhaps notes that go beyond the offending ones.
func quotesSource(diagnostics []buildlog.Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d buildlog.Diagnostic) bool { return d.Line > 0 })
}
