package library

import (
	"bytes"
	"debug/elf"
	"strings"

	"cldoctor/probe/host"
)

// Interface is a library's name and the functions with one prefix that it offers and uses.
type Interface struct {
	Soname  string
	Defines map[string]bool
	Imports []string
}

// InterfaceOf reads a library of this architecture that mentions one of the symbols. Any other is
// ruled out cheaply, and so is one whose tables would take more memory than a small board has to spare.
func (l *Linker) InterfaceOf(path, prefix string, symbols ...string) (found Interface, mentioned bool) {
	const largestTable = 8 << 20
	if arch, defect := ArchOf(l.root, path); defect != "" || !arch.fits(l.arch) {
		return found, false
	}
	withELF(l.root, path, func(file *elf.File) {
		names, table := file.Section(".dynstr"), file.SectionByType(elf.SHT_DYNSYM)
		if names == nil || table == nil || max(names.Size, table.Size) > largestTable {
			return
		}
		mentioned = mentions(names, setOf(symbols))
		if !mentioned {
			return
		}
		sonames, _ := file.DynString(elf.DT_SONAME)
		found = Interface{Soname: strings.Join(sonames, ""), Defines: map[string]bool{}}
		all, _ := file.DynamicSymbols()
		for _, symbol := range all {
			switch {
			case !strings.HasPrefix(symbol.Name, prefix):
			case symbol.Section == elf.SHN_UNDEF:
				found.Imports = append(found.Imports, symbol.Name)
			case elf.ST_TYPE(symbol.Info) != elf.STT_OBJECT:
				found.Defines[symbol.Name] = true
			}
		}
	})
	return found, mentioned
}

// Contains reports whether a text is anywhere in a file, which it reads a piece at a time.
func Contains(root host.Root, path, text string) bool {
	file, err := root.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	piece := make([]byte, 256<<10)
	for offset := int64(0); ; offset += int64(len(piece) - len(text)) {
		n, err := file.ReadAt(piece, offset)
		if bytes.Contains(piece[:n], []byte(text)) {
			return true
		}
		if err != nil {
			return false
		}
	}
}
