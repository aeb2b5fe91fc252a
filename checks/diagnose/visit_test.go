package diagnose_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/checks/diagnose"
	"cldoctor/probe/facts"
)

// tampered is a machine whose visitor says what it likes.
type tampered struct {
	*checktest.Fake
	says io.Reader
}

func (t tampered) Enter(context.Context, facts.Place) (*facts.Position, io.ReadWriteCloser, error) {
	return &facts.Position{Kind: facts.AsProcess, PID: 7, Program: "app"}, t, nil
}

func (t tampered) Read(data []byte) (int, error) { return t.says.Read(data) }
func (tampered) Write(data []byte) (int, error)  { return len(data), nil }
func (tampered) Close() error                    { return nil }

func TestAVisitorIsNotTrusted(t *testing.T) {
	check := func(answer string) (*checks.Result, error) {
		target := tampered{checktest.New(t), strings.NewReader("{}" + answer + answer)}
		return diagnose.Doctor{}.CheckFrom(t.Context(), target, facts.Place{}, checks.Request{FailOn: checks.Error})
	}
	for _, damaged := range []string{"", "\x1b[2J", `{"Facts": 1}`, `{"Facts": {"drivers": [null]}}`, `{"Facts": {"host"`} {
		if _, err := check(damaged); err == nil {
			t.Errorf("%q is taken for facts", damaged)
		}
	}

	result, err := check(`{"Facts": {"host": {"sysroot": "/etc"}, "position": {"kind": "unit", "unit": "ssh.service"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	if result.Whom() != "process 7 (app)" || !result.Running() {
		t.Errorf("the visitor has said where it is: %s", result.Verdict.Summary)
	}
}
