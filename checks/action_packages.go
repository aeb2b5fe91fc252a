package checks

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks/shell"
)

var installers = map[Distro]string{
	Debian: "sudo apt install", Ubuntu: "sudo apt install", Fedora: "sudo dnf install", RHEL: "sudo dnf install",
	Arch: "sudo pacman -S", SUSE: "sudo zypper install", Alpine: "sudo apk add", Conda: "conda install -c conda-forge",
	Termux: "pkg install",
}

// Install installs packages. Comments say what the machine's own package index has against it,
// and what to look for where their names are not known.
type Install []Packages

func (a Install) commands(m *Machine) []shell.Command {
	distro, choices := m.packagesFor(a)
	if len(choices) == 0 || (distro != Debian && distro != Ubuntu) {
		return Suggest(a).commands(m)
	}
	names := Map(choices, m.choose)
	plan := m.Installation(names...)
	if len(plan.Missing) > 0 {
		const step = ": update the index, or add a repository that has it"
		return []shell.Command{shell.Comment("this machine's package index has no " + strings.Join(plan.Missing, ", ") + step)}
	}
	commands := m.install(distro, names)
	if len(plan.Removes) > 0 {
		return slices.Insert(commands, 0, shell.Comment("this also removes "+strings.Join(plan.Removes, ", ")))
	}
	return commands
}

// Suggest is Install without the second that asking the index takes, for a healthy machine.
type Suggest []Packages

func (a Suggest) commands(m *Machine) []shell.Command {
	distro, choices := m.packagesFor(a)
	if len(choices) == 0 {
		return a.elsewhere()
	}
	return m.install(distro, Map(choices, lastChoice))
}

func lastChoice(choice string) string { return choice[strings.LastIndexByte(choice, '|')+1:] }

// elsewhere gives Debian's names, by which to find the packages on a system whose own are not known.
func (a Suggest) elsewhere() []shell.Command {
	var names []string
	for _, packages := range a {
		names = append(names, Map(strings.Fields(packages[Debian]), lastChoice)...)
	}
	if len(names) == 0 {
		return nil
	}
	return []shell.Command{shell.Comment("install this system's package for what Debian calls " + strings.Join(names, ", "))}
}

func (m *Machine) packagesFor(wanted []Packages) (distro Distro, choices []string) {
	distro = m.Distro()
	keys := []Distro{m.BaseRelease(), distro, parents[distro]}
	if m.InConda(m.Loader.Path) && !slices.ContainsFunc(wanted, func(p Packages) bool { return p[Conda] == "" }) {
		distro, keys = Conda, []Distro{Conda}
	}
	for _, packages := range wanted {
		key, _ := First(keys, func(key Distro) bool { _, known := packages[key]; return known })
		choices = append(choices, strings.Fields(packages[key])...)
	}
	return distro, choices
}

// choose picks from "a|b".
func (m *Machine) choose(choice string) string {
	names := strings.Split(choice, "|")
	if len(names) == 1 {
		return choice
	}
	offered := func(name string) bool { return m.Installation(name).Offered }
	harmless := func(name string) bool { return offered(name) && len(m.Installation(name).Removes) == 0 }
	if name, found := First(names, harmless); found {
		return name
	}
	name, _ := First(names, offered)
	return cmp.Or(name, names[len(names)-1])
}

func (m *Machine) install(distro Distro, names []string) []shell.Command {
	if distro == NixOS {
		line := "hardware.graphics.extraPackages = with pkgs; [ " + strings.Join(names, " ") + " ];"
		return m.whenBooted(shell.Comment("in configuration.nix: "+line), shell.Line("sudo nixos-rebuild switch"))
	}
	return m.whenBooted(shell.Words(installers[distro], names...))
}

// FindPackage searches for the package that has a library.
type FindPackage string

func (a FindPackage) commands(m *Machine) []shell.Command {
	name := filepath.Base(string(a))
	switch m.Distro() {
	case Debian, Ubuntu:
		prepare := shell.Line("sudo apt install apt-file && sudo apt-file update")
		return m.whenBooted(prepare, shell.Line("apt-file search %s", "/"+name))
	case Fedora, RHEL:
		return m.whenBooted(shell.Line("dnf provides %s", "*/"+name))
	case Arch:
		return m.whenBooted(shell.Line("pacman -F %s", name))
	case SUSE:
		return m.whenBooted(shell.Line("zypper search --provides %s", name))
	case Alpine:
		return m.whenBooted(shell.Line("apk search %s", "so:"+name))
	}
	return []shell.Command{shell.Line("# search this system's packages for the file %s", name)}
}
