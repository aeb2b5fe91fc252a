package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"cldoctor/checks"
	"cldoctor/probe"
)

// schema1 is a report of schema 1 with more keys, which replace its own.
func schema1(keys ...string) string {
	return `{"schema_version": 1, "cldoctor": "old", "request": {"command": "check", "fail_on": "error"},
		"verdict": {"ok": true, "summary": "", "drivers": [], "devices": []}, "findings": []` +
		strings.Join(append([]string{""}, keys...), ", ") + "}"
}

const oldMachine = `"host": {"root": true, "env": {"HOME": "$HOME", "GLIBC_TUNABLES": "a=1"}},
	"loader": {"path": "/lib/libOpenCL.so.1", "real": "/lib/libOpenCL.so.1", "family": "ocl-icd",
		"on_search_path": true, "entries": [{"source": "/a.icd", "name": "/opt/libmade in haste.so"}]},
	"drivers": [], "platforms": []`

const oldAnswers = `"lookups": {
	"paths": {"/dev/vcio": {"kind": "special"}},
	"globs": {
		"/etc/modprobe.d/*.conf": ["/etc/modprobe.d/a.conf", "/etc/modprobe.d/b.conf"],
		"/etc/OpenCL/layers/*.lay": null,
		"$HOME/*.lay": ["$HOME/my.lay"],
		"/sys/module/*_kbase/version": null,
		"/card/rom.*/VBNV": ["/card/rom.1/VBNV", "/card/rom.2/VBNV"],
		"/card/rom.*/timestamp": ["/card/rom.2/timestamp"],
		"/card/rom.*/uuid": null,
		"/deep/*/fixed/*.so": ["/deep/a/fixed/b.so"]
	},
	"strings": {
		"/proc/meminfo lines ^MemTotal:": ["MemTotal: 1 kB"],
		"/who holds it lines ^a b": null,
		"$HOME/my lines of code.so holds v\\d+": ["v12"],
		"/lib/libgpu.so holds libcc\\.so\u0000": ["libcc.so"]
	},
	"searches": {
		"libmali-*.so* in mali": ["/opt/libmali-b.so"],
		"libmali.so* libmali-*.so* in mali /opt": ["/usr/lib/libmali.so", "/opt/libmali-b.so"],
		"libpocl.so* in": null,
		"libmade in haste.so in /opt": null
	},
	"exports": {"/lib/libgpu.so defines first second": ["second"]},
	"kernel_log": {"kfd|support provided by radeon": ["kfd: no atomics"], "NVRM": null, "": null},
	"libraries": {
		"libmade for you.so for /lib/libOpenCL.so.1": {"path": "/lib/a.so"},
		"libcc.so for $HOME/made for me/libgpu.so": {"path": "/lib/b.so"}
	}
}`

const oldFindings = `"findings": [{"id": "a.cause", "severity": "warning", "title": "cause", "evidence": ["seen"],
	"remedy": {"text": "do", "commands": ["true"], "proof": "proven"},
	"consequences": [{"id": "a.symptom", "title": "symptom"}]}]`

func mustRead(t *testing.T, text string) *Report {
	t.Helper()
	r, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestOldAnswersAreReplayed(t *testing.T) {
	m := probe.Replay(mustRead(t, schema1(oldMachine, oldAnswers)).Facts)
	lines := func(path, pattern string) []string { return m.Lines(path, regexp.MustCompile(pattern)) }
	texts := func(path, pattern string) []string { return m.Strings(path, regexp.MustCompile(pattern)) }
	answers := func(got []string, want ...string) {
		t.Helper()
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || m.Unknowns != 0 {
			t.Errorf("%d unknown facts\n%s", m.Unknowns, diff)
		}
		m.Unknowns = 0
	}
	unknown := func(got any) {
		t.Helper()
		if m.Unknowns == 0 {
			t.Errorf("the report never asked, and answers %v", got)
		}
		m.Unknowns = 0
	}

	answers([]string{string(m.Stat("/dev/vcio").Kind)}, "special")

	answers(m.Glob("/etc/modprobe.d/*.conf"), "/etc/modprobe.d/a.conf", "/etc/modprobe.d/b.conf")
	answers(m.Glob("/etc/OpenCL/layers/*.lay"))
	answers(m.Glob("$HOME/*.lay"), "$HOME/my.lay")
	answers(m.Glob("/sys/module/*_kbase/version"))
	answers(m.Glob("/card/rom.*/VBNV"), "/card/rom.1/VBNV", "/card/rom.2/VBNV")
	answers(m.Glob("/card/rom.*/timestamp"), "/card/rom.2/timestamp")
	answers(m.Glob("/card/rom.*/uuid"))
	answers(m.Glob("/deep/*/fixed/*.so"), "/deep/a/fixed/b.so")
	unknown(m.Glob("/card/rom.*/serial"))
	unknown(m.Glob("/etc/modprobe.d/*.bak"))

	answers(lines("/proc/meminfo", `^MemTotal:`), "MemTotal: 1 kB")
	answers(lines("/who holds it", `^a b`))
	answers(texts("$HOME/my lines of code.so", `v\d+`), "v12")
	answers(texts("/lib/libgpu.so", "libcc\\.so\x00"), "libcc.so")
	unknown(lines("/proc/meminfo", `^CmaTotal:`))
	unknown(texts("/proc/meminfo", `^MemTotal:`))

	answers(m.Installed([]string{"libmali.so*", "libmali-*.so*"}), "/usr/lib/libmali.so", "/opt/libmali-b.so")
	answers(m.Installed([]string{"libpocl.so*"}))
	answers(m.Installed([]string{"libmade in haste.so"}))
	unknown(m.Installed([]string{"libmade"}))
	unknown(m.Installed([]string{"mali"}))

	answers(m.Exports("/lib/libgpu.so", "first"))
	answers(m.Exports("/lib/libgpu.so", "second"), "second")
	unknown(m.Exports("/lib/libgpu.so", "third"))

	answers(m.KernelLog("kfd", "support provided by radeon"), "kfd: no atomics")
	answers(m.KernelLog("NVRM"))
	unknown(m.KernelLog("i915"))

	answers([]string{m.Library("libmade for you.so").Path}, "/lib/a.so")
	answers([]string{m.OpenedBy("$HOME/made for me/libgpu.so", "libcc.so").Path}, "/lib/b.so")
	unknown(m.Library("libcc.so"))

	answers([]string{m.Getenv("HOME"), m.Getenv("POCL_DEVICES"), m.Getenv("GLIBC_TUNABLES")}, "$HOME", "", "a=1")
	unknown(m.Getenv("HSA_OVERRIDE_GFX_VERSION_1"))
}

func TestOldConsequencesBecomeFindings(t *testing.T) {
	got := mustRead(t, schema1(oldFindings)).Findings[0].Consequences
	want := []checks.Consequence{{ID: "a.symptom", Severity: checks.Warning, Title: "symptom", Evidence: []string{}}}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(checks.Remedy{})); diff != "" {
		t.Error(diff)
	}
}

func TestOldReportOfALogGetsNoFacts(t *testing.T) {
	if r := mustRead(t, schema1()); r.Facts != nil {
		t.Errorf("it has the facts %+v", r.Facts)
	}
}

func TestMigrationKeepsLargeNumbers(t *testing.T) {
	const size = "18446744073709551615"
	platforms := `"platforms": [{"driver": "a", "index": 0, "properties": {"CL_SIZE": ` + size + `}, "devices": []}]`
	if text := written(t, mustRead(t, schema1(oldMachine, platforms)), JSON); !strings.Contains(text, size) {
		t.Errorf("%s is not in:\n%s", size, text)
	}
}

func TestMigratedReportIsOneOfSchema2(t *testing.T) {
	first := written(t, mustRead(t, schema1(oldMachine, oldAnswers, oldFindings)), JSON)
	if !strings.Contains(first, `"schema_version": 2`) {
		t.Errorf("it has another version:\n%s", first)
	}
	if diff := cmp.Diff(first, written(t, mustRead(t, first), JSON)); diff != "" {
		t.Error(diff)
	}
}

func TestDamagedOldReportsAreRefused(t *testing.T) {
	lookups := func(key, answers string) string { return fmt.Sprintf(`"lookups": {%q: {%s}}`, key, answers) }
	consequences := func(list string) string {
		return strings.Replace(oldFindings, `[{"id": "a.symptom", "title": "symptom"}]`, list, 1)
	}
	for _, test := range []struct{ damage, want string }{
		{`"lookups": []`, "lookups"},
		{lookups("globs", `"/a/*": "b"`), "globs"},
		{lookups("libraries", `"a for b": []`), "libraries"},
		{lookups("strings", `"/a": null`), `strings has the malformed key "/a"`},
		{lookups("searches", `"": null`), `searches has the malformed key ""`},
		{lookups("exports", `"/a": null`), `exports has the malformed key "/a"`},
		{lookups("libraries", `"\u001b[2J": {}`), `libraries has the malformed key "\x1b[2J"`},
		{lookups("globs", `"`+strings.Repeat("/*", mostPatterns+1)+`": null`), "larger than"},
		{lookups("globs", `"/*/*/*": [`+strings.Repeat(`"/a/b/c", `, mostTexts/2)+`"/a/b/c"]`), "larger than"},
		{lookups("globs", `"/*": [`+strings.Repeat(`"/a", `, mostTexts)+`"/a"]`), "larger than"},
		{lookups("globs", `"/*": ["`+strings.Repeat("a", mostBytes)+`"]`), "larger than"},
		{lookups("kernel_log", `"`+strings.Repeat("a|", mostTexts)+`": null`), "larger than"},
		{`"findings": {}`, "findings"},
		{`"findings": [null]`, "findings"},
		{consequences(`7`), "consequences"},
		{consequences(`[null]`), "lacks its id or title"},
		{consequences(`[{"id": "a.b"}]`), "lacks its id or title"},
		{consequences(`[{"id": 1, "title": ""}]`), "consequences"},
		{`"host": null`, "host"},
		{`"drivers": [null]`, "drivers"},
		{`"Trials": [null]`, "trials"},
		{`"schema_version": 1.5`, "schema_version"},
	} {
		_, err := Read(strings.NewReader(schema1(oldMachine, test.damage)))
		if err == nil || !strings.HasPrefix(err.Error(), "is a damaged report: ") ||
			!strings.Contains(err.Error(), test.want) {
			t.Errorf("%.80s: got %v, want an error with %s", test.damage, err, test.want)
		}
	}
}

func FuzzOldReportIsRefusedOrShown(f *testing.F) {
	f.Add(schema1(oldMachine, oldAnswers, oldFindings))
	f.Add(schema1(oldMachine, `"lookups": {"globs": {"": [""], "*": ["."], "/[/*/../": ["a", "/"]}}`))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, format := range Formats {
			if err := r.Write(io.Discard, format, Style{Verbose: true}); err != nil {
				t.Error(err)
			}
		}
	})
}
