package checks

import (
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks/shell"
)

// Provide is Install for a driver or loader that the machine lacks. It does not
// install what is installed already, and it has a step on any system.
type Provide []Packages

func (a Provide) commands(m *Machine) (commands []shell.Command) {
	var absent Install
	for _, packages := range a {
		installed := m.installedOf(packages)
		if installed == nil {
			absent = append(absent, packages)
		}
		for _, name := range installed {
			commands = append(commands, m.restore(name)...)
		}
	}
	commands = append(commands, absent.commands(m)...)
	// A comment has no values, unless it is a command for a tree's own machine.
	isStep := func(c shell.Command) bool { return !strings.HasPrefix(c.Format, "#") || len(c.Values) > 0 }
	if slices.ContainsFunc(commands, isStep) {
		return commands
	}
	return append(commands, a.elsewhere(m)...)
}

// dpkgList is the file that lists an installed package's files, or "".
func (m *Machine) dpkgList(name string) string {
	lists := slices.Concat(m.Glob("/var/lib/dpkg/info/"+name+".list"), m.Glob("/var/lib/dpkg/info/"+name+":*.list"))
	// A package that was removed keeps the list of its configuration, and loses its checksums.
	list, _ := First(lists, func(list string) bool { return m.Exists(strings.TrimSuffix(list, ".list") + ".md5sums") })
	return list
}

// installedOf names the packages, if dpkg has all of them.
func (m *Machine) installedOf(packages Packages) (names []string) {
	distro, choices := m.packagesFor([]Packages{packages})
	if distro != Debian && distro != Ubuntu {
		return nil
	}
	for _, choice := range choices {
		name, installed := First(strings.Split(choice, "|"), func(name string) bool { return m.dpkgList(name) != "" })
		if !installed {
			return nil
		}
		names = append(names, name)
	}
	return names
}

var openCLFile = regexp.MustCompile(`\.icd$|\.so(\.\d+)*$`)

// restore reinstalls an installed package that has lost a library or a registration.
func (m *Machine) restore(name string) []shell.Command {
	lost, damaged := First(m.Lines(m.dpkgList(name), openCLFile), func(path string) bool { return !m.Exists(path) })
	if !damaged {
		return []shell.Command{shell.Comment(name + " is installed already")}
	}
	return append([]shell.Command{shell.Comment(name + " is installed, and its " + lost + " is gone")},
		m.whenBooted(shell.Line("sudo apt install --reinstall -o Dpkg::Options::=--force-confmiss %s", name))...)
}

// packageSearches are the commands that search a package index, by their programs.
var packageSearches = []struct{ program, command string }{
	{"apt-cache", "apt-cache search opencl"}, {"dnf", "dnf search opencl"}, {"zypper", "zypper search -d opencl"},
	{"pacman", "pacman -Ss opencl"}, {"apk", "apk search -d opencl"}, {"emerge", "emerge --searchdesc opencl"},
	{"xbps-query", "xbps-query -Rs opencl"}, {"opkg", "opkg list | grep -i opencl"}, {"swupd", "swupd search opencl"},
	{"eopkg", "eopkg search opencl"}, {"guix", "guix search opencl"},
}

// elsewhere is the steps where no package can be named.
func (a Provide) elsewhere(m *Machine) (commands []shell.Command) {
	for _, search := range packageSearches {
		if m.Exists("/usr/bin/"+search.program) || m.Exists("/sbin/"+search.program) {
			commands = append(commands, m.whenBooted(shell.Line(search.command))...)
			break
		}
	}
	conda := strings.TrimSpace(strings.Join(Map(a, func(p Packages) string { return p[Conda] }), " "))
	if m.Distro() == "" && conda != "" {
		commands = append(commands, shell.Comment("or, with conda: "+installers[Conda]+" "+conda))
	}
	if len(commands) == 0 {
		return []shell.Command{shell.Comment("search this system's packages for opencl")}
	}
	return commands
}
