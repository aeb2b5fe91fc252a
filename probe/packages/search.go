package packages

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cldoctor/probe/host"
)

// search holds the paths that are asked about, in the one spelling that has no link in it.
// A database may spell them otherwise, as /lib for /usr/lib, so its paths are resolved too.
type search struct {
	root host.Root
	ends map[string]end
	// paths are the wanted ones. names has their last parts, to pass over nearly all of a database cheaply.
	paths, names map[string]bool
	// suffix, if set, makes every file wanted that ends in it and lies beside a wanted one.
	suffix  string
	entries sync.Map // of entry, by path
}

// end is where a path leads.
type end struct {
	// path is "" if that cannot be told.
	path string
	// gap is the first part of it that is not there, if any.
	gap string
}

type entry struct {
	link   string
	absent bool
}

func newSearch(root host.Root, paths []string) *search {
	s := &search{root: root, ends: map[string]end{}, paths: map[string]bool{}, names: map[string]bool{}}
	for _, path := range paths {
		end := s.follow(path)
		s.ends[path] = end
		for _, wanted := range []string{end.path, end.gap} {
			if wanted != "" {
				s.paths[wanted] = true
				s.names[filepath.Base(wanted)] = true
			}
		}
	}
	return s
}

func (s *search) wanted() []string { return slices.Sorted(maps.Keys(s.paths)) }

// follow resolves a path as the kernel does, and goes on by name past a part that is not there.
func (s *search) follow(path string) end {
	const mostLinks = 40
	if !filepath.IsAbs(path) {
		return end{}
	}
	at, links := end{path: "/"}, 0
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		name := rest[0]
		rest = rest[1:]
		if name == ".." && at.gap != "" {
			return end{gap: at.gap}
		}
		next := filepath.Join(at.path, name)
		if next == "/proc" { // its links are those of another process
			return end{}
		}
		found := s.entryAt(next)
		if found.link == "" {
			at.path = next
			if found.absent && at.gap == "" {
				at.gap = next
			}
			continue
		}
		if links++; links > mostLinks {
			return end{}
		}
		if filepath.IsAbs(found.link) {
			at.path = "/"
		}
		rest = append(strings.Split(found.link, "/"), rest...)
	}
	return at
}

func (s *search) entryAt(path string) entry {
	if known, ok := s.entries.Load(path); ok {
		return known.(entry)
	}
	found := entry{link: s.root.Link(path)}
	found.absent = found.link == "" && s.root.Stat(path).Error == host.NotFound
	s.entries.Store(path, found)
	return found
}

// mayWant is a quick test of a path that a database lists.
func (s *search) mayWant(listed []byte) bool {
	return s.wantsName(string(listed[bytes.LastIndexByte(listed, '/')+1:]))
}

func (s *search) wantsName(name string) bool {
	return s.names[name] || (s.suffix != "" && strings.HasSuffix(name, s.suffix))
}

// match gives the wanted path that a listed one stands for.
func (s *search) match(listed string) (path string, wanted bool) {
	folder, name := filepath.Split(listed)
	if !s.wantsName(name) {
		return "", false
	}
	path = filepath.Join(s.follow(folder).path, name)
	return path, s.paths[path] || (s.suffix != "" && s.paths[filepath.Join(filepath.Dir(path), s.suffix)])
}

// mostBytes is far above any file of a database.
const mostBytes = 128 << 20

// read gives all of a database's file, or nothing.
func (s *search) read(path string) []byte {
	file, err := s.root.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() > mostBytes {
		return nil
	}
	data := make([]byte, info.Size())
	n, _ := file.ReadAt(data, 0)
	return data[:n]
}

// lines splits a database's file.
func (s *search) lines(path string) []string {
	return strings.FieldsFunc(string(s.read(path)), func(r rune) bool { return r == '\n' })
}

// filesIn lists the paths in a folder whose names end in suffix. The folder's own name is no pattern.
func (s *search) filesIn(folder, suffix string) (paths []string) {
	names, _ := s.root.Names(folder)
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// below reports whether a path lies in one of the folders.
func below(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}
