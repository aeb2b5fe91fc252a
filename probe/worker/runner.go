package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/crash"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/process"
)

// Runner starts workers. Every command goes through one, so its vetoes bind them all.
type Runner struct {
	*probe.Settings
	// Env is the environment that each worker starts from.
	Env map[string]string

	mutex sync.Mutex
	err   error
}

func (r *Runner) compilerOf(platform cl.Properties) probe.Compiler {
	for _, compiler := range r.Compilers {
		if strings.Contains(platform.Name(), compiler.Platform) {
			return compiler
		}
	}
	return probe.Compiler{}
}

const (
	listingDeadline = 30 * time.Second
	kernelDeadline  = 2 * time.Minute
	slowDeadline    = 10 * time.Minute
)

func (r *Runner) listingDeadline(cl.Call) time.Duration { return cmp.Or(r.Timeout, listingDeadline) }

func (r *Runner) kernelDeadline(platform cl.Properties) time.Duration {
	if r.compilerOf(platform).Slow {
		return cmp.Or(r.Timeout, slowDeadline)
	}
	return cmp.Or(r.Timeout, kernelDeadline)
}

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

// prepare fills a worker's scratch folder, and returns its environment.
func (r *Runner) prepare(load probe.Load, scratch string) ([]string, error) {
	set, unset := map[string]string{}, load.Unset
	maps.Copy(set, load.Set)
	if scratch == "" {
		if load.Drivers != nil {
			return nil, errors.New("there is no folder to try a remedy in: set TMPDIR to a writable one")
		}
		return process.Environment(r.Env, set, unset), nil
	}
	if load.PlaceCrash {
		set[crash.Variable] = scratch + "/"
	}
	for _, name := range load.Scratch {
		set[name] = scratch
	}
	if strings.HasPrefix(scratch, os.TempDir()) { // otherwise TMPDIR is unusable, and the driver must meet that fault
		set["TMPDIR"] = scratch
	}
	var failures []error
	for name, to := range load.Links {
		failures = append(failures, os.Symlink(to, scratch+"/"+name))
	}
	if load.Drivers != nil {
		folder := scratch + "/vendors/" // old loaders need the slash
		set["OCL_ICD_VENDORS"] = folder
		unset = append(slices.Clone(unset), "OCL_ICD_FILENAMES")
		failures = append(failures, os.Mkdir(folder, 0o700))
		for i, driver := range load.Drivers {
			failures = append(failures, os.WriteFile(fmt.Sprint(folder, i, ".icd"), []byte(driver+"\n"), 0o600))
		}
	}
	return process.Environment(r.Env, set, unset), errors.Join(failures...)
}

// borrowedVariables lists the variables that would have root's drivers write into a
// user's folders, as they do under `sudo -E`.
func (r *Runner) borrowedVariables() []string {
	return slices.DeleteFunc(append([]string{"HOME"}, r.CacheVariables...), func(name string) bool {
		return !host.Borrowed(r.Env[name])
	})
}

// run does a job in a new worker, and lets that exit. It returns the fault that
// ended the worker, if any, and the driver's output.
func (r *Runner) run(
	ctx context.Context, load probe.Load, deadline func(cl.Call) time.Duration, job func(cl.Process),
) (*facts.Fault, string) {
	stopped := ctx.Err() != nil || r.Err() != nil
	if stopped {
		return nil, ""
	}
	load.Scratch = slices.Concat(load.Scratch, r.borrowedVariables())
	scratch := NewScratch(load.Scratch...)
	env, err := r.prepare(load, scratch)
	var w *worker
	if err == nil {
		w, err = start(ctx, env, scratch)
	}
	if err != nil {
		r.fail(errors.Join(startError(err), os.RemoveAll(scratch)))
		return nil, ""
	}
	w.deadline = deadline
	if load.Observed != nil {
		finish := w.observe(load.Observed, env, scratch)
		defer finish()
	}
	job(w)
	w.end()

	fault, isFault := errors.AsType[*facts.Fault](w.err)
	if !isFault && !errors.Is(w.err, errExited) && ctx.Err() == nil {
		r.fail(startError(w.err))
	}
	return fault, w.printed.String()
}

func startError(err error) error {
	if errors.Is(err, syscall.EAGAIN) {
		return errors.New("the limit on processes (ulimit -u, or a cgroup's pids.max) leaves no room for cldoctor's own\n" +
			"That says nothing about OpenCL. Raise the limit, and try again")
	}
	if errors.Is(err, syscall.EMFILE) {
		return errors.New("the limit on open files (ulimit -n) leaves no room for cldoctor's own\n" +
			"That says nothing about OpenCL. Raise the limit, and try again")
	}
	return fmt.Errorf("cannot run a worker, which says nothing about OpenCL: %w", err)
}

// open loads the target's library. It returns nil if that fails, and the listing says why.
func open(t probe.Load, p cl.Process) (*cl.Library, facts.Listing) {
	var listing facts.Listing
	library, err := cl.Open(p, t.Library, t.Role, false)
	if err != nil && t.Lazy {
		listing.StrictError = err.Error()
		library, err = cl.Open(p, t.Library, t.Role, true)
	}
	switch {
	case p.Err() != nil:
		return nil, facts.Listing{}
	case err != nil:
		return nil, facts.Listing{LoadError: err.Error()}
	}
	listing.Loaded = library.Path()
	return library, listing
}
