package main

import (
	"bytes"
	"os"
	"testing"
)

func TestGeneratedPagesAreCurrent(t *testing.T) {
	all, err := pages()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range all {
		if got, _ := os.ReadFile("../" + name); !bytes.Equal(got, want) {
			t.Errorf("docs/%s is out of date: run make docs", name)
		}
	}
}
