package trace

import (
	"time"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/process"
)

// watch finds calls that do not return, by looking at the record now and then.
type watch struct {
	record record
	clock  process.Stopwatch
	since  map[pendingCall]time.Duration
}

// pendingCall identifies a call by its process's file, its thread, and that thread's count of calls.
type pendingCall struct {
	file          string
	thread, calls int
}

// longest returns the call that has been in progress for longest and its process's file, or nil.
func (w *watch) longest() (hang *facts.Failure, hungFile string) {
	now := w.clock.Elapsed()
	pending := map[pendingCall]time.Duration{}
	for _, file := range w.record.files(".state") {
		if !stillRunning(file) {
			continue
		}
		s, _ := readState(file)
		for i, thread := range s.Thread {
			if thread.Function[0] == 0 {
				continue
			}
			call := pendingCall{file: file, thread: i, calls: int(thread.Calls)}
			start, seen := w.since[call]
			if !seen {
				start = now
			}
			pending[call] = start
			waited := (now - start).Truncate(process.Tick).Seconds()
			if waited > 0 && (hang == nil || waited > hang.Fault.Waited) {
				fault := facts.Fault{Call: cl.Call{Function: text(thread.Function[:])}, Waited: waited}
				hang, hungFile = new(s.fault(file, fault)), file
			}
		}
	}
	w.since = pending
	return hang, hungFile
}
