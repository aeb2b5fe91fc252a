package cmd

/*
#cgo CFLAGS: -Wall
#include <signal.h>

// Go would print a traceback for most signals, and exit with 2.
static void die_of(int number) {
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &set, 0);
	raise(number);
}
*/
import "C"

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"cldoctor/probe/process"
)

// inheritSignals goes on ignoring what the parent ignored, which the Go runtime does not.
func inheritSignals() {
	// A reader that leaves early must not kill us before workers and temporary files are gone.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	for _, s := range []syscall.Signal{syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT} {
		if process.WasIgnored(s) {
			signal.Ignore(s)
		}
	}
}

// dieOf ends the process by a signal, so that whoever started it sees that signal.
// It returns the status that a shell would show, for where the signal is ignored.
func dieOf(s syscall.Signal) int {
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // a core of ours would replace the program's
	C.die_of(C.int(s))
	return exitSignalBase + int(s)
}

// interruption is a signal that ended a command.
type interruption syscall.Signal

func (i interruption) Error() string { return syscall.Signal(i).String() }

// interruptible gives a context that Ctrl-C cancels, so that workers are cleaned up first.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	go func() {
		caught := (<-signals).(syscall.Signal)
		cancel(interruption(caught))
	}()
	return ctx
}
