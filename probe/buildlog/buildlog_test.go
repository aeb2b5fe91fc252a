package buildlog

import "testing"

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
