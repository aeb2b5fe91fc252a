// Package trace runs a person's program with a small library preloaded that
// records its OpenCL calls, and reads that record.
package trace

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cldoctor/probe"
	"cldoctor/probe/facts"
	"cldoctor/probe/process"
	"cldoctor/probe/worker"
)

const (
	// stuckAfter is how long a call must have lasted for Ctrl-C to mean that it hangs.
	stuckAfter = 2 * time.Second
	// TimedOut is the exit status for a program that was stopped, as timeout(1) has it.
	TimedOut = 124
)

// Start runs a program with this process's input, output and signals, and
// returns when it has ended.
func Start(options probe.ProgramRun, base map[string]string) (*facts.Run, error) {
	scratch := worker.NewSharedScratch()
	if scratch == "" {
		return nil, errors.New("there is no folder for the record of the calls: set TMPDIR to a writable one")
	}
	guard := newGuard(options.Forbidden, base)
	run := &facts.Run{Program: options.Command[0], Arguments: options.Command[1:]}
	rec, err := newRecord(scratch)
	var env map[string]string
	if err == nil {
		env, err = rec.prepare(options, base, guard)
	}
	var afterwards hindsight
	if err == nil && options.Simulator != "" {
		var finish func() *facts.Simulation
		finish, err = simulate(env, string(rec))
		if err == nil {
			defer func() { run.Simulation = afterwards.complete(finish()) }()
		}
	}

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, forwardedSignals()...)
	defer signal.Stop(signals)
	var program *process.Process
	if err == nil {
		program, err = process.Start(process.Spec{
			Command: options.Command,
			Env:     process.Environment(base, env, nil),
			Folder:  scratch,
		})
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(scratch))
	}
	defer program.Release()
	defer guard.stop(rec)

	hang, timedOut := await(program, rec, signals, guard, options.Timeout)
	status, err := program.Wait()
	switch {
	case timedOut:
		run.ExitStatus = TimedOut
		hang.Fault.Unkillable = err != nil
	case err != nil:
		return nil, fmt.Errorf("%s: %w", run.Program, err)
	case status.Signaled():
		run.ExitStatus = signalStatusBase + int(status.Signal())
		run.Signal = unix.SignalName(status.Signal())
	default:
		run.ExitStatus = status.ExitStatus()
	}
	if !timedOut && !slices.Contains(interruptSignals, run.Signal) {
		hang = nil // it ended of its own accord, or crashed
	}
	collect(run, rec, program.ID(), hang, base)
	afterwards = rec.hindsight()
	return run, nil
}

// prepare fills the folder, and returns the variables that lead a program to it.
func (r record) prepare(options probe.ProgramRun, base map[string]string, guard *guard) (map[string]string, error) {
	shim, err := installShim(string(r))
	if err != nil {
		return nil, err
	}
	preload := strings.Fields(shim + " " + options.Simulator + " " + base["LD_PRELOAD"])
	env := map[string]string{
		"CLDOCTOR_TRACE": string(r),
		"LD_PRELOAD":     strings.Join(preload, " "),
		// AddressSanitizer refuses to start unless it is loaded first.
		"ASAN_OPTIONS": "verify_asan_link_order=0:" + base["ASAN_OPTIONS"],
	}
	patterns := strings.Join(options.Variables, "=*\n") + "=*\n"
	return env, errors.Join(r.publish("variables", []byte(patterns)), r.seek(options), guard.start(r))
}

// forwardedSignals lists the signals that are sent to a program, and that it was not started ignoring.
func forwardedSignals() (signals []os.Signal) {
	const firstRealTime, lastRealTime = 35, 64 // the C library and Go keep those below
	numbers := []syscall.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM,
		unix.SIGWINCH, unix.SIGXCPU, unix.SIGPWR,
	}
	for number := syscall.Signal(firstRealTime); number <= lastRealTime; number++ {
		numbers = append(numbers, number)
	}
	for _, number := range numbers {
		if !process.WasIgnored(number) {
			signals = append(signals, number)
		}
	}
	return signals
}

// interruptSignals are those with which a person ends a program that seems stuck.
var interruptSignals = []string{"SIGINT", "SIGQUIT", "SIGTERM", "SIGKILL"}

// await returns when the program has ended, or has been killed at the timeout. hang
// is a call that had lasted long by then, and that never returned.
func await(
	program *process.Process, rec record, signals <-chan os.Signal, guard *guard, timeout time.Duration,
) (hang *facts.Failure, timedOut bool) {
	defer forward(signals, program)()
	// Each waking takes time from the program, so there are no more than what is asked for needs.
	pause, lookEvery := process.Tick, stuckAfter/4
	if guard != nil {
		pause /= 4 // a process's first launch waits for its verdict
	}
	if timeout > 0 {
		lookEvery = process.Tick
	}
	w := watch{record: rec}
	var hungFile string
	for looked := w.clock.Elapsed(); !process.Readable(program.Ending(), pause); {
		guard.answerNew(rec)
		now := w.clock.Elapsed()
		if now-looked < lookEvery {
			continue
		}
		looked = now
		hang, hungFile = w.longest()
		if hang != nil && timeout > 0 && hang.Fault.Waited >= timeout.Seconds() {
			program.Kill()
			return hang, true
		}
	}
	if hang == nil || hang.Fault.Waited < stuckAfter.Seconds() {
		return nil, false
	}
	if s, _ := readState(hungFile); s.inProgress() == "" { // the call returned after all
		return nil, false
	}
	return hang, false
}

// forward passes signals on to a program until stop is called.
func forward(signals <-chan os.Signal, program *process.Process) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case received := <-signals:
				program.Signal(received.(syscall.Signal))
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}
