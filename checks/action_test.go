package checks_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// commandsFor gives an action's commands on a target, and the change that is tried for it, if any.
func commandsFor(t *testing.T, target probe.Target, action checks.Action) (string, facts.Change) {
	looked, err := probe.Look(t.Context(), target, probe.Plan{
		Hardware: func(host.Hardware) bool { return false }, Selects: func(facts.Device) bool { return false },
	})
	if err != nil {
		t.Fatal(err)
	}
	m, rule := checks.NewMachine(looked, nil), &checks.Rule{}
	f := rule.Finding().FixBy(action)
	found, err := m.Apply(&checks.Check{
		Rules: []*checks.Rule{rule}, Run: func(*checks.Machine) []checks.Finding { return []checks.Finding{f} },
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(found[0].Remedy.Commands, "; "), m.TrialOf(f, checks.Goal{}).Change
}

func TestActions(t *testing.T) {
	fake := checktest.New(t)
	fake.Env["LD_PRELOAD"] = "/a.so"
	fake.Library("/usr/lib/libgpu.so", checktest.Library{})
	fake.Write("/etc/OpenCL/vendors/gpu.icd", "")
	fake.Write("/etc/mine.bak", "")
	fake.Link("/etc/mine", "/etc/os-release")

	for _, c := range []struct {
		action     checks.Action
		here, tree string
		tried      facts.Change
	}{
		{
			checks.Set{"A": "b c"}, "export A='b c'", "# on the tree's own machine: export A='b c'",
			facts.Change{Set: map[string]string{"A": "b c"}},
		},
		{
			checks.Unset{"A", "B"}, "unset A B", "# on the tree's own machine: unset A B",
			facts.Change{Unset: []string{"A", "B"}},
		},
		{
			checks.Prepend{Variable: "LD_PRELOAD", Elements: []string{"/b.so"}},
			`export LD_PRELOAD=/b.so:"$LD_PRELOAD"`, "# on the tree's own machine: export LD_PRELOAD=/b.so",
			facts.Change{Set: map[string]string{"LD_PRELOAD": "/b.so:/a.so"}},
		},
		{
			checks.Register{Library: "/usr/lib/libgpu.so"},
			"echo libgpu.so | sudo tee /etc/OpenCL/vendors/gpu-2.icd",
			"echo libgpu.so | sudo tee TREE/etc/OpenCL/vendors/gpu-2.icd", facts.Change{Driver: "/usr/lib/libgpu.so"},
		},
		{
			checks.MoveAside("/etc/mine"), "sudo mv /etc/mine /etc/mine.disabled",
			"sudo mv TREE/etc/mine TREE/etc/mine.disabled", facts.Change{},
		},
		{
			checks.MakeReadable{"/etc/mine"}, "sudo chmod a+rX /etc/mine",
			"sudo chmod a+rX TREE/etc/os-release", facts.Change{},
		},
		{
			checks.NewFile{Path: "/etc/new/a.conf", Line: "-n"},
			`sudo mkdir -p /etc/new; printf '%s\n' -n | sudo tee /etc/new/a.conf`,
			`sudo mkdir -p TREE/etc/new; printf '%s\n' -n | sudo tee TREE/etc/new/a.conf`, facts.Change{},
		},
		{
			checks.JoinGroups{"video"}, "sudo usermod -aG video alice",
			`# on the tree's own machine: sudo usermod -aG video "$USER"`, facts.Change{},
		},
		{
			checks.Install{{checks.Debian: "a|b c"}}, "sudo apt install b c",
			"# on the tree's own machine: sudo apt install b c", facts.Change{},
		},
		{checks.RefreshLinkerCache{}, "sudo ldconfig", "sudo ldconfig -r TREE", facts.Change{}},
		{checks.Reboot, "sudo reboot", "# on the tree's own machine: sudo reboot", facts.Change{}},
	} {
		here, tried := commandsFor(t, fake, c.action)
		tree, _ := commandsFor(t, probe.Tree(fake.Files()), c.action)
		tree = strings.ReplaceAll(tree, string(fake.Files()), "TREE")
		if diff := cmp.Diff(c.here, here) + cmp.Diff(c.tree, tree) + cmp.Diff(c.tried, tried); diff != "" {
			t.Errorf("%#v:\n%s", c.action, diff)
		}
	}
}
