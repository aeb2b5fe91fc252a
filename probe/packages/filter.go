package packages

import (
	"regexp"
	"slices"
	"strings"
)

// pathFilter tells a manager to leave out some files, or to take them after all. The last that matches decides.
type pathFilter struct {
	pattern  *regexp.Regexp
	excludes bool
}

func filteredOut(filters []pathFilter, path string) bool {
	for _, filter := range slices.Backward(filters) {
		if filter.pattern.MatchString(path) {
			return filter.excludes
		}
	}
	return false
}

// wildcard compiles a shell pattern whose * also matches a slash. One that is malformed matches all.
func wildcard(pattern string) *regexp.Regexp {
	translate := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[!`, "[^", `\[`, "[", `\]`, "]")
	compiled, err := regexp.Compile("^" + translate.Replace(regexp.QuoteMeta(pattern)) + "$")
	if err != nil {
		return regexp.MustCompile("")
	}
	return compiled
}
