package apps

import (
	"path/filepath"
	"strings"

	"cldoctor/checks"
)

// belowHome is where the XDG folders are when their variables are not set.
var belowHome = map[string]string{"XDG_CACHE_HOME": ".cache", "XDG_CONFIG_HOME": ".config"}

// expand replaces the variable that a path can start with. It gives "" if that has no value.
func expand(m *checks.Machine, path string) string {
	path, isVariable := strings.CutPrefix(path, "$")
	if !isVariable {
		return path
	}
	name, rest, _ := strings.Cut(path, "/")
	if folder := m.Getenv(name); filepath.IsAbs(folder) {
		return filepath.Join(folder, rest)
	}
	if usual, has := belowHome[name]; has {
		return expand(m, filepath.Join("$HOME", usual, rest))
	}
	return ""
}

// CacheFiles lists the compiled kernels that the application has kept for this user.
func (a *App) CacheFiles(m *checks.Machine) (files []string) {
	for _, pattern := range a.KernelCache {
		if pattern = expand(m, pattern); pattern != "" {
			files = append(files, m.Glob(pattern)...)
		}
	}
	return files
}
