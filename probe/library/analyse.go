package library

import (
	"debug/elf"
	"path/filepath"
	"slices"
)

// Analysis is why a library would or would not load.
type Analysis struct {
	Path   string `json:"path,omitempty"`
	Defect Defect `json:"defect,omitempty"`
	Arch   string `json:"architecture,omitempty"`
	// Opaque means that it has no section headers, so its symbols were not read.
	Opaque bool `json:"opaque,omitempty"`
	// Versions are the symbol versions that it defines.
	Versions []string `json:"versions,omitempty"`
	// Dependencies are the files that it brings in, at any depth.
	Dependencies []string `json:"dependencies,omitempty"`

	Missing   []Need       `json:"missing,omitempty"`
	Unmet     []Unmet      `json:"unmet_versions,omitempty"`
	Undefined []Unresolved `json:"undefined,omitempty"`
	// ExecutableStack are the files that ask for one, where the C library refuses that.
	ExecutableStack []string `json:"executable_stack,omitempty"`
}

// Need is a dependency that cannot be loaded.
type Need struct {
	Name     string `json:"name"`
	NeededBy string `json:"needed_by"`
	Defect   Defect `json:"defect"`
	// Path is the file that has the defect, if there is one.
	Path string `json:"path,omitempty"`
}

// Unmet is a symbol version that a dependency does not define.
type Unmet struct {
	Version  string `json:"version"`
	Library  string `json:"library"`
	NeededBy string `json:"needed_by"`
}

// Unresolved is the symbols of one library that nothing defines.
type Unresolved struct {
	Library string   `json:"library"`
	Symbols []string `json:"symbols"`
}

// Sound reports whether nothing stands in the way of loading it.
func (a Analysis) Sound() bool {
	return a.Defect == "" && len(a.Missing)+len(a.Unmet)+len(a.Undefined)+len(a.ExecutableStack) == 0
}

// Analyse follows name and its dependencies, as opened by the library at requester.
func (l *Linker) Analyse(name, requester string) Analysis {
	var a Analysis
	loader := l.requester(requester)
	if a.Path, a.Defect = l.resolve(name, loader); a.Path != "" {
		if arch, defect := ArchOf(l.root, a.Path); defect == "" {
			a.Arch = arch.String()
		}
	}
	if a.Defect != "" {
		return a
	}
	top, defect := readObject(l.root, a.Path, true)
	if a.Defect = defect; defect != "" {
		return a
	}
	top.loadedBy, a.Versions, a.Opaque = loader, top.versions, top.opaque

	objects, byName := []*object{top}, map[string]*object{name: top, top.soname: top}
	load := func(name string, by *object) (string, Defect) {
		if _, seen := byName[name]; seen {
			return "", ""
		}
		byName[name] = nil
		path, defect := l.resolve(name, by)
		if defect != "" {
			return path, defect
		}
		o, defect := readObject(l.root, path, true)
		if o.loadedBy = by; defect == "" {
			objects, byName[name], byName[o.soname] = append(objects, o), o, o
		}
		return path, defect
	}
	own := 0
	for ; own < len(objects); own++ {
		for _, name := range objects[own].needed {
			if path, defect := load(name, objects[own]); defect != "" {
				a.Missing = append(a.Missing, Need{name, objects[own].path, defect, path})
			}
		}
	}
	// Whatever the program has loaded already can supply symbols too.
	for _, name := range slices.Concat(l.preload, []string{"libc.so.6", "libpthread.so.0", "libdl.so.2", requester}) {
		load(name, nil)
	}
	for _, o := range objects[:own] {
		if o != top {
			a.Dependencies = append(a.Dependencies, o.path)
		}
		if o.executableStack && l.refusesExecutableStack(byName["libc.so.6"]) {
			a.ExecutableStack = append(a.ExecutableStack, o.path)
		}
		a.Unmet = append(a.Unmet, o.unmetVersions(byName)...)
	}
	if len(a.Missing)+len(a.Unmet) == 0 && !slices.ContainsFunc(objects, func(o *object) bool { return o.opaque }) {
		a.Undefined = undefined(objects[:own], objects)
	}
	return a
}

func (l *Linker) refusesExecutableStack(libc *object) bool {
	return libc != nil && slices.Contains(libc.versions, "GLIBC_2.41") && !l.stackIsExecutable
}

func (o *object) unmetVersions(byName map[string]*object) []Unmet {
	var unmet []Unmet
	for _, need := range o.needs {
		supplier := byName[need.Name]
		if supplier == nil || len(supplier.versions) == 0 { // without any versions it is only a warning
			continue
		}
		for _, version := range need.Needs {
			if version.Flags&elf.VER_FLG_WEAK == 0 && !slices.Contains(supplier.versions, version.Dep) {
				unmet = append(unmet, Unmet{version.Dep, filepath.Clean(supplier.path), o.path})
			}
		}
	}
	return unmet
}

func undefined(importers, suppliers []*object) []Unresolved {
	var all []Unresolved
	for _, o := range importers {
		symbols := slices.DeleteFunc(slices.Clone(o.imports), func(symbol string) bool {
			return slices.ContainsFunc(suppliers, func(supplier *object) bool { return supplier.defines[symbol] })
		})
		if slices.Sort(symbols); len(symbols) > 0 {
			all = append(all, Unresolved{o.path, symbols})
		}
	}
	return all
}
