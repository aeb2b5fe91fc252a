package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cldoctor/probe/cl"
)

// Runner starts workers. Every command goes through one, so its vetoes bind them all.
type Runner struct {
	Vetoes []Veto
	// Timeout bounds each call; 0 means a default that suits the call.
	Timeout time.Duration
	// SlowPlatforms, by part of their name, get a longer default.
	SlowPlatforms []string
	// Progress hears of each step before it starts.
	Progress func(subject, step string)

	mutex sync.Mutex
	err   error
}

const (
	listingDeadline = 30 * time.Second
	kernelDeadline  = 2 * time.Minute
	slowDeadline    = 10 * time.Minute
	// killGrace is how long a killed worker may take to go.
	killGrace = 3 * time.Second
)

func (r *Runner) deadline(usual time.Duration) time.Duration { return cmp.Or(r.Timeout, usual) }

// Err is the first time that cldoctor itself could not run a worker. What the
// runner has returned says nothing about the drivers then.
func (r *Runner) Err() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.err
}

func (r *Runner) fail(err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.err = cmp.Or(r.err, err)
}

// Target is a library and the environment to load it in.
type Target struct {
	Library string
	Role    cl.Role
	// Lazy tries lazy binding if immediate binding fails.
	Lazy  bool
	Set   map[string]string
	Unset []string
	// Scratch names variables to point at a private folder that is removed afterwards.
	Scratch []string
	// Links are symbolic links to put into that folder, by name.
	Links map[string]string
}

func (t Target) environment(scratch string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(t.Unset, name)
	})
	for name, value := range t.Set {
		env = append(env, name+"="+value)
	}
	if scratch != "" {
		for _, name := range t.Scratch {
			env = append(env, name+"="+scratch)
		}
		if strings.HasPrefix(scratch, os.TempDir()) { // an unusable TMPDIR is a fault to keep
			env = append(env, "TMPDIR="+scratch)
		}
	}
	return append(env, "GODEBUG=asyncpreemptoff=1") // its signals interrupt drivers' system calls
}

type process struct {
	*exec.Cmd
	toWorker, fromWorker *os.File
	output               excerpt
	exited               chan struct{}
}

func start(target Target, scratch string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		self = os.Args[0] // no /proc
	}
	p := &process{Cmd: exec.Command(self, Command), exited: make(chan struct{})}
	jobs, toWorker, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer jobs.Close()
	fromWorker, events, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, toWorker.Close())
	}
	defer events.Close()

	p.toWorker, p.fromWorker = toWorker, fromWorker
	p.Env, p.ExtraFiles = target.environment(scratch), []*os.File{jobs, events}
	p.Stdout, p.Stderr = &p.output, &p.output
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	p.WaitDelay = 200 * time.Millisecond // for a child of the driver that holds the pipes
	if err := p.Start(); err != nil {
		return nil, errors.Join(err, toWorker.Close(), fromWorker.Close())
	}
	go func() {
		_ = p.Wait() // ProcessState has what matters
		p.kill()
		close(p.exited)
	}()
	return p, nil
}

// kill ends the worker and whatever the driver started.
func (p *process) kill() { _ = syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }

// run does one job. It returns the fault that ended it early, and the driver's output.
func (r *Runner) run(ctx context.Context, target Target, j job, deadline time.Duration, handle func(event)) (*Fault, string) {
	if ctx.Err() != nil {
		return nil, ""
	}
	scratch, remove := NewScratch(target.Scratch...)
	defer remove()
	for name, to := range target.Links {
		if scratch != "" {
			_ = os.Symlink(to, scratch+"/"+name) // without it the trial fails
		}
	}
	p, err := start(target, scratch)
	if err != nil {
		r.fail(err)
		return nil, ""
	}
	defer p.toWorker.Close()
	defer p.fromWorker.Close()
	defer context.AfterFunc(ctx, func() { p.kill(); _ = p.fromWorker.Close() })()

	j.Library, j.Role, j.Lazy = target.Library, target.Role, target.Lazy
	fault, finished, silent := p.converse(j, deadline, handle)
	if silent {
		fault.Waited = deadline.Seconds()
		p.kill()
	}
	select {
	case <-p.exited:
	case <-time.After(killGrace):
		p.kill()
		fault.Waited, fault.Unkillable = deadline.Seconds(), silent
	}
	switch {
	case finished || ctx.Err() != nil:
		return nil, p.output.String()
	case !fault.Hung():
		status := p.ProcessState.Sys().(syscall.WaitStatus)
		if fault.ExitStatus = max(status.ExitStatus(), 0); status.Signaled() {
			fault.Signal = cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
		}
	}
	return &fault, p.output.String()
}

// converse relays events until the worker finishes, dies or falls silent.
func (p *process) converse(j job, deadline time.Duration, handle func(event)) (fault Fault, finished, silent bool) {
	fault.Call.Function = "start-up"
	toWorker, fromWorker := json.NewEncoder(p.toWorker), json.NewDecoder(p.fromWorker)
	_ = p.toWorker.SetDeadline(time.Now().Add(deadline))
	_ = toWorker.Encode(j) // a dead or deaf worker shows in the read below
	_ = p.toWorker.SetDeadline(time.Time{})
	for {
		_ = p.fromWorker.SetDeadline(time.Now().Add(deadline))
		var e event
		if err := fromWorker.Decode(&e); err != nil || e.Finished {
			return fault, e.Finished, errors.Is(err, os.ErrDeadlineExceeded)
		}
		if e.Call != nil {
			fault.Call = *e.Call
			continue
		}
		handle(e)
		if e.Begin != nil {
			_ = toWorker.Encode(true)
		}
	}
}
