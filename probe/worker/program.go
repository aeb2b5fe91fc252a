package worker

import (
	"bytes"
	"context"
	"fmt"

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
	var kernels []Kernel
	a := r.attempt(ctx, s, func(context *cl.Context, a *attempt) (err error) {
		if program.Binary != "" {
			kernels, err = program.load(context, a)
		} else {
			kernels, err = program.build(context, s.Device, a)
		}
		return err
	})
	log := Excerpt(a.log)
	result := &ProgramResult{
		Outcome: Outcome{Probe: CreatingKernels, Result: Passed, Log: log},
		Kernels: kernels, Diagnostics: buildlog.Parse(log, program.Source, program.Folder),
	}
	if a.failure != nil && a.suspects[0] != Exit { // which says nothing about the program
		result.Outcome = *a.failure
		result.Probe = a.suspects[0]
	} else if program.Answer != nil {
		result.Probe = Answering
	}
	return result
}

func (p Program) build(context *cl.Context, device cl.Properties, a *attempt) ([]Kernel, error) {
	a.Begin([]string{Building})
	if p.Folder != "" {
		if err := context.Enter(p.Folder); err != nil {
			return nil, err
		}
	}
	program, err := context.NewProgram(p.Source)
	if err != nil {
		return nil, err
	}
	err = program.Build(p.Options)
	if a.Compiled(program.Log()); err != nil {
		return nil, err
	}
	a.Begin([]string{CreatingKernels})
	kernels, err := program.Kernels()
	var all []Kernel
	for _, kernel := range kernels {
		// A figure that the driver withholds is left at 0.
		var found Kernel
		found.Name, _ = kernel.Name()
		found.WorkGroupSize, _ = kernel.WorkGroupSize()
		found.LocalMemory, _ = kernel.LocalMemory()
		if device.Version() >= 11 {
			found.PreferredMultiple, _ = kernel.PreferredMultiple()
		}
		all = append(all, found)
	}
	return all, err
}

func (p Program) load(context *cl.Context, a *attempt) (created []Kernel, err error) {
	a.Begin([]string{Loading})
	program, err := context.LoadProgram(p.Binary)
	if err != nil {
		return nil, err
	}
	if err := program.Build(""); err != nil {
		return nil, err
	}
	a.Begin([]string{CreatingKernels})
	kernels := map[string]cl.Kernel{}
	for _, name := range p.Kernels {
		if kernels[name], err = program.Kernel(name); err != nil {
			return created, fmt.Errorf("kernel %s: %w", name, err)
		}
		created = append(created, Kernel{Name: name})
	}
	if p.Answer == nil {
		return created, nil
	}
	a.Begin([]string{Answering})
	return created, p.Answer.check(context, kernels[p.Answer.Kernel])
}

func (a KnownAnswer) check(context *cl.Context, kernel cl.Kernel) error {
	const page = 4096 // the least that a card's DMA engine moves
	zeros := make([]byte, max(page, len(a.Want)))
	buffer, err := context.NewBuffer(len(zeros))
	if err != nil {
		return err
	}
	// Only the kernel's argument tells XRT which memory bank the buffer goes into.
	if err := kernel.SetMemory(0, buffer); err != nil {
		return err
	}
	if err := buffer.Write(zeros); err != nil {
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
