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
	lookups := caller.lookups()
	i := slices.IndexFunc(lookups, func(s elf.Symbol) bool { return slices.Contains(entry.symbols, s.Name) })
	if i < 0 {
		return nil
	}
	symbol := lookups[i].Name
	// A wrapper that has passed the call on to the real function changes nothing.
	passedOn := func(f frame) bool { return f.Library != entry.Library && slices.Contains(f.symbols, symbol) }
	if meantToBeReplaced.MatchString(symbol) || slices.ContainsFunc(stack[:site], passedOn) {
		return nil
	}
	own := p.withDependencies(caller)
	if slices.Contains(own, p.object(entry.Library)) {
		return nil
	}
	expected := definer(own, symbol)
	if expected == nil || facts.IsCLibrary(expected.path) { // allocators and tools replace its functions on purpose
		return nil
	}
	return &facts.Interposition{
		Symbol: symbol, Caller: caller.path, Bound: entry.Library, Expected: expected.path,
		Entered: true, Weak: entry.weak,
	}
}

// definer is the first of the objects that exports a symbol, or nil.
func definer(objects []*object, symbol string) *object {
	for _, o := range objects {
		if slices.ContainsFunc(o.exports(), func(s elf.Symbol) bool { return s.Name == symbol }) {
			return o
		}
	}
	return nil
}

// withDependencies lists objects and the loaded ones that they need, in the order in which the linker searches them.
func (p *process) withDependencies(all ...*object) []*object {
	loaded := p.loaded()
	for i := 0; i < len(all); i++ { // the list grows meanwhile
		for _, name := range all[i].needed {
			j := slices.IndexFunc(loaded, func(o *object) bool { return o.isNamed(name) })
			if j >= 0 && !slices.Contains(all, loaded[j]) {
				all = append(all, loaded[j])
			}
		}
	}
	return all
}

// lookups lists the symbols that the dynamic linker binds for the object.
// A function that it calls through a pointer from dlsym is not among them.
func (o *object) lookups() (bound []elf.Symbol) {
	withELF(o.path, func(file *elf.File) {
		symbols, _ := file.DynamicSymbols()
		for _, index := range relocatedSymbols(file) {
			if index > 0 && uint64(index) <= uint64(len(symbols)) {
				bound = append(bound, symbols[index-1])
			}
		}
	})
	return bound
}

// relocatedSymbols reads the number of each relocation's symbol out of its second word.
func relocatedSymbols(file *elf.File) (indexes []uint32) {
	for _, section := range file.Sections {
		isTable := section.Type == elf.SHT_REL || section.Type == elf.SHT_RELA //nolint:misspell // ELF's own name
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
