package buildlog

import (
	"regexp"
	"slices"
	"strings"
)

// word ends at a blank that is neither quoted nor escaped.
var word = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\\.|\S)+`)

// takeValues are the options whose value can be the next word.
var takeValues = []string{"-D", "-U", "-I", "-x", "-include", "-isystem", "-Xclang", "-mllvm", "--define-macro"}

// SplitOptions lists a build's options as they were written, each with its value and its quotes.
func SplitOptions(options string) (all []string) {
	for _, next := range word.FindAllString(options, -1) {
		if last := len(all) - 1; last >= 0 && slices.Contains(takeValues, all[last]) {
			all[last] += " " + next
		} else {
			all = append(all, next)
		}
	}
	return all
}

// IncludeFolder is the folder that an option names with -I, without any quotes, or "".
func IncludeFolder(option string) string {
	folder, isInclude := strings.CutPrefix(strings.Trim(option, `"'`), "-I")
	if !isInclude {
		return ""
	}
	return strings.Trim(folder, `"' `)
}
