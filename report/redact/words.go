package redact

import (
	"iter"
	"regexp"
	"strings"
	"sync"
)

// pattern is a regular expression that is compiled at its first use. Most reports need few of them.
type pattern func() *regexp.Regexp

func lazy(expression string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool {
	return isDigit(c) || ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
}

// lower changes only ASCII letters, so that an index into its result is one into text.
func lower(text string) string {
	lowered := []byte(text)
	for i, c := range lowered {
		if 'A' <= c && c <= 'Z' {
			lowered[i] = c - 'A' + 'a'
		}
	}
	return string(lowered)
}

// before is as much of what precedes an index as any pattern looks at.
func before(text string, i int) string { return text[max(0, i-64):i] }

// separator is what ends in a letter or digit, and yet is no part of the next word:
// a compiler's option, an escape, or a terminal's colour code.
var separator = lazy(`(?:(?:^|\W)-(?:[ILB]|isystem|include)|\\[nrt]|\\x\w\w|\\u\w{4}|%[0-9A-F]{2}|\[[\d;]*[mK])$`)

func startsWord(text string, i int) bool {
	return i == 0 || !isAlphanumeric(text[i-1]) || separator().MatchString(before(text, i))
}

func endsWord(text string, end int) bool { return end == len(text) || !isAlphanumeric(text[end]) }

// occurrences yields each index at which part stands in text.
func occurrences(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; part != ""; {
			i := strings.Index(text[from:], part)
			if i < 0 || !yield(from+i) {
				return
			}
			from += i + len(part)
		}
	}
}

// isWordAt reports whether text[start:end] is no part of a longer word.
func isWordAt(text string, start, end int) bool {
	return endsWord(text, end) && (!isAlphanumeric(text[start]) || startsWord(text, start))
}

func hasWord(text, word string) bool {
	for i := range occurrences(text, word) {
		if isWordAt(text, i, i+len(word)) {
			return true
		}
	}
	return false
}

func replaceWord(text, word, with string) string {
	edited := splicer{text: text}
	for i := range occurrences(text, word) {
		if isWordAt(text, i, i+len(word)) {
			edited.put(i, i+len(word), with)
		}
	}
	return edited.String()
}

// splicer replaces parts of a text, from its start to its end.
type splicer struct {
	text string
	head []byte
	done int
}

// put replaces text[start:end], unless that overlaps what is replaced already.
func (s *splicer) put(start, end int, with string) {
	if start >= s.done {
		s.head = append(append(s.head, s.text[s.done:start]...), with...)
		s.done = end
	}
}

func (s *splicer) String() string { return string(s.head) + s.text[s.done:] }
