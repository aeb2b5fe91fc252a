package probe

import (
	"path/filepath"
	"strings"

	"cldoctor/probe/packages"
)

// Packaged says which installed package owns each path, and whether the file still matches it.
// Every call with a new path reads the packages' lists, so ask for many at once.
func (m *Machine) Packaged(paths ...string) map[string]packages.File {
	var fresh []string
	for _, path := range paths {
		if _, known := m.Lookups.Packaged[strings.ToValidUTF8(path, "\uFFFD")]; !known {
			fresh = append(fresh, path)
		}
	}
	var found map[string]packages.File
	if m.live != nil && len(fresh) > 0 {
		found = packages.Look(m.live.ctx, m.live.root, fresh)
	}
	files := make(map[string]packages.File, len(paths))
	for _, path := range paths {
		files[path] = observe(m, &m.Lookups.Packaged, path, func(*live) packages.File { return found[path] })
	}
	return files
}

// PackageOf is Packaged for one path.
func (m *Machine) PackageOf(path string) packages.File { return m.Packaged(path)[path] }

// LostLibrary is the packaged file that the dynamic linker would take for a name, if that file is missing.
func (m *Machine) LostLibrary(name, requester string) packages.File {
	return observe(m, &m.Lookups.Lost, name, func(l *live) packages.File {
		paths := l.linker.Candidates(name, requester)
		files := packages.Look(l.ctx, l.root, paths)
		for _, path := range paths {
			// A folder on the search path can be missing too, and says nothing about this library.
			if file := files[path]; file.State == packages.Missing && strings.Contains(filepath.Base(file.Path), ".so") {
				return file
			}
		}
		return packages.File{}
	})
}

// LostRegistrations lists the .icd files that installed packages should have in a folder.
func (m *Machine) LostRegistrations(folder string) []packages.File {
	return observe(m, &m.Lookups.LostRegistrations, folder, func(l *live) []packages.File {
		return append([]packages.File{}, packages.LostIn(l.ctx, l.root, folder, ".icd")...)
	})
}
