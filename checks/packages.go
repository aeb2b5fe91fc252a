package checks

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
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

// Packages names, for each family, the packages that provide something. Ubuntu
// falls back on Debian's, and RHEL on Fedora's.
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

// InConda reports whether a path lies in the active conda environment.
func (m *Machine) InConda(path string) bool {
	prefix := m.Host.Env["CONDA_PREFIX"]
	return prefix != "" && strings.HasPrefix(path, prefix+"/")
}

// Install is the commands that install packages here, or none if their names are not known.
func (m *Machine) Install(wanted ...Packages) []string {
	distro := m.Distro()
	if m.InConda(m.Loader.Path) && !slices.ContainsFunc(wanted, func(p Packages) bool { return p[Conda] == "" }) {
		distro = Conda
	}
	names := strings.Fields(strings.Join(Map(wanted, func(p Packages) string {
		if names, known := p[distro]; known {
			return names
		}
		return p[parents[distro]]
	}), " "))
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
