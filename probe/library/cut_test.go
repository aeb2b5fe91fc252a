package library

import (
	"os"
	"testing"

	"cldoctor/probe/host"
)

func TestCutShort(t *testing.T) {
	program, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	const block = "\x35\x14\x00\x00\x03\x00\x00\x00" + "three words."
	for name, whole := range map[string]string{
		"ELF":     string(program),
		"bitcode": "BC\xC0\xDE" + block + block + block,
		"SPIR-V":  "\x03\x02\x23\x07" + "version and code" + "\x38\x00\x01\x00",
	} {
		for length, want := range map[int]bool{len(whole): false, len(whole)/2 + 2: true} {
			path := t.TempDir() + "/file"
			if err := os.WriteFile(path, []byte(whole[:length]), 0o600); err != nil {
				t.Fatal(err)
			}
			if got := CutShort(host.Root(""), path); got != want {
				t.Errorf("%s with %d of its %d bytes: got %t", name, length, len(whole), got)
			}
		}
	}
}
