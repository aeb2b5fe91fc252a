package vendors_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cldoctor/checks"
	"cldoctor/checks/diagnose"
	"cldoctor/probe/cl"
	"cldoctor/report"
	"cldoctor/vendors"
)

var doctor = diagnose.Doctor{Vendors: vendors.All}

func contents(t *testing.T, pattern string) (texts []string) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatal("nothing matches", pattern)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(data))
	}
	return texts
}

type sample struct{ want, log string }

func samples(t *testing.T) (all []sample) {
	for _, paragraph := range strings.Split(contents(t, "testdata/logs.txt")[0], "\n\n")[1:] {
		want, log, _ := strings.Cut(paragraph, "\n")
		all = append(all, sample{want, log})
	}
	return all
}

func TestLogsGiveTheRightCauseFirst(t *testing.T) {
	for _, s := range samples(t) {
		for _, log := range []string{s.log, "\uFEFF" + strings.ReplaceAll(s.log+"\n", "\n", "\r\n")} {
			result, err := doctor.Log(strings.NewReader(log))
			got := "nothing"
			if len(result.Findings) > 0 {
				got = result.Findings[0].ID + map[bool]string{true: "?"}[result.Findings[0].Suspected]
			}
			if err != nil || got != s.want {
				t.Errorf("got %s, want %s (%v), for:\n%s\n%v", got, s.want, err, log, result.Findings)
			}
		}
	}
}

func TestEveryFindingIsCompleteAndTested(t *testing.T) {
	tested := checks.Map(samples(t), func(s sample) string { return strings.TrimSuffix(s.want, "?") })
	for _, line := range regexp.MustCompile(`(?m)^(\[\w+\] )?expect .*`).FindAllString(strings.Join(contents(t, "../cmd/testdata/script/*"), "\n"), -1) {
		ids, _, _ := strings.Cut(line, " -- ")
		tested = append(tested, strings.Fields(strings.ReplaceAll(ids, "+", ""))...)
	}
	seen := map[string]bool{}
	for _, rule := range doctor.Rules() {
		switch {
		case seen[rule.ID] || !regexp.MustCompile(`^[a-z0-9]+\.[a-z0-9-]+$`).MatchString(rule.ID):
			t.Errorf("%s is malformed or used twice", rule.ID)
		case rule.Summary == "" || rule.Why == "" || rule.Advice == "" || !slices.Contains(checks.Severities, rule.Severity):
			t.Errorf("%s is incomplete", rule.ID)
		case !slices.Contains(tested, rule.ID):
			t.Errorf("no test raises %s", rule.ID)
		}
		seen[rule.ID] = true
	}
}

// Saved reports must open in every later release, and their facts must lead to the same findings.
func TestSavedReports(t *testing.T) {
	ids := func(findings []checks.Finding) []string {
		return checks.Map(findings, func(f checks.Finding) string { return f.ID })
	}
	for _, text := range contents(t, "testdata/reports/*.json") {
		saved, err := report.Read(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		again, err := doctor.Recheck(&saved.Result)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(ids(saved.Findings), ids(again.Findings)) + cmp.Diff(saved.Verdict.Devices, again.Verdict.Devices); diff != "" {
			t.Errorf("%s:\n%s", saved.Verdict.Summary, diff)
		}
	}
}

func TestEveryCodeAndFindingIsExplained(t *testing.T) {
	queries := checks.Map(doctor.Rules(), func(r *checks.Rule) string { return r.ID })
	for _, query := range append(queries, checks.Map(cl.Statuses(), cl.Status.Name)...) {
		for _, format := range []report.Format{report.Text, report.Markdown, report.JSON} {
			var out strings.Builder
			if err := report.Explain(query, doctor.Rules()).Write(&out, format, report.Style{}); err != nil || !strings.Contains(out.String(), query) {
				t.Errorf("%s as %s: %v\n%s", query, format, err, &out)
			}
		}
	}
}
