package worker

import (
	"bytes"
	"context"
	"fmt"

	"cldoctor/probe"
	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// TryProgram builds or loads a program on a device, and creates its kernels.
func (r *Runner) TryProgram(ctx context.Context, s probe.Subject, program facts.Program) *facts.ProgramResult {
	reason := r.NoCompiler(s)
	if program.Binary != "" {
		reason = facts.Forbidden(r.Vetoes, s.Platform, s.Device, facts.Launch)
	}
	if reason != "" {
		return &facts.ProgramResult{Outcome: facts.Outcome{Probe: facts.Building, Result: facts.Skipped, Detail: reason}}
	}
	var kernels []facts.Kernel
	a := r.attempt(ctx, s, func(context *cl.Context, a *attempt) (err error) {
		if program.Binary != "" {
			kernels, err = loadBinary(program, context, a)
		} else {
			kernels, err = buildSource(program, context, s.Device, a)
		}
		return err
	})
	if a.failure != nil && unplaced(a.failure.Fault) && program.Binary == "" { // a card is not programmed twice
		r.placeBuildCrash(ctx, s, program, a.failure.Fault)
	}
	log := Excerpt(a.log)
	result := &facts.ProgramResult{
		Outcome: facts.Outcome{Probe: facts.CreatingKernels, Result: facts.Passed, Log: log},
		Kernels: kernels, Diagnostics: buildlog.Parse(log, program.Source, program.Folder),
	}
	if a.failure != nil && a.suspects[0] != facts.Exit { // which says nothing about the program
		result.Outcome = *a.failure
		result.Probe = a.suspects[0]
	} else if program.Answer != nil {
		result.Probe = facts.Answering
	}
	return result
}

func newProgram(p facts.Program, context *cl.Context, device cl.Properties) (cl.Program, error) {
	if p.IL != nil {
		return context.NewProgramFromIL(p.IL, device.Version())
	}
	return context.NewProgram(p.Source)
}

func buildSource(p facts.Program, context *cl.Context, device cl.Properties, a *attempt) ([]facts.Kernel, error) {
	a.Begin([]string{facts.Building})
	if p.Folder != "" {
		if err := context.Enter(p.Folder); err != nil {
			return nil, err
		}
	}
	program, err := newProgram(p, context, device)
	if err != nil {
		return nil, err
	}
	err = program.Build(p.AllOptions())
	a.Compiled(program.Log())
	if err != nil {
		return nil, err
	}
	a.Begin([]string{facts.CreatingKernels})
	kernels, err := program.Kernels()
	var all []facts.Kernel
	for _, kernel := range kernels {
		// A figure that the driver withholds is left at 0.
		var found facts.Kernel
		found.Name, _ = kernel.Name()
		found.WorkGroupSize, _ = kernel.WorkGroupSize()
		found.LocalMemory, _ = kernel.LocalMemory()
		const openCL11 = 11 // the first version with this query
		if device.Version() >= openCL11 {
			found.PreferredMultiple, _ = kernel.PreferredMultiple()
		}
		all = append(all, found)
	}
	return all, err
}

func loadBinary(p facts.Program, context *cl.Context, a *attempt) (created []facts.Kernel, err error) {
	a.Begin([]string{facts.Loading})
	program, err := context.LoadProgram(p.Binary)
	if err != nil {
		return nil, err
	}
	if err := program.Build(""); err != nil {
		return nil, err
	}
	a.Begin([]string{facts.CreatingKernels})
	kernels := map[string]cl.Kernel{}
	for _, name := range p.Kernels {
		kernels[name], err = program.Kernel(name)
		if err != nil {
			return created, fmt.Errorf("kernel %s: %w", name, err)
		}
		created = append(created, facts.Kernel{Name: name})
	}
	if p.Answer == nil {
		return created, nil
	}
	a.Begin([]string{facts.Answering})
	return created, checkAnswer(*p.Answer, context, kernels[p.Answer.Kernel])
}

func checkAnswer(a facts.KnownAnswer, context *cl.Context, kernel cl.Kernel) error {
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
