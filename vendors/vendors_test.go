package vendors_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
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
			for _, f := range checktest.Dangling(result.Findings) {
				t.Errorf("the remedy of %s ends with no command or step: %q", f.ID, f.Remedy.Text)
			}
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

func TestEveryVendorIsWellFormed(t *testing.T) {
	if err := doctor.Validate(); err != nil {
		t.Error(err)
	}
}

func TestEveryVendorIsListed(t *testing.T) {
	list := contents(t, "vendors.go")[0]
	paths, _ := filepath.Glob("*/*.go")
	for _, path := range paths {
		line := filepath.Dir(path) + ".Vendor,"
		if strings.Contains(contents(t, path)[0], "\nvar Vendor ") && !strings.Contains(list, line) {
			t.Errorf("%s has no effect until All in vendors/vendors.go has the line %q", path, line)
		}
	}
}

var (
	expectation = regexp.MustCompile(`(?m)^(?:\[\w+\] )?expect (.*?)(?: -- .*)?$`)
	comment     = regexp.MustCompile(`(?m)^\s*//.*`)
	wanted      = regexp.MustCompile(`(?i)want: +\[\]string\{([^}]*)\}`)
	findingID   = regexp.MustCompile(`!?[a-z0-9]+\.[a-z0-9-]+`)
)

func TestEveryFindingIsRaisedByATest(t *testing.T) {
	tested := checks.Map(samples(t), func(s sample) string { return strings.TrimSuffix(s.want, "?") })
	for files, pattern := range map[string]*regexp.Regexp{
		"../cmd/testdata/script/*": expectation, "*/*_test.go": wanted, "../checks/*/*_test.go": wanted,
	} {
		code := comment.ReplaceAllString(strings.Join(contents(t, files), "\n"), "")
		for _, match := range pattern.FindAllStringSubmatch(code, -1) {
			tested = append(tested, findingID.FindAllString(match[1], -1)...)
		}
	}
	for _, rule := range doctor.Rules() {
		if !slices.Contains(tested, rule.ID) {
			t.Errorf("no test raises %s: put it into the Want of a checktest.Case", rule.ID)
		}
	}
}

func TestEveryCodeAndFindingIsExplained(t *testing.T) {
	queries := checks.Map(doctor.Rules(), func(r *checks.Rule) string { return r.ID })
	for _, query := range append(queries, checks.Map(cl.Statuses(), cl.Status.Name)...) {
		for _, format := range []report.Format{report.Text, report.Markdown, report.JSON} {
			var out strings.Builder
			err := report.Explain(query, doctor.Rules()).Write(&out, format, report.Style{})
			if err != nil || !strings.Contains(out.String(), query) {
				t.Errorf("%s as %s: %v\n%s", query, format, err, &out)
			}
		}
	}
}
