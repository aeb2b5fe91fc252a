package library

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// Linker repeats the dynamic linker's search on one machine.
type Linker struct {
	root host.Root
	arch Arch
	// libraryPath and preload are LD_LIBRARY_PATH and LD_PRELOAD.
	libraryPath, preload []string
	cache                map[string][]string
	builtIn              []string
	listed               map[string][]string
	tokens               *strings.Replacer
	stackIsExecutable    bool
}

var triplets = map[elf.Machine][]string{
	elf.EM_X86_64: {"x86_64-linux-gnu"}, elf.EM_386: {"i386-linux-gnu"}, elf.EM_AARCH64: {"aarch64-linux-gnu"},
	elf.EM_ARM: {"arm-linux-gnueabihf", "arm-linux-gnueabi"}, elf.EM_RISCV: {"riscv64-linux-gnu"},
	elf.EM_PPC64: {"powerpc64le-linux-gnu"}, elf.EM_LOONGARCH: {"loongarch64-linux-gnu"},
}

// NewLinker prepares the search for programs of one architecture.
func NewLinker(root host.Root, arch Arch, env map[string]string) *Linker {
	l := &Linker{root: root, arch: arch, listed: map[string][]string{}}
	if path := env["LD_LIBRARY_PATH"]; path != "" {
		l.libraryPath = strings.Split(strings.ReplaceAll(path, ";", ":"), ":")
	}
	l.preload = strings.Fields(strings.ReplaceAll(env["LD_PRELOAD"]+" "+root.Line("/etc/ld.so.preload"), ":", " "))
	l.stackIsExecutable = strings.Contains(env["GLIBC_TUNABLES"], "glibc.rtld.execstack=2")
	l.cache = readCache(root)
	for _, triplet := range triplets[arch.Machine] {
		l.builtIn = append(l.builtIn, "/lib/"+triplet, "/usr/lib/"+triplet)
	}
	// Only systems without Debian's folders search lib64.
	hasLibc := func(folder string) bool { return root.Stat(folder + "/libc.so.6").Exists() }
	if arch.Class == elf.ELFCLASS64 && !slices.ContainsFunc(l.builtIn, hasLibc) {
		l.builtIn = append(l.builtIn, "/lib64", "/usr/lib64")
	}
	l.builtIn = append(l.builtIn, "/lib", "/usr/lib")
	l.tokens = tokens(root, arch, l.builtIn)
	if l.cache == nil && len(root.Glob("/lib/ld-musl-*")) > 0 {
		l.builtIn = append(l.builtIn, "/usr/local/lib")
		for _, file := range root.Glob("/etc/ld-musl-*.path") {
			l.builtIn = strings.Fields(strings.ReplaceAll(root.Line(file), ":", " "))
		}
	}
	if root != "" && l.cache == nil { // an image's first boot or its packages run ldconfig
		l.builtIn = append(l.Configured(), l.builtIn...)
	}
	return l
}

// Arch is the architecture searched for.
func (l *Linker) Arch() Arch { return l.arch }

// readCache reads glibc's ld.so.cache: a header, then entries whose name and path
// are offsets from the header's start. Old files have another table before it.
func readCache(root host.Root) map[string][]string {
	const headerSize, entrySize, mostBytes = 48, 24, 16 << 20
	const countAt, nameAt, pathAt = 20, 4, 8 // in the header, and in an entry
	file, err := root.Open("/etc/ld.so.cache")
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, mostBytes))
	start := bytes.Index(data, []byte("glibc-ld.so.cache1.1"))
	if start < 0 || len(data) < start+headerSize {
		return nil
	}
	data = data[start:]
	all := string(data)
	text := func(field []byte) string {
		offset := min(uint64(binary.LittleEndian.Uint32(field)), uint64(len(all)))
		name, _, _ := strings.Cut(all[offset:], "\x00")
		return name
	}
	cache, entries := map[string][]string{}, data[headerSize:]
	for count := binary.LittleEndian.Uint32(data[countAt:]); count > 0 && len(entries) >= entrySize; count-- {
		name := text(entries[nameAt:])
		cache[name] = append(cache[name], text(entries[pathAt:]))
		entries = entries[entrySize:]
	}
	return cache
}

// Configured lists the folders in ld.so.conf, which count only once ldconfig has run.
func (l *Linker) Configured() []string {
	var folders []string
	for _, file := range append(l.root.Glob("/etc/ld.so.conf.d/*.conf"), "/etc/ld.so.conf") {
		folders = append(folders, FoldersIn(l.root.Line(file))...)
	}
	return folders
}

// FoldersIn lists the folders that a file of ld.so.conf names, as ldconfig reads it.
func FoldersIn(text string) (folders []string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if folder := strings.TrimSpace(line); strings.HasPrefix(folder, "/") {
			folders = append(folders, filepath.Clean(folder))
		}
	}
	return folders
}

func origin(path string) *strings.Replacer {
	return strings.NewReplacer("${ORIGIN}", filepath.Dir(path), "$ORIGIN", filepath.Dir(path))
}

// tokens expands $LIB, which is the C library's own folder, and $PLATFORM where the processor does not matter to it.
func tokens(root host.Root, arch Arch, builtIn []string) *strings.Replacer {
	lib := "lib"
	for _, folder := range builtIn {
		if found, defect := ArchOf(root, folder+"/libc.so.6"); defect == "" && found.fits(arch) {
			lib = strings.TrimPrefix(strings.TrimPrefix(folder, "/usr"), "/")
			break
		}
	}
	pairs := []string{"${LIB}", lib, "$LIB", lib}
	platforms := map[elf.Machine]string{elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64"}
	if platform := platforms[arch.Machine]; platform != "" {
		pairs = append(pairs, "${PLATFORM}", platform, "$PLATFORM", platform)
	}
	return strings.NewReplacer(pairs...)
}

func expandOrigin(lists []string, path string) []string {
	var folders []string
	for _, list := range lists {
		folders = append(folders, strings.Split(origin(path).Replace(list), ":")...)
	}
	return folders
}

// candidates lists the paths that the linker tries for name, in order.
func (l *Linker) candidates(name string, requester *object) []string {
	if strings.Contains(name, "/") {
		if requester != nil {
			name = origin(requester.path).Replace(name)
		}
		return []string{l.tokens.Replace(name)}
	}
	var folders []string
	for o := requester; o != nil && requester.runpath == nil; o = o.loadedBy {
		folders = append(folders, o.rpath...)
	}
	folders = append(folders, l.libraryPath...)
	if requester != nil {
		folders = append(folders, requester.runpath...)
	}
	within := func(folders []string) []string {
		paths := make([]string, len(folders))
		for i, folder := range folders {
			paths[i] = filepath.Join(l.tokens.Replace(folder), name)
			if !strings.Contains(paths[i], "/") {
				paths[i] = "./" + name // an empty element is the working directory
			}
		}
		return paths
	}
	return slices.Concat(within(folders), l.cache[name], within(l.builtIn))
}

// resolve finds the file for name. A file that is no library ends the search,
// and one for another architecture is passed over.
func (l *Linker) resolve(name string, requester *object) (string, Defect) {
	passedOver, reason := "", Absent
	for _, path := range l.candidates(name, requester) {
		arch, defect := ArchOf(l.root, path)
		if defect == "" && !arch.fits(l.arch) {
			defect = WrongArch
		}
		if defect != Absent && defect != WrongArch && defect != Unreadable {
			return path, defect
		}
		if defect != Absent && passedOver == "" {
			passedOver, reason = path, defect
		}
	}
	return passedOver, reason
}

// Resolve finds the file that the library at requester gets when it opens name.
func (l *Linker) Resolve(name, requester string) (string, Defect) {
	return l.resolve(name, l.requester(requester))
}

func (l *Linker) requester(path string) *object {
	if path == "" {
		return nil
	}
	o, _ := readObject(l.root, path, false)
	return o
}

// Candidates lists the paths at which a library is looked for, whether or not anything is there.
func (l *Linker) Candidates(name, requester string) []string {
	return l.candidates(name, l.requester(requester))
}

// Copies lists every file for name on the search path, the one that wins first.
func (l *Linker) Copies(name string) []string { return l.usable(l.candidates(name, nil)) }

// usable keeps the libraries of this architecture, each file once.
func (l *Linker) usable(paths []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, path := range paths {
		if arch, defect := ArchOf(l.root, path); defect != "" || !arch.fits(l.arch) {
			continue
		}
		if file := l.root.Real(path); !seen[file] {
			seen[file] = true
			kept = append(kept, path)
		}
	}
	return kept
}
