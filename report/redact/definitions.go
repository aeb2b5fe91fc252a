package redact

import (
	"iter"
	"slices"
	"strings"
)

const hiddenValue = "..."

// definitions hides the values of -D options, which can be keys or a person's unpublished work.
type definitions struct {
	// macros are those whose values go.
	macros []string
	// values are those values, and the words in them. quoted are the ones that a compiler was seen to quote.
	values, quoted []string
}

// definition is one -D option: a macro, and where its value is in the text.
type definition struct {
	macro      string
	start, end int
}

var (
	definitionHead = lazy(`(?:^|[^\w-])(?:-D|--define-macro[= ])\s*\\?["']?(\w+)(?:\([^)]*\))?=`)
	// plainValue ends at a blank that is neither quoted nor escaped.
	plainValue = lazy(`^(?:\\?"[^"\n]*"|'[^'\n]*'|\\.|[^\s"']|["'][^\s"'])+`)
	// quotedValue is inside quotes that opened before the macro. They may also hold further options.
	quotedValue = lazy(`^(?:\\?"[^"\s]+"|[^\s"']| +[^\s"'-])+`)
	wordPattern = lazy(`\w+`)
	// commonValue is a word of OpenCL C, which a log has for other reasons.
	commonValue = lazy(`^(?:u?(?:char|short|int|long)|half|float|double|bool|void|true|false|global|local)\d*$`)
)

func definitionsIn(text string) iter.Seq[definition] {
	return func(yield func(definition) bool) {
		if !strings.Contains(text, "-D") && !strings.Contains(text, "--define-macro") {
			return
		}
		for _, head := range definitionHead().FindAllStringSubmatchIndex(text, -1) {
			value := plainValue
			if strings.ContainsAny(text[head[0]:head[1]], `"'`) {
				value = quotedValue
			}
			start := head[1]
			end := start + len(value().FindString(text[start:]))
			if end > start && !yield(definition{text[head[2]:head[3]], start, end}) {
				return
			}
		}
	}
}

// newDefinitions hides those in the given options.
func newDefinitions(options []string) *definitions {
	const shortest = 4 // shorter values would match by chance
	d := &definitions{}
	for _, text := range options {
		for found := range definitionsIn(text) {
			d.macros = append(d.macros, found.macro)
			value := strings.Trim(text[found.start:found.end], `\"'`)
			d.values = append(append(d.values, value), wordPattern().FindAllString(value, -1)...)
		}
	}
	d.values = slices.DeleteFunc(d.values, func(value string) bool {
		return len(value) < shortest || commonValue().MatchString(value)
	})
	return d
}

// hide hides the values in options.
func (d *definitions) hide(text string) string {
	edited := splicer{text: text}
	for found := range definitionsIn(text) {
		if slices.Contains(d.macros, found.macro) {
			edited.put(found.start, found.end, hiddenValue)
		}
	}
	return edited.String()
}

// hideQuoted hides the values where a compiler quotes them, and where a finding then quotes the
// compiler. It must be given the facts before the findings.
func (d *definitions) hideQuoted(f field, text string) string {
	switch f.key {
	case "log", "output", "message":
		text = d.hide(text)
		for _, value := range d.values {
			if hasWord(text, value) && !slices.Contains(d.quoted, value) {
				d.quoted = append(d.quoted, value)
			}
		}
	case "evidence", "title", "detail":
		text = d.hide(text)
	default:
		return text
	}
	for _, value := range d.values {
		if slices.Contains(d.quoted, value) {
			text = replaceWord(text, value, hiddenValue)
		}
	}
	return text
}
