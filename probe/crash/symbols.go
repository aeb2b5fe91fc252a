package crash

import (
	"debug/elf"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// process is the files that a crashed process had loaded.
type process struct {
	mappings []mapping
	objects  map[string]*object
}

func newProcess(mappings []mapping) *process {
	return &process{mappings: mappings, objects: map[string]*object{}}
}

// object is the tables of a loaded file. Those of one that cannot be read are empty.
type object struct {
	path     string
	names    []string // by which others can need it
	needed   []string
	segments []elf.ProgHeader
	program  bool
}

func withELF(path string, use func(*elf.File)) {
	file, err := host.Root("").Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	if parsed, err := elf.NewFile(file); err == nil {
		use(parsed)
	}
}

func (p *process) object(path string) *object {
	if known := p.objects[path]; known != nil {
		return known
	}
	o := &object{path: path}
	p.objects[path] = o
	withELF(path, func(file *elf.File) {
		soname, _ := file.DynString(elf.DT_SONAME)
		o.names = append([]string{path, filepath.Base(path)}, soname...)
		o.needed, _ = file.DynString(elf.DT_NEEDED)
		for _, segment := range file.Progs {
			o.program = o.program || (segment.Type == elf.PT_INTERP && len(soname) == 0)
			if segment.Type == elf.PT_LOAD {
				o.segments = append(o.segments, segment.ProgHeader)
			}
		}
	})
	return o
}

// loaded lists the files that are mapped from their start, as libraries are.
func (p *process) loaded() (objects []*object) {
	for _, m := range p.mappings {
		if m.offset == 0 && filepath.IsAbs(m.path) {
			objects = append(objects, p.object(m.path))
		}
	}
	return objects
}

func (o *object) isNamed(name string) bool { return slices.Contains(o.names, name) }

// exports lists the symbols that the file defines for others.
func (o *object) exports() (symbols []elf.Symbol) {
	withELF(o.path, func(file *elf.File) { symbols, _ = file.DynamicSymbols() })
	return slices.DeleteFunc(symbols, func(s elf.Symbol) bool { return s.Section == elf.SHN_UNDEF })
}

// address turns a place in the file into the address that its symbols and addr2line use.
func (o *object) address(offset uint64) uint64 {
	for _, s := range o.segments {
		if s.Off <= offset && offset < s.Off+s.Filesz {
			return offset - s.Off + s.Vaddr
		}
	}
	return offset
}

// frame is a facts.Frame with all the names of its function.
type frame struct {
	facts.Frame
	symbols []string
	weak    bool
}

// frames names the addresses of a stack, up to the first that holds no code.
func (p *process) frames(stack []uint64) (frames []frame) {
	exports := map[string][]elf.Symbol{}
	for i, address := range stack {
		if i > 0 {
			address-- // into the call, which can be the last instruction of its function
		}
		m, found := mappingAt(p.mappings, address, "r") // qemu does not show which are executable
		if !found {
			break
		}
		o := p.object(m.path)
		if _, read := exports[m.path]; !read {
			exports[m.path] = o.exports()
		}
		if len(o.segments) == 0 || slices.ContainsFunc(exports[m.path], isCompiledKernel) {
			frames = append(frames, frame{}) // its name and layout need not be the same twice
			continue
		}
		frames = append(frames, o.frame(o.address(address-m.start+m.offset), exports[m.path]))
	}
	return frames
}

// isCompiledKernel recognises the libraries that PoCL makes of kernels. Other drivers use plain memory.
func isCompiledKernel(s elf.Symbol) bool { return strings.HasPrefix(s.Name, "_pocl_kernel_") }

func (o *object) frame(address uint64, exports []elf.Symbol) frame {
	f := frame{Frame: facts.Frame{Library: o.path, Offset: address, Program: o.program}}
	for _, s := range exports {
		start := s.Value
		if runtime.GOARCH == "arm" {
			start &^= 1 // the mark of Thumb code
		}
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && start <= address && address < start+s.Size {
			f.symbols, f.weak = append(f.symbols, s.Name), elf.ST_BIND(s.Info) == elf.STB_WEAK
		}
	}
	if f.symbols != nil {
		f.Symbol = slices.MinFunc(f.symbols, func(a, b string) int { return len(a) - len(b) })
	}
	return f
}
