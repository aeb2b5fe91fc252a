//go:build !amd64 && !arm && !arm64

package watch

// Here nothing is watched.
var (
	registers layout
	ownCalls  map[uintptr]call
)
