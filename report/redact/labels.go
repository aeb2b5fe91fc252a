package redact

import (
	"fmt"
	"slices"
	"strings"
)

const labelPrefix = "redacted-"

var labelPattern = lazy(labelPrefix + `[a-z]+-\d+`)

func isLabel(text string) bool { return strings.HasPrefix(text, labelPrefix) }

// labels gives out names such as redacted-uuid-1. Equal values get equal labels.
type labels struct {
	byValue map[string]string
	taken   map[string]bool
	// known are the values to replace wherever they stand, the longest first.
	known []replacement
}

type replacement struct {
	text, with string
}

func newLabels() *labels { return &labels{byValue: map[string]string{}, taken: map[string]bool{}} }

// reserve keeps the labels of an earlier redaction from being given to other values.
func (l *labels) reserve(_ field, text string) {
	if strings.Contains(text, labelPrefix) {
		for _, label := range labelPattern().FindAllString(text, -1) {
			l.taken[label] = true
		}
	}
}

func (l *labels) of(kind, value string) string {
	if kind == "uuid" { // tools spell one UUID in several ways
		value = lower(strings.ReplaceAll(value, "-", ""))
	}
	key := kind + " " + value
	for n := 1; l.byValue[key] == ""; n++ {
		if label := fmt.Sprintf("%s%s-%d", labelPrefix, kind, n); !l.taken[label] {
			l.byValue[key], l.taken[label] = label, true
		}
	}
	return l.byValue[key]
}

// hide gives a value's label, and has the value replaced wherever else it stands.
func (l *labels) hide(kind, value string) string {
	label := l.of(kind, value)
	l.remember(value, label)
	return label
}

func (l *labels) remember(text, with string) {
	const shortest = 4 // shorter values would match by chance
	isKnown := slices.ContainsFunc(l.known, func(r replacement) bool { return r.text == text })
	if isKnown || text == with || len(text) < shortest {
		return
	}
	l.known = append(l.known, replacement{text, with})
	slices.SortStableFunc(l.known, longestFirst)
}

func longestFirst(a, b replacement) int { return len(b.text) - len(a.text) }

func (l *labels) replaceKnown(text string) string {
	const unmistakable = 16 // so long a value is the same one even after "0x"
	for _, r := range l.known {
		if len(r.text) >= unmistakable {
			text = strings.ReplaceAll(text, r.text, r.with)
		} else {
			text = replaceWord(text, r.text, r.with)
		}
	}
	return text
}
