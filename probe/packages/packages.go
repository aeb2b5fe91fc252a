// Package packages says which installed package owns a path, and whether the file still matches it.
package packages

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"cldoctor/probe/host"
)

// Manager is a package manager.
type Manager string

// The managers.
const (
	Dpkg   Manager = "dpkg"
	RPM    Manager = "rpm"
	Pacman Manager = "pacman"
	APK    Manager = "apk"
	Conda  Manager = "conda"
)

// State is how a file compares with its package.
type State string

// The states.
const (
	Intact  State = "intact"
	Missing State = "missing"
	// Altered means that the checksum or the size differs.
	Altered State = "altered"
	// Unverified is a file with no checksum, one that is meant to change or may be left out, a folder, or an unreadable file.
	Unverified State = "unverified"
)

// File is what the package manager knows of a path. It is the zero value if no package owns that.
type File struct {
	Manager Manager `json:"manager,omitempty"`
	Package string  `json:"package,omitempty"`
	// Prefix is the conda environment.
	Prefix string `json:"prefix,omitempty"`
	// Path is the file that this is about: where the path leads, or else a missing folder or link on the way.
	Path  string `json:"path,omitempty"`
	State State  `json:"state,omitempty"`
	// Size is the file's and Expected the package's, where known.
	Size     int64 `json:"size,omitempty"`
	Expected int64 `json:"expected_size,omitempty"`
}

// Owned reports whether a package has the file.
func (f File) Owned() bool { return f.Package != "" }

// Damaged reports whether reinstalling the package would change the file.
func (f File) Damaged() bool { return f.State == Missing || f.State == Altered }

// A database lists what its packages say of the wanted paths.
type database func(context.Context, *search) []claim

var databases = []database{conda, dpkg, rpm, pacman, apk}

// Look gives an answer for each path, in one pass over each database.
// A path may hold "..", go through links, and lead nowhere.
func Look(ctx context.Context, root host.Root, paths []string) map[string]File {
	s := newSearch(root, paths)
	claims := map[string][]claim{}
	for _, read := range databases {
		for _, c := range read(ctx, s) {
			claims[c.Path] = append(claims[c.Path], c)
		}
	}

	var owned []string
	for _, path := range s.wanted() {
		if len(claims[path]) > 0 {
			owned = append(owned, path)
		}
	}
	verified := map[string]File{}
	for _, file := range inParallel(ctx, owned, func(path string) File { return verify(root, claims[path]) }) {
		verified[file.Path] = file
	}

	files := make(map[string]File, len(paths))
	for _, path := range paths {
		end := s.ends[path]
		files[path] = cmp.Or(verified[end.path], verified[end.gap].ifMissing())
	}
	return files
}

// LostIn lists the files with a suffix that installed packages should have in a folder, and that are not there.
func LostIn(ctx context.Context, root host.Root, folder, suffix string) (lost []File) {
	s := newSearch(root, []string{folder + "/" + suffix})
	s.suffix = suffix
	for _, read := range databases {
		for _, c := range read(ctx, s) {
			if file := verify(root, []claim{c}); file.State == Missing && strings.HasSuffix(file.Path, suffix) {
				lost = append(lost, file)
			}
		}
	}
	slices.SortFunc(lost, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return lost
}

func (f File) ifMissing() File {
	if f.State != Missing {
		return File{}
	}
	return f
}

// inParallel maps items in order, and leaves out the rest once it is interrupted.
func inParallel[In, Out any](ctx context.Context, items []In, work func(In) Out) []Out {
	results := make([]Out, len(items))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for i, item := range items {
		group.Go(func() error {
			if ctx.Err() == nil {
				results[i] = work(item)
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	return results
}

// claimsIn gathers the claims from a database that has a file or a folder for each package.
func claimsIn(ctx context.Context, records []string, read func(record string) []claim) []claim {
	return slices.Concat(inParallel(ctx, records, read)...)
}
