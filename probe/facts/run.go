package facts

import (
	"strings"

	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
	"cldoctor/probe/xclbin"
)

// Run is what a program did.
type Run struct {
	Program   string   `json:"program"`
	Arguments []string `json:"arguments,omitempty"`
	// Withheld means that it was not started, because a launch would harm the machine.
	Withheld bool `json:"withheld,omitempty"`
	// Refused counts the launches that were stopped for that reason once it ran.
	Refused    int    `json:"refused_launches,omitempty"`
	ExitStatus int    `json:"exit_status"`
	Signal     string `json:"signal,omitempty"`
	// Overrides are the variables that the command sets for itself, as a wrapper script does.
	Overrides []string `json:"overrides,omitempty"`
	// Files are the programs and libraries of known applications that its processes had.
	// Options are those of their arguments that bear on OpenCL.
	Files   []string `json:"files,omitempty"`
	Options []string `json:"options,omitempty"`
	// Unseen is why its calls could not be seen.
	Unseen string `json:"unseen,omitempty"`

	// Library is the libOpenCL that it got, or "" if it made no call.
	Library  string `json:"library,omitempty"`
	Contexts int    `json:"contexts"`
	Launches int    `json:"launches"`
	// Failures holds the first few for each function, and each process's last, in order of time.
	Failures []Failure `json:"failures,omitempty"`

	// Elsewhere is nil if it had the shell's rights and files.
	Elsewhere *Elsewhere `json:"elsewhere,omitempty"`
	// Story is nil in a report from before it was recorded.
	Story *Story `json:"story,omitempty"`

	// Mistakes are those of all its processes, whether or not a call failed.
	Mistakes []Mistake `json:"mistakes,omitempty"`

	Simulation *Simulation `json:"simulation,omitempty"`
}

// Failure is a call that returned an error, crashed or never returned.
type Failure struct {
	// Function is "" for a crash outside any call.
	Function string    `json:"function,omitempty"`
	Status   cl.Status `json:"status,omitempty"`
	Fault    *Fault    `json:"fault,omitempty"`
	// Event means that Status is a command's, which the call only passed on.
	Event bool `json:"event,omitempty"`
	// Forked means that the process is a fork of one that had used OpenCL.
	Forked bool `json:"forked,omitempty"`

	// Sequel is nil in a report from before it was recorded.
	Sequel *Sequel `json:"sequel,omitempty"`
	// So is History.
	History *History `json:"history,omitempty"`

	Platform string `json:"platform,omitempty"`
	Device   string `json:"device,omitempty"`
	// InFlight names the kernels launched since the last wait, or else the last one.
	InFlight []string `json:"in_flight,omitempty"`

	Kernel   string           `json:"kernel,omitempty"`
	Argument *RefusedArgument `json:"argument,omitempty"`
	Launch   *RefusedLaunch   `json:"launch,omitempty"`
	Buffer   *RefusedBuffer   `json:"buffer,omitempty"`
	Build    *FailedBuild     `json:"build,omitempty"`
	Binary   *RefusedBinary   `json:"binary,omitempty"`

	// Environment is that of the process. It never goes into a report.
	Environment map[string]string `json:"-"`
	// Time orders the failures of several processes.
	Time uint64 `json:"-"`
}

// Hung reports whether the call never returned.
func (f Failure) Hung() bool { return f.Fault != nil && f.Fault.Hung() }

// Vetoed reports whether it can be a launch that a Guard refused.
func (f Failure) Vetoed() bool { return f.Launch != nil && f.Status == cl.InvalidOperation }

// RefusedArgument is a refused clSetKernelArg.
type RefusedArgument struct {
	Index uint64 `json:"index"`
	Count uint64 `json:"kernel_has"`
	Size  uint64 `json:"size"`
	// Type and Name are as declared, and Means is what a typedef or macro makes of the type.
	Type  string `json:"type,omitempty"`
	Name  string `json:"name,omitempty"`
	Means string `json:"means,omitempty"`
}

// RefusedLaunch is a refused launch with the limits that applied. A limit of 0 is unknown.
type RefusedLaunch struct {
	Dimensions uint64   `json:"dimensions"`
	Global     []uint64 `json:"global,omitempty"`
	Local      []uint64 `json:"local,omitempty"`
	Required   []uint64 `json:"required,omitempty"`
	Unset      []uint64 `json:"unset_arguments,omitempty"`

	DeviceLimit      uint64   `json:"device_limit"`
	KernelLimit      uint64   `json:"kernel_limit"`
	DimensionLimits  []uint64 `json:"dimension_limits,omitempty"`
	LocalMemory      uint64   `json:"local_memory"`
	LocalMemoryLimit uint64   `json:"local_memory_limit"`
}

// RefusedBuffer is a refused buffer.
type RefusedBuffer struct {
	Size  uint64 `json:"size"`
	Limit uint64 `json:"limit"`
}

// FailedBuild is a failed build.
type FailedBuild struct {
	Options     string                `json:"options,omitempty"`
	Log         string                `json:"log,omitempty"`
	Diagnostics []buildlog.Diagnostic `json:"diagnostics,omitempty"`
	Rebuilds    *Rebuilds             `json:"rebuilds,omitempty"`
	// Source is the program's own, and Folder its working folder. They never go into a report.
	Source string `json:"-"`
	Folder string `json:"-"`
}

// RefusedBinary is a refused binary: the xclbin that it is, or why it is none.
type RefusedBinary struct {
	Xclbin    *xclbin.File `json:"xclbin,omitempty"`
	NotXclbin string       `json:"not_xclbin,omitempty"`
	// Board is the one that an aocx was built for.
	Board string `json:"board,omitempty"`
}

// Simulation is Oclgrind's complaints, one for each source line.
type Simulation struct {
	// Missing means that Oclgrind is not installed, so nothing was run.
	Missing bool        `json:"missing,omitempty"`
	Lines   []Complaint `json:"lines,omitempty"`
	// Capped means that Oclgrind stopped reporting, so the counts are too low.
	Capped bool `json:"capped,omitempty"`
}

// Complaint is all that was wrong at one source line.
type Complaint struct {
	Kernel string `json:"kernel,omitempty"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Text   string `json:"text,omitempty"`
	// Message is the first complaint, in Oclgrind's words.
	Message   string `json:"message"`
	WorkItems int    `json:"work_items"`

	Reads  int `json:"invalid_reads,omitempty"`
	Writes int `json:"invalid_writes,omitempty"`
	// From and To are the lowest and past the highest bad byte, counted from
	// the start of the buffer. They are negative before it.
	From int64 `json:"from,omitempty"`
	To   int64 `json:"to,omitempty"`
	// Lanes is the width of the vector that is accessed, or 0.
	Lanes int `json:"lanes,omitempty"`

	// Rival is the line of the other access in a race.
	Rival int `json:"rival_line,omitempty"`
	// Fenceless marks a race in global memory, within groups, between two lines that can have a barrier between
	// them. That barrier then lacks only the global fence, which few devices need.
	Fenceless bool `json:"fenceless,omitempty"`
	// Unwritten is set where the line uses a value from one of these buffers.
	Unwritten []UnwrittenBuffer `json:"unwritten,omitempty"`
}

// IsRace reports whether two work-items got in each other's way.
func (c Complaint) IsRace() bool { return strings.Contains(c.Message, " data race ") }

// UnwrittenBuffer is a kernel's argument of which nothing had written more than the start.
type UnwrittenBuffer struct {
	Index   uint64 `json:"index"`
	Name    string `json:"name,omitempty"`
	Written uint64 `json:"written"`
	Size    uint64 `json:"size"`
}
