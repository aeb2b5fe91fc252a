package report

import (
	"encoding/json"
	"encoding/xml"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

const hostile = "GPU \x1b[2J\u009b1m\u202e\r\n::error::x ``` <img src=x> ]]> [a](http://b) @c"

func reportOn(name string, findings int) *Report {
	value, _ := json.Marshal(name)
	answers := facts.Answers{Properties: cl.Properties{"CL_DEVICE_NAME": value}}
	failure := facts.Outcome{Probe: "context", Result: facts.Failed, Detail: name}
	device := &facts.DeviceRecord{Number: "0:0", Answers: answers, Probes: []facts.Outcome{failure}}
	result := &checks.Result{
		Request: checks.Request{Command: checks.CheckCommand, FailOn: checks.Error},
		Verdict: checks.Verdict{Summary: name, Devices: []checks.DeviceVerdict{{Name: name, Status: checks.Fails}}},
		Facts: &facts.Facts{
			Host:      host.System{Env: map[string]string{}},
			Platforms: []*facts.Platform{{Answers: answers, Devices: []*facts.DeviceRecord{device}}},
		},
	}
	for range findings {
		rule := checks.Rule{ID: "test.finding", Severity: checks.Error}
		f := rule.Found("%s", name).Seen(name).Fix(name, checks.Manual("echo %s", name))
		result.Findings = append(result.Findings, f.Spelled())
	}
	return New(result, "test")
}

func written(t *testing.T, r *Report, format Format) string {
	var text strings.Builder
	if err := r.Write(&text, format, Style{Verbose: true}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestHostileTextStaysText(t *testing.T) {
	r := reportOn(hostile, 1)
	for _, r.Request.Command = range []checks.Command{checks.CheckCommand, checks.DevicesCommand} {
		for _, format := range Formats {
			text := written(t, r, format)
			isControl := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }
			if !strings.Contains(text, "GPU ") || strings.ContainsFunc(text, isControl) {
				t.Errorf("%s lost the name, or has a control character:\n%q", format, text)
			}
			for line := range strings.Lines(text) {
				if strings.HasPrefix(strings.TrimSpace(line), "::") {
					t.Errorf("%s has a workflow command: %q", format, line)
				}
			}
		}
	}

	back, err := Read(strings.NewReader(written(t, r, JSON)))
	if err != nil || back.Devices()[0].Name() != hostile {
		t.Errorf("the name did not come back from JSON: %v", err)
	}
	var suites junitSuites
	err = xml.Unmarshal([]byte(written(t, r, JUnit)), &suites)
	if err != nil || suites.Failures != 2 || !strings.Contains(suites.Suites[1].Name, "]]>") {
		t.Errorf("%+v, %v", suites, err)
	}
	if got := strings.Count(r.Annotations(), "\n"); got != 1 {
		t.Errorf("one finding gave %d annotation lines", got)
	}

	markup := regexp.MustCompile(" <img|``|\\[a\\]|@c")
	fence := ""
	for line := range strings.Lines(written(t, r, Markdown)) {
		line = strings.TrimSpace(line)
		ticks := strings.TrimSuffix(line, strings.TrimLeft(line, "`"))
		switch {
		case fence == "" && len(ticks) >= 3:
			fence = ticks
		case fence != "" && len(ticks) >= len(fence):
			fence = ""
		case fence == "" && markup.MatchString(line):
			t.Errorf("markup outside a code block: %q", line)
		}
	}
}

func TestMarkdownFitsAnIssue(t *testing.T) {
	text := written(t, reportOn(strings.Repeat("long ", 20000), 100), Markdown)
	if len(text) >= 65536 || !strings.Contains(text, "test.finding") || !strings.Contains(text, "did not fit") {
		t.Errorf("%d characters, ending in %q", len(text), text[len(text)-200:])
	}
}

func TestAProofSaysHowFarItGot(t *testing.T) {
	for reached, want := range map[checks.Reach]string{
		checks.RunsKernels: "Proven: the fault repeats without this change. With it, kernels run.",
		checks.ListsDevice: "Proven: the fault repeats without this change. With it, the device is listed; no kernel",
		checks.Loads:       "Proven: the fault repeats without this change. With it, the driver loads; no device",
		"":                 "Proven: cldoctor tried this change, and the fault was gone.",
	} {
		r := reportOn("GPU", 1)
		r.Findings[0].Remedy.Proof, r.Findings[0].Remedy.Reached = checks.ProofProven, reached
		if text := written(t, r, Text); !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%q gives:\n%s", reached, text)
		}
	}
}

func TestEveryFormatTellsOfAMaskedCommand(t *testing.T) {
	r := reportOn("GPU", 1)
	r.Findings[0].Remedy.Masked = true
	for _, format := range Formats {
		if text := written(t, r, format); !strings.Contains(strings.ToLower(text), "masked") {
			t.Errorf("%s gives:\n%s", format, text)
		}
	}
}

func TestAConsequenceHasEvidenceOnlyIfVerbose(t *testing.T) {
	r := reportOn("GPU", 1)
	r.Findings[0].Consequences = []checks.Consequence{{Title: "no device", Evidence: []string{"0 platforms"}}}
	for _, verbose := range []bool{false, true} {
		text := r.text(Style{Verbose: verbose})
		if !strings.Contains(text, "then  no device") || strings.Contains(text, "0 platforms") != verbose {
			t.Errorf("verbose is %t:\n%s", verbose, text)
		}
	}
}
