// Package discover searches a machine for OpenCL libraries by what they export, wherever
// software gets installed and whatever they are called. It loads nothing.
package discover

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
)

// Result is what a search found.
type Result struct {
	Libraries []Library `json:"libraries,omitempty"`
	// Unfinished means that it ran out of time or room, so that there may be more.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Library is a driver or a loader.
type Library struct {
	Path   string `json:"path"`
	Real   string `json:"real"`
	Soname string `json:"soname,omitempty"`
	// ICD means that a loader can load it, and API that a program can use it as its libOpenCL.
	ICD bool `json:"icd,omitempty"`
	API bool `json:"api,omitempty"`
	// Loader means that it is one, and no driver.
	Loader bool `json:"is_loader,omitempty"`
	// Source is an .icd file that names it, and ReadBy a loader that reads that file.
	Source string `json:"source,omitempty"`
	ReadBy string `json:"read_by,omitempty"`
}

// The bounds of a search.
const (
	timeLimit    = 12 * time.Second
	mostFolders  = 50000
	mostFiles    = 50000
	mostFindings = 64
)

// Search looks in the usual places, the linker's folders, the given ones and those that variables name.
func Search(ctx context.Context, root host.Root, arch library.Arch, env map[string]string, folders []string) Result {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	done := make(chan Result, 1)
	go func() {
		s := &search{ctx: ctx, root: root, linker: library.NewLinker(root, arch, env)}
		done <- s.run(places(root, env, s.linker.Folders(folders)))
	}()
	select {
	case result := <-done:
		return result
	case <-time.After(timeLimit + time.Second): // a dead network mount never answers
		return Result{Unfinished: true}
	}
}

type search struct {
	ctx    context.Context // a search lives for one call
	root   host.Root
	linker *library.Linker
	Result
}

func (s *search) run(places []place) Result {
	libraries, registrations := s.walk(places)
	// If time runs out, the likeliest have been read.
	slices.SortStableFunc(libraries, func(a, b string) int { return unlikeliness(a) - unlikeliness(b) })
	for _, path := range libraries {
		if s.ctx.Err() != nil || len(s.Libraries) >= mostFindings {
			s.Unfinished = true
			break
		}
		s.examine(path)
	}
	for _, found := range slices.Clone(s.Libraries) {
		if found.Loader {
			for _, entry := range icd.Identify(s.root, found.Path).Read(s.root, s.linker, nil).Drivers() {
				s.noteRegistration(entry.Source, cmp.Or(entry.Library, string(entry.Name)), found.Path)
			}
		}
	}
	for _, file := range registrations {
		s.noteRegistration(file, icd.Entry{Content: icd.Raw(s.root.Line(file))}.Meant(), "")
	}
	return s.Result
}

func unlikeliness(path string) int {
	switch {
	case strings.Contains(strings.ToLower(filepath.Base(path)), "cl"):
		return 0
	case !strings.HasPrefix(path, "/usr/lib") && !strings.HasPrefix(path, "/lib"):
		return 1
	}
	return 2
}

// walk lists the libraries and .icd files in the places, the shallow ones first. It takes half the time at most.
func (s *search) walk(pending []place) (libraries, registrations []string) {
	deadline := time.Now().Add(timeLimit / 2)
	depths := map[string]int{}
	for ; len(pending) > 0; pending = pending[1:] {
		if time.Now().After(deadline) || len(depths)+len(pending) > mostFolders || len(libraries) > mostFiles {
			s.Unfinished = true
			break
		}
		at := pending[0]
		if at.resolved == "" {
			at.resolved = s.root.Real(at.folder)
		}
		depth, again := depths[at.resolved]
		if (again && depth >= at.depth) || !filepath.IsAbs(at.folder) {
			continue
		}
		depths[at.resolved] = at.depth
		for _, entry := range s.root.Entries(at.folder) {
			name, path := entry.Name(), filepath.Join(at.folder, entry.Name())
			isLibrary := strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.")
			// Installations are often linked into /opt. Other links to folders lead back to what is searched anyway.
			linksFolder := entry.Type() == fs.ModeSymlink && !isLibrary && at.depth == deep
			switch {
			case strings.HasSuffix(name, ".icd") && !again:
				registrations = append(registrations, path)
			case (entry.IsDir() || linksFolder) && (at.depth == 0 || isBarren(path)):
			case entry.IsDir():
				pending = append(pending, place{path, at.depth - 1, filepath.Join(at.resolved, name)})
			case linksFolder:
				pending = append(pending, place{folder: path, depth: at.depth - 1})
			case isLibrary && !again && (entry.Type().IsRegular() || strings.HasPrefix(name, loaderName)):
				libraries = append(libraries, path)
			}
		}
	}
	return libraries, registrations
}

// examine notes a driver or loader, once for each file, and gives its place among Libraries or -1.
func (s *search) examine(path string) int {
	found, is := s.identify(path)
	if !is {
		return -1
	}
	if i := slices.IndexFunc(s.Libraries, func(l Library) bool { return l.Real == found.Real }); i >= 0 {
		return i
	}
	s.Libraries = append(s.Libraries, found)
	return len(s.Libraries) - 1
}

// noteRegistration follows an .icd file, which can lead to a driver anywhere.
func (s *search) noteRegistration(file, name, loader string) {
	if s.ctx.Err() != nil {
		s.Unfinished = true
		return
	}
	i := slices.IndexFunc(s.Libraries, func(l Library) bool { return filepath.Base(l.Path) == name })
	if filepath.IsAbs(name) {
		i = s.examine(name)
	}
	if i >= 0 && s.Libraries[i].Source == "" {
		s.Libraries[i].Source, s.Libraries[i].ReadBy = file, loader
	}
}
