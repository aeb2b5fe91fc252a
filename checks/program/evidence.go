package program

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
)

// describeBuilds gives a cause the evidence of the builds that share it: what the compilers said, and what was tried.
func describeBuilds(cause checks.Finding, builds []build) checks.Finding {
	first, f := builds[0], cause
	f.Evidence = []string{} // the cause's own comes after the compiler's words

	var reasons []string
	for _, b := range builds {
		reasons = appendNew(reasons, b.reason())
	}
	f = f.Seen(reasons...).Seen(quoteDiagnostics(first.name, distinctDiagnostics(builds))...)
	if first.options != "" {
		f = f.Seen("options: " + first.options)
	}
	f = f.Seen(cause.Evidence...)

	var tried []string
	for _, b := range builds {
		if b.device.Known() {
			f = f.Seen(b.describeDevice(cause))
		}
		tried = appendNew(tried, b.experiments()...)
	}
	return f.Seen(tried...)
}

func appendNew[T comparable](all []T, more ...T) []T {
	for _, one := range more {
		if !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	return all
}

// reason quotes the end of the log of a failed build whose errors have no place, or else what the driver printed.
func (b build) reason() string {
	if b.status == cl.Success || b.firstError().Line > 0 {
		return ""
	}
	ending := cmp.Or(buildlog.Ending(b.log), buildlog.Ending(b.output))
	if ending == "" {
		return fmt.Sprintf("the build returned %s, and gave no reason", b.status)
	}
	return fmt.Sprintf("the build returned %s, and the compiler ends with:\n%s", b.status, checks.Indent(ending))
}

// describeDevice names a device that refused the source, with what it tells about the cause.
func (b build) describeDevice(cause checks.Finding) string {
	d := b.device
	switch {
	case cause.Is(sourceStandard):
		versions := checks.Map(d.Properties.CVersions(), cl.Version.String)
		return "on " + d.Name() + ", which has OpenCL C " + strings.Join(versions, ", ")
	case b.compilerWorks():
		return "on " + d.Name() + ", whose compiler works on the simplest kernel"
	}
	return "on " + d.Name()
}

// experiments says what other builds showed.
func (b build) experiments() (lines []string) {
	r := b.rebuilds
	say := func(format string, options []string) {
		if len(options) > 0 {
			lines = append(lines, fmt.Sprintf(format, strings.Join(options, " ")))
		}
	}
	say("tried: the simplest kernel fails with these options too, and builds without %s", r.Refused)
	say("tried: the source builds without the quotes in %s", r.Quoted)
	say("tried: the source builds without %s, which the simplest kernel builds with", r.Breaking)
	switch {
	case r.Unrepeated:
		lines = append(lines, "tried: the same source and options build in a process of cldoctor's, with an empty cache")
	case r.Cured && len(r.Refused) > 0 && len(r.Quoted) == 0:
		say("tried: the source builds without %s", r.Refused)
	case r.Remaining != nil:
		lines = append(lines, "tried: without that the source still fails: "+r.Remaining.Format(b.name))
	case r.Accepted && r.FailsBare:
		lines = append(lines, "tried: the simplest kernel builds with these options, and the source fails without them too")
	case r.Accepted && !r.Cured:
		lines = append(lines, "tried: the simplest kernel builds with these options")
	}
	if len(b.buildsOn) > 0 {
		lines = append(lines, "the same source builds on "+checks.Some(b.buildsOn, 3))
	}
	if r.Stopped != "" {
		lines = append(lines, "no more builds were tried: "+r.Stopped)
	}
	return lines
}

// distinctDiagnostics lists each diagnostic once, however many compilers gave it. It leaves out what reason quotes.
func distinctDiagnostics(builds []build) (all []buildlog.Diagnostic) {
	for _, b := range builds {
		reason := b.reason()
		for i, d := range b.diagnostics {
			quoted := !d.Warning && strings.Contains(reason, d.Message)
			onlyFollows := i > 0 && compilersOwn.MatchString(d.File)
			if !quoted && !onlyFollows {
				all = appendNew(all, d)
			}
		}
	}
	return all
}

// quoteDiagnostics gives the first diagnostics, each with its line of the source.
func quoteDiagnostics(name string, diagnostics []buildlog.Diagnostic) (lines []string) {
	const most = 20
	if len(diagnostics) > most { // warnings must not crowd out the errors
		isWarning := func(d buildlog.Diagnostic) bool { return d.Warning }
		errors := slices.DeleteFunc(slices.Clone(diagnostics), isWarning)
		diagnostics = slices.Concat(errors, checks.Filter(diagnostics, isWarning))
	}
	for _, d := range diagnostics[:min(most, len(diagnostics))] {
		lines = append(lines, d.Format(name))
		if text := strings.TrimSpace(d.Text); text != "" {
			lines = append(lines, fmt.Sprintf("%5d | %s", d.Line, text))
		}
	}
	if len(diagnostics) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(diagnostics)-most))
	}
	return lines
}
