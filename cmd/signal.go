package cmd

/*
#cgo CFLAGS: -Wall
#include <signal.h>

static sigset_t inherited;

// It runs before Go's runtime, which replaces most of what a parent had set.
__attribute__((constructor)) static void note_ignored(void) {
	struct sigaction action;
	for (int number = 1; number < SIGSYS; number++)
		if (sigaction(number, 0, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&inherited, number);
}

static int was_ignored(int number) { return sigismember(&inherited, number); }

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
)

// inheritSignals goes on ignoring what the parent ignored, so that a program under `run` does too.
func inheritSignals() {
	// A reader that leaves early must not kill us before workers and temporary files are gone.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	for _, s := range []syscall.Signal{syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE, syscall.SIGALRM, syscall.SIGTERM, syscall.SIGXFSZ} {
		if C.was_ignored(C.int(s)) == 1 {
			signal.Ignore(s)
		}
	}
}

// dieOf ends the process by a signal, so that whoever started it sees that signal.
// It returns the status that a shell would show, for where the signal is ignored.
func dieOf(s syscall.Signal) int {
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // a core of ours would replace the program's
	C.die_of(C.int(s))
	return 128 + int(s)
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
	go func() { cancel(interruption((<-signals).(syscall.Signal))) }()
	return ctx
}
