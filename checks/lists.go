package checks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Filter returns the items that keep accepts.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Map returns what convert makes of each item.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// First returns the first item that accept takes.
func First[T any](items []T, accept func(T) bool) (first T, found bool) {
	if i := slices.IndexFunc(items, accept); i >= 0 {
		return items[i], true
	}
	return first, false
}

// Release is a version's numbers, which slices.Compare orders.
func Release(version string) []int {
	return Map(strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' }), func(digits string) int {
		n, _ := strconv.Atoi(digits)
		return n
	})
}

// Before reports whether a version is known, and older than the given one.
func Before(version string, than ...int) bool {
	return len(Release(version)) > 0 && slices.Compare(Release(version), than) < 0
}

// Some lists the first few items and counts the rest.
func Some(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Count is a number with its noun.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Indent sets quoted output off from the evidence around it.
func Indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }
