package cmd_test

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/report"
)

// execute runs a command as the script's user, and makes sure that it leaves nothing behind.
func (s script) execute(words ...string) result {
	if s.ulimit != "" {
		words = append([]string{"bash", "-c", "ulimit " + s.ulimit + ` && exec "$@"`, "bash"}, words...)
	}
	r, err := s.run(s.user, words...)
	s.Check(err)
	for triesLeft := 100; len(s.processes()) > 0; triesLeft-- {
		time.Sleep(20 * time.Millisecond)
		if triesLeft == 0 {
			s.Fatalf("processes were left behind: %v", s.processes())
		}
	}
	left := glob(
		s.path("/tmp/cldoctor-*"), s.path("/dev/shm/cldoctor-*"), s.path("/var/tmp/cldoctor-*"),
		s.path("/work/.*.json*"),
	)
	if left != nil {
		s.Fatalf("temporary files were left behind: %v", left)
	}
	return r
}

func (s script) show(r result) result {
	_, _ = io.WriteString(s.Stdout(), r.stdout)
	_, _ = io.WriteString(s.Stderr(), r.stderr)
	s.Setenv("STATUS", strconv.Itoa(r.status))
	return r
}

func (s script) succeed(r result) {
	s.show(r)
	if failed := r.status != 0; failed != s.negated {
		s.Fatalf("unexpected exit status %d", r.status)
	}
}

// [!] sh COMMAND; sh -root COMMAND.
func (s script) shell(args []string) {
	if args[0] == "-root" {
		s.asRoot(args[1])
		return
	}
	s.succeed(s.execute("bash", "-ec", args[0]))
}

// [!] cldoctor ARG...
func (s script) cldoctor(args []string) {
	s.succeed(s.execute(append([]string{"cldoctor"}, args...)...))
}

// status N: that of the last command.
func (s script) status(args []string) {
	if got := s.Getenv("STATUS"); got != args[0] {
		s.Fatalf("exit status %s, want %s", got, args[0])
	}
}

func (s script) read(text string) *report.Report {
	r, err := report.Read(strings.NewReader(text)) // which holds it against the schema
	s.Check(err)
	return r
}

func (s script) saved(name string) *report.Report {
	data, err := os.ReadFile(s.path("/work", name))
	s.Check(err)
	return s.read(string(data))
}

// expect [ID | ID+ | !ID]... [-- COMMAND ARG...] runs check, or another command.
// Every error and warning must be listed. ID+ must be proven, and !ID absent.
// It also checks what every run must satisfy, such as that a proven remedy works.
func (s script) expect(args []string) {
	wanted, words := args, []string{"check"}
	if i := slices.Index(args, "--"); i >= 0 {
		wanted, words = args[:i], args[i+1:]
	}
	saving := func(file string) []string {
		return slices.Concat([]string{"cldoctor", words[0], "-o", file}, words[1:])
	}
	_ = os.Remove(s.path("/work/report.json"))
	ran := s.show(s.execute(saving("report.json")...))
	r := s.saved("report.json")
	s.match(wanted, r.Findings)
	for _, f := range checktest.Dangling(r.Findings) {
		s.Fatalf("the remedy of %s ends with no command or step: %q", f.ID, f.Remedy.Text)
	}
	if words[0] != "run" && words[0] != "explain" && (ran.status == 0) != r.Verdict.OK {
		s.Fatalf("exit status %d does not go with the verdict", ran.status)
	}
	if r.Facts == nil {
		return
	}
	again := s.read(s.execute("cldoctor", "report", "--recheck", "--json", "report.json").stdout)
	unsaved := cmpopts.IgnoreUnexported(checks.Finding{}, checks.Remedy{})
	if diff := cmp.Diff(r.Findings, again.Findings, unsaved) + cmp.Diff(r.Skipped, again.Skipped); diff != "" {
		s.Fatalf("the saved report is judged differently:\n%s", diff)
	}
	if words[0] == "check" && !s.compared {
		s.compared = true
		s.execute(saving("again.json")...)
		if diff := s.execute("cldoctor", "diff", "report.json", "again.json"); diff.status != 0 {
			s.Fatalf("two runs differ:\n%s%s", diff.stdout, diff.stderr)
		}
	}
	for _, f := range r.Findings {
		if f.Remedy.Proof == checks.ProofProven {
			s.mustCure(f, saving("again.json"))
		}
	}
}

func (s script) match(wanted []string, findings []checks.Finding) {
	findings = slices.Clone(findings)
	for _, want := range wanted {
		id := strings.Trim(want, "!+")
		i := slices.IndexFunc(findings, func(f checks.Finding) bool { return f.ID == id })
		switch {
		case want[0] == '!' && i < 0:
		case want[0] == '!':
			s.Fatalf("unexpected finding %s", id)
		case i < 0:
			s.Fatalf("no finding %s", id)
		case strings.HasSuffix(want, "+") != (findings[i].Remedy.Proof == checks.ProofProven):
			s.Fatalf("%s has the proof %q", id, findings[i].Remedy.Proof)
		default:
			findings = slices.Delete(findings, i, i+1)
		}
	}
	for _, f := range findings {
		if f.Severity != checks.Info {
			s.Fatalf("unexpected finding %s", f.ID)
		}
	}
}

// uneven: two runs on this machine need not agree.
func (s script) uneven([]string) { s.compared = true }
