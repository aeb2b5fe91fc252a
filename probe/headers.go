package probe

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Namesakes lists the files in and below a folder that have a name, in any letter case, the
// nearest first. It records no other name, since the folder is a person's own.
func (m *Machine) Namesakes(folder, name string) []string {
	const mostFolders = 500
	return observe(m, &m.Lookups.Namesakes, filepath.Join(folder, name), func(l *live) []string {
		found, queue := []string{}, []string{folder}
		for i := 0; i < len(queue); i++ {
			entries, _ := os.ReadDir(string(l.root) + queue[i]) // one that cannot be listed has nothing to offer
			for _, entry := range entries {
				path := filepath.Join(queue[i], entry.Name())
				switch {
				case !entry.IsDir() && strings.EqualFold(entry.Name(), name):
					found = append(found, path)
				case entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && len(queue) < mostFolders:
					queue = append(queue, path)
				}
			}
		}
		return found
	})
}

// Access tries to open a file, and reads none of it.
func (m *Machine) Access(path string) facts.Access {
	return observe(m, &m.Lookups.Access, path, func(l *live) facts.Access {
		file, err := l.root.Open(path)
		if err == nil {
			file.Close()
			return facts.Access{}
		}
		access := facts.Access{Error: host.ErrnoOf(err)}
		for part := path; access.Error == host.Denied && part != filepath.Dir(part); part = filepath.Dir(part) {
			if info, err := os.Stat(string(l.root) + part); err == nil {
				access.Path, access.Mode = part, info.Mode().String()
				access.Owner = int(info.Sys().(*syscall.Stat_t).Uid)
				break
			}
		}
		return access
	})
}
