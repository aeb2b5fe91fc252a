package checks

import (
	"cmp"
	"path/filepath"

	"cldoctor/checks/shell"
	"cldoctor/probe"
	"cldoctor/probe/facts"
)

// UseLibrary makes a library the libOpenCL of this shell's programs, or of the one that was run,
// whatever it is called.
type UseLibrary string

// variable is the list that brings it about. linked means that this takes a link with the name that programs open.
func (a UseLibrary) variable(m *Machine) (step Prepend, linked bool) {
	path := string(a)
	folder, name := filepath.Dir(path), m.loaderName()
	switch {
	case m.Stat(filepath.Join(folder, name)).Real == m.Stat(path).Real:
		return Prepend{"LD_LIBRARY_PATH", []string{folder}}, false
	case m.Library(path).Sound():
		return Prepend{Variable: "LD_LIBRARY_PATH"}, true
	}
	return Prepend{"LD_LIBRARY_PATH", []string{folder}}, true // for the libraries that it needs
}

// loaderName is the one that programs here open. On Android it has no number.
func (m *Machine) loaderName() string {
	return filepath.Base(cmp.Or(m.Loader.Path, probe.LoaderNames[0]))
}

// bringsOwnLoader reports whether a person's program got a libOpenCL that no search would find, as a wheel's does.
func (m *Machine) bringsOwnLoader() bool {
	if m.Run == nil || m.Loader.Path == "" {
		return false
	}
	searched := m.Resolve(m.loaderName())
	return searched == "" || m.Stat(searched).Real != m.Loader.Real
}

func (a UseLibrary) commands(m *Machine) (commands []shell.Command) {
	if own := m.Loader.Path; m.bringsOwnLoader() {
		return []shell.Command{m.move(own, m.freeName(own, ".disabled")), shell.Line("sudo ln -s %s %s", string(a), own)}
	}
	step, linked := a.variable(m)
	if len(step.Elements) > 0 {
		commands = step.commands(m)
	}
	if !linked {
		return commands
	}
	const folder = `"$HOME"/.local/lib/opencl`
	return append(commands, m.whenBooted(
		shell.Line("mkdir -p "+folder),
		shell.Line("ln -sb %s "+folder+"/%s", string(a), m.loaderName()),
		shell.Line("export LD_LIBRARY_PATH="+folder+`"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`),
	)...)
}

func (a UseLibrary) apply(m *Machine, change *facts.Change) {
	if step, _ := a.variable(m); len(step.Elements) > 0 && !m.bringsOwnLoader() {
		step.apply(m, change)
	}
	change.Loader = string(a)
}
