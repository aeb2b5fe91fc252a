package facts

import (
	"fmt"
	"slices"
	"time"

	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
)

// The steps after the last probe.
const (
	// Release frees the context.
	Release = "context.release"
	// Exit runs the driver's destructors and exit handlers.
	Exit = "process.exit"
)

// Combined stands for a failure of probes that ran together, which none of them has alone.
const Combined = "kernel.combined"

// ThroughLoader stands for the fresh kernel where it fails through the loader and passes alone.
const ThroughLoader = "loader.kernel"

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

	// Completed means that the worker went on afterwards, as it does after wrong values.
	Completed bool `json:"-"`
}

// Bad reports whether the probe ran and did not pass.
func (o Outcome) Bad() bool { return o.Result == Failed || o.Result == Crashed || o.Result == TimedOut }

// InBattery reports whether its probe can be asked for by itself.
func (o Outcome) InBattery() bool { return slices.Contains(battery.Probes(), o.Probe) }

// Intermittent reports whether it failed at some tries and passed at others.
func (o Outcome) Intermittent() bool { return o.Failures > 0 }

// Steady reports whether it failed at every try.
func (o Outcome) Steady() bool { return o.Bad() && !o.Intermittent() }

// FromOutside reports whether the worker was ended by something other than the driver.
func (o Outcome) FromOutside() bool { return o.Fault != nil && o.Fault.FromOutside() }

// Rank orders outcomes: a failed call or a crash tells more than wrong values.
func (o Outcome) Rank() int {
	switch {
	case !o.Bad():
		return 0
	case o.Intermittent():
		return 1
	case o.Completed:
		return 2
	}
	return 3
}

// WorseThan reports whether it is worse than another outcome of the same probe.
func (o Outcome) WorseThan(other Outcome) bool { return o.Rank() > other.Rank() }

// Counted is the outcome as one that failed only at some tries.
func (o Outcome) Counted(failures, tries int) Outcome {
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
	// Crash is where the signal met the process, if that is known.
	Crash *Crash `json:"crash,omitempty"`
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

// Outcome is the fault as the outcome of a probe.
func (f *Fault) Outcome() Outcome {
	result := Crashed
	if f.Hung() {
		result = TimedOut
	}
	return Outcome{Result: result, Detail: f.String(), Fault: f}
}

// AnyTimedOut reports whether a call never returned in one of the outcomes.
func AnyTimedOut(outcomes []Outcome) bool {
	return slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Result == TimedOut })
}
