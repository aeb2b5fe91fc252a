package checktest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cldoctor/checks"
	"cldoctor/checks/diagnose"
	"cldoctor/checks/general"
	"cldoctor/probe"
	"cldoctor/probe/facts"
	"cldoctor/probe/xclbin"
)

// Case is a machine, and what a command must find on it.
type Case struct {
	Name  string
	Build func(*Fake)
	// Want lists every error and warning in its order, and any info. "id+" must
	// be proven, "id?" a guess, and "!id" absent. A healthy twin has none.
	Want []string
	// Then, if set, tests more.
	Then func(*testing.T, *Fake, *checks.Result)

	// Request is that of a plain check, unless it says otherwise. Tree checks the fake's files as --sysroot does.
	Request checks.Request
	Tree    bool
	Source  *facts.Source
	Xclbin  *xclbin.File
	// From checks from the position that the fake's There builds.
	From facts.PlaceKind
	// Alone says why no bystander can be unrelated to this fault.
	Alone string
}

// Run runs the cases. The findings of each must also follow from its saved facts, stay
// the same with all checks in reverse order, and stand beside unrelated faults.
func Run(t *testing.T, vendors []*checks.Vendor, cases []Case) {
	if err := (diagnose.Doctor{Vendors: vendors}).Validate(); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			fake, result := c.diagnose(t, vendors, func(*Fake) {})
			refuseMistakes(t, vendors, c.Want, result.Findings)
			for _, s := range Dangling(result.Findings) {
				t.Errorf("the remedy of %s ends with no command or step: %q", s.ID, s.Remedy.Text)
			}
			match(t, c.Want, result.Findings)
			if c.Then != nil {
				c.Then(t, fake, result)
			}
			same(t, "from its saved facts", result, recheck(t, vendors, result))
			reverse(vendors)
			defer reverse(vendors)
			_, reversed := c.diagnose(t, vendors, func(*Fake) {})
			same(t, "with the checks in reverse order", result, reversed)
			c.withBystanders(t, vendors, result)
		})
	}
}

func reverse(vendors []*checks.Vendor) {
	slices.Reverse(vendors)
	slices.Reverse(general.Checks)
	for _, vendor := range vendors {
		slices.Reverse(vendor.Checks)
	}
}

func (c Case) diagnose(t *testing.T, vendors []*checks.Vendor, more func(*Fake)) (*Fake, *checks.Result) {
	fake := New(t)
	fake.vendors = vendors
	c.Build(fake)
	more(fake)
	request, doctor := c.Request, diagnose.Doctor{Vendors: vendors}
	request.FailOn = checks.Error

	var result *checks.Result
	var err error
	switch request.Command {
	case checks.DevicesCommand:
		result, err = doctor.Devices(t.Context(), fake, request)
	case checks.BuildCommand:
		result, err = doctor.Build(t.Context(), fake, request, c.Source)
	case checks.XclbinCommand:
		result, err = doctor.Xclbin(t.Context(), fake, request, c.Xclbin)
	case checks.RunCommand:
		launch := diagnose.Launch{Command: []string{"app"}, Simulate: fake.Program.Simulation != nil}
		result, err = doctor.Run(fake, request, launch, context.Background)
	default:
		if c.From != "" {
			result, err = doctor.CheckFrom(t.Context(), fake, facts.Place{Kind: c.From}, request)
			break
		}
		var target probe.Target = fake
		if c.Tree {
			target = probe.Tree(fake.Files())
		}
		request.Command = checks.CheckCommand
		result, err = doctor.Check(t.Context(), target, request, c.Xclbin)
	}
	fake.must(err)
	return fake, result
}

func recheck(t *testing.T, vendors []*checks.Vendor, result *checks.Result) *checks.Result {
	var saved checks.Result
	data, err := json.Marshal(result)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err == nil {
		result, err = diagnose.Doctor{Vendors: vendors}.Recheck(&saved)
	}
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// outline is all of a finding but its evidence.
func outline(result *checks.Result, f checks.Finding) string {
	text := fmt.Sprintf("%s[%s] %s; fix: %s %q %s",
		f.Severity, f.ID, f.Title, f.Remedy.Text, f.Remedy.Commands, f.Remedy.Proof)
	if result.Running() {
		return text
	}
	return strings.ReplaceAll(text, result.Host.Sysroot, "TREE")
}

func outlines(result *checks.Result) []string {
	return checks.Map(result.Findings, func(f checks.Finding) string { return outline(result, f) })
}

func same(t *testing.T, how string, want, got *checks.Result) {
	if diff := cmp.Diff(outlines(want), outlines(got)) + cmp.Diff(want.Skipped, got.Skipped); diff != "" {
		t.Errorf("it is judged differently %s:\n%s", how, diff)
	}
}

// mark is a finding as Case.Want spells it.
func mark(f checks.Finding) string {
	switch {
	case f.Remedy.Proof == checks.ProofProven:
		return f.ID + "+"
	case f.Suspected:
		return f.ID + "?"
	}
	return f.ID
}

// refuseMistakes names the mistakes in a check that would otherwise show only as a puzzling list of findings.
func refuseMistakes(t *testing.T, vendors []*checks.Vendor, want []string, findings []checks.Finding) {
	unexplained := slices.ContainsFunc(findings, func(f checks.Finding) bool {
		return f.ID == "opencl.no-device" || f.ID == "hardware.unused"
	})
	for _, f := range findings {
		if f.ID == "check.internal-error" && !slices.Contains(want, f.ID) {
			t.Fatalf("%s: %s", f.Title, strings.Join(f.Evidence, "; "))
		}
		ofVendor := slices.ContainsFunc(vendors, func(v *checks.Vendor) bool { return slices.ContainsFunc(*v.Rules, f.Is) })
		if unexplained && ofVendor && f.Layer == "" && f.Severity != checks.Info {
			t.Fatalf("%s names no broken part, so its symptoms stand beside it: add .At(...)", f.ID)
		}
	}
}

// Dangling lists the findings and consequences whose remedies leave a person with nothing to do.
func Dangling(findings []checks.Finding) []checks.Statement {
	var all []checks.Statement
	for _, f := range findings {
		all = append(all, f.Statement)
		for _, consequence := range f.Consequences {
			all = append(all, checks.Statement(consequence))
		}
	}
	return checks.Filter(all, func(s checks.Statement) bool { return s.Remedy.Dangles() })
}

func match(t *testing.T, want []string, findings []checks.Finding) {
	named := func(f checks.Finding) bool {
		return slices.ContainsFunc(want, func(w string) bool { return strings.Trim(w, "!+?") == f.ID })
	}
	got := checks.Filter(findings, func(f checks.Finding) bool { return f.Severity != checks.Info || named(f) })
	present := checks.Filter(want, func(w string) bool { return !strings.HasPrefix(w, "!") })
	if !slices.Equal(checks.Map(got, mark), present) {
		details, _ := json.MarshalIndent(got, "", "  ")
		t.Fatalf("got %v, want %v\n%s", checks.Map(got, mark), present, details)
	}
}

// Find is the finding with an ID, which must be there.
func Find(t *testing.T, result *checks.Result, id string) checks.Finding {
	f, found := checks.First(result.Findings, func(f checks.Finding) bool { return f.ID == id })
	t.Helper()
	if !found {
		t.Fatalf("there is no %s among %v", id, outlines(result))
	}
	return f
}

// Mentions is a Case's Then that demands texts of one finding: in its title, evidence, advice or commands.
func Mentions(id string, texts ...string) func(*testing.T, *Fake, *checks.Result) {
	return func(t *testing.T, _ *Fake, result *checks.Result) {
		f := Find(t, result, id)
		all := strings.Join(slices.Concat([]string{f.Title, f.Remedy.Text}, f.Evidence, f.Remedy.Commands), "\n")
		for _, text := range texts {
			if !strings.Contains(all, text) {
				t.Errorf("%s does not mention %q:\n%s", id, text, all)
			}
		}
	}
}
