// Package crash finds where a process crashed. handler.c runs inside that process, a worker or a
// person's program, and saves addresses. This package turns them into libraries and symbols.
package crash

/*
#cgo CFLAGS: -Wall -fasynchronous-unwind-tables
#cgo LDFLAGS: -ldl
*/
import "C"

import (
	"embed"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
)

// Handler is the source of the handler, for the library that is preloaded into programs.
//
//go:embed handler.c handler.h unwind.c
var Handler embed.FS

// Variable makes a worker leave the record of its crash in a folder, whose name ends in a slash.
const Variable = "CLDOCTOR_CRASH"

// Suffix ends the name of a record, which starts with its process's number and a dash.
const Suffix = ".crash"

// Read gives the signal of a record, and the place of the crash if that is known.
// The frames of the file ours, which holds the handler, are left out.
func Read(path, ours string) (signal string, crash *facts.Crash) {
	r := readRecord(path)
	signal = unix.SignalName(r.signal)
	loaded := newProcess(r.mappings)
	stack := loaded.frames(r.stack())
	// A handler that raises a fault's signal anew would be taken for its cause.
	raisedAnew := r.raised && r.signal != unix.SIGABRT && r.interruptions < 2
	if len(stack) == 0 || (raisedAnew && stack[0].InRuntime()) {
		return signal, nil
	}
	ours, _ = filepath.EvalSymlinks(ours)
	stack = slices.DeleteFunc(stack, func(f frame) bool { return ours != "" && f.Library == ours })

	crash = &facts.Crash{
		StackOverflow: r.overflowed(),
		Loading:       slices.ContainsFunc(stack, func(f frame) bool { return slices.Contains(f.symbols, "dlopen") }),
	}
	if crash.StackOverflow {
		crash.Frames = deepest(stack)
		return signal, crash
	}
	crash.Frames, crash.Interposed = outline(stack), loaded.interposed(stack)
	if site, _ := crash.Site(); crash.Interposed == nil && site.Library != "" && !site.Program {
		crash.Interposed = loaded.shadowed(loaded.object(site.Library), r.preloaded, ours)
	}
	return signal, crash
}

// outline keeps the innermost frame of each run in one library.
func outline(stack []frame) (frames []facts.Frame) {
	const mostFrames = 12
	for i, f := range stack {
		if len(frames) < mostFrames && (i == 0 || f.Library != stack[i-1].Library) {
			frames = append(frames, f.Frame)
		}
	}
	return frames
}

// deepest names only the library with the most frames. Where exactly a stack ran out differs from run to run.
func deepest(stack []frame) []facts.Frame {
	var most []facts.Frame
	counts := map[string]int{}
	for _, f := range stack {
		counts[f.Library]++
		if !f.InRuntime() && (most == nil || counts[f.Library] > counts[most[0].Library]) {
			most = []facts.Frame{{Library: f.Library, Program: f.Program}}
		}
	}
	return most
}
