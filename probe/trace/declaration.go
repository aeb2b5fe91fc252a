package trace

import (
	"regexp"
	"slices"
	"strings"
)

// This reads declarations out of a kernel's source, with no preprocessor. Where that could
// mislead, as when a kernel is declared in two ways, it gives nothing.

const (
	comment   = `(?s)/\*.*?\*/|//[^\n]*`
	attribute = `__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)`
	signature = `\b(?:__)?kernel\s+void\s+(\w+)\s*\(([^{;]*)\)\s*\{`
)

// signatures gives each kernel's name and the text of its parameters, at indexes 1 and 2.
func signatures(source string) [][]string {
	bare := regexp.MustCompile(comment+"|"+attribute).ReplaceAllString(source, " ")
	return regexp.MustCompile(signature).FindAllStringSubmatch(bare, -1)
}

func kernelNames(source string) (names []string) {
	for _, match := range signatures(source) {
		names = append(names, match[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// declaration is the type and name of one of a kernel's count parameters, in the form of clGetKernelArgInfo.
func declaration(source, kernel string, index, count uint64) (typeName, name string) {
	found := slices.DeleteFunc(signatures(source), func(match []string) bool { return match[1] != kernel })
	if len(found) != 1 || strings.ContainsAny(found[0][2], "#()[") {
		return "", ""
	}
	parameters := strings.Split(found[0][2], ",")
	words := strings.Fields(strings.ReplaceAll(at(parameters, index), "*", " * "))
	words = slices.DeleteFunc(words, func(word string) bool {
		const qualifiers = "const volatile restrict global local constant private read_only write_only read_write"
		return slices.Contains(strings.Fields(qualifiers), strings.Trim(word, "_"))
	})
	if uint64(len(parameters)) != count || len(words) < 2 {
		return "", ""
	}
	typeName = strings.Join(words[:len(words)-1], " ")
	return strings.NewReplacer(" *", "*", "unsigned ", "u").Replace(typeName), words[len(words)-1]
}

// meaning is the one word that a typedef, a macro or an option makes a type stand for, or "".
func meaning(typeName, source, options string) string {
	name := regexp.QuoteMeta(typeName)
	definition := regexp.MustCompile(
		`typedef\s+([^;{}]+?)\s+` + name + `\s*;|#\s*define\s+` + name + `[ \t]+([^\n]+)|-D\s*` + name + `=(\S+)`)
	all := definition.FindAllStringSubmatch(regexp.MustCompile(comment).ReplaceAllString(source, " ")+"\n"+options, 2)
	if len(all) != 1 {
		return ""
	}
	words := strings.Fields(strings.Replace(strings.Join(all[0][1:], ""), "unsigned ", "u", 1))
	if len(words) != 1 {
		return ""
	}
	return words[0]
}
