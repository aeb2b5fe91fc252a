// Package buildlog reads the diagnostics in an OpenCL compiler's log.
package buildlog

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cldoctor/probe/host"
)

// Diagnostic is one error or warning.
type Diagnostic struct {
	// File is an included file, or "" for the program's own source.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Warning bool   `json:"warning,omitempty"`
	Message string `json:"message"`
	// Text is the source line that it is about.
	Text string `json:"text,omitempty"`
}

// Format gives file:line:column: error: message, with main as the source's name.
func (d Diagnostic) Format(main string) string {
	place, level := cmp.Or(d.File, main), "error"
	for _, number := range []int{d.Line, d.Column} {
		if number > 0 {
			place += fmt.Sprint(":", number)
		}
	}
	if d.Warning {
		level = "warning"
	}
	return fmt.Sprintf("%s: %s: %s", place, level, d.Message)
}

// styles are the ways in which compilers write a diagnostic. The first that fits is taken.
var styles = sync.OnceValue(func() (styles []*regexp.Regexp) {
	const level, message = `(?:fatal |catastrophic )?(?P<level>error|warning|fatal)`, `(?P<message>.+)`
	const place = `(?P<file>.*?):(?P<line>\d+):(?P<column>\d+)(?: <Spelling=.*?:\d+>)?`
	for _, style := range []string{
		// clang, and so NVIDIA, Intel, Mesa and Mali
		place + `: ` + level + `: ` + message,
		// PoCL
		level + `: ` + place + `: ` + message,
		// Vivante
		`\((?P<line>\d+):(?P<column>\d+)\) : ` + level + ` : ` + message,
		// AMD before ROCm
		`"(?P<file>[^"]*)", line (?P<line>\d+): ` + level + `: ` + message,
		// VC4C
		`(?:Linker|Scanner|Parser|Instruction Mapping|Normalizer|Optimizer|` +
			`Label/Register Mapping|Code Generation): ` + message,
		// no place, or none in the source
		`(?:ptxas [^:]*?|<[^>]*>:(?:\d+:)* )?(?i:` + level + `) *: ` + message,
	} {
		styles = append(styles, regexp.MustCompile("^"+style+"$"))
	}
	return styles
})

// driversOwnNames are what compilers call the source that they were handed.
var driversOwnNames = []string{
	"<*>", "[0-9]", "[0-9][0-9]*[0-9]", "[0-9][0-9]", "input.cl", "program.cl", "tempfile*", "CompileSource",
	"OCL*.cl", "BC-src-code", "vc4c-*", ".",
}

var (
	// relayed is what VC4C puts before clang's first line, and before each entry of its own log.
	relayed = regexp.MustCompile(`^(Pre-compilation: Error in precompilation: |` +
		`\[[EW]\] \w{3} \w{3} [ \d:]{11} \d{4}: )`)
	// frame is a line of one of VC4C's backtraces.
	frame = regexp.MustCompile(`(?m)^.*\[E\] .* \(\d+\) .*\[0x[0-9a-f]+\].*\n?`)
)

// unusedInclude is how ROCm's linking step complains of every -I, cldoctor's own included.
const unusedInclude = "argument unused during compilation: '-I"

// Tidy removes the backtraces that VC4C logs for an ordinary error in a kernel.
func Tidy(log string) string {
	if !strings.Contains(log, "[E] ") {
		return log
	}
	return frame.ReplaceAllString(log, "")
}

// Parse lists a log's diagnostics, each once. It takes their lines from source,
// and from included files, whose relative names start at folder.
func Parse(log, source, folder string) []Diagnostic {
	var found []Diagnostic
	files := map[string][]string{"": sourceLines(source)}
	for line := range strings.Lines(log) {
		d, ok := parseLine(relayed.ReplaceAllString(strings.TrimSpace(line), ""))
		if !ok || strings.HasPrefix(d.Message, unusedInclude) {
			continue
		}
		if d.File != "" && !filepath.IsAbs(d.File) {
			d.File = filepath.Join(folder, d.File)
		}
		if _, read := files[d.File]; !read {
			data, _ := host.Root("").Bytes(d.File) // without it the message still stands
			files[d.File] = sourceLines(string(data))
		}
		if lines := files[d.File]; d.Line > 0 && d.Line <= len(lines) {
			const longest = 400 // generated kernels can be one line
			text := lines[d.Line-1]
			d.Text = strings.ToValidUTF8(text[:min(len(text), longest)], "?")
		}
		if !slices.Contains(found, d) {
			found = append(found, d)
		}
	}
	// A closing "error: compilation failed" adds nothing to errors that have a place.
	if slices.ContainsFunc(found, func(d Diagnostic) bool { return d.Line > 0 && !d.Warning }) {
		found = slices.DeleteFunc(found, func(d Diagnostic) bool { return d.Line == 0 })
	}
	return found
}

func sourceLines(source string) []string {
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source), "\n")
}

func parseLine(line string) (Diagnostic, bool) {
	for _, style := range styles() {
		match := style.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		field := func(name string) string {
			if i := style.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		d := Diagnostic{File: field("file"), Message: field("message")}
		d.Warning = strings.EqualFold(field("level"), "warning")
		d.Line, _ = strconv.Atoi(field("line"))
		d.Column, _ = strconv.Atoi(field("column"))
		if d.File == "<built-in>" || d.File == "<command line>" {
			d.Line, d.Column = 0, 0
		}
		if host.Matches(filepath.Base(d.File), driversOwnNames...) {
			d.File = ""
		}
		return d, true
	}
	return Diagnostic{}, false
}
