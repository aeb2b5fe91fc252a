package host

import (
	"os"
	"path/filepath"
)

// Sweeper returns a function that removes the empty files that have come to
// match pattern since this call, so that repeated runs grow no cache.
func Sweeper(pattern string) func() {
	matches := func() []string {
		paths, _ := filepath.Glob(pattern) // a folder with odd characters in its name is left alone
		return paths
	}
	before := map[string]bool{}
	for _, path := range matches() {
		before[path] = true
	}
	return func() {
		for _, path := range matches() {
			if before[path] {
				continue
			}
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
				_ = os.Remove(path) // another run may have been first
			}
		}
	}
}
