package checks

import (
	"path/filepath"
	"strings"

	"cldoctor/checks/shell"
	"cldoctor/probe/packages"
)

// ReinstallPackage restores the package that is known to own a file.
type ReinstallPackage packages.File

func (a ReinstallPackage) commands(m *Machine) []shell.Command {
	switch a.Manager {
	case packages.Dpkg:
		if strings.HasPrefix(a.Path, "/etc/") { // dpkg takes a missing configuration file for one that is not wanted
			return m.whenBooted(shell.Line("sudo apt install --reinstall -o Dpkg::Options::=--force-confmiss %s", a.Package))
		}
		return m.whenBooted(shell.Line("sudo apt install --reinstall %s", a.Package))
	case packages.RPM:
		if m.Distro() == SUSE {
			return m.whenBooted(shell.Line("sudo zypper install --force %s", a.Package))
		}
		return m.whenBooted(shell.Line("sudo dnf reinstall %s", a.Package))
	case packages.Pacman:
		return m.whenBooted(shell.Line("sudo pacman -S %s", a.Package))
	case packages.APK:
		return m.whenBooted(shell.Line("sudo apk fix --reinstall %s", a.Package))
	case packages.Conda:
		return m.whenBooted(shell.Line("conda install --prefix %s --force-reinstall %s", a.Prefix, a.Package))
	}
	return nil
}

// Reinstall restores the package that owns a file.
type Reinstall string

func (a Reinstall) commands(m *Machine) []shell.Command {
	path := string(a)
	var owner packages.File
	known := m.Known(func() { owner = m.PackageOf(path) })
	unowned := []shell.Command{shell.Line("# no package owns %s: install it again in the way that it came", path)}
	switch {
	case owner.Owned():
		return ReinstallPackage(owner).commands(m)
	case known && m.Running():
		return unowned
	}
	// A saved report may not say, nor a tree that has rpm, and then the command has to ask.
	switch m.Distro() {
	case Debian, Ubuntu:
		const format = `sudo apt install --reinstall "$(dpkg -S %s | head -n 1 | cut -d: -f1)"`
		return m.whenBooted(shell.Line(format, "*/"+filepath.Base(path)))
	case Fedora, RHEL:
		return m.whenBooted(shell.Line(`sudo dnf reinstall "$(rpm -qf %s)"`, path))
	case Arch:
		return m.whenBooted(shell.Line(`sudo pacman -S "$(pacman -Qoq %s)"`, path))
	case SUSE:
		return m.whenBooted(shell.Line(`sudo zypper install --force "$(rpm -qf --qf '%{NAME}' %s)"`, path))
	}
	return []shell.Command{shell.Line("# have the package manager reinstall the package with %s", path)}
}
