package worker

import (
	"fmt"
	"slices"
	"time"

	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
)

// Listing is what happened when a library was loaded and asked for its platforms.
type Listing struct {
	// Loaded is the file that dlopen chose; LoadError is why it chose none.
	Loaded    string `json:"loaded,omitempty"`
	LoadError string `json:"load_error,omitempty"`
	// StrictError is why the library loads only with lazy binding.
	StrictError string `json:"strict_error,omitempty"`
	// NoEntry means that it has no function that lists platforms.
	NoEntry bool `json:"no_entry,omitempty"`
	// Status is the error that listing its platforms returned.
	Status        cl.Status `json:"status,omitempty"`
	LoaderVersion string    `json:"loader_version,omitempty"`
	Faults        []Fault   `json:"faults,omitempty"`
	// Aborted means that the last fault left the list unfinished.
	Aborted bool `json:"aborted,omitempty"`
	// Intermittent is a crash that did not repeat. The rest is of the try that went well.
	Intermittent *Outcome `json:"intermittent,omitempty"`
	// Output is what the library printed.
	Output string `json:"output,omitempty"`
}

// Hung reports whether a call never returned.
func (l *Listing) Hung() bool { return len(l.Faults) > 0 && l.Faults[len(l.Faults)-1].Hung() }

// Answers holds the properties of a platform or device.
type Answers struct {
	Properties cl.Properties        `json:"properties"`
	Refused    map[string]cl.Status `json:"refused,omitempty"`
}

// Platform is a platform with its devices.
type Platform struct {
	// Driver is the library that it comes from, as that is registered.
	Driver string `json:"driver"`
	// Number is its place as programs see it, or "" if they do not see it.
	Number string `json:"number,omitempty"`
	// Index is its place in its driver's own list.
	Index int `json:"index"`
	Answers
	// Status is the error that listing its devices returned.
	Status  cl.Status `json:"status,omitempty"`
	Devices []*Device `json:"devices"`
}

// Device is a device with all that was tried on it.
type Device struct {
	// Number is P:D as programs see it, or "" if they do not see this device.
	Number string `json:"number,omitempty"`
	Answers
	Probes    []Outcome          `json:"probes,omitempty"`
	WorkGroup *battery.WorkGroup `json:"work_group,omitempty"`
	// Program is how a person's own source or binary fared.
	Program *ProgramResult `json:"program,omitempty"`
}

// Result is how a probe ended.
type Result string

// The results.
const (
	Passed   Result = "passed"
	Failed   Result = "failed"
	Crashed  Result = "crashed"
	TimedOut Result = "timed-out"
	Skipped  Result = "skipped"
)

// Outcome is what one probe did on one device.
type Outcome struct {
	Probe  string `json:"probe"`
	Result Result `json:"result"`
	// Detail says what went wrong, or why the probe was skipped.
	Detail string `json:"detail,omitempty"`
	// Vectors names the types that failed, such as float3, where that is known.
	Vectors []string `json:"vectors,omitempty"`
	// Call and Status are set when a call returned an error.
	Call   string    `json:"call,omitempty"`
	Status cl.Status `json:"status,omitempty"`
	Fault  *Fault    `json:"fault,omitempty"`
	// Failures and Tries are set for a failure that does not always happen.
	Failures int `json:"failures,omitempty"`
	Tries    int `json:"tries,omitempty"`
	// Log is the compiler's, and Output is what the driver printed.
	Log    string `json:"log,omitempty"`
	Output string `json:"output,omitempty"`

	// completed means that the worker went on afterwards, as it does after wrong values.
	completed bool
}

// Bad reports whether the probe ran and did not pass.
func (o Outcome) Bad() bool { return o.Result == Failed || o.Result == Crashed || o.Result == TimedOut }

// Intermittent reports whether it failed at some tries and passed at others.
func (o Outcome) Intermittent() bool { return o.Failures > 0 }

// Steady reports whether it failed at every try.
func (o Outcome) Steady() bool { return o.Bad() && !o.Intermittent() }

// FromOutside reports whether the worker was ended by something other than the driver.
func (o Outcome) FromOutside() bool { return o.Fault != nil && o.Fault.FromOutside() }

// gravity orders outcomes: a failed call or a crash tells more than wrong values.
func (o Outcome) gravity() int {
	switch {
	case !o.Bad():
		return 0
	case o.Intermittent():
		return 1
	case o.completed:
		return 2
	}
	return 3
}

// Graver reports whether it is worse than another outcome of the same probe.
func (o Outcome) Graver(other Outcome) bool { return o.gravity() > other.gravity() }

func (o Outcome) counted(failures, tries int) Outcome {
	o.Failures, o.Tries = failures, tries
	return o
}

// Fault is a worker's death, or its silence, inside a call.
type Fault struct {
	Call cl.Call `json:"call"`
	// One of these is set, unless the driver called exit(0).
	Signal     string  `json:"signal,omitempty"`
	ExitStatus int     `json:"exit_status,omitempty"`
	Waited     float64 `json:"waited_seconds,omitempty"`
	// Vanished means that a process ended in the call, and that only its parent knows how.
	Vanished bool `json:"vanished,omitempty"`
	// Unkillable means that the worker is stuck inside the kernel.
	Unkillable bool `json:"unkillable,omitempty"`
}

// Hung reports whether the call never returned.
func (f Fault) Hung() bool { return f.Waited > 0 }

// FromOutside reports whether the signal is one that a limit, the out-of-memory
// killer or a person sends, and that no fault of a program raises.
func (f Fault) FromOutside() bool {
	return slices.Contains([]string{"SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGXCPU", "SIGXFSZ"}, f.Signal)
}

func (f *Fault) Error() string { return f.String() }

func (f Fault) String() string {
	switch {
	case f.Hung():
		return fmt.Sprintf("%s did not return within %s", f.Call, time.Duration(f.Waited*float64(time.Second)))
	case f.Vanished:
		return fmt.Sprintf("the death of a child process in %s", f.Call)
	case f.Signal != "":
		return fmt.Sprintf("%s in %s", f.Signal, f.Call)
	}
	return fmt.Sprintf("exit(%d) in %s", f.ExitStatus, f.Call)
}

func (f *Fault) outcome() Outcome {
	result := Crashed
	if f.Hung() {
		result = TimedOut
	}
	return Outcome{Result: result, Detail: f.String(), Fault: f}
}
