// Package worker runs driver code in child processes, under deadlines, so that
// no driver can crash or hang cldoctor.
//
// A worker is a plain C program that makes the calls which this package sends it,
// one at a time. So the call that it died in is always known.
package worker

/*
#cgo CFLAGS: -Wall
#cgo LDFLAGS: -ldl
#include "server.h"
*/
import "C"

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/process"
)

// worker is a running worker. It is a cl.Process.
type worker struct {
	ctx     context.Context // a worker lives for one job
	process *process.Process
	scratch string
	// deadline is how long a call may take.
	deadline func(cl.Call) time.Duration
	// announced, if set, hears of each call.
	announced func(cl.Call)

	calls         int
	output, noted stream
	printed       excerpt
	notes         bytes.Buffer

	call  cl.Call
	clock process.Stopwatch
	// err is why it is dead: a *Fault, or else something that is no driver's doing.
	err error
}

// stream is a pipe from the worker, and where its bytes go.
type stream struct {
	fd int
	to io.Writer
}

// drain reads what is there, and closes the pipe at its end.
func (s *stream) drain() {
	var buffer [16 << 10]byte
	for range 8 { // more than a pipe holds; a driver can print without end
		n, err := unix.Read(s.fd, buffer[:])
		if n == 0 && err == nil {
			s.close()
		}
		if n <= 0 {
			return
		}
		_, _ = s.to.Write(buffer[:n]) // into memory
	}
}

func (s *stream) close() {
	_ = unix.Close(s.fd)
	s.fd = -1 // which poll passes over
}

// start starts a worker. scratch is a folder to remove when it has gone, or "".
func start(ctx context.Context, env []string, scratch string) (*worker, error) {
	var output, notes [2]int
	devNull, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: os.DevNull, Err: err}
	}
	defer unix.Close(devNull)
	calls, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	err = cmp.Or(err, unix.Pipe2(output[:], unix.O_CLOEXEC), unix.Pipe2(notes[:], unix.O_CLOEXEC))
	if err != nil {
		return nil, err // no need to close anything, since the command ends
	}
	for _, ends := range [][2]int{calls, output, notes} {
		_ = unix.SetNonblock(ends[0], true) // cannot fail on an open descriptor
		defer unix.Close(ends[1])
	}

	w := &worker{ctx: ctx, scratch: scratch, calls: calls[0], call: cl.Call{Function: "start-up"}}
	w.output = stream{fd: output[0], to: &w.printed}
	w.noted = stream{fd: notes[0], to: &w.notes}
	w.process, err = process.Start(process.Spec{
		Command: []string{process.Self(), "worker"},
		Env:     append(env, C.WORKER_VARIABLE+"=1"),
		Folder:  scratch,
		Files:   []int{0: devNull, 1: output[1], 2: output[1], C.CALLS_FD: calls[1], C.NOTES_FD: notes[1]},
	})
	return w, err
}

func (w *worker) Err() error { return w.err }

func (w *worker) Announce(call cl.Call) {
	if w.err == nil {
		w.call = call
	}
	if w.err == nil && w.announced != nil {
		w.announced(call)
	}
}

func (w *worker) Invoke(function uintptr, bitfield int, args ...cl.Argument) (result uintptr) {
	request := C.struct_request{function: C.uintptr_t(function), bitfield: C.uintptr_t(bitfield)}
	for i, arg := range args {
		request.value[i], request.size[i] = C.uintptr_t(arg.Word), C.uintptr_t(len(arg.Memory))
		if arg.Out {
			request.outputs |= 1 << i
		}
	}
	w.clock = process.Stopwatch{}
	w.transfer(bytesOf(&request), unix.POLLOUT)
	for _, arg := range args {
		w.transfer(arg.Memory, unix.POLLOUT)
	}
	w.transfer(bytesOf(&result), unix.POLLIN)
	for _, arg := range args {
		if arg.Out {
			w.transfer(arg.Memory, unix.POLLIN)
		}
	}
	return result
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// transfer sends data or fills it, as direction says, unless the worker is dead.
func (w *worker) transfer(data []byte, direction int16) {
	for len(data) > 0 && w.err == nil {
		var n int
		var err error
		if direction == unix.POLLOUT {
			n, err = unix.SendmsgN(w.calls, data, nil, nil, unix.MSG_NOSIGNAL)
		} else {
			n, err = unix.Read(w.calls, data)
		}
		switch {
		case n > 0:
			data = data[n:]
		case errors.Is(err, unix.EAGAIN):
			w.await(unix.PollFd{Fd: int32(w.calls), Events: direction})
		default: // the socket is closed, so wait for the worker's end
			w.await(unix.PollFd{Fd: -1})
		}
	}
}

// await returns when the socket is ready, or when the worker is dead and err says why.
func (w *worker) await(socket unix.PollFd) {
	readable := func(fd int) unix.PollFd { return unix.PollFd{Fd: int32(fd), Events: unix.POLLIN} }
	for w.err == nil {
		waited := w.clock.Elapsed()
		ready := []unix.PollFd{socket, readable(w.process.Ending()), readable(w.output.fd), readable(w.noted.fd)}
		_, _ = unix.Poll(ready, int(process.Tick.Milliseconds())) // after a signal nothing is ready
		socketReady := ready[0].Revents != 0
		ended := ready[1].Revents != 0
		pipeReady := ready[2].Revents != 0 || ready[3].Revents != 0
		if pipeReady {
			w.output.drain()
			w.noted.drain()
		}
		switch {
		case w.ctx.Err() != nil:
			w.process.Kill()
			w.err = context.Cause(w.ctx)
		case socketReady:
			return
		case ended:
			w.err = w.exitCause()
		case waited >= w.deadline(w.call):
			w.process.Kill()
			_, err := w.process.Wait()
			w.err = &facts.Fault{
				Call:       w.call,
				Waited:     w.deadline(w.call).Seconds(),
				Unkillable: errors.Is(err, process.ErrUnkillable),
			}
		}
	}
}

// errExited is the end of a worker that was asked to exit, and did.
var errExited = errors.New("the worker has exited")

func (w *worker) exitCause() error {
	status, err := w.process.Wait()
	switch {
	case err != nil:
		return err
	case status.Signaled():
		signal := cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
		return &facts.Fault{Call: w.call, Signal: signal, Crash: readCrash(w.scratch, signal)}
	case w.call.Function == cl.Exiting && status.ExitStatus() == 0:
		return errExited
	}
	return &facts.Fault{Call: w.call, ExitStatus: status.ExitStatus()}
}

// end lets a live worker exit, and removes all that it leaves.
func (w *worker) end() {
	cl.Exit(w)
	w.process.Release()
	for _, s := range []*stream{&w.output, &w.noted} {
		s.drain()
		s.close()
	}
	_ = unix.Close(w.calls)

	// After a proper exit, a file with contents is one that the driver meant to keep.
	for path := range strings.SplitSeq(w.notes.String(), "\x00") {
		info, err := os.Lstat(path)
		if err == nil && filepath.IsAbs(path) && (info.Size() == 0 || !errors.Is(w.err, errExited)) {
			_ = os.Remove(path)
		}
	}
}
