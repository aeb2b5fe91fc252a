package cmd_test

import (
	"maps"
	"os"
	"slices"
	"strings"

	"cldoctor/checks"
)

// prelude leaves out what would reach the real kernel or the network. Its sudo changes nothing,
// since the commands run as root anyway; so what the user would make is handed to them.
const prelude = `set -o pipefail
sudo() { "$@"; }
for command in reboot udevadm modprobe apt newgrp update-initramfs; do eval "$command() { :; }"; done
mktemp() { made=$(command mktemp "$@"); chown "$USER" "$made"; echo "$made"; }
`

// undoable notes in /run/undo how to take back each command that a proven remedy can have.
const undoable = `undo() { printf '%q ' "$@" >>/run/undo; echo >>/run/undo; }
keep() {
	[ -e "$1" ] || { undo rm -f "$1"; return; }
	copy=$(command mktemp -p /run)
	cp -p "$1" "$copy"
	undo mv "$copy" "$1"
}
sudo() {
	case $1 in
	mv) undo mv "$3" "$2" ;;
	tee | ln) keep "${@: -1}" ;;
	mkdir) [ -e "$3" ] || undo rmdir "$3" ;;
	ldconfig) keep /etc/ld.so.cache ;;
	esac
	command "$@"
}
for command in mv tee ln mkdir ldconfig; do eval "$command() { sudo $command \"\$@\"; }"; done
`

// typeIn types commands into the user's shell.
func (s script) typeIn(before string, commands []string) {
	environment := s.asRoot(before + "{\n" + strings.Join(commands, "\n") + "\n} >&2\nenv -0")
	clear(s.env)
	s.export(strings.Split(strings.TrimSuffix(environment, "\x00"), "\x00"))
}

// remedy [ID] types the commands of that finding, or of the gravest.
func (s script) remedy(args []string) {
	chosen := func(f checks.Finding) bool { return len(args) == 0 || f.ID == args[0] }
	f, found := checks.First(s.saved("report.json").Findings, chosen)
	if !found || len(f.Remedy.Commands) == 0 {
		s.Fatalf("there is no command to run")
	}
	s.typeIn(prelude, f.Remedy.Commands)
}

// mustCure types a finding's commands, demands that a command no longer finds it, and takes them back.
func (s script) mustCure(f checks.Finding, command []string) {
	if f.Remedy.Masked { // the terminal showed them whole
		s.execute(slices.Insert(slices.Clone(command), 2, "--no-redact")...)
		f, _ = checks.First(s.saved("again.json").Findings, func(whole checks.Finding) bool { return whole.ID == f.ID })
	}
	env := maps.Clone(s.env)
	s.asRoot("rm -rf /run/log; cp -a /var/log /run/log; : >/run/undo")
	s.typeIn(prelude+undoable, f.Remedy.Commands)
	_ = os.Remove(s.path("/work/again.json"))
	s.execute(command...)
	for _, after := range s.saved("again.json").Findings {
		if after.ID == f.ID && after.Title == f.Title {
			s.Fatalf("%s is marked as proven, and is still there after %q", f.ID, f.Remedy.Commands)
		}
	}
	s.env = env
	s.asRoot("tac /run/undo | bash -e; rm -rf /var/log/* /work/again.json; cp -a /run/log/. /var/log")
}
