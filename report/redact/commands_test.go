package redact

import (
	"os/exec"
	"strings"
	"testing"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/report"
)

// bothForms gives a report's first remedy as the terminal gets it, and as a file does.
func bothForms(t *testing.T, r *report.Report, id host.Identity) (shown, saved checks.Remedy) {
	redacted := redact(t, r, id)
	return Runnable(redacted, r, id, []*checks.Rule{testRule}).Findings[0].Remedy, Work(redacted).Findings[0].Remedy
}

// typed is what a command prints in a shell where a variable that is not sure has a wrong value.
func typed(t *testing.T, command string, sure host.Shell) string {
	shell := exec.Command("bash", "-c", command)
	shell.Env = []string{"HOME=/elsewhere", "USER=other"}
	if sure.Home != "" {
		shell.Env = append(shell.Env, "HOME="+sure.Home)
	}
	if sure.User != "" {
		shell.Env = append(shell.Env, "USER="+sure.User)
	}
	output, err := shell.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return string(output)
}

func TestCommandsRunAsPrinted(t *testing.T) {
	underSudo := host.Identity{User: "zelda", Homes: []string{"/root", "/home/zelda"}, Host: "node7"}
	movedHome := host.Identity{User: "zelda", Homes: []string{"/big/z1", "/home/zelda"}}
	movedHome.Shell.User = "zelda"
	service := host.Identity{User: "app", Homes: []string{"/opt/app"}}
	login := person("zelda", "node7")

	for _, c := range []struct {
		id                  host.Identity
		value, shown, saved string
		masked              bool
	}{
		{login, "/home/zelda/lib", `"$HOME"/lib`, `"$HOME"/lib`, false},
		{login, "/x y:/home/zelda/b c", `'/x y:'"$HOME"'/b c'`, `'/x y:'"$HOME"'/b c'`, false},
		{login, "/home/zelda/a\nb", `"$HOME"$'/a\x0ab'`, `"$HOME"$'/a\x0ab'`, false},
		{login, "/tmp/zelda_a", `/tmp/"$USER"_a`, `/tmp/"$USER"_a`, false},
		{login, "$HOME/lib", `'$HOME/lib'`, `'$HOME/lib'`, false},
		{login, "", `''`, `''`, false},
		{login, "/home/linuxbrew/lib", "/home/linuxbrew/lib", "/home/linuxbrew/lib", false},
		{login, "/home/link/lib", "/home/link/lib", "/home/redacted-user-1/lib", true},
		{login, "/tmp/Zelda", "/tmp/Zelda", "/tmp/redacted-user-1", true},
		{login, "/home/zelda/node7/lib", `"$HOME"/node7/lib`, `"$HOME"/"$HOSTNAME"/lib`, true},
		{person("max", ""), "/scratch/max/lib", `/scratch/"$USER"/lib`, `/scratch/"$USER"/lib`, false},
		{underSudo, "/home/zelda/lib", "/home/zelda/lib", "/home/redacted-user-1/lib", true},
		{underSudo, "/root/lib", "/root/lib", "/root/lib", false},
		{movedHome, "/big/z1/lib", "/big/z1/lib", "/redacted-home-1/lib", true},
		{movedHome, "/home/zelda/lib", `/home/"$USER"/lib`, `/home/"$USER"/lib`, false},
		{service, "/opt/app/lib", "/opt/app/lib", "/opt/app/lib", false},
	} {
		const start = "echo -n "
		r := reportOf(nil, testRule.Finding().FixBy(checks.Manual(start+"%s", c.value)))
		shown, saved := bothForms(t, r, c.id)
		if shown.Commands[0] != start+c.shown || shown.Masked || typed(t, shown.Commands[0], c.id.Shell) != c.value {
			t.Errorf("the terminal gets %+v for %q", shown, c.value)
		}
		runs := typed(t, saved.Commands[0], c.id.Shell) == c.value
		if saved.Commands[0] != start+c.saved || saved.Masked != c.masked || (!runs && !saved.Masked) {
			t.Errorf("a file gets %+v for %q", saved, c.value)
		}
	}
}

func TestAUsersNameInACommand(t *testing.T) {
	r := reportOf(nil, testRule.Finding().FixBy(checks.Manual("usermod -aG video %u", "video")))
	shown, saved := bothForms(t, r, person("video", ""))
	if want := `usermod -aG video "$USER"`; shown.Commands[0] != want || saved.Commands[0] != want || saved.Masked {
		t.Errorf("in a login shell: %+v and %+v", shown, saved)
	}
	shown, saved = bothForms(t, r, host.Identity{User: "video"})
	if shown.Commands[0] != "usermod -aG video video" || saved.Commands[0] != "usermod -aG video redacted-user-1" {
		t.Errorf("under sudo: %+v and %+v", shown, saved)
	}
}

func TestCommandsFromAFile(t *testing.T) {
	r := reportOf(&facts.Facts{}, testRule.Finding().FixBy(checks.MoveAside("/home/zelda/my copy.icd")))
	r.Findings[0].Remedy.Script = nil
	r.Findings[0].Consequences = []checks.Consequence{checks.Consequence(r.Findings[0].Statement)}
	shown, saved := bothForms(t, r, zelda)
	if !strings.Contains(shown.Commands[0], "'/home/zelda/my copy.icd'") || shown.Masked || !saved.Masked {
		t.Errorf("%+v and %+v", shown, saved)
	}
	redacted := redact(t, r, zelda)
	mustLack(t, redacted, "zelda")
	if again, _ := bothForms(t, redacted, StandIn); !again.Masked {
		t.Errorf("the terminal is not told that %+v was masked", again)
	}
}
