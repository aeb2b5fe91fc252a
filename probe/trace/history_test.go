package trace

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

const source = `
#define real double // or float
#ifdef WIDE
typedef long index_t;
#else
typedef int index_t;
#endif
// __kernel void old(int a) {}
__kernel __attribute__((reqd_work_group_size(8, 1, 1))) void
blur(__global const float4 *restrict in, /* x, y */ unsigned int n, real scale, struct box b) {}
kernel void listed(PARAMETERS(a, b), int c) {}
#if A
kernel void twice(int a) {}
#else
kernel void twice(long a) {}
#endif`

func TestDeclarations(t *testing.T) {
	if got := kernelNames(source); !slices.Equal(got, []string{"blur", "listed", "twice"}) {
		t.Errorf("the kernels are %v", got)
	}
	for _, test := range []struct {
		kernel       string
		index, count uint64
		want         string
	}{
		{"blur", 0, 4, "float4* in"}, {"blur", 1, 4, "uint n"}, {"blur", 3, 4, "struct box b"},
		{"blur", 4, 4, " "}, {"blur", 1, 5, " "}, {"listed", 2, 3, " "}, {"twice", 0, 1, " "}, {"old", 0, 1, " "},
	} {
		if typeName, name := declaration(source, test.kernel, test.index, test.count); typeName+" "+name != test.want {
			t.Errorf("%v gives %q %q", test, typeName, name)
		}
	}
	for typeName, want := range map[string]string{"real": "double", "T": "half", "index_t": "", "int": ""} {
		if got := meaning(typeName, source, "-D T=half"); got != want {
			t.Errorf("%s means %q", typeName, got)
		}
	}
}

func TestOrigin(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{"whole": "head-tail", "bundle": "head head-tail!", "other": "head-toil"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for want, opened := range map[string][]string{
		filepath.Join(folder, "whole"):  {"other", "bundle", "whole"},
		filepath.Join(folder, "bundle"): {"gone", "other", "bundle"},
		"":                              {"other", "/dev/zero"},
	} {
		load := fields{
			"size": {"9"}, "folder": {folder}, "file": opened,
			"head": {hex.EncodeToString([]byte("head"))}, "tail": {hex.EncodeToString([]byte("tail"))},
		}
		if got := origin(load); got != want {
			t.Errorf("%v gives %q", opened, got)
		}
	}
}
