package library

import (
	"bufio"
	"bytes"
	"debug/elf"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// usualPlaces is where software puts libraries that the linker is not told of.
var usualPlaces = []string{
	"/usr/local/lib", "/usr/local/lib64", "/usr/local/lib/*-linux-*",
	"/opt/*/lib", "/opt/*/lib64", "/vendor/lib", "/vendor/lib64",
}

// Folders lists the search path, then the given patterns, then the usual places.
func (l *Linker) Folders(patterns []string) []string {
	folders := slices.Concat(l.libraryPath, l.builtIn, l.Configured())
	for _, pattern := range slices.Concat(patterns, usualPlaces) {
		if strings.HasPrefix(pattern, "/") {
			folders = append(folders, l.root.Glob(pattern)...)
			continue
		}
		for _, folder := range l.builtIn {
			folders = append(folders, l.root.Glob(folder+"/"+pattern)...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(folders, func(folder string) bool {
		resolved := l.root.Real(folder)
		again := seen[resolved]
		seen[resolved] = true
		return again || !filepath.IsAbs(folder)
	})
}

// Find lists the libraries whose names match, on the search path and off it.
// A folder pattern that is not absolute lies below the system's library folders.
func (l *Linker) Find(names, folders []string) []string {
	var paths []string
	for _, folder := range l.Folders(folders) {
		if _, known := l.listed[folder]; !known {
			l.listed[folder], _ = l.root.Names(folder)
		}
		for _, name := range l.listed[folder] {
			if host.Matches(name, names...) {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
	}
	return l.usable(paths)
}

// Definer is a library with the number of wanted symbols that it defines.
type Definer struct {
	Path    string `json:"path"`
	Defines int    `json:"defines"`
}

// Definers picks, greedily, few libraries that between them define the symbols.
// It holds one library's tables at a time.
func (l *Linker) Definers(symbols, folders []string) []Definer {
	wanted := setOf(symbols)
	offers := map[string][]string{}
	var paths []string
	for _, path := range l.Find([]string{"*.so", "*.so.*"}, folders) {
		if offer := l.defined(path, wanted); len(offer) > 0 {
			offers[path] = offer
			paths = append(paths, path)
		}
	}
	var chosen []Definer
	for len(paths) > 0 {
		best := slices.MaxFunc(paths, func(a, b string) int { return len(offers[a]) - len(offers[b]) })
		if len(offers[best]) == 0 {
			break
		}
		chosen = append(chosen, Definer{best, len(offers[best])})
		for _, symbol := range offers[best] {
			delete(wanted, symbol)
		}
		for _, path := range paths {
			offers[path] = slices.DeleteFunc(offers[path], func(symbol string) bool { return !wanted[symbol] })
		}
	}
	return chosen
}

func setOf(symbols []string) map[string]bool {
	set := map[string]bool{}
	for _, symbol := range symbols {
		set[symbol] = true
	}
	return set
}

// Defined lists those of the symbols that a library itself defines.
func (l *Linker) Defined(path string, symbols []string) []string {
	return slices.Sorted(slices.Values(l.defined(path, setOf(symbols))))
}

func (l *Linker) defined(path string, wanted map[string]bool) []string {
	found := map[string]bool{}
	withELF(l.root, path, func(file *elf.File) {
		if !mentions(file.Section(".dynstr"), wanted) {
			return
		}
		symbols, _ := file.DynamicSymbols()
		for _, symbol := range symbols {
			if symbol.Section != elf.SHN_UNDEF && wanted[symbol.Name] {
				found[symbol.Name] = true
			}
		}
	})
	return slices.Collect(maps.Keys(found))
}

// mentions rules most libraries out without building their symbol tables. A name
// can be stored as the tail of a longer one.
func mentions(names *elf.Section, wanted map[string]bool) bool {
	if names == nil {
		return false
	}
	data, _ := names.Data()
	for symbol := range wanted {
		if bytes.Contains(data, []byte(symbol+"\x00")) {
			return true
		}
	}
	return false
}

// Strings lists the first few distinct matches of pattern among a file's C strings.
func Strings(root host.Root, path string, pattern *regexp.Regexp) []string {
	const most, shortest = 16, 4
	file, err := root.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	var found []string
	for reader := bufio.NewReaderSize(file, 64<<10); len(found) < most; {
		text, err := reader.ReadSlice(0)
		if len(text) > shortest {
			if match := host.Trim(string(pattern.Find(text))); match != "" && !slices.Contains(found, match) {
				found = append(found, match)
			}
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	return found
}
