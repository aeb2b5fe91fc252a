package checks

import (
	"path/filepath"
	"strings"

	"cldoctor/checks/shell"
)

// None of these overwrites a file, and none can be tried.

// MoveAside takes a file out of use, and keeps it.
type MoveAside string

func (a MoveAside) commands(m *Machine) []shell.Command {
	return []shell.Command{m.move(string(a), m.freeName(string(a), ".disabled"))}
}

func (m *Machine) move(from, to string) shell.Command {
	return shell.Line("sudo mv %s %s", m.entryAt(from), m.entryAt(to))
}

// NewFile writes a line into a file that does not exist yet: Path, or one with a number before its extension.
type NewFile struct {
	Path, Line string
}

func (a NewFile) commands(m *Machine) (commands []shell.Command) {
	folder, extension := filepath.Dir(a.Path), filepath.Ext(a.Path)
	missing := false
	if m.Known(func() { missing = !m.Exists(folder) }) && missing {
		commands = append(commands, shell.Line("sudo mkdir -p %s", m.fileAt(folder)))
	}
	return append(commands, m.write(m.freeName(strings.TrimSuffix(a.Path, extension), extension), a.Line))
}

// write makes line the whole of a file, which must hold nothing of value.
func (m *Machine) write(path, line string) shell.Command {
	if strings.Contains(line, `\`) || strings.HasPrefix(line, "-") { // which echo would interpret
		return shell.Line("printf %s %s | sudo tee %s", `%s\n`, line, m.entryAt(path))
	}
	return shell.Line("echo %s | sudo tee %s", line, m.entryAt(path))
}

// EditLines applies sed's scripts to a file, and keeps a copy of it.
type EditLines struct {
	Path    string
	Scripts []string
	// Label is part of the copy's name, where several findings can edit one file.
	Label string
	// Own means that the file is the user's, and needs no sudo.
	Own bool
}

func (a EditLines) commands(m *Machine) []shell.Command {
	words := []string{"-i" + strings.TrimPrefix(m.freeName(a.Path+a.Label, ".bak"), a.Path)}
	for _, script := range a.Scripts {
		words = append(words, "-e", script)
	}
	sed := shell.Words("sudo sed", append(words, m.fileAt(a.Path))...)
	if a.Own {
		sed = sed.WithoutSudo()
	}
	return []shell.Command{sed}
}

// MakeReadable lets everyone read files and enter folders.
type MakeReadable []string

func (a MakeReadable) commands(m *Machine) []shell.Command {
	return []shell.Command{shell.Words("sudo chmod a+rX", Map(a, m.fileAt)...)}
}

// TakeBack gives the user a folder that root has made in their home.
type TakeBack string

func (a TakeBack) commands(m *Machine) []shell.Command {
	return m.whenBooted(m.withUser(shell.Line("sudo chown -R "), shell.Line(": %s", string(a))))
}

// LetWrite lets the user write in a folder, which keeps its owner and mode.
type LetWrite string

func (a LetWrite) commands(m *Machine) []shell.Command {
	return m.whenBooted(m.withUser(shell.Line("sudo setfacl -m u:"), shell.Line(":rwx %s", string(a))))
}

// JoinGroups adds the user to groups.
type JoinGroups []string

func (a JoinGroups) commands(m *Machine) []shell.Command {
	return m.whenBooted(m.withUser(shell.Line("sudo usermod -aG %s ", strings.Join(a, ",")), shell.Command{}))
}

// withUser joins two halves of a command around the user's name.
func (m *Machine) withUser(start, end shell.Command) shell.Command {
	if m.Host.User == "" {
		return shell.Line(start.Format+`"$USER"`+end.Format, append(start.Values, end.Values...)...)
	}
	return shell.Line(start.Format+"%u"+end.Format, append(append(start.Values, m.Host.User), end.Values...)...)
}

// RefreshLinkerCache runs ldconfig.
type RefreshLinkerCache struct{}

func (RefreshLinkerCache) commands(m *Machine) []shell.Command {
	if m.Running() {
		return []shell.Command{shell.Line("sudo ldconfig")}
	}
	return []shell.Command{shell.Line("sudo ldconfig -r %s", m.Host.Sysroot)}
}
