package buildlog

import (
	"slices"
	"strings"
	"testing"
)

func TestEachCompilersStyle(t *testing.T) {
	for line, want := range map[string]string{
		"<kernel>:2:5: error: bad":                             "k.cl:2:5: error: bad",
		":2:5: warning: odd":                                   "k.cl:2:5: warning: odd",
		"1:2:5: fatal error: bad\r":                            "k.cl:2:5: error: bad",
		"/tmp/comgr-1a2b/input/CompileSource:2:5: error: bad":  "k.cl:2:5: error: bad",
		"error: /c/pocl/tempfile_x.cl:2:5: bad":                "k.cl:2:5: error: bad",
		"error: /c/tempfile_x.cl:2:5 <Spelling=<a>:9:1>: bad":  "k.cl:2:5: error: bad",
		"(2:0) : error : syntax error at 'kernel'":             "k.cl:2: error: syntax error at 'kernel'",
		`"/tmp/OCL123T1.cl", line 2: error: bad`:               "k.cl:2: error: bad",
		"/usr/include/x.h:7:1: error: bad":                     "/usr/include/x.h:7:1: error: bad",
		"ptxas error   : Entry function uses too much":         "k.cl: error: Entry function uses too much",
		"<source>:2:5: error: bad\nerror: Compiler frontend\n": "k.cl:2:5: error: bad",
	} {
		found := Parse(line+"\n"+line+"\n    ^\n1 error generated.", "first\r\nsecond\r\n", ".")
		if len(found) != 1 || found[0].Format("k.cl") != want || (found[0].Line == 2 && found[0].Text != "second") {
			t.Errorf("%q: got %+v, want %s", line, found, want)
		}
	}
}

func TestEndingKeepsTheReasonAndNoSource(t *testing.T) {
	const reason = "Device does not support it."
	for _, warning := range []string{
		"a.cl:4:2: warning: odd\n    4 | private }\n      |  ^\n",
		"a.cl:4:2: warning: odd\nprivate = 1\n~~~~~~~ ^ ~\n  (private)\n" +
			"a.cl:1:1: note: here\nprivate\n^\n1 warning generated.\n",
	} {
		if got := Ending(strings.Repeat(warning, 20) + reason + "\n"); got != reason {
			t.Errorf("got %q", got)
		}
	}
}

func TestUnopened(t *testing.T) {
	for line, want := range map[string]string{
		"'a b.h' file not found":                                   "a b.h",
		"cannot open file '/lib/a.bc': No such file or directory":  "/lib/a.bc",
		`cannot open source file "a.h"`:                            "a.h",
		"Cannot find the header file sub/a.h.":                     "sub/a.h",
		"could not find file '/x/opencl-c.h' referenced by a file": "/x/opencl-c.h",
		"ld: /lib/crt1.o: Permission denied":                       "/lib/crt1.o",
		"Cannot find symbol f in kernel library":                   "",
	} {
		if got := Unopened(line); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestSplitOptions(t *testing.T) {
	want := []string{"-w", "-D N=2", `-DS="a b"`, `-I "/a b"`, `-Ia\ b`, "-DQ=it's", "-O3"}
	if got := SplitOptions(" " + strings.Join(want, "  ")); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
