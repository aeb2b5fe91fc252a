package facts

import "cldoctor/probe/buildlog"

// Source is a kernel file that a person asked to build.
type Source struct {
	Path    string `json:"path"`
	Options string `json:"options,omitempty"`

	// Program is the job that builds it. It never goes into a report.
	Program Program `json:"-"`
}

// Program is a person's own source, or the path of their binary.
type Program struct {
	Source, Options string
	// Folder is where the compiler runs, so that it finds includes whatever the path holds.
	Folder string

	Binary string
	// Kernels names the binary's kernels, and Answer is one of them to run.
	Kernels []string
	Answer  *KnownAnswer
}

// KnownAnswer is a kernel that takes one buffer and fills its start with Want.
type KnownAnswer struct {
	Kernel string
	Want   []byte
}

// ProgramResult is how a Program fared. Its Probe is the step that it got to.
type ProgramResult struct {
	Outcome
	Kernels     []Kernel              `json:"kernels,omitempty"`
	Diagnostics []buildlog.Diagnostic `json:"diagnostics,omitempty"`
}

// Kernel is one kernel of a Program on one device.
type Kernel struct {
	Name              string `json:"name"`
	WorkGroupSize     uint64 `json:"work_group_size,omitempty"`
	PreferredMultiple uint64 `json:"preferred_multiple,omitempty"`
	LocalMemory       uint64 `json:"local_memory"`
}

// The steps of a Program.
const (
	Building        = "program.build"
	Loading         = "program.load"
	CreatingKernels = "program.kernels"
	Answering       = "program.answer"
)
