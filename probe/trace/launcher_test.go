package trace

import (
	"strings"
	"testing"
)

func TestTheProgramBehindLaunchers(t *testing.T) {
	for command, want := range map[string]struct{ program, mover, flatpak string }{
		"app -u env":                     {program: "app"},
		"env -i -u A B=1 nice -n 5 app":  {program: "app"},
		"timeout -s KILL 5 /bin/app x=1": {program: "/bin/app"},
		"env":                            {},

		"sudo -u alice A=1 app -g":                               {program: "app", mover: "sudo"},
		"setpriv --reuid 7 --regid=7 --clear-groups -- app":      {program: "app", mover: "setpriv"},
		"bwrap --ro-bind / / --tmpfs /tmp --unshare-all env app": {program: "app", mover: "bwrap"},
		"chroot --userspec a:b /srv app":                         {program: "app", mover: "chroot"},
		"bwrap --bind /":                                         {mover: "bwrap"},
		"docker run --rm image app":                              {mover: "docker"},
		"flatpak run org.example.App --flag":                     {mover: "flatpak", flatpak: "org.example.App"},
		"flatpak run --device=all org.example.App":               {mover: "flatpak"},
	} {
		words := strings.Fields(command)
		got := routeOf(words)
		if got.program != want.program || got.mover != want.mover || got.flatpak != want.flatpak {
			t.Errorf("%s gives %+v", command, got)
		}
		if got.mover != "" && got.program != "" && words[len(got.words)] != got.program {
			t.Errorf("%s is reached by %v", command, got.words)
		}
	}
}
