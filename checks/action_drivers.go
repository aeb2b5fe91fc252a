package checks

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks/shell"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
)

// These change which drivers the loader loads. A trial gives its workers a vendors folder of their own.

// Register names a library in a new .icd file: in Folder, or where the loader in use will read it.
type Register struct {
	Library, Folder string
}

func (a Register) commands(m *Machine) []shell.Command {
	folder := cmp.Or(a.Folder, m.Loader.Folder, icd.SystemFolder)
	if a.Folder == "" && m.Loader.Variable != "" && m.Stat(m.Loader.Reads).Kind == host.Folder {
		folder = m.Loader.Reads
	}
	base := filepath.Base(a.Library)
	stem, _, _ := strings.Cut(strings.TrimPrefix(base, "lib"), ".")
	file := stem + ".icd"
	if kind := m.KindOfLibrary(a.Library); kind != nil {
		file = cmp.Or(kind.ICDFile, file)
	}

	// A bare name survives upgrades and suits 32-bit programs too.
	name := a.Library
	if found := m.Resolve(base); found != "" && m.Stat(found).Real == m.Stat(a.Library).Real {
		if byVariable := strings.Contains(m.Getenv("LD_LIBRARY_PATH"), filepath.Dir(found)); !byVariable {
			name = base
		}
	}
	return NewFile{filepath.Join(folder, file), name}.commands(m)
}

func (a Register) apply(_ *Machine, change *facts.Change) {
	if change.Driver == "" || change.Driver == a.Library {
		change.Driver = a.Library
	} else {
		change.Also = append(slices.Clone(change.Also), a.Library)
	}
}

// Rewrite makes Name the whole of an .icd file. Library is the file that the name leads to.
type Rewrite struct {
	Entry         icd.Entry
	Name, Library string
}

// What else the file holds is kept aside, and so is a link, through which another file would be changed.
func (a Rewrite) commands(m *Machine) []shell.Command {
	path := a.Entry.Source
	if a.Entry.Link == "" && strings.Trim(string(a.Entry.Content), "\uFEFF \t\r\n\"'") == a.Name {
		return []shell.Command{m.write(path, a.Name)}
	}
	return []shell.Command{m.move(path, m.freeName(path, ".bak")), m.write(path, a.Name)}
}

func (a Rewrite) apply(m *Machine, change *facts.Change) {
	Register{Library: a.Library}.apply(m, change)
}

// Rename gives a registration a name that ends in .icd.
type Rename icd.Entry

func (a Rename) commands(m *Machine) []shell.Command {
	stem, _, _ := strings.Cut(filepath.Base(a.Source), ".")
	proper := m.freeName(filepath.Join(filepath.Dir(a.Source), cmp.Or(stem, "driver")), ".icd")
	return []shell.Command{m.move(a.Source, proper)}
}

func (a Rename) apply(m *Machine, change *facts.Change) {
	Register{Library: a.Library}.apply(m, change)
}

// Unregister takes an .icd file out of use, or unsets the variable that names a driver.
type Unregister string

// UnregisterDriver is Unregister for a driver. It does nothing for one that programs link directly.
func UnregisterDriver(d *facts.Driver) Action {
	if d.Direct {
		return manual{}
	}
	return Unregister(d.Source)
}

func (a Unregister) commands(m *Machine) []shell.Command {
	if strings.Contains(string(a), "/") {
		return MoveAside(a).commands(m)
	}
	return Unset{string(a)}.commands(m)
}

func (a Unregister) apply(m *Machine, change *facts.Change) {
	if change.Driver != "" { // that trial has a private folder already, without the drivers that do not load
		return
	}
	change.Only = slices.DeleteFunc(m.SoundDrivers(), func(file string) bool {
		return slices.ContainsFunc(m.Drivers, func(d *facts.Driver) bool { return d.Source == string(a) && d.File() == file })
	})
}

// MoveLoaderAside takes the libOpenCL in use off the search path, so that programs get Next.
type MoveLoaderAside struct {
	Next string
}

// A link goes with its file, which ldconfig would link again, unless that file is a driver under its own name.
func (MoveLoaderAside) commands(m *Machine) (commands []shell.Command) {
	paths := []string{m.Loader.Path}
	if name := filepath.Base(m.Loader.Real); strings.HasPrefix(name, "libOpenCL.so") && name != filepath.Base(paths[0]) {
		paths = append(paths, m.Loader.Real)
	}
	for _, path := range paths {
		commands = append(commands, m.move(path, m.freeName(filepath.Dir(path)+"/disabled-"+filepath.Base(path), "")))
	}
	return append(commands, RefreshLinkerCache{}.commands(m)...)
}

func (a MoveLoaderAside) apply(_ *Machine, change *facts.Change) { change.Loader = a.Next }

// DisableLayers stops the loader from loading OpenCL layers, of which Files are the registrations.
type DisableLayers struct {
	Files []string
}

func (a DisableLayers) commands(m *Machine) (commands []shell.Command) {
	for _, file := range a.Files {
		commands = append(commands, MoveAside(file).commands(m)...)
	}
	if m.Getenv("OPENCL_LAYERS") != "" {
		commands = append(commands, Unset{"OPENCL_LAYERS"}.commands(m)...)
	}
	return commands
}

func (DisableLayers) apply(m *Machine, change *facts.Change) {
	Unset{"OPENCL_LAYERS"}.apply(m, change)
	EmptyFolder{Variable: "OPENCL_LAYER_PATH"}.apply(m, change)
}
