package packages

import (
	"cmp"
	"context"
	"crypto"
	"debug/elf"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// condaRecord is one package's file in conda-meta.
type condaRecord struct {
	Name      string   `json:"name"`
	Files     []string `json:"files"`
	PathsData struct {
		Paths []condaPath `json:"paths"`
	} `json:"paths_data"`
}

type condaPath struct {
	Path        string `json:"_path"`
	Type        string `json:"path_type"`
	Placeholder string `json:"prefix_placeholder"`
	// Packed and Size are of the file in the package, and Installed of that with the prefix written into it.
	Packed    string `json:"sha256"`
	Installed string `json:"sha256_in_prefix"`
	Size      int64  `json:"size_in_bytes"`
}

func conda(ctx context.Context, s *search) (claims []claim) {
	for _, prefix := range environments(s) {
		read := func(record string) []claim { return condaClaims(s, prefix, record) }
		claims = append(claims, claimsIn(ctx, s.filesIn(prefix+"/conda-meta", ".json"), read)...)
	}
	return claims
}

// environments lists the folders above the wanted paths that have a conda-meta.
func environments(s *search) (prefixes []string) {
	for _, path := range s.wanted() {
		for folder := filepath.Dir(path); folder != "/"; folder = filepath.Dir(folder) {
			if !s.entryAt(folder+"/conda-meta").absent && !slices.Contains(prefixes, folder) {
				prefixes = append(prefixes, folder)
			}
		}
	}
	return prefixes
}

func condaClaims(s *search, prefix, file string) (claims []claim) {
	var record condaRecord
	if json.Unmarshal(s.read(file), &record) != nil || record.Name == "" {
		return nil
	}
	details := map[string]condaPath{}
	for _, p := range record.PathsData.Paths {
		details[p.Path] = p
	}
	for _, listed := range record.Files {
		path, wanted := s.match(prefix + "/" + listed)
		if !wanted {
			continue
		}
		c := claim{File: File{Manager: Conda, Package: record.Name, Prefix: prefix, Path: path}, hash: crypto.SHA256}
		c.mayLack = strings.HasSuffix(listed, ".pyc")
		if p := details[listed]; p.Type == "hardlink" && !c.mayLack {
			c.expect(p, isELF(s, path))
			c.mayChange = c.mayChange || below(listed, "etc")
		}
		claims = append(claims, c)
	}
	return claims
}

// expect allows for the prefix in a file, which is written anew when an environment is packed and moved.
// That changes the size of a text, but never that of a program.
func (c *claim) expect(p condaPath, program bool) {
	c.sum = cmp.Or(p.Installed, p.Packed)
	rewritten := p.Placeholder != "" || p.Installed != p.Packed
	switch {
	case !rewritten:
		c.Expected = p.Size
	case program:
		c.Expected, c.sumMayChange = p.Size, true
	default:
		c.mayChange = true
	}
}

// isELF is also true of what is cut too short to tell.
func isELF(s *search, path string) bool {
	file, err := s.root.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(elf.ELFMAG))))
	return string(start) == elf.ELFMAG[:len(start)]
}
