package buildlog

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// marker is the line of carets below a quoted line of source.
	marker = regexp.MustCompile(`^[\s|]*~*[\s~]*\^[\s~^]*$`)
	// aside is a line that quotes the source, or only goes with a warning.
	aside = regexp.MustCompile(`^\s*\d* +\|( |$)|(^|: )(note|remark): |^In file included from |^\d+ warnings? generated`)
)

// Ending is the end of a log without its warnings and the source that they quote.
// A compiler that points at no line gives its reason there, in words of its own.
func Ending(log string) string {
	const most = 12
	lines := strings.Split(log, "\n")
	var kept []string
	for i, line := range lines {
		isSource := i+1 < len(lines) && marker.MatchString(lines[i+1])
		isFixIt := i > 0 && marker.MatchString(lines[i-1]) && strings.HasPrefix(line, " ")
		d, _ := parseLine(strings.TrimSpace(line))
		if isSource || isFixIt || d.Warning || marker.MatchString(line) || aside.MatchString(line) {
			continue
		}
		if line = strings.TrimSpace(line); line != "" {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept[max(0, len(kept)-most):], "\n")
}

// FirstError is the first diagnostic that is no warning. Its Line is 0 if the compiler gave no place.
func FirstError(diagnostics []Diagnostic) Diagnostic {
	if i := slices.IndexFunc(diagnostics, func(d Diagnostic) bool { return !d.Warning }); i >= 0 {
		return diagnostics[i]
	}
	return Diagnostic{}
}

// unopened are the ways in which compilers and linkers name a file that they could not read.
var unopened = regexp.MustCompile(`'([^'\n]+)' file not found|` +
	`(?i:(?:cannot|could not|can't|unable to|failed to|error) (?:open|opening|find|read|load)) ` +
	`(?:the |source |header |input )*file:? (?:['"]([^'"\n]+)['"]|([^\s:]*[./][^\s:]*\w))|` +
	`([^\s'":]*[./][^\s'":]*)['"]?: (?:No such file or directory|Permission denied)`)

// Unopened is the first file that a compiler says it could not find or read, or "".
func Unopened(text string) string {
	match := unopened.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return strings.Join(match[1:], "")
}
