package probe

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
)

// Each question here is answered from the facts. If they lack the answer, a live
// machine is asked and the answer kept; for a saved report it counts as unknown.

// observe gives what is recorded under a key, and looks if there is nothing yet.
func observe[T any](m *Machine, records *map[string]T, key string, look func(*live) T) T {
	key = strings.ToValidUTF8(key, "\uFFFD")
	record, known := (*records)[key]
	if known {
		return record
	}
	if m.live == nil {
		m.Unknowns++
		return record
	}
	record = look(m.live)
	store(records, key, record)
	m.Observations++
	return record
}

func store[T any](records *map[string]T, key string, record T) {
	if *records == nil {
		*records = map[string]T{}
	}
	(*records)[key] = record
}

// extend makes a sample cover what is sought, and returns what pick takes from it. A saved sample
// that was made for other things still answers if it has something.
func (m *Machine) extend(
	sample *facts.Sample, sought []string, search func(*live) []string, pick func(facts.Sample) []string,
) []string {
	if m.live != nil && !sample.Covers(sought...) {
		*sample = sample.With(sought, search(m.live))
		m.Observations++
	}
	found := pick(*sample)
	if len(found) == 0 && !sample.Covers(sought...) {
		m.Unknowns++
	}
	return found
}

// extendAt is extend for the sample of a path.
func (m *Machine) extendAt(
	samples *map[string]facts.Sample, path string,
	sought []string, search func(*live) []string, pick func(facts.Sample) []string,
) []string {
	path = strings.ToValidUTF8(path, "\uFFFD")
	sample := (*samples)[path]
	found := m.extend(&sample, sought, search, pick)
	if m.live != nil {
		store(samples, path, sample)
	}
	return found
}

// where makes a pick function for extend.
func where(fits func(string) bool) func(facts.Sample) []string {
	return func(s facts.Sample) []string { return s.Where(fits) }
}

func keep(all []string, fits func(string) bool) []string { return facts.Sample{Found: all}.Where(fits) }

// Known asks questions that the caller can do without, and reports whether the facts
// had every answer. Any other question without one keeps a check from judging.
func (m *Machine) Known(ask func()) bool {
	before := m.Unknowns
	ask()
	known := m.Unknowns == before
	m.Unknowns = before
	return known
}

// Variable is one of the target's variables, and whether it is set at all.
func (m *Machine) Variable(name string) (value string, set bool) {
	switch {
	case host.Matches(name, m.Lookups.Variables...): // already recorded
	case m.live == nil:
		m.Unknowns++
	default:
		m.recordVariables(name)
		m.Observations++
	}
	value, set = m.Host.Env[name]
	return value, set
}

// Getenv is a variable's value, or "".
func (m *Machine) Getenv(name string) string {
	value, _ := m.Variable(name)
	return value
}

// recordVariables copies the variables that match into the facts.
func (m *Machine) recordVariables(patterns ...string) {
	m.Lookups.Variables = append(m.Lookups.Variables, patterns...)
	for name, value := range m.live.target.Environment() {
		if host.Matches(name, patterns...) {
			m.Host.Env[name] = strings.ToValidUTF8(value, "\uFFFD")
		}
	}
}

// Stat looks at a path without opening it.
func (m *Machine) Stat(path string) host.File {
	return observe(m, &m.Lookups.Paths, path, func(l *live) host.File { return l.root.Stat(path) })
}

// Exists reports whether something is at path.
func (m *Machine) Exists(path string) bool { return m.Stat(path).Exists() }

// Read reads a small text file. All of it goes into the report.
func (m *Machine) Read(path string) host.File {
	return observe(m, &m.Lookups.Files, path, func(l *live) host.File { return l.root.Read(path) })
}

// Lines reads only the lines of a file that match, for files that also hold what is private.
func (m *Machine) Lines(path string, pattern *regexp.Regexp) []string {
	search := func(l *live) []string { return keep(strings.Split(l.root.Line(path), "\n"), pattern.MatchString) }
	return m.extendAt(&m.Lookups.Lines, path, []string{pattern.String()}, search, where(pattern.MatchString))
}

// Settings is Lines for a file that must be parsed whole. Only what parse gives is kept, which what describes.
func (m *Machine) Settings(path, what string, parse func(text string) []string) []string {
	search := func(l *live) []string {
		text, _ := l.root.Bytes(path) // what cannot be read sets nothing
		return parse(string(text))
	}
	return m.extendAt(&m.Lookups.Lines, path, []string{what}, search, where(func(string) bool { return true }))
}

// Strings lists the matches of pattern inside a binary file.
func (m *Machine) Strings(path string, pattern *regexp.Regexp) []string {
	search := func(l *live) []string { return library.Strings(l.root, path, pattern) }
	pick := func(s facts.Sample) []string { return s.CStrings(pattern) }
	return m.extendAt(&m.Lookups.Strings, path, []string{pattern.String()}, search, pick)
}

// Glob lists the paths that match an absolute pattern.
func (m *Machine) Glob(pattern string) (paths []string) {
	parent, last := filepath.Dir(pattern), filepath.Base(pattern)
	folders := []string{parent}
	if strings.ContainsAny(parent, "*?[") {
		folders = m.Glob(parent)
	}
	fits := func(name string) bool { return host.Matches(name, last) }
	for _, folder := range folders {
		search := func(l *live) []string {
			names, _ := l.root.Names(folder)
			return keep(names, fits)
		}
		for _, name := range m.extendAt(&m.Lookups.Folders, folder, []string{last}, search, where(fits)) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	slices.Sort(paths)
	return paths
}

// FirstLine reads the first file that matches, as one line.
func (m *Machine) FirstLine(pattern string) string {
	if paths := m.Glob(pattern); len(paths) > 0 {
		return m.Read(paths[0]).Line()
	}
	return ""
}

// Node opens a device node and closes it again.
func (m *Machine) Node(path string) host.Node {
	if !m.Running() {
		return host.Node{Error: host.NotFound}
	}
	return observe(m, &m.Lookups.Nodes, path, func(l *live) host.Node { return l.running.OpenNode(path) })
}

// WorkFolder says whether a driver can keep and run code in a folder.
func (m *Machine) WorkFolder(folder string) host.WorkFolder {
	if !m.Running() {
		return host.WorkFolder{Nearest: folder}
	}
	return observe(m, &m.Lookups.WorkFolders, folder, func(l *live) host.WorkFolder { return l.running.WorkFolder(folder) })
}

// KernelLog gives the latest kernel messages that contain one of the words.
// Once drivers have been loaded, it has those that they caused too.
func (m *Machine) KernelLog(words ...string) []string {
	const mostLines = 40
	if !m.Running() {
		return nil
	}
	fits := func(line string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) })
	}
	search := func(l *live) (lines []string) {
		for _, line := range slices.Backward(l.kernelLog()) {
			if len(lines) < mostLines && fits(line) && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
		slices.Reverse(lines)
		return lines
	}
	sample := &m.Lookups.After
	driversYetToLoad := m.live != nil && !m.live.driversLoaded
	notSavedAfter := m.live == nil && !sample.Covers(words...)
	if driversYetToLoad || notSavedAfter {
		sample = &m.Lookups.Before
	}
	return m.extend(sample, words, search, func(facts.Sample) []string {
		both := m.Lookups.Before.With(nil, m.Lookups.After.Found)
		return both.Where(fits)
	})
}

// Library says why a library that the loader opens would or would not load.
func (m *Machine) Library(name string) library.Analysis {
	return observe(m, &m.Lookups.Libraries, name, func(l *live) library.Analysis {
		return l.linker.Analyse(name, m.Loader.Path)
	})
}

// OpenedBy is Library for one that the library at requester opens.
func (m *Machine) OpenedBy(requester, name string) library.Analysis {
	if requester == m.Loader.Path {
		return m.Library(name)
	}
	opened := m.Lookups.OpenedBy[requester]
	analysis := observe(m, &opened, name, func(l *live) library.Analysis { return l.linker.Analyse(name, requester) })
	if m.live != nil {
		store(&m.Lookups.OpenedBy, requester, opened)
	}
	return analysis
}

// Resolve is the file that a program gets for a library's name, or "".
func (m *Machine) Resolve(name string) string {
	return observe(m, &m.Lookups.Resolved, name, func(l *live) string {
		if path, defect := l.linker.Resolve(name, ""); defect == "" {
			return path
		}
		return ""
	})
}

// Installed lists the libraries whose names match a pattern. It searches the linker's
// folders, the given ones, those of every vendor, and the usual places.
func (m *Machine) Installed(names []string, folders ...string) []string {
	search := func(l *live) []string { return l.linker.Find(names, slices.Concat(folders, l.LibraryFolders)) }
	fits := func(path string) bool { return host.Matches(filepath.Base(path), names...) }
	if m.live != nil && len(folders) > 0 { // an earlier search for these names did not look there
		more := m.Lookups.Installed.With(names, search(m.live))
		if len(more.Found) > len(m.Lookups.Installed.Found) {
			m.Lookups.Installed = more
			m.Observations++
		}
	}
	return m.extend(&m.Lookups.Installed, names, search, where(fits))
}

// Definers searches every library for those that define another one's undefined symbols.
func (m *Machine) Definers(missing library.Unresolved) []library.Definer {
	return observe(m, &m.Lookups.Definers, missing.Library, func(l *live) []library.Definer {
		return l.linker.Definers(missing.Symbols, append([]string{filepath.Dir(missing.Library)}, l.LibraryFolders...))
	})
}

// Exports lists those of the symbols that a library itself defines.
func (m *Machine) Exports(path string, symbols ...string) []string {
	search := func(l *live) []string { return l.linker.Defined(path, symbols) }
	wanted := func(symbol string) bool { return slices.Contains(symbols, symbol) }
	return m.extendAt(&m.Lookups.Symbols, path, symbols, search, where(wanted))
}

// Installation is what apt says of installing packages. A tree is not asked.
func (m *Machine) Installation(packages ...string) host.Installation {
	if !m.Running() {
		return host.Installation{}
	}
	return observe(m, &m.Lookups.Installations, strings.Join(packages, " "), func(l *live) host.Installation {
		return l.running.Installation(l.ctx, packages)
	})
}

// Registry is what the loader in use would find in a folder, with no variable set.
func (m *Machine) Registry(folder string) icd.Registry {
	return observe(m, &m.Lookups.Registries, folder, func(l *live) icd.Registry {
		loader := m.Loader
		loader.Folder = folder
		if !loader.LoadsDrivers() {
			loader.Family = icd.OclICD
		}
		return loader.Read(l.root, l.linker, nil).Registry
	})
}
