package probe

import (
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
