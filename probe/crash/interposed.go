package crash

import (
	"debug/elf"
	"regexp"
	"slices"

	"cldoctor/probe/facts"
)

// meantToBeReplaced matches OpenCL's functions, which reach a driver through a loader, and C++'s allocators.
var meantToBeReplaced = regexp.MustCompile(`^(cl[A-Z]|_Zn[wa]|_Zd[la])`)

// interposed finds out whether the library that crashed was entered through a symbol
// that its caller should have got from elsewhere. It returns nil if not.
func (p *process) interposed(stack []frame) *facts.Interposition {
	site := slices.IndexFunc(stack, func(f frame) bool { return !f.InRuntime() })
	if site < 0 {
		return nil
	}
	depth := slices.IndexFunc(stack[site:], func(f frame) bool { return f.Library != stack[site].Library })
	if depth < 0 {
		return nil
	}
	entry, caller := stack[site+depth-1], p.object(stack[site+depth].Library)
	symbols := slices.DeleteFunc(caller.looksUp(entry.symbols), meantToBeReplaced.MatchString)
	// A wrapper that has passed the call on to the real function changes nothing.
	passedOn := func(f frame) bool { return f.Library != entry.Library && slices.Contains(f.symbols, entry.Symbol) }
	if len(symbols) == 0 || slices.ContainsFunc(stack[:site], passedOn) {
		return nil
	}
	own := p.withDependencies(caller)
	if slices.Contains(own, p.object(entry.Library)) {
		return nil
	}
	for _, o := range own {
		if !slices.ContainsFunc(o.exports(), func(s elf.Symbol) bool { return s.Name == symbols[0] }) {
			continue
		}
		if facts.IsCLibrary(o.path) { // allocators and tools replace its functions on purpose
			return nil
		}
		return &facts.Interposition{Symbol: symbols[0], Caller: caller.path, Expected: o.path, Weak: entry.weak}
	}
	return nil
}

// withDependencies lists an object and the loaded ones that it needs, in the order in which the linker searches them.
func (p *process) withDependencies(first *object) []*object {
	byName := map[string]*object{}
	for _, m := range p.mappings {
		if m.isLibrary() {
			for _, name := range p.object(m.path).names {
				byName[name] = p.object(m.path)
			}
		}
	}
	all := []*object{first}
	for i := 0; i < len(all); i++ { // the list grows meanwhile
		for _, name := range all[i].needed {
			if o := byName[name]; o != nil && !slices.Contains(all, o) {
				all = append(all, o)
			}
		}
	}
	return all
}

// looksUp lists those of the symbols that the dynamic linker binds for the object.
// A function that it calls through a pointer from dlsym is not among them.
func (o *object) looksUp(wanted []string) (names []string) {
	withELF(o.path, func(file *elf.File) {
		symbols, _ := file.DynamicSymbols()
		for _, index := range relocatedSymbols(file) {
			if index > 0 && int(index) <= len(symbols) && slices.Contains(wanted, symbols[index-1].Name) {
				names = append(names, symbols[index-1].Name)
			}
		}
	})
	return names
}

// relocatedSymbols reads the number of each relocation's symbol out of its second word.
func relocatedSymbols(file *elf.File) (indexes []uint32) {
	for _, section := range file.Sections {
		isTable := section.Type == elf.SHT_REL || section.Type == elf.SHT_RELA
		if !isTable || section.Flags&elf.SHF_ALLOC == 0 || section.Entsize < 8 || section.Entsize > 24 {
			continue
		}
		data, _ := section.Data()
		for entry := range slices.Chunk(data, int(section.Entsize)) {
			switch {
			case file.Class == elf.ELFCLASS64 && len(entry) >= 16:
				indexes = append(indexes, elf.R_SYM64(file.ByteOrder.Uint64(entry[8:])))
			case file.Class == elf.ELFCLASS32 && len(entry) >= 8:
				indexes = append(indexes, elf.R_SYM32(file.ByteOrder.Uint32(entry[4:])))
			}
		}
	}
	return indexes
}
