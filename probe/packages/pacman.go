package packages

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// pacman has a folder NAME-VERSION-RELEASE for each package, with its paths in files and their checksums in mtree.
func pacman(ctx context.Context, s *search) []claim {
	filters := noExtract(s)
	folders := s.filesIn("/var/lib/pacman/local", "")
	return claimsIn(ctx, folders, func(folder string) []claim { return pacmanClaims(s, folder, filters) })
}

var pacmanVersion = regexp.MustCompile(`-[^-]+-[^-]+$`)

func pacmanClaims(s *search, folder string, filters []pathFilter) (claims []claim) {
	name := pacmanVersion.ReplaceAllString(filepath.Base(folder), "")
	files, backup, _ := strings.Cut(string(s.read(folder+"/files")), "%BACKUP%")
	var details map[string]string
	for line := range strings.SplitSeq(files, "\n") {
		listed := "/" + strings.TrimSuffix(line, "/")
		path, wanted := s.match(listed)
		if !wanted || line == "%FILES%" {
			continue
		}
		if details == nil {
			details = readMtree(s, folder+"/mtree")
		}
		c := claim{File: File{Manager: Pacman, Package: name, Path: path}, hash: crypto.SHA256}
		c.mayChange, c.mayLack = strings.Contains(backup, "\n"+line+"\t"), filteredOut(filters, listed)
		for keyword := range strings.FieldsSeq(details[listed]) {
			switch key, value, _ := strings.Cut(keyword, "="); key {
			case "size":
				c.Expected, _ = strconv.ParseInt(value, 10, 64)
			case "sha256digest":
				c.sum = value
			}
		}
		claims = append(claims, c)
	}
	return claims
}

// readMtree maps each path to its keywords, from lines such as "./usr/lib/a\040b size=1 sha256digest=...".
func readMtree(s *search, path string) map[string]string {
	details := map[string]string{}
	packed, err := gzip.NewReader(bytes.NewReader(s.read(path)))
	if err != nil {
		return details
	}
	text, err := io.ReadAll(io.LimitReader(packed, mostBytes))
	if err != nil {
		return details
	}
	for line := range strings.Lines(string(text)) {
		name, keywords, _ := strings.Cut(line, " ")
		if name, err := strconv.Unquote(`"` + name + `"`); err == nil {
			details[strings.TrimPrefix(name, ".")] = keywords
		}
	}
	return details
}

// noExtract reads the patterns of the files that are left out. A "!" takes some back in.
func noExtract(s *search) (filters []pathFilter) {
	for _, file := range append(s.filesIn("/etc/pacman.d", ".conf"), "/etc/pacman.conf") {
		for _, line := range s.lines(file) {
			key, patterns, _ := strings.Cut(line, "=")
			if strings.TrimSpace(key) != "NoExtract" {
				continue
			}
			for pattern := range strings.FieldsSeq(patterns) {
				pattern, takenBack := strings.CutPrefix(pattern, "!")
				filters = append(filters, pathFilter{wildcard("/" + pattern), !takenBack})
			}
		}
	}
	return filters
}
