package checks

import (
	"slices"
	"strings"

	"cldoctor/probe/packages"
)

// These hold a remedy that says to reinstall against what the package manager knows.
// Where a saved report lacks that, they leave the finding as it is.

// owners gives an answer for each path in order, or none.
func (m *Machine) owners(paths []string) []packages.File {
	var files map[string]packages.File
	if !m.Known(func() { files = m.Packaged(paths...) }) {
		return nil
	}
	return Map(paths, func(path string) packages.File { return files[path] })
}

// Restoring makes it the remedy to reinstall the packages of those files that are missing or altered, if any is.
func (m *Machine) Restoring(f Finding, paths ...string) (restored Finding, damaged bool) {
	return restoring(f, m.owners(paths))
}

// RestoringLibraries is Restoring for libraries that requester, which may be "", asks for by name and does not find.
func (m *Machine) RestoringLibraries(f Finding, requester string, names ...string) (restored Finding, lost bool) {
	var files []packages.File
	m.Known(func() { files = Map(names, func(name string) packages.File { return m.LostLibrary(name, requester) }) })
	return restoring(f, files)
}

func restoring(f Finding, files []packages.File) (Finding, bool) {
	files = Filter(files, packages.File.Damaged)
	if len(files) == 0 {
		return f, false
	}
	var names []string
	var actions []Action
	for _, file := range files {
		f = f.Seen(Provenance(file.Path, file))
		if !slices.Contains(names, file.Package) {
			names, actions = append(names, file.Package), append(actions, ReinstallPackage(file))
		}
	}
	if len(names) > 1 {
		advice := "The files belong to the installed packages " + strings.Join(names, ", ") + ": reinstall them."
		return f.Fix(advice, actions...), true
	}
	return f.Fix("The file belongs to the installed package "+names[0]+": reinstall it.", actions...), true
}

// Provenance says where a file comes from.
func Provenance(path string, file packages.File) string {
	switch file.State {
	case packages.Missing:
		return path + " is missing, and the package " + file.Package + " lists it"
	case packages.Altered:
		return path + " differs from that of the package " + file.Package
	case packages.Intact:
		return path + " is as the package " + file.Package + " installed it"
	case packages.Unverified:
		return path + " belongs to the package " + file.Package
	}
	return path + " belongs to no package"
}

// OfOneRelease completes a finding that suspects some files of being from different releases.
func (m *Machine) OfOneRelease(f Finding, paths ...string) Finding {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	files := m.owners(paths)
	if restored, damaged := restoring(f, files); damaged {
		return restored
	}
	var owners, strays []string
	for i, file := range files {
		f = f.Seen(Provenance(paths[i], file))
		if !file.Owned() {
			strays = append(strays, paths[i])
		} else if !slices.Contains(owners, file.Package) {
			owners = append(owners, file.Package)
		}
	}
	switch {
	case len(owners) > 0 && len(strays) > 0:
		return f.Fix("Packaged files are mixed with others, so suspect " + Some(strays, 3) + ". " +
			"Take all of them from the packages, or all from one other release.")
	case len(owners) > 1:
		return f.Fix("No file differs from its package, so reinstalling would change nothing. " +
			"See whether these packages are of one release, and upgrade the older: " + strings.Join(owners, ", ") + ".")
	}
	return f
}
