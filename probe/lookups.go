package probe

import (
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
)

// Lookups holds the answers to the questions that checks asked, by question.
// They are asked only when they matter, so a healthy machine has few.
type Lookups struct {
	Paths         map[string]host.File         `json:"paths,omitempty"`
	Files         map[string]host.File         `json:"files,omitempty"`
	Globs         map[string][]string          `json:"globs,omitempty"`
	Nodes         map[string]host.Node         `json:"nodes,omitempty"`
	Workplaces    map[string]host.Workplace    `json:"workplaces,omitempty"`
	KernelLog     map[string][]string          `json:"kernel_log,omitempty"`
	Libraries     map[string]library.Analysis  `json:"libraries,omitempty"`
	Resolved      map[string]string            `json:"resolved,omitempty"`
	Searches      map[string][]string          `json:"searches,omitempty"`
	Definers      map[string][]library.Definer `json:"definers,omitempty"`
	Strings       map[string][]string          `json:"strings,omitempty"`
	Registries    map[string]icd.Registry      `json:"registries,omitempty"`
	Exports       map[string][]string          `json:"exports,omitempty"`
	Installations map[string]host.Installation `json:"installations,omitempty"`
}

func ask[T any](m *Machine, answers *map[string]T, question string, find func(*live) T) T {
	question = strings.ToValidUTF8(question, "\uFFFD")
	answer, known := (*answers)[question]
	switch {
	case known:
	case m.live == nil:
		m.Unanswered++
	default:
		if *answers == nil {
			*answers = map[string]T{}
		}
		answer = find(m.live)
		(*answers)[question] = answer
		m.Asked++
	}
	return answer
}

// Optionally asks questions that a check can do without, and reports whether they
// were answered. An older report that lacks the answers is then still judged.
func (m *Machine) Optionally(ask func()) (answered bool) {
	before := m.Unanswered
	ask()
	answered, m.Unanswered = m.Unanswered == before, before
	return answered
}

// Stat looks at a path without opening it.
func (m *Machine) Stat(path string) host.File {
	return ask(m, &m.Lookups.Paths, path, func(l *live) host.File { return l.Root.Stat(path) })
}

// Exists reports whether something is at path.
func (m *Machine) Exists(path string) bool { return m.Stat(path).Exists() }

// Read reads a small text file. All of it goes into the report.
func (m *Machine) Read(path string) host.File {
	return ask(m, &m.Lookups.Files, path, func(l *live) host.File { return l.Root.Read(path) })
}

// Lines reads only the lines of a file that match, for files that also hold what is private.
func (m *Machine) Lines(path string, pattern *regexp.Regexp) []string {
	return ask(m, &m.Lookups.Strings, path+" lines "+pattern.String(), func(l *live) []string {
		return slices.DeleteFunc(strings.Split(l.Root.Line(path), "\n"), func(line string) bool { return !pattern.MatchString(line) })
	})
}

// Glob lists the paths that match.
func (m *Machine) Glob(pattern string) []string {
	return ask(m, &m.Lookups.Globs, pattern, func(l *live) []string { return l.Root.Glob(pattern) })
}

// First reads the first file that matches, as one line.
func (m *Machine) First(pattern string) string {
	if paths := m.Glob(pattern); len(paths) > 0 {
		return m.Read(paths[0]).Line()
	}
	return ""
}

// Node opens a device node and closes it again.
func (m *Machine) Node(path string) host.Node {
	return ask(m, &m.Lookups.Nodes, path, func(*live) host.Node { return host.OpenNode(path) })
}

// Workplace says whether a driver can keep and run code in a folder.
func (m *Machine) Workplace(folder string) host.Workplace {
	return ask(m, &m.Lookups.Workplaces, folder, func(*live) host.Workplace { return host.TryWorkplace(folder) })
}

// KernelLog gives the latest kernel messages that contain one of the words.
func (m *Machine) KernelLog(words ...string) []string {
	const most = 40
	return ask(m, &m.Lookups.KernelLog, strings.Join(words, "|"), func(l *live) []string {
		var lines []string
		for _, line := range slices.Backward(l.kernelLog()) {
			if len(lines) < most && !slices.Contains(lines, line) && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) }) {
				lines = append(lines, line)
			}
		}
		slices.Reverse(lines)
		return lines
	})
}

// Library says why a library that the loader opens would or would not load.
func (m *Machine) Library(name string) library.Analysis { return m.Companion(name, m.Loader.Path) }

// Companion is Library for one that the library at requester opens.
func (m *Machine) Companion(name, requester string) library.Analysis {
	return ask(m, &m.Lookups.Libraries, name+" for "+requester, func(l *live) library.Analysis { return l.linker.Analyse(name, requester) })
}

// Resolve is the file that a program gets for a library's name, or "".
func (m *Machine) Resolve(name string) string {
	return ask(m, &m.Lookups.Resolved, name, func(l *live) string {
		if path, defect := l.linker.Resolve(name, ""); defect == "" {
			return path
		}
		return ""
	})
}

// Find lists the libraries whose names match, on the search path and in the
// given folders. A folder that is not absolute lies below the system's own.
func (m *Machine) Find(names []string, folders ...string) []string {
	question := strings.Join(slices.Concat(names, []string{"in"}, folders), " ")
	return ask(m, &m.Lookups.Searches, question, func(l *live) []string { return l.linker.Find(names, folders) })
}

// Definers searches every library for those that define the symbols.
func (m *Machine) Definers(missing library.Unresolved, folders ...string) []library.Definer {
	return ask(m, &m.Lookups.Definers, missing.Library, func(l *live) []library.Definer { return l.linker.Definers(missing.Symbols, folders) })
}

// Strings lists the matches of pattern inside a binary file.
func (m *Machine) Strings(path string, pattern *regexp.Regexp) []string {
	return ask(m, &m.Lookups.Strings, path+" holds "+pattern.String(), func(l *live) []string { return library.Strings(l.Root, path, pattern) })
}

// Exports lists those of the symbols that a library itself defines.
func (m *Machine) Exports(path string, symbols ...string) []string {
	question := path + " defines " + strings.Join(symbols, " ")
	return ask(m, &m.Lookups.Exports, question, func(l *live) []string { return l.linker.Defined(path, symbols) })
}

// Installation is what apt says of installing packages. A tree is not asked.
func (m *Machine) Installation(packages ...string) host.Installation {
	if !m.Running() {
		return host.Installation{}
	}
	return ask(m, &m.Lookups.Installations, strings.Join(packages, " "), func(l *live) host.Installation {
		return host.AskApt(l.ctx, packages)
	})
}

// Registry is what the loader in use would find in a folder, with no variable set.
func (m *Machine) Registry(folder string) icd.Registry {
	return ask(m, &m.Lookups.Registries, folder, func(l *live) icd.Registry {
		loader := m.Loader
		if loader.Folder = folder; !loader.LoadsDrivers() {
			loader.Family = icd.OclICD
		}
		return loader.Read(l.Root, l.linker, nil).Registry
	})
}
