package crash

import (
	"debug/elf"
	"path/filepath"
	"slices"

	"cldoctor/probe/facts"
)

// shadowed finds a library that comes earlier in the linker's search than the one that crashed, and that
// exports symbols which that one expects from itself or its dependencies. It returns nil if there is none.
// Shared variables leave no trace on the stack: two copies of LLVM abort in the second one's own code.
func (p *process) shadowed(site *object, preloaded []string, ours string) *facts.Interposition {
	own := p.withDependencies(site)
	wanted := map[string]elf.Symbol{}
	for _, s := range site.lookups() {
		wanted[s.Name] = s
	}
	owners := map[string]*object{}
	for _, o := range own {
		for _, s := range o.exports() {
			if _, is := wanted[s.Name]; is && owners[s.Name] == nil {
				owners[s.Name] = o
			}
		}
	}

	for _, o := range p.globalScope(preloaded) {
		if o.path == ours || (facts.Frame{Library: o.path}).InRuntime() {
			continue
		}
		var taken []string
		for _, s := range o.exports() {
			owner := owners[s.Name]
			if owner == nil || !o.overrides(s, wanted[s.Name]) {
				continue
			}
			delete(owners, s.Name) // the search ends at the first definition
			if !slices.Contains(own, o) && !facts.IsCLibrary(owner.path) && !meantToBeReplaced.MatchString(s.Name) {
				taken = append(taken, s.Name)
			}
		}
		if len(taken) > 0 {
			symbol := slices.Min(taken)
			return &facts.Interposition{
				Symbol: symbol, Others: len(taken) - 1,
				Caller: site.path, Bound: o.path, Expected: definer(own, symbol).path,
			}
		}
	}
	return nil
}

// overrides reports whether a definition satisfies a reference, and is more than a copy that the linkers keep equal.
func (o *object) overrides(definition, reference elf.Symbol) bool {
	kind := elf.ST_TYPE(definition.Info)
	isOwn := kind == elf.STT_FUNC || (kind == elf.STT_OBJECT && !o.program) // a program holds libraries' variables
	sameVersion := definition.Version == "" || definition.Version == reference.Version
	return isOwn && sameVersion && elf.ST_BIND(definition.Info) == elf.STB_GLOBAL
}

// globalScope lists what the linker searches before any library that was opened at run time.
func (p *process) globalScope(preloaded []string) []*object {
	var first []*object
	loaded := p.loaded()
	if i := slices.IndexFunc(loaded, func(o *object) bool { return o.program }); i >= 0 {
		first = append(first, loaded[i])
	}
	for _, name := range preloaded {
		file, _ := filepath.EvalSymlinks(name)
		if i := slices.IndexFunc(loaded, func(o *object) bool { return o.path == file || o.isNamed(name) }); i >= 0 {
			first = append(first, loaded[i])
		}
	}
	return p.withDependencies(first...)
}
