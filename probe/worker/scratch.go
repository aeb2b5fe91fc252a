package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// NewScratch makes a private folder from which a driver can load what it has
// compiled, trying last the folders that the given variables name. It returns ""
// if the machine has no place for one. The caller removes it.
func NewScratch(variables ...string) string { return scratchIn(scratchParents(variables)) }

// NewSharedScratch is NewScratch for files that other users must be able to open
// by name, as a program's child does after it has changed its user.
func NewSharedScratch() string {
	parents := scratchParents(nil)
	reachable := slices.DeleteFunc(slices.Clone(parents), func(parent string) bool { return !host.Passable(parent) })
	folder := scratchIn(append(reachable, parents...))
	_ = os.Chmod(folder, 0o711) // without it only that child is affected
	return folder
}

func scratchParents(variables []string) []string {
	cache, _ := os.UserCacheDir()
	parents := []string{os.TempDir(), os.Getenv("XDG_RUNTIME_DIR"), "/dev/shm", "/var/tmp", cache, os.Getenv("HOME")}
	for _, name := range variables {
		parents = append(parents, os.Getenv(name))
	}
	return parents
}

func scratchIn(parents []string) string {
	for _, parent := range parents {
		// LD_PRELOAD cannot quote a blank or a colon.
		if !filepath.IsAbs(parent) || strings.ContainsAny(parent, " :") || host.NoExec(parent) || host.Full(parent) {
			continue
		}
		if folder, err := os.MkdirTemp(parent, "cldoctor-"); err == nil {
			return folder
		}
	}
	return ""
}
