package worker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
)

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

// TryProgram builds or loads a program on a device, and creates its kernels.
func (r *Runner) TryProgram(ctx context.Context, s Subject, program Program) *ProgramResult {
	reason := r.NoCompiler(s)
	if program.Binary != "" {
		reason = Forbidden(r.Vetoes, s.Platform, s.Device, Launch)
	}
	if reason != "" {
		return &ProgramResult{Outcome: Outcome{Probe: Building, Result: Skipped, Detail: reason}}
	}
	a := r.attempt(ctx, s, job{Program: &program})
	log := Excerpt(a.log)
	result := &ProgramResult{Outcome{Probe: CreatingKernels, Result: Passed, Log: log}, a.kernels, buildlog.Parse(log, program.Source, program.Folder)}
	if a.failure != nil {
		result.Outcome = *a.failure
		result.Probe = a.suspects[0]
	} else if program.Answer != nil {
		result.Probe = Answering
	}
	return result
}

func (c *child) tryProgram(context *cl.Context) error {
	if c.Program.Binary != "" {
		return c.loadBinary(context)
	}
	c.Begin([]string{Building})
	if err := os.Chdir(cmp.Or(c.Program.Folder, ".")); err != nil {
		return err
	}
	program, err := context.NewProgram(c.Program.Source)
	if err != nil {
		return err
	}
	err = program.Build(c.Program.Options)
	if c.Compiled(program.Log()); err != nil {
		return err
	}
	c.Begin([]string{CreatingKernels})
	kernels, err := program.Kernels()
	for _, kernel := range kernels {
		// A figure that the driver withholds is left at 0.
		var found Kernel
		found.Name, _ = kernel.Name()
		found.WorkGroupSize, _ = kernel.WorkGroupSize()
		found.LocalMemory, _ = kernel.LocalMemory()
		if c.Known.Version() >= 11 {
			found.PreferredMultiple, _ = kernel.PreferredMultiple()
		}
		c.send(event{Kernel: &found})
	}
	return err
}

// mapFile spares a copy of a binary that can be large. The worker's end unmaps it.
func mapFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE)
}

func (c *child) loadBinary(context *cl.Context) error {
	c.Begin([]string{Loading})
	binary, err := mapFile(c.Program.Binary)
	if err != nil {
		return err
	}
	program, err := context.LoadProgram(binary)
	if err != nil {
		return err
	}
	if err := program.Build(""); err != nil {
		return err
	}
	c.Begin([]string{CreatingKernels})
	kernels := map[string]cl.Kernel{}
	for _, name := range c.Program.Kernels {
		if kernels[name], err = program.Kernel(name); err != nil {
			return fmt.Errorf("kernel %s: %w", name, err)
		}
		c.send(event{Kernel: &Kernel{Name: name}})
	}
	if answer := c.Program.Answer; answer != nil {
		c.Begin([]string{Answering})
		return answer.check(context, kernels[answer.Kernel])
	}
	return nil
}

func (a KnownAnswer) check(context *cl.Context, kernel cl.Kernel) error {
	const page = 4096 // the least that a card's DMA engine moves
	buffer, err := context.NewBuffer(make([]byte, max(page, len(a.Want))))
	if err != nil {
		return err
	}
	if err := kernel.SetMemory(0, buffer); err != nil {
		return err
	}
	if err := kernel.Run(cl.Range{Global: []int{1}, Local: []int{1}}); err != nil {
		return err
	}
	got, err := buffer.Read()
	if err == nil && !bytes.HasPrefix(got, a.Want) {
		return fmt.Errorf("kernel %s wrote %q, not %q", a.Kernel, got[:len(a.Want)], a.Want)
	}
	return err
}
