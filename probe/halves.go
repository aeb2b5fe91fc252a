package probe

import "slices"

// fewest narrows down, by halves, changes that suffice together. Those that it
// returns suffice too, and do not without any one of them. It prefers the earlier ones.
func fewest[T comparable](changes []T, suffice func([]T) bool) []T {
	var drop func(group []T)
	drop = func(group []T) {
		rest := without(changes, group)
		switch {
		case len(rest) > 0 && suffice(rest):
			changes = rest
		case len(group) > 1:
			drop(group[len(group)/2:])
			drop(group[:len(group)/2])
		}
	}
	// One change can depend on another, so this goes on until none is dropped.
	for before := 0; before != len(changes); {
		before = len(changes)
		drop(changes)
	}
	return changes
}

func without[T comparable](all, unwanted []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(unwanted, item) })
}
