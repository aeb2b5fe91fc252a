package checks

import (
	"maps"
	"slices"
	"strings"

	"cldoctor/checks/shell"
	"cldoctor/probe/facts"
)

// Set gives variables their values.
type Set map[string]string

func (a Set) commands(m *Machine) (commands []shell.Command) {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		commands = append(commands, shell.Line("export %s=%s", name, a[name]))
	}
	return m.whenBooted(commands...)
}

func (a Set) apply(_ *Machine, change *facts.Change) {
	for name, value := range a {
		*change = change.Setting(name, value)
	}
}

// Unset removes variables.
type Unset []string

func (a Unset) commands(m *Machine) []shell.Command { return m.whenBooted(shell.Words("unset", a...)) }

func (a Unset) apply(_ *Machine, change *facts.Change) { change.Unset = slices.Concat(change.Unset, a) }

// Prepend puts elements before those of a list such as LD_PRELOAD.
type Prepend struct {
	Variable string
	Elements []string
}

func (a Prepend) commands(m *Machine) []shell.Command {
	format := "export %s=%s"
	var rest string
	known := m.Known(func() { rest = m.Getenv(a.Variable) }) // an older report may lack it
	if rest != "" || !known {
		format += `:"$` + a.Variable + `"`
	}
	return m.whenBooted(shell.Line(format, a.Variable, strings.Join(a.Elements, ":")))
}

func (a Prepend) apply(m *Machine, change *facts.Change) {
	value := strings.Join(a.Elements, ":")
	if rest := m.Getenv(a.Variable); rest != "" {
		value += ":" + rest
	}
	*change = change.Setting(a.Variable, value)
}

// EmptyFolder points a variable at a new folder below Parent, or below the temporary folder.
type EmptyFolder struct {
	Variable, Parent string
}

func (a EmptyFolder) commands(m *Machine) []shell.Command {
	if a.Parent == "" {
		return m.whenBooted(shell.Line(`export %s="$(mktemp -d)"`, a.Variable))
	}
	return m.whenBooted(shell.Line(`export %s="$(mktemp -d -p %s)"`, a.Variable, a.Parent))
}

func (a EmptyFolder) apply(_ *Machine, change *facts.Change) {
	change.Scratch = slices.Concat(change.Scratch, []string{a.Variable})
}

// LinkedFolder points a variable at Folder, which is made to hold one link.
type LinkedFolder struct {
	Variable, Folder string
	Link, To         string
}

func (a LinkedFolder) commands(m *Machine) []shell.Command {
	return append([]shell.Command{
		shell.Line("sudo mkdir -p %s", m.fileAt(a.Folder)),
		shell.Line("sudo ln -sfn %s %s", a.To, m.entryAt(a.Folder+"/"+a.Link)),
	}, Set{a.Variable: a.Folder}.commands(m)...)
}

func (a LinkedFolder) apply(m *Machine, change *facts.Change) {
	EmptyFolder{Variable: a.Variable}.apply(m, change)
	change.Links = map[string]string{a.Link: a.To}
}
