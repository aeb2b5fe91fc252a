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
	opener := l.requester(requester)
	a.Path, a.Defect = l.resolve(name, opener)
	if a.Path != "" {
		if arch, defect := ArchOf(l.root, a.Path); defect == "" {
			a.Arch = arch.String()
		}
	}
	if a.Defect != "" {
		return a
	}
	top, defect := readObject(l.root, a.Path, true)
	if defect != "" {
		a.Defect = defect
		return a
	}
	top.loadedBy = opener
	a.Versions, a.Opaque = top.versions, top.opaque

	p := process{linker: l, objects: []*object{top}, byName: map[string]*object{name: top, top.soname: top}}
	a.Missing = p.loadDependencies()
	own := slices.Clone(p.objects)
	// Whatever the program has loaded already can supply symbols too.
	for _, name := range slices.Concat(l.preload, []string{"libc.so.6", "libpthread.so.0", "libdl.so.2", requester}) {
		p.load(name, nil)
	}

	for _, o := range own {
		if o != top {
			a.Dependencies = append(a.Dependencies, o.path)
		}
		if o.executableStack && l.refusesExecutableStack(p.byName["libc.so.6"]) {
			a.ExecutableStack = append(a.ExecutableStack, o.path)
		}
		a.Unmet = append(a.Unmet, o.unmetVersions(p.byName)...)
	}
	// A symbol is known to be undefined only if every library that could supply it was read.
	anyOpaque := slices.ContainsFunc(p.objects, func(o *object) bool { return o.opaque })
	if len(a.Missing) == 0 && len(a.Unmet) == 0 && !anyOpaque {
		a.Undefined = undefined(own, p.objects)
	}
	return a
}

// process is the libraries that the dynamic linker would have loaded so far.
type process struct {
	linker  *Linker
	objects []*object
	// byName has nil for a name that was tried, and could not be loaded.
	byName map[string]*object
}

// loadDependencies loads what the objects need, at any depth, and lists what cannot be loaded.
func (p *process) loadDependencies() (missing []Need) {
	for i := 0; i < len(p.objects); i++ { // the list grows meanwhile
		o := p.objects[i]
		for _, name := range o.needed {
			path, defect := p.load(name, o)
			if defect != "" {
				missing = append(missing, Need{Name: name, NeededBy: o.path, Defect: defect, Path: path})
			}
		}
	}
	return missing
}

// load adds a library. A name that was tried before has no defect, so that each is reported once.
func (p *process) load(name string, by *object) (string, Defect) {
	if _, tried := p.byName[name]; tried {
		return "", ""
	}
	p.byName[name] = nil
	path, defect := p.linker.resolve(name, by)
	if defect != "" {
		return path, defect
	}
	o, defect := readObject(p.linker.root, path, true)
	if defect != "" {
		return path, defect
	}
	o.loadedBy = by
	p.objects = append(p.objects, o)
	p.byName[name], p.byName[o.soname] = o, o
	return path, ""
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
		slices.Sort(symbols)
		if len(symbols) > 0 {
			all = append(all, Unresolved{o.path, symbols})
		}
	}
	return all
}
