// Package watch follows the system calls of a process and of all that it starts, as strace
// does, and keeps the files that they used and the calls that failed.
//
// It uses only what ptrace has had since Linux 3.0.
package watch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
)

// Watcher follows one process.
type Watcher struct {
	pid     int
	threads map[int]*thread
	done    chan struct{}
	log     log
}

// Attach starts to watch a descendant of ours, until it ends.
func Attach(pid int) (*Watcher, error) {
	if registers.count == 0 {
		return nil, errors.New("cldoctor cannot read the system calls of " + runtime.GOARCH)
	}
	w := &Watcher{pid: pid, threads: map[int]*thread{}, done: make(chan struct{})}
	attached := make(chan error)
	go onOwnThread(func() {
		defer close(w.done)
		err := w.attach()
		attached <- err
		if err == nil {
			w.follow()
		}
	})
	if err := <-attached; err != nil {
		return nil, fmt.Errorf("ptrace gives %q, as under an emulator, a debugger or a sandbox", err.Error())
	}
	return w, nil
}

// onOwnThread does work on a thread that ends with it. A tracer is a thread, and
// its end lets go of all that it still traces.
func onOwnThread(work func()) {
	runtime.LockOSThread()
	if unix.Gettid() != os.Getpid() {
		work()
		return
	}
	// Go never ends the main thread, so hold that one until another has been taken.
	defer runtime.UnlockOSThread()
	taken := make(chan struct{})
	go onOwnThread(func() {
		close(taken)
		work()
	})
	<-taken
}

// Advance says that the process has got further, so that it has not given up at anything before.
func (w *Watcher) Advance() { w.log.stage.Add(1) }

// Seen gives the files that were used and the calls that failed, once the process has ended or was killed.
func (w *Watcher) Seen() (used []string, refusals []facts.Refusal) {
	select {
	case <-w.done:
		return w.log.result()
	case <-time.After(time.Second): // it is stuck inside the kernel
		return nil, nil
	}
}

func (w *Watcher) attach() error {
	const options = unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK |
		unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC
	if err := unix.PtraceAttach(w.pid); err != nil {
		return err
	}
	if _, _, err := wait(w.pid); err != nil {
		return err
	}
	w.threads[w.pid] = &thread{id: w.pid}
	// It is resumed in any case, so that it does not stay stopped.
	return errors.Join(unix.PtraceSetOptions(w.pid, options), unix.PtraceSyscall(w.pid, 0))
}

func wait(pid int) (id int, status unix.WaitStatus, err error) {
	for {
		id, err = unix.Wait4(pid, &status, unix.WALL|unix.WNOTHREAD, nil)
		if !errors.Is(err, unix.EINTR) {
			return id, status, err
		}
	}
}

func (w *Watcher) follow() {
	for {
		id, status, err := wait(-1)
		switch {
		case err != nil || (id == w.pid && !status.Stopped()):
			return
		case status.Stopped():
			w.resume(id, status)
		default:
			delete(w.threads, id)
		}
	}
}

// resume notes why a thread has stopped, and lets it go on. Errors mean that it was killed meanwhile.
func (w *Watcher) resume(id int, status unix.WaitStatus) {
	const atSystemCall = unix.SIGTRAP | 0x80
	t, known := w.threads[id]
	signal := 0
	switch {
	case !known: // a new one starts with a SIGSTOP that is only for us
		w.threads[id] = &thread{id: id}
	case status.StopSignal() == atSystemCall && t.inCall:
		w.leave(t)
	case status.StopSignal() == atSystemCall:
		t.enter()
		if t.startsPrivileged() {
			delete(w.threads, id)
			_ = unix.PtraceDetach(id)
			return
		}
	case status.TrapCause() == unix.PTRACE_EVENT_EXEC:
		// A thread that starts a program takes the number of its process's first.
		former, _ := unix.PtraceGetEventMsg(id)
		if starter := w.threads[int(former)]; starter != nil {
			starter.id, w.threads[id] = id, starter
		}
	case status.TrapCause() <= 0:
		signal = int(status.StopSignal())
	}
	_ = unix.PtraceSyscall(id, signal)
}

func (w *Watcher) leave(t *thread) {
	e, matters := t.leave()
	if !matters {
		return
	}
	if program := t.link("exe"); e.errno != 0 && program != (&thread{id: w.pid}).link("exe") {
		e.program = program
	}
	w.log.add(e)
}
