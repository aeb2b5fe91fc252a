package worker

import (
	"os"
	"path/filepath"
	"strings"

	"cldoctor/probe/host"
)

// NewScratch makes a private folder from which a driver can load what it has
// compiled, trying last the folders that the given variables name. It returns ""
// if the machine has no place for one.
func NewScratch(variables ...string) (folder string, remove func()) {
	cache, _ := os.UserCacheDir()
	parents := []string{os.TempDir(), os.Getenv("XDG_RUNTIME_DIR"), "/dev/shm", "/var/tmp", cache, os.Getenv("HOME")}
	for _, name := range variables {
		parents = append(parents, os.Getenv(name))
	}
	for _, parent := range parents {
		// LD_PRELOAD cannot quote a blank or a colon.
		if !filepath.IsAbs(parent) || strings.ContainsAny(parent, " :") || host.NoExec(parent) || host.Full(parent) {
			continue
		}
		if folder, err := os.MkdirTemp(parent, "cldoctor-"); err == nil {
			return folder, func() { _ = os.RemoveAll(folder) }
		}
	}
	return "", func() {}
}
