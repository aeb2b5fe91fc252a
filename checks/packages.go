package checks

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// Distro is a family of distributions that share package names.
type Distro string

// The families.
const (
	Debian Distro = "debian"
	Ubuntu Distro = "ubuntu"
	Fedora Distro = "fedora"
	RHEL   Distro = "rhel"
	Arch   Distro = "arch"
	SUSE   Distro = "suse"
	Alpine Distro = "alpine"
	NixOS  Distro = "nixos"
	Conda  Distro = "conda"
)

// The releases of Debian and Ubuntu whose packages differ from their family's.
const (
	Debian11 Distro = "bullseye"
	Debian12 Distro = "bookworm"
	Debian13 Distro = "trixie"
	Ubuntu20 Distro = "focal"
	Ubuntu22 Distro = "jammy"
	Ubuntu24 Distro = "noble"
)

// Packages names, for each family or release, the packages that provide something.
// Ubuntu falls back on Debian's, and RHEL on Fedora's. For apt, "a|b" is the first
// that the machine's index offers, if possible without removing anything. With no
// index to ask it is the last, which should be one that the distribution has.
type Packages map[Distro]string

var (
	installers = map[Distro]string{
		Debian: "sudo apt install", Ubuntu: "sudo apt install", Fedora: "sudo dnf install", RHEL: "sudo dnf install",
		Arch: "sudo pacman -S", SUSE: "sudo zypper install", Alpine: "sudo apk add", Conda: "conda install -c conda-forge",
	}
	aliases = map[string]Distro{
		"raspbian": Debian, "centos": RHEL, "rocky": RHEL, "almalinux": RHEL, "amzn": RHEL,
		"archarm": Arch, "manjaro": Arch, "opensuse": SUSE, "sles": SUSE, "postmarketos": Alpine,
	}
	parents = map[Distro]Distro{Ubuntu: Debian, RHEL: Fedora}
)

// Distro is the machine's family, or "" if cldoctor does not know it.
func (m *Machine) Distro() Distro {
	for _, id := range m.Host.OSLike {
		id, _, _ = strings.Cut(id, "-") // opensuse-tumbleweed
		if distro := cmp.Or(aliases[id], Distro(id)); installers[distro] != "" || distro == NixOS {
			return distro
		}
	}
	return ""
}

// BaseRelease is the Debian or Ubuntu release that the machine's is built on, or "".
// A derivative's own version number, such as Mint's, says nothing about it.
func (m *Machine) BaseRelease() Distro {
	if m.Host.OSCodename != "" || len(m.Host.OSLike) == 0 {
		return Distro(m.Host.OSCodename)
	}
	return map[string]Distro{
		"debian 11": Debian11, "debian 12": Debian12, "debian 13": Debian13, "ubuntu 20.04": Ubuntu20, "ubuntu 22.04": Ubuntu22,
		"ubuntu 24.04": Ubuntu24,
	}[m.Host.OSLike[0]+" "+m.Host.OSVersion]
}

// InConda reports whether a path lies in the active conda environment.
func (m *Machine) InConda(path string) bool {
	prefix := m.Host.Env["CONDA_PREFIX"]
	return prefix != "" && strings.HasPrefix(path, prefix+"/")
}

// Install is the commands that install packages here, or none if their names are not
// known. Comments among them say what the machine's own index has against that.
func (m *Machine) Install(wanted ...Packages) []string {
	distro, choices := m.packagesFor(wanted)
	if len(choices) == 0 || (distro != Debian && distro != Ubuntu) {
		return m.InstallUnchecked(wanted...)
	}
	names := Map(choices, m.choose)
	plan := m.installation(names...)
	if len(plan.Missing) > 0 {
		return []string{"# this machine's package index has no " + strings.Join(plan.Missing, ", ")}
	}
	commands := installCommands(distro, names)
	if len(plan.Removes) > 0 {
		return append([]string{"# this also removes " + strings.Join(plan.Removes, ", ")}, commands...)
	}
	return commands
}

// InstallUnchecked is Install without the second that asking the index takes, for a healthy machine.
func (m *Machine) InstallUnchecked(wanted ...Packages) []string {
	distro, choices := m.packagesFor(wanted)
	return installCommands(distro, Map(choices, func(choice string) string { return choice[strings.LastIndexByte(choice, '|')+1:] }))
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

func (m *Machine) installation(names ...string) (plan host.Installation) {
	m.Optionally(func() { plan = m.Installation(names...) })
	return plan
}

// choose picks from "a|b".
func (m *Machine) choose(choice string) string {
	names := strings.Split(choice, "|")
	if len(names) == 1 {
		return choice
	}
	offered := func(name string) bool { return m.installation(name).Offered }
	if name, found := First(names, func(name string) bool { return offered(name) && len(m.installation(name).Removes) == 0 }); found {
		return name
	}
	name, _ := First(names, offered)
	return cmp.Or(name, names[len(names)-1])
}

func installCommands(distro Distro, names []string) []string {
	switch {
	case len(names) == 0:
		return nil
	case distro == NixOS:
		return []string{
			"# in configuration.nix: hardware.graphics.extraPackages = with pkgs; [ " + strings.Join(names, " ") + " ];",
			"sudo nixos-rebuild switch",
		}
	}
	return []string{installers[distro] + " " + strings.Join(names, " ")}
}

// Fallback is the packages of a driver that works on any processor.
func (m *Machine) Fallback() Packages {
	kind, _ := First(m.Kinds, func(k *Kind) bool { return k.Fallback != nil })
	if kind == nil {
		return nil
	}
	return kind.Fallback
}

// Provider is the command that finds the package with a library in it.
func (m *Machine) Provider(name string) []string {
	switch name = filepath.Base(name); m.Distro() {
	case Debian, Ubuntu:
		return []string{"sudo apt install apt-file && sudo apt-file update", "apt-file search " + Quote("/"+name)}
	case Fedora, RHEL:
		return []string{"dnf provides " + Quote("*/"+name)}
	case Arch:
		return []string{"pacman -F " + Quote(name)}
	case SUSE:
		return []string{"zypper search --provides " + Quote(name)}
	case Alpine:
		return []string{"apk search " + Quote("so:"+name)}
	}
	return nil
}

// Reinstall is the command that restores the package that owns a file.
func (m *Machine) Reinstall(path string) []string {
	switch m.Distro() {
	case Debian, Ubuntu:
		return []string{`sudo apt install --reinstall "$(dpkg -S ` + Quote("*/"+filepath.Base(path)) + ` | head -n 1 | cut -d: -f1)"`}
	case Fedora, RHEL:
		return []string{`sudo dnf reinstall "$(rpm -qf ` + Quote(path) + `)"`}
	case Arch:
		return []string{`sudo pacman -S "$(pacman -Qoq ` + Quote(path) + `)"`}
	case SUSE:
		return []string{`sudo zypper install --force "$(rpm -qf --qf '%{NAME}' ` + Quote(path) + `)"`}
	}
	return nil
}
