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

	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/process"
)

// Runner starts workers. Every command goes through one, so its vetoes bind them all.
type Runner struct {
	Vetoes []Veto
	// Timeout bounds each call; 0 means a default that suits the call.
	Timeout time.Duration
	// Compilers are those that are known to need more time or smaller kernels.
	Compilers []Compiler
	// CacheVariables are those that move a driver's cache.
	CacheVariables []string
	// Progress hears of each step before it starts.
	Progress func(subject, step string)

	mutex sync.Mutex
	err   error
}

// Compiler is what is known of the compiler of the platforms whose name contains Platform.
type Compiler struct {
	Platform string
	// Slow means that a build can take minutes.
	Slow bool
	// MostPieces is how many of the battery's pieces it takes in one kernel, or 0 for any number.
	MostPieces int
}

func (r *Runner) compilerOf(platform cl.Properties) Compiler {
	for _, compiler := range r.Compilers {
		if strings.Contains(platform.Name(), compiler.Platform) {
			return compiler
		}
	}
	return Compiler{}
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
	set := map[string]string{}
	maps.Copy(set, t.Set)
	for _, name := range t.Scratch {
		if scratch != "" {
			set[name] = scratch
		}
	}
	if scratch != "" && strings.HasPrefix(scratch, os.TempDir()) { // an unusable TMPDIR is a fault to keep
		set["TMPDIR"] = scratch
	}
	return process.Environment(set, t.Unset)
}

// borrowed lists the variables that would have root's drivers write into a
// user's folders, as they do under `sudo -E`.
func (r *Runner) borrowed() []string {
	return slices.DeleteFunc(append([]string{"HOME"}, r.CacheVariables...), func(name string) bool {
		return !host.Borrowed(os.Getenv(name))
	})
}

// run does a job in a new worker, and lets that exit. It returns the fault that
// ended the worker, if any, and the driver's output.
func (r *Runner) run(
	ctx context.Context, target Target, deadline func(cl.Call) time.Duration, job func(cl.Process),
) (*Fault, string) {
	if stopped := ctx.Err() != nil || r.Err() != nil; stopped {
		return nil, ""
	}
	target.Scratch = slices.Concat(target.Scratch, r.borrowed())
	scratch := NewScratch(target.Scratch...)
	for name, to := range target.Links {
		if scratch != "" {
			_ = os.Symlink(to, scratch+"/"+name) // without it the trial fails
		}
	}
	w, err := start(ctx, target.environment(scratch), scratch)
	if err != nil {
		r.fail(errors.Join(unstarted(err), os.RemoveAll(scratch)))
		return nil, ""
	}
	w.deadline = deadline
	job(w)
	w.end()

	fault, isFault := errors.AsType[*Fault](w.err)
	if !isFault && !errors.Is(w.err, errExited) && ctx.Err() == nil {
		r.fail(unstarted(w.err))
	}
	return fault, w.printed.String()
}

func unstarted(err error) error {
	if errors.Is(err, syscall.EAGAIN) {
		return errors.New("the limit on processes (ulimit -u, or a cgroup's pids.max) leaves no room for cldoctor's own\n" +
			"That says nothing about OpenCL. Raise the limit, and try again")
	}
	return fmt.Errorf("cannot run a worker, which says nothing about OpenCL: %w", err)
}

// open loads the target's library. It returns nil if that fails, and the listing says why.
func (t Target) open(p cl.Process) (*cl.Library, Listing) {
	var listing Listing
	library, err := cl.Open(p, t.Library, t.Role, false)
	if err != nil && t.Lazy {
		listing.StrictError = err.Error()
		library, err = cl.Open(p, t.Library, t.Role, true)
	}
	switch {
	case p.Err() != nil:
		return nil, Listing{}
	case err != nil:
		return nil, Listing{LoadError: err.Error()}
	}
	listing.Loaded = library.Path()
	return library, listing
}
