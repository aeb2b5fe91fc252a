package logs

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cldoctor/checks"
	"cldoctor/probe/cl"
)

var testRules = []*checks.Rule{
	{ID: "test.odd", Severity: checks.Warning, Messages: []checks.Message{checks.Hint("odd")}},
	{ID: "test.vague", Severity: checks.Error, Messages: []checks.Message{checks.Hint("vague")}},
	{ID: "test.backed", Severity: checks.Error, Messages: []checks.Message{checks.Hint("backed").After("acme")}},
	{ID: "test.symptom", Severity: checks.Error, Symptom: true, Messages: []checks.Message{checks.Hint("nothing")}},
	{
		ID: "test.firmware", Severity: checks.Error, Codes: []cl.Status{cl.OutOfResources},
		Messages: []checks.Message{checks.Sure("no firmware").Unless("optional")},
	},
}

// outline is a finding's ID and certainty, with the IDs of its consequences.
func outline(f checks.Finding) string {
	text := f.ID + " " + string(f.Certainty)
	for _, consequence := range f.Consequences {
		text += " > " + consequence.ID
	}
	return text
}

func TestExplain(t *testing.T) {
	for log, want := range map[string][]string{
		"all is well":            {},
		"no firmware":            {"test.firmware inferred"},
		"no firmware (optional)": {},
		"backed":                 {},
		"nothing":                {"test.symptom inferred"},

		"odd\nvague\nbacked\nacme":         {"test.backed guessed", "test.vague guessed", "test.odd guessed"},
		"vague\nno firmware":               {"test.firmware inferred", "test.vague guessed"},
		"vague: no firmware":               {"test.firmware inferred"},
		"nothing\nno firmware":             {"test.firmware inferred > test.symptom"},
		"nothing\nvague":                   {"test.vague guessed", "test.symptom inferred"},
		"CL_OUT_OF_RESOURCES\nno firmware": {"test.firmware inferred > log.error-code"},
		"CL_INVALID_VALUE\nno firmware":    {"test.firmware inferred", "log.error-code unexplained"},
		"platform 1: CL_DEVICE_NOT_FOUND":  {},
		"Error: CL_DEVICE_NOT_FOUND":       {"log.error-code unexplained"},
	} {
		found, err := Explain(strings.NewReader(log), testRules)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, checks.Map(found, outline)); diff != "" {
			t.Errorf("%q:\n%s", log, diff)
		}
	}
}

func TestACodeComesWithACommand(t *testing.T) {
	for log, want := range map[string]string{
		"error -1001":      "cldoctor check",
		"CL_INVALID_VALUE": "cldoctor run -- PROGRAM",
	} {
		found, err := Explain(strings.NewReader(log), nil)
		if err != nil || len(found) != 1 || strings.Join(found[0].Remedy.Commands, "\n") != want {
			t.Errorf("%q: got %+v, %v", log, found, err)
		}
	}
}

func TestWhichLinesHaveACode(t *testing.T) {
	for line, want := range map[string]cl.Status{
		"clEnqueueNDRangeKernel failed: -54":       cl.InvalidWorkGroupSize,
		"2024-05-11 OpenCL error (-5)":             cl.OutOfResources,
		"Error: -1001":                             cl.PlatformNotFound,
		"clinfo err-1001":                          cl.PlatformNotFound,
		"got CL_INVALID_VALUE.":                    cl.InvalidValue,
		"clCreateBuffer failed: INVALID_VALUE":     cl.InvalidValue,
		"LogicError: PLATFORM_NOT_FOUND_KHR":       cl.PlatformNotFound,
		"CL_INVALID_KERNEL_ARGS":                   cl.InvalidKernelArgs,
		"usb 1-1: probe failed with error -5":      cl.Success,
		"2024-05-11 OpenCL failed":                 cl.Success,
		"OpenCL failed in opencl-icd-11":           cl.Success,
		"OpenCL failed with -05, -5x, -5-1 or -99": cl.Success,
		"job-1001 failed":                          cl.Success,
		"OpenCL failed -":                          cl.Success,
		"GL_INVALID_VALUE in OpenCL":               cl.Success,
		"INVALID_VALUE":                            cl.Success,
		"CL_SUCCESS":                               cl.Success,
	} {
		s := newScanner(nil)
		if err := s.scan(strings.NewReader(line)); err != nil {
			t.Fatal(err)
		}
		var codes []cl.Status
		if want != cl.Success {
			codes = append(codes, want)
		}
		if diff := cmp.Diff(codes, s.codes); diff != "" {
			t.Errorf("%q:\n%s", line, diff)
		}
	}
}
