package checktest

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// Library is what a fake shared library holds.
type Library struct {
	// Needs are the libraries that it links.
	Needs []string
	// Defines and Imports are its symbols.
	Defines, Imports []string
	// Strings are other C strings in it.
	Strings []string
}

// Library writes an x86-64 ELF file that has the tables of a shared library, and no code.
func (f *Fake) Library(path string, library Library) {
	names := []byte{0}
	intern := func(text string) uint32 {
		names = append(append(names, text...), 0)
		return uint32(len(names) - len(text) - 1)
	}
	var dynamic []elf.Dyn64
	for _, name := range library.Needs {
		dynamic = append(dynamic, elf.Dyn64{Tag: int64(elf.DT_NEEDED), Val: uint64(intern(name))})
	}
	symbols, global := []elf.Sym64{{}}, elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC)
	for _, name := range library.Defines {
		symbols = append(symbols, elf.Sym64{Name: intern(name), Info: global, Shndx: uint16(elf.SHN_ABS)})
	}
	for _, name := range library.Imports {
		symbols = append(symbols, elf.Sym64{Name: intern(name), Info: global})
	}
	for _, text := range library.Strings {
		intern(text)
	}
	const namesSection = 1
	namesName := intern(".dynstr")

	var body bytes.Buffer
	headerSize, sections := binary.Size(elf.Header64{}), []elf.Section64{{}}
	add := func(name uint32, kind elf.SectionType, data []byte) {
		sections = append(sections, elf.Section64{
			Name: name, Type: uint32(kind), Link: namesSection, Off: uint64(headerSize + body.Len()), Size: uint64(len(data)),
		})
		body.Write(data)
	}
	add(namesName, elf.SHT_STRTAB, names)
	add(0, elf.SHT_DYNSYM, encode(symbols))
	add(0, elf.SHT_DYNAMIC, encode(append(dynamic, elf.Dyn64{})))

	header := elf.Header64{
		Type: uint16(elf.ET_DYN), Machine: uint16(elf.EM_X86_64), Version: uint32(elf.EV_CURRENT),
		Ehsize: uint16(headerSize), Shoff: uint64(headerSize + body.Len()), Shstrndx: namesSection,
		Shentsize: uint16(binary.Size(elf.Section64{})), Shnum: uint16(len(sections)),
	}
	copy(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	f.Write(path, string(encode(header))+body.String()+string(encode(sections)))
}

func encode[T any](value T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, value) // these types have a fixed size
	return data
}
