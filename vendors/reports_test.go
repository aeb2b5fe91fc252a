package vendors_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cldoctor/checks"
	"cldoctor/checks/diagnose"
	"cldoctor/probe/host"
	"cldoctor/report"
	"cldoctor/report/redact"
	"cldoctor/vendors"
)

// eachSavedReport runs a test on every report. Those in testdata/reports come from real drivers, and a new
// one only has to be put there. Those in schema1 are as the release 1238c68 wrote them for its transcripts.
func eachSavedReport(t *testing.T, test func(t *testing.T, data []byte)) {
	for _, pattern := range []string{"testdata/reports/*.json", "testdata/reports/schema1/*.json"} {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Fatal("nothing matches", pattern)
		}
		for _, path := range paths {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".json"), func(t *testing.T) {
				data, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				test(t, data)
			})
		}
	}
}

func readReport(t *testing.T, data []byte) *report.Report {
	saved, err := report.Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal("the report", err)
	}
	return saved
}

// recheck does as report --recheck. The report of a log has no facts, and keeps its findings.
func recheck(t *testing.T, saved *report.Report, known []*checks.Vendor) *checks.Result {
	if saved.Facts == nil {
		return &saved.Result
	}
	again, err := diagnose.Doctor{Vendors: known}.Recheck(&redact.Restore(saved).Result)
	if err != nil {
		t.Fatal(err)
	}
	return again
}

// valuesOf lists the strings, numbers and truth values of a JSON document, by their paths.
func valuesOf(t *testing.T, data []byte) map[string]any {
	var document any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		t.Fatal(err)
	}
	values := map[string]any{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case nil:
		case map[string]any:
			for key, child := range value {
				walk(path+"/"+key, child)
			}
		case []any:
			for i, child := range value {
				walk(fmt.Sprint(path, "/", i), child)
			}
		default:
			values[path] = value
		}
	}
	walk("", document)
	return values
}

func TestSavedReportsOpenWhole(t *testing.T) {
	eachSavedReport(t, func(t *testing.T, data []byte) {
		saved := readReport(t, data)
		for _, format := range report.Formats {
			if err := saved.Write(io.Discard, format, report.Style{Verbose: true}); err != nil {
				t.Fatal(err)
			}
		}
		var written bytes.Buffer
		if err := report.WriteJSON(&written, saved); err != nil {
			t.Fatal(err)
		}
		now := valuesOf(t, written.Bytes())

		// Lookups may have moved, and a path may have become a folder and a name.
		inLookups := map[any]bool{}
		for path, value := range now {
			if strings.HasPrefix(path, "/lookups/") {
				inLookups[value] = true
			}
		}
		for path, value := range valuesOf(t, data) {
			kept := now[path] == value || path == "/schema_version"
			if strings.HasPrefix(path, "/lookups/") {
				kept = inLookups[value] || inLookups[filepath.Base(fmt.Sprint(value))]
			}
			if !kept {
				t.Errorf("%s was %v, and is lost", path, value)
			}
		}
	})
}

func idsOf(findings []checks.Finding) []string {
	return checks.Map(findings, func(f checks.Finding) string { return f.ID })
}

// The facts of a saved report must lead to the same causes in every later release.
func TestSavedReports(t *testing.T) {
	eachSavedReport(t, func(t *testing.T, data []byte) {
		saved := readReport(t, data)
		again := recheck(t, saved, vendors.All)
		before, after := idsOf(saved.Findings), idsOf(again.Findings)

		mentioned := slices.Clone(before)
		for _, f := range saved.Findings {
			if !slices.Contains(after, f.ID) {
				t.Fatalf("%s is lost; the findings are now %v", f.ID, after)
			}
			for _, consequence := range f.Consequences {
				mentioned = append(mentioned, consequence.ID) // it may turn out to be a cause of its own
			}
		}
		for _, f := range again.Findings {
			if f.Severity != checks.Info && !slices.Contains(mentioned, f.ID) {
				t.Errorf("%s is new; the findings were %v", f.ID, before)
			}
		}

		// Only a guess may lose the first place, as it does to what was measured.
		if len(before) > 0 && before[0] != after[0] {
			if first := saved.Findings[0]; first.Severity != checks.Info && !first.Suspected {
				t.Errorf("the findings were %v, and are now %v", before, after)
			}
		}
		if diff := cmp.Diff(outcomeOf(saved.Verdict), outcomeOf(again.Verdict)); diff != "" {
			t.Errorf("the verdict differs:\n%s", diff)
		}
	})
}

// outcomeOf is a verdict without its wording. The first release said of a device with faults that it fails.
func outcomeOf(verdict checks.Verdict) []string {
	outcome := []string{fmt.Sprint("ok: ", verdict.OK)}
	for _, d := range verdict.Devices {
		if d.Status == checks.WorksWithFaults {
			d.Status = checks.Fails
		}
		outcome = append(outcome, fmt.Sprint(d.Number, ": ", d.Status))
	}
	return outcome
}

// inventedVendor asks for facts of every sort that no saved report holds.
func inventedVendor() *checks.Vendor {
	var rules checks.Rules
	rule := rules.Add(checks.Rule{
		ID: "acme.firmware", Severity: checks.Error, Summary: "the firmware is missing",
		Why: "The driver needs it.", Advice: "Install it.",
	})
	firmware := func(m *checks.Machine) []checks.Finding {
		if !m.Exists("/lib/firmware/acme.bin") && m.Getenv("ACME_FIRMWARE") == "" {
			return []checks.Finding{rule.Finding().At(m.Own(checks.Setup)...)}
		}
		return nil
	}
	return &checks.Vendor{
		Name: "Acme", Rules: &rules,
		Drivers: []*checks.DriverKind{{
			Name: "Acme OpenCL", Platform: "Acme", ICDFile: "acme.icd",
			Libraries: []string{"libAcmeCL.so.1", "libAcmeCL.so*"}, Folders: []string{"acme", "/opt/acme*/lib"},
		}},
		Checks: []*checks.Check{
			{Name: "firmware", Needs: checks.NeedsFiles, Rules: []*checks.Rule{rule}, Run: firmware},
		},
		Owns: func(h host.Hardware) bool { return slices.Contains(h.Compatible, "acme,rocket") },
		Support: func(*checks.Machine, host.Hardware) checks.Support {
			return checks.Support{Name: "Acme Rocket", Module: "acme", Nodes: []string{"/dev/acme"}}
		},
		Present: func(m *checks.Machine) bool {
			return m.Exists("/dev/acme") || len(m.Glob("/sys/class/acme/*/version")) > 0
		},
		Variables:      []string{"ACME_*"},
		CacheVariables: []string{"ACME_CACHE"},
		Assigning:      []string{"ACME_VISIBLE_DEVICES"},
		LoaderFolders:  []string{"/opt/acme/sdk/lib"},
		KernelWords:    []string{"acme"},
	}
}

func TestSavedReportsAfterAVendorIsAdded(t *testing.T) {
	more := append([]*checks.Vendor{inventedVendor()}, vendors.All...)
	eachSavedReport(t, func(t *testing.T, data []byte) {
		saved := readReport(t, data)
		asJSON := func(known []*checks.Vendor) string {
			var text strings.Builder
			if err := report.WriteJSON(&text, recheck(t, saved, known).Findings); err != nil {
				t.Fatal(err)
			}
			return text.String()
		}
		if diff := cmp.Diff(asJSON(vendors.All), asJSON(more)); diff != "" {
			t.Error(diff)
		}
	})
}
