package trace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// launcher is a program that sets something up, and then runs the rest of its arguments.
type launcher struct {
	// values lists its options by the number of words that follow them, from one up.
	values []string
	// operands is how many words stand between its options and the program.
	operands int
	// moves means that the program can get other rights or files than the shell has.
	moves, sandboxes bool
	// opaque means that its arguments are not read, so that it cannot start anything else in the program's place.
	opaque bool
}

var container = launcher{moves: true, sandboxes: true, opaque: true}

var launchers = map[string]launcher{
	"env":     {values: []string{"-u --unset -C --chdir -a --argv0"}},
	"nice":    {values: []string{"-n --adjustment"}},
	"timeout": {values: []string{"-k --kill-after -s --signal"}, operands: 1},
	"sudo":    {moves: true, values: []string{"-u --user -g --group -D --chdir -p --prompt -C --close-from"}},
	"runuser": {moves: true, values: []string{"-u --user -g --group -G --supp-group -w --whitelist-environment"}},
	"setpriv": {moves: true, values: []string{"--reuid --ruid --euid --regid --rgid --egid --groups --inh-caps " +
		"--ambient-caps --bounding-set --securebits --pdeathsig --selinux-label --apparmor-profile"}},
	"chroot":  {moves: true, sandboxes: true, values: []string{"--userspec --groups"}, operands: 1},
	"unshare": {moves: true, sandboxes: true, values: []string{"-R --root -w --wd -S --setuid -G --setgid --propagation"}},
	"bwrap": {moves: true, sandboxes: true, values: []string{
		"--args --argv0 --userns --userns2 --pidns --uid --gid --hostname --chdir --unsetenv --lock-file --sync-fd " +
			"--remount-ro --exec-label --file-label --proc --dev --tmpfs --mqueue --dir --seccomp --add-seccomp-fd " +
			"--block-fd --userns-block-fd --info-fd --json-status-fd --cap-add --cap-drop --perms --size " +
			"--overlay-src --tmp-overlay --ro-overlay",
		"--setenv --bind --bind-try --dev-bind --dev-bind-try --ro-bind --ro-bind-try --bind-fd --ro-bind-fd " +
			"--file --bind-data --ro-bind-data --symlink --chmod",
		"--overlay",
	}},

	"su": {moves: true, opaque: true}, "doas": {moves: true, opaque: true}, "pkexec": {moves: true, opaque: true},
	"systemd-run": {moves: true, opaque: true},
	"flatpak":     container, "snap": container, "firejail": container,
	"docker": container, "podman": container, "apptainer": container, "singularity": container,
}

// route is how a command reaches its program.
type route struct {
	// mover names the last launcher that moves it, or is "".
	mover     string
	sandboxed bool
	// words start anything in the program's place. They and program are empty if the program was not found.
	words   []string
	program string
	// gainsRights means that something else must not be started this way.
	gainsRights bool
	flatpak     string
}

func routeOf(command []string) (r route) {
	var words []string
	for rest := command; len(rest) > 0; {
		name := filepath.Base(rest[0])
		l, known := launchers[name]
		if !known {
			r.words, r.program = words, rest[0]
			return r
		}
		if l.moves {
			r.mover, r.sandboxed = name, r.sandboxed || l.sandboxes
		}
		r.gainsRights = r.gainsRights || (name == "sudo" && os.Geteuid() != 0)
		// Options would make it another sandbox than the application's own.
		if len(rest) == len(command) && len(rest) > 2 && name == "flatpak" && rest[1] == "run" && !isOption(rest[2]) {
			r.flatpak = rest[2]
		}
		if l.opaque {
			break
		}
		next := l.skip(rest[1:], name == "env" || name == "sudo")
		if name != "timeout" { // which was meant for the program
			words = append(words, rest[:len(rest)-len(next)]...)
		}
		rest = next
	}
	return r
}

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

// skip returns the words from the program on.
func (l launcher) skip(words []string, takesVariables bool) []string {
	drop := func(n int) { words = words[min(n, len(words)):] }
	for len(words) > 0 && isOption(words[0]) && words[0] != "--" {
		has := func(options string) bool { return slices.Contains(strings.Fields(options), words[0]) }
		drop(1 + slices.IndexFunc(l.values, has) + 1)
	}
	if len(words) > 0 && words[0] == "--" {
		drop(1)
	}
	for takesVariables && len(words) > 0 && strings.Contains(words[0], "=") {
		drop(1)
	}
	drop(l.operands)
	return words
}
