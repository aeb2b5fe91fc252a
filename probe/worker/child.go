package worker

/*
#cgo CFLAGS: -Wall
#include <signal.h>
#include <stdio.h>

// Go's handlers would turn a driver's fault into a traceback and exit status 2.
static void act_like_a_c_program(void) {
	const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
	for (unsigned i = 0; i < sizeof faults / sizeof *faults; i++)
		signal(faults[i], SIG_DFL);
	setvbuf(stdout, NULL, _IONBF, 0); // or a crash would lose the driver's last words
}
*/
import "C"

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
)

// Drivers keep state per thread, and their compilers want the main thread's large stack.
func init() { runtime.LockOSThread() }

type child struct {
	job
	fromParent *json.Decoder
	toParent   *json.Encoder
}

// Serve does the job that the parent sends. It must run on the main goroutine.
func Serve() error {
	syscall.CloseOnExec(jobFD)
	syscall.CloseOnExec(eventFD)
	c := child{fromParent: json.NewDecoder(os.NewFile(jobFD, "job")), toParent: json.NewEncoder(os.NewFile(eventFD, "events"))}
	if err := c.fromParent.Decode(&c.job); err != nil {
		return fmt.Errorf("%s is for cldoctor's own use: %w", Command, err)
	}
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // lowering a limit cannot fail
	C.act_like_a_c_program()

	if c.Device == nil {
		c.list()
	} else {
		c.onDevice()
	}
	c.send(event{Finished: true})
	return nil
}

func (c *child) send(e event) {
	if c.toParent.Encode(e) != nil {
		os.Exit(1) // the parent is gone
	}
}

func (c *child) open() (*cl.Library, Listing) {
	announce := func(call cl.Call) { c.send(event{Call: &call}) }
	var listing Listing
	library, err := cl.Open(c.Library, c.Role, false, announce)
	if err != nil && c.Lazy {
		listing.StrictError = err.Error()
		library, err = cl.Open(c.Library, c.Role, true, announce)
	}
	if err != nil {
		return nil, Listing{LoadError: err.Error()}
	}
	listing.Loaded = library.Path()
	return library, listing
}

func (c *child) onDevice() {
	c.Begin([]string{battery.Context})
	context, err := c.openContext()
	if err != nil {
		c.fail(err)
		return
	}
	if c.Program != nil {
		err = c.tryProgram(context)
	} else {
		err = battery.Run(context, c.Known, c.Cases, c)
	}
	if err != nil {
		c.fail(err)
	} else {
		c.Begin([]string{Release})
	}
	context.Release()
}

// Release is the step of freeing a context.
const Release = "context.release"

var errGone = errors.New("the device was listed a moment ago and is gone")

func (c *child) openContext() (*cl.Context, error) {
	library, listing := c.open()
	if library == nil {
		return nil, errors.New(listing.LoadError)
	}
	platforms, err := library.Platforms()
	// ocl-icd sorts platforms by their devices, so a private cache that revives one moves the others.
	for i := range platforms {
		devices, failure := platforms[(c.Device.Platform+i)%len(platforms)].Devices()
		if err = cmp.Or(err, failure); c.Device.Device >= len(devices) {
			continue
		}
		// Going by the name also keeps another device from slipping past a veto.
		device := devices[c.Device.Device]
		if c.ask(device.Query, Answers{}, cl.DeviceQueries(cl.Identity)).Properties.Name() == c.Known.Name() {
			return device.NewContext()
		}
	}
	return nil, errors.Join(errGone, err)
}

func outcomeOf(name string, err error) *Outcome {
	if err == nil {
		return &Outcome{Probe: name, Result: Passed}
	}
	outcome := &Outcome{Probe: name, Result: Failed, Detail: err.Error()}
	if failed, ok := errors.AsType[*cl.Error](err); ok {
		outcome.Call, outcome.Status = failed.Function, failed.Status
	}
	return outcome
}

func (c *child) fail(err error) { c.send(event{Failed: outcomeOf("", err)}) }

func (c *child) Begin(names []string) {
	c.send(event{Begin: names})
	var shown bool
	if c.fromParent.Decode(&shown) != nil {
		os.Exit(1)
	}
}

func (c *child) Done(name string, wrong error)    { c.send(event{Done: outcomeOf(name, wrong)}) }
func (c *child) Compiled(log string)              { c.send(event{Log: log}) }
func (c *child) Measured(found battery.WorkGroup) { c.send(event{WorkGroup: &found}) }
