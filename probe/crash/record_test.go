package crash

import (
	"os"
	"slices"
	"testing"
)

const stackMapping = "100000-200000 rw-p 00000000 00:00 0 [stack]\n"

func recordOf(t *testing.T, text string) record {
	path := t.TempDir() + "/1-0" + Suffix
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return readRecord(path)
}

func TestTheStackStartsAtTheFault(t *testing.T) {
	for name, test := range map[string]struct {
		text string
		want []uint64
	}{
		"past our handler":       {"pc=5\nframe=1\ninterrupted=5\nframe=6\n", []uint64{5, 6}},
		"past the program's too": {"pc=3\nframe=1\ninterrupted=3\nframe=4\ninterrupted=5\nframe=6\n", []uint64{5, 6}},
		"on 32-bit Arm":          {"pc=5\nframe=1\nframe=5\nframe=6\n", []uint64{5, 6}},
		"with no unwinder":       {"pc=5\n", []uint64{5}},
		"cut short":              {"pc=5\ninterrupted=5\nframe=6", []uint64{5}},
	} {
		if got := recordOf(t, test.text).stack(); !slices.Equal(got, test.want) {
			t.Errorf("%s: the stack is %v, not %v", name, got, test.want)
		}
	}
}

func TestOverflow(t *testing.T) {
	for name, test := range map[string]struct {
		text string
		want bool
	}{
		"a call at the end of the stack": {"signal=11\nsp=1048576\naddress=1048568\n", true},
		"a large frame":                  {"signal=11\nsp=524288\naddress=600000\n", true},
		"a null pointer":                 {"signal=11\nsp=1500000\naddress=8\n", false},
		"a read past the top":            {"signal=11\nsp=2097000\naddress=2097152\n", false},
		"a signal that was sent":         {"signal=11\nraised=1\nsp=1048576\naddress=1048568\n", false},
	} {
		if got := recordOf(t, test.text+stackMapping).overflowed(); got != test.want {
			t.Errorf("%s: overflowed is %t", name, got)
		}
	}
}
