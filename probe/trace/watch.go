package trace

import (
	"time"

	"cldoctor/probe/cl"
	"cldoctor/probe/worker"
)

// watch finds calls that do not return, by looking at the record now and then.
type watch struct {
	record record
	since  map[pendingCall]time.Time
}

type pendingCall struct {
	file          string
	thread, calls int
}

// longest returns the call that has been in progress for longest, and its process.
func (w *watch) longest(now time.Time) (hang *Failure, pid int) {
	pending := map[pendingCall]time.Time{}
	for _, file := range w.record.files(".state") {
		if !alive(pidOf(file)) {
			continue
		}
		s, _ := readState(file)
		for i, thread := range s.Thread {
			if thread.Function[0] == 0 {
				continue
			}
			call := pendingCall{file, i, int(thread.Calls)}
			if pending[call] = w.since[call]; pending[call].IsZero() {
				pending[call] = now
			}
			waited := now.Sub(pending[call]).Round(pollInterval).Seconds()
			if waited > 0 && (hang == nil || waited > hang.Fault.Waited) {
				hang, pid = new(s.fault(file, worker.Fault{Call: cl.Call{Function: text(thread.Function[:])}, Waited: waited})), pidOf(file)
			}
		}
	}
	w.since = pending
	return hang, pid
}
