package packages

import (
	"bytes"
	"context"
	"crypto"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const dpkgFolder = "/var/lib/dpkg"

// dpkgDatabase has NAME.list, NAME.md5sums and NAME.conffiles for each package.
type dpkgDatabase struct {
	*search
	diversions map[string]diversion
	filters    []pathFilter
	// architectures has the machine's own first. It is empty if there is no other.
	architectures []string
	status        func() []byte
}

// diversion sends a path of every package but one to another place.
type diversion struct{ to, except string }

func dpkg(ctx context.Context, s *search) []claim {
	d := dpkgDatabase{
		search: s, diversions: map[string]diversion{}, filters: pathFilters(s), architectures: s.lines(dpkgFolder + "/arch"),
		status: sync.OnceValue(func() []byte { return s.read(dpkgFolder + "/status") }),
	}
	for record := range slices.Chunk(s.lines(dpkgFolder+"/diversions"), 3) {
		if len(record) == 3 {
			d.diversions[record[0]] = diversion{to: record[1], except: record[2]}
		}
	}
	return claimsIn(ctx, s.filesIn(dpkgFolder+"/info", ".list"), d.claims)
}

func (d dpkgDatabase) claims(list string) (claims []claim) {
	stem := strings.TrimSuffix(list, ".list")
	name, architecture, _ := strings.Cut(filepath.Base(stem), ":")
	found := d.wantedIn(list, name)
	if len(found) == 0 {
		return nil
	}
	if !d.root.Stat(stem+".md5sums").Exists() && d.removed(name) {
		return nil
	}
	if architecture != "" && len(d.architectures) > 0 && architecture != d.architectures[0] {
		name += ":" + architecture
	}

	sums, conffiles := d.read(stem+".md5sums"), d.lines(stem+".conffiles")
	for listed, path := range found {
		conffile := slices.Contains(conffiles, listed)
		c := claim{File: File{Manager: Dpkg, Package: name, Path: path}, sum: md5Of(listed, sums), hash: crypto.MD5}
		c.mayChange = conffile || below(listed, "/etc")
		// The list keeps the configuration files that a newer version has dropped.
		obsolete := below(listed, "/etc") && !conffile && c.sum == ""
		c.mayLack = obsolete || filteredOut(d.filters, listed)
		claims = append(claims, c)
	}
	return claims
}

// wantedIn maps the paths in a package's list to the wanted ones that they stand for.
func (d dpkgDatabase) wantedIn(list, name string) map[string]string {
	found := map[string]string{}
	for line := range bytes.SplitSeq(d.read(list), []byte("\n")) {
		moved, diverted := d.diversions[string(line)]
		if !diverted && !d.mayWant(line) {
			continue
		}
		place := string(line)
		if diverted && moved.except != name {
			place = moved.to
		}
		if path, wanted := d.match(place); wanted {
			found[string(line)] = path
		}
	}
	return found
}

// removed reports whether only a package's configuration is left. Its list then stays, without the checksums.
func (d dpkgDatabase) removed(name string) bool {
	pattern := `(?m)^Package: ` + regexp.QuoteMeta(name) + `\n(?:.+\n)*?Status: .* config-files$`
	removed, _ := regexp.Match(pattern, d.status()) // a name that is no text matches nothing
	return removed
}

// md5Of finds a path in lines of "SUM  usr/lib/name".
func md5Of(listed string, sums []byte) string {
	const digits = 32
	at := bytes.Index(sums, []byte("  "+strings.TrimPrefix(listed, "/")+"\n"))
	if at < digits {
		return ""
	}
	return string(sums[at-digits : at])
}

var filterOption = regexp.MustCompile(`^\s*path-(exclude|include)[=\s]\s*["']?(.+?)["']?\s*$`)

// pathFilters reads the options with which small images leave out files, which the lists still have.
func pathFilters(s *search) (filters []pathFilter) {
	for _, file := range append(s.filesIn("/etc/dpkg/dpkg.cfg.d", ""), "/etc/dpkg/dpkg.cfg") {
		for _, line := range s.lines(file) {
			if option := filterOption.FindStringSubmatch(line); option != nil {
				filters = append(filters, pathFilter{wildcard(option[2]), option[1] == "exclude"})
			}
		}
	}
	return filters
}
