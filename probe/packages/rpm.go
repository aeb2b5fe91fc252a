package packages

import (
	"context"
	"crypto"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// rpm asks the tool, because its database has three formats. It is not let into a tree, where it would write lock files.
func rpm(ctx context.Context, s *search) []claim {
	folders := []string{"/usr/lib/sysimage/rpm", "/var/lib/rpm"}
	i := slices.IndexFunc(folders, func(folder string) bool {
		return len(s.root.Glob(folder+"/Packages*"))+len(s.root.Glob(folder+"/rpmdb.sqlite")) > 0
	})
	if s.root != "" || i < 0 || len(s.paths) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	query := func(format string, arguments ...string) string {
		options := []string{"--dbpath", folders[i], "--query", "--nodigest", "--nosignature", "--queryformat", format}
		command := exec.CommandContext(ctx, "/usr/bin/rpm", append(options, arguments...)...)
		command.Env = []string{"LC_ALL=C"}
		output, _ := command.Output() // it fails if any path has no owner
		return string(output)
	}

	var owners []string
	for line := range strings.Lines(query("owner %{NAME}\n", append([]string{"--file"}, s.wanted()...)...)) {
		if name, is := strings.CutPrefix(strings.TrimSpace(line), "owner "); is && !slices.Contains(owners, name) {
			owners = append(owners, name)
		}
	}
	if len(owners) == 0 {
		return nil
	}
	return rpmClaims(s, query(rpmFormat, append([]string{"--"}, owners...)...))
}

const rpmFormat = "[%{=NAME} %{LONGFILESIZES} %{FILEFLAGS} %{FILEVERIFYFLAGS} %{FILESTATES} " +
	"=%{FILEDIGESTS}\t%{FILENAMES}\n]"

// The bits of FILEFLAGS and of FILEVERIFYFLAGS.
const (
	rpmConfig, rpmMissingOK, rpmGhost = 1, 8, 64
	rpmVerifyDigest, rpmVerifySize    = 1, 2
)

// hashesByDigits tells the algorithm from the length of a checksum.
var hashesByDigits = map[int]crypto.Hash{32: crypto.MD5, 40: crypto.SHA1, 64: crypto.SHA256, 128: crypto.SHA512}

func rpmClaims(s *search, listing string) (claims []claim) {
	for line := range strings.SplitSeq(listing, "\n") {
		fields, listed, _ := strings.Cut(line, "\t")
		path, wanted := s.match(listed)
		if !wanted {
			continue
		}
		c := claim{File: File{Manager: RPM, Path: path}}
		var size, flags, verified, state int64
		if _, err := fmt.Sscan(fields, &c.Package, &size, &flags, &verified, &state, &c.sum); err != nil {
			continue
		}
		c.sum = strings.TrimPrefix(c.sum, "=")
		c.hash = hashesByDigits[len(c.sum)]
		if c.sum != "" && verified&rpmVerifySize != 0 {
			c.Expected = size
		}
		notInstalled := state != 0 // left out, or replaced by another package's
		c.mayChange = notInstalled || flags&(rpmConfig|rpmGhost) != 0 || verified&rpmVerifyDigest == 0
		c.mayLack = notInstalled || flags&(rpmMissingOK|rpmGhost) != 0
		claims = append(claims, c)
	}
	return claims
}
