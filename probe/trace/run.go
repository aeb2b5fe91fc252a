package trace

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cldoctor/probe/host"
	"cldoctor/probe/library"
	"cldoctor/probe/worker"
)

const (
	pollInterval = 250 * time.Millisecond
	// stuckAfter is how long a call must have lasted for Ctrl-C to mean that it hangs.
	stuckAfter = 2 * time.Second
	// TimedOut is the exit status for a program that was stopped, as timeout(1) has it.
	TimedOut = 124
)

// Options says how to run a program.
type Options struct {
	Command []string
	// Timeout bounds each OpenCL call; 0 is no bound.
	Timeout time.Duration
	// Simulator is Oclgrind's runtime, to take the place of the real drivers.
	Simulator string
}

// Start runs a program with this process's input, output and signals, and
// returns when it has ended.
func Start(options Options) (*Run, error) {
	folder, remove := worker.NewScratch()
	defer remove()
	if folder == "" {
		return nil, errors.New("there is no folder for the record of the calls: set TMPDIR to a writable one")
	}
	shim, err := installShim(folder)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(options.Command[0], options.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	preload := strings.Join(strings.Fields(shim+" "+options.Simulator+" "+os.Getenv("LD_PRELOAD")), " ")
	// AddressSanitizer refuses to start unless it is loaded first.
	cmd.Env = append(os.Environ(), "CLDOCTOR_TRACE="+folder, "LD_PRELOAD="+preload, "ASAN_OPTIONS=verify_asan_link_order=0:"+os.Getenv("ASAN_OPTIONS"))
	run := &Run{Program: options.Command[0], Arguments: options.Command[1:]}
	if options.Simulator != "" {
		finish, err := simulate(cmd, folder)
		if err != nil {
			return nil, err
		}
		defer func() { run.Simulation = finish() }()
	}

	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2} {
		if !signal.Ignored(s) { // nohup must reach the program
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return nil, &StartError{err}
	}
	hang := run.await(cmd, &watch{record: record(folder)}, signals, options.Timeout)
	run.collect(record(folder), cmd, hang)
	return run, nil
}

// StartError is a program that could not be started.
type StartError struct{ error }

func (e *StartError) Unwrap() error { return e.error }

func alive(pid int) bool { return pid > 0 && unix.Kill(pid, 0) == nil }

// fromTerminal reports whether the program has had the signal too, from the keyboard.
func fromTerminal(s os.Signal) bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return (s == unix.SIGINT || s == unix.SIGQUIT) && err == nil && foreground == unix.Getpgrp()
}

// await waits for the program to end, and returns the call that it hung in, if any.
func (r *Run) await(cmd *exec.Cmd, w *watch, signals <-chan os.Signal, timeout time.Duration) (hang *Failure) {
	ended := make(chan *os.ProcessState, 1)
	go func() { _ = cmd.Wait(); ended <- cmd.ProcessState }()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var interrupted time.Time
	var unkillable <-chan time.Time
	for {
		select {
		case state := <-ended:
			status := state.Sys().(syscall.WaitStatus)
			if unkillable != nil {
				return hang
			}
			if r.ExitStatus = status.ExitStatus(); status.Signaled() {
				r.ExitStatus, r.Signal = 128+int(status.Signal()), unix.SignalName(status.Signal())
			}
			return hang
		case <-unkillable:
			hang.Fault.Unkillable = true
			return hang
		case s := <-signals:
			if call, _ := w.longest(time.Now()); (s == unix.SIGINT || s == unix.SIGTERM) && call != nil && call.Fault.Waited >= stuckAfter.Seconds() {
				hang, interrupted = call, time.Now()
			}
			if !fromTerminal(s) {
				_ = cmd.Process.Signal(s) // it may have just ended
			}
		case now := <-ticker.C:
			call, pid := w.longest(now)
			if call == nil || hang != nil && call.Fault.Waited < hang.Fault.Waited {
				if unkillable == nil && alive(cmd.Process.Pid) && now.Sub(interrupted) > stuckAfter {
					hang = nil // the call returned after all, and the program goes on
				}
				continue
			}
			// A program such as Python cannot act on Ctrl-C until the call returns.
			deaf := hang != nil && now.Sub(interrupted) > stuckAfter
			if unkillable == nil && (deaf || timeout > 0 && call.Fault.Waited >= timeout.Seconds()) {
				hang, unkillable, r.ExitStatus = call, time.After(3*time.Second), TimedOut
				_ = unix.Kill(pid, unix.SIGKILL)
				_ = cmd.Process.Kill()
			}
		}
	}
}

var crashSignals = []string{"SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE", "SIGTRAP"}

func (r *Run) collect(rec record, cmd *exec.Cmd, hang *Failure) {
	for _, file := range rec.files(".failure") {
		r.Failures = append(r.Failures, readFailure(file))
	}
	for _, file := range rec.files(".state") {
		s, _ := readState(file)
		r.Library = cmp.Or(r.Library, text(s.Library[:]))
		r.Contexts, r.Launches = r.Contexts+int(s.Contexts), r.Launches+int(s.Launches)

		// A shell reports its child's signal as 128 and its number.
		fault := worker.Fault{Signal: unix.SignalName(syscall.Signal(max(r.ExitStatus-128, 0)))}
		fault.Call.Function = s.inProgress()
		crashed := slices.Contains(crashSignals, fault.Signal)
		switch {
		case hang != nil || alive(pidOf(file)):
		case crashed && (fault.Call.Function != "" || pidOf(file) == cmd.Process.Pid):
			r.Failures = append(r.Failures, s.fault(file, fault))
		case fault.Signal != "" || fault.Call.Function == "":
		case pidOf(file) == cmd.Process.Pid && s.Threads == 1: // no other thread can have called exit
			fault.ExitStatus = r.ExitStatus
			r.Failures = append(r.Failures, s.fault(file, fault))
		case pidOf(file) != cmd.Process.Pid && (r.ExitStatus != 0 || s.Threads == 1 || s.Forked != 0 && s.Contexts == 0):
			fault.Vanished = true
			r.Failures = append(r.Failures, s.fault(file, fault))
		}
	}
	if hang != nil {
		r.Failures = append(r.Failures, *hang)
	}
	slices.SortStableFunc(r.Failures, func(a, b Failure) int { return cmp.Compare(a.time, b.time) })
	if len(rec.files(".mark")) == 0 {
		r.Unseen = whyUnseen(cmd.Path)
	}
}

func whyUnseen(program string) string {
	self, _ := os.Executable()
	ours, _ := library.ArchOf("", self)
	theirs, defect := library.ArchOf("", program)
	info, err := os.Stat(program)
	_, noCapabilities := unix.Getxattr(program, "security.capability", nil)
	switch {
	case err == nil && info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0 || noCapabilities == nil:
		return "it is setuid, setgid or has file capabilities, so the dynamic linker ignores LD_PRELOAD"
	case defect == "" && (theirs.Machine != ours.Machine || theirs.Class != ours.Class):
		return "it is " + theirs.String() + " and this cldoctor is " + ours.String()
	case defect == "" && library.Interpreter(host.Root(""), program) == "":
		return "it is linked statically"
	}
	return "it ended before its libraries were loaded, or it runs in a sandbox"
}
