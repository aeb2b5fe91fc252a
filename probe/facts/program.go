package facts

import "cldoctor/probe/buildlog"

// Source is a kernel file that a person asked to build.
type Source struct {
	Path    string `json:"path"`
	Options string `json:"options,omitempty"`
	// SPIRV is set if the file is such a module, and not OpenCL C.
	SPIRV *SPIRV `json:"spirv,omitempty"`

	// Program is the job that builds it. It never goes into a report.
	Program Program `json:"-"`
}

// SPIRV is what a module demands of a device.
type SPIRV struct {
	Version     string `json:"version"`
	AddressBits uint64 `json:"address_bits"`
}

// Program is a person's own source, or the path of their binary.
type Program struct {
	Source, Options string
	// Folder is where the compiler runs, so that it finds includes whatever the path holds.
	Folder string
	// Beside is the folder of the source's file, which is searched for includes too.
	Beside string
	// IL is SPIR-V, in place of Source.
	IL []byte

	Binary string
	// Kernels names the binary's kernels, and Answer is one of them to run.
	Kernels []string
	Answer  *KnownAnswer
}

// AllOptions are the person's options, and the one that finds includes beside the file.
func (p Program) AllOptions() string {
	switch p.Beside {
	case "":
		return p.Options
	case p.Folder:
		return p.Options + " -I ."
	}
	return p.Options + " -I " + p.Beside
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
	Rebuilds    *Rebuilds             `json:"rebuilds,omitempty"`
}

// ReachedCompiler reports whether the program was handed to the driver.
func (r ProgramResult) ReachedCompiler() bool {
	return r.Result != Skipped && (r.Probe == Building || r.Probe == CreatingKernels)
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
