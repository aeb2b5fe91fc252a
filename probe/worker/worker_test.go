package worker

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Real workers on a driver that computes nothing need no root and no OpenCL.
func TestVetoesKeepCallsFromADriver(t *testing.T) {
	library := filepath.Join(t.TempDir(), "libidle.so")
	compiler := exec.Command("cc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", library, "testdata/idle.c")
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, c := range []struct {
		veto   facts.Veto
		calls  []string
		result facts.Result
	}{
		{facts.Veto{Platform: "Another", Forbids: facts.Launch}, []string{"compile", "hardware", "launch"}, facts.Failed},
		{facts.Veto{Platform: "Idle", Forbids: facts.Compile}, []string{"hardware"}, facts.Skipped},
		{facts.Veto{Platform: "Idle", Forbids: facts.Launch}, []string{"hardware"}, facts.Skipped},
		{facts.Veto{Platform: "Idle", Forbids: facts.TouchHardware}, nil, facts.Skipped},
	} {
		c.veto.Reason = "it is forbidden"
		log := filepath.Join(t.TempDir(), "calls")
		runner := &Runner{
			Settings: &probe.Settings{Vetoes: []facts.Veto{c.veto}, Progress: func(string, string) {}},
			Env:      map[string]string{"IDLE_LOG": log},
		}
		load := probe.Load{Library: library, Role: cl.API}
		listing, platforms := runner.List(t.Context(), load, cl.Everything)
		if len(platforms) != 1 || len(platforms[0].Devices) != 1 {
			t.Fatalf("%+v, %v", listing, runner.Err())
		}
		subject := probe.Subject{Load: load, Platform: platforms[0].Properties, Device: platforms[0].Devices[0].Properties}
		outcomes, _ := runner.Exercise(t.Context(), subject, func(name string) bool { return name == battery.Simplest })

		noted, _ := os.ReadFile(log) // there is none without a call
		calls := slices.Compact(slices.Sorted(strings.FieldsSeq(string(noted))))
		if !slices.Equal(calls, c.calls) || outcomes[0].Result != c.result || outcomes[0].Call != "" {
			t.Errorf("under %+v the driver got %v, and the outcome is %+v", c.veto, calls, outcomes)
		}
	}
}
