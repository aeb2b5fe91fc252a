// Package library finds shared libraries as the dynamic linker does, and reads
// from their ELF tables why one would not load. It loads nothing.
package library

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// Arch is what a library must share with the program that loads it.
type Arch struct {
	Machine elf.Machine
	Class   elf.Class
	// Float is an Arm library's calling convention, if it declares one.
	Float string
}

func (a Arch) String() string {
	bits := map[elf.Class]string{elf.ELFCLASS32: "32-bit", elf.ELFCLASS64: "64-bit"}[a.Class]
	machine := strings.ToLower(strings.TrimPrefix(a.Machine.String(), "EM_"))
	return strings.TrimSpace(bits + " " + machine + " " + a.Float)
}

func (a Arch) fits(other Arch) bool {
	floatFits := a.Float == other.Float || a.Float == "" || other.Float == ""
	return a.Machine == other.Machine && a.Class == other.Class && floatFits
}

// Defect is why a file cannot be loaded at all.
type Defect string

// The defects.
const (
	Absent     Defect = "absent"
	Unreadable Defect = "unreadable"
	NotELF     Defect = "not-elf"
	Truncated  Defect = "truncated"
	WrongArch  Defect = "wrong-architecture"
)

// The layout of a 32-bit ELF header. A 64-bit one is longer, and has e_machine in the same place.
const (
	elfHeaderSize = 52
	machineOffset = 18
	flagsOffset   = 36

	armSoftFloat = 0x200
	armHardFloat = 0x400
)

// ArchOf reads only a file's header.
func ArchOf(root host.Root, path string) (Arch, Defect) {
	file, err := root.Open(path)
	switch host.ErrnoOf(err) {
	case "":
	case host.Denied:
		return Arch{}, Unreadable
	case "EISDIR", "EINVAL":
		return Arch{}, NotELF
	default:
		return Arch{}, Absent
	}
	defer file.Close()
	header := make([]byte, elfHeaderSize)
	n, _ := io.ReadFull(file, header)
	if !bytes.HasPrefix([]byte(elf.ELFMAG), header[:min(n, len(elf.ELFMAG))]) {
		return Arch{}, NotELF
	}
	if n < len(header) {
		return Arch{}, Truncated
	}
	var order binary.ByteOrder = binary.LittleEndian
	if elf.Data(header[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	arch := Arch{Machine: elf.Machine(order.Uint16(header[machineOffset:])), Class: elf.Class(header[elf.EI_CLASS])}
	if arch.Machine == elf.EM_ARM {
		switch order.Uint32(header[flagsOffset:]) & (armSoftFloat | armHardFloat) {
		case armSoftFloat:
			arch.Float = "soft-float"
		case armHardFloat:
			arch.Float = "hard-float"
		}
	}
	return arch, ""
}

// object is a library's dynamic tables.
type object struct {
	path, soname   string
	needed         []string
	rpath, runpath []string
	// loadedBy is the object whose need brought this one in.
	loadedBy *object

	defines  map[string]bool
	imports  []string
	versions []string
	needs    []elf.DynamicVersionNeed
	// opaque means that it has no section headers, so its tables were not read.
	opaque          bool
	executableStack bool
}

func withELF(root host.Root, path string, use func(*elf.File)) Defect {
	file, err := root.Open(path)
	if err != nil {
		return Unreadable
	}
	defer file.Close()
	parsed, err := elf.NewFile(file)
	if err != nil || cutShort(file, parsed) {
		return Truncated
	}
	use(parsed)
	return ""
}

func cutShort(file *os.File, parsed *elf.File) bool {
	info, err := file.Stat()
	for _, segment := range parsed.Progs {
		if err == nil && segment.Type == elf.PT_LOAD && segment.Off+segment.Filesz > uint64(info.Size()) {
			return true
		}
	}
	return false
}

func readObject(root host.Root, path string, withSymbols bool) (*object, Defect) {
	o := &object{path: path, defines: map[string]bool{}}
	return o, withELF(root, path, func(file *elf.File) {
		// A table that is missing or damaged reads as empty.
		list := func(tag elf.DynTag) []string {
			values, _ := file.DynString(tag)
			return values
		}
		o.opaque = file.SectionByType(elf.SHT_DYNSYM) == nil
		o.executableStack = slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool {
			return p.Type == elf.PT_GNU_STACK && p.Flags&elf.PF_X != 0
		})
		o.soname, o.needed = strings.Join(list(elf.DT_SONAME), ""), list(elf.DT_NEEDED)
		o.rpath, o.runpath = expandOrigin(list(elf.DT_RPATH), path), expandOrigin(list(elf.DT_RUNPATH), path)
		if !withSymbols {
			return
		}
		symbols, _ := file.DynamicSymbols()
		for _, symbol := range symbols {
			if symbol.Section != elf.SHN_UNDEF {
				o.defines[symbol.Name] = true
			} else if elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL {
				o.imports = append(o.imports, symbol.Name)
			}
		}
		versions, _ := file.DynamicVersions()
		for _, version := range versions {
			if version.Flags&elf.VER_FLG_BASE == 0 {
				o.versions = append(o.versions, version.Name)
			}
		}
		o.needs, _ = file.DynamicVersionNeeds()
	})
}

// Interpreter is the dynamic linker that a program asks for, or "" for a static
// program or a script.
func Interpreter(root host.Root, path string) (interpreter string) {
	withELF(root, path, func(file *elf.File) {
		for _, segment := range file.Progs {
			if segment.Type == elf.PT_INTERP {
				name, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096))
				interpreter = host.Trim(string(name))
			}
		}
	})
	return interpreter
}
