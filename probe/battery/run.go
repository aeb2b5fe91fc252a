package battery

import (
	"errors"
	"slices"

	"cldoctor/probe/cl"
)

// Observer hears of a run as it goes, so that a crash loses nothing.
type Observer interface {
	// Begin names the cases that the next step serves.
	Begin(cases []string)
	// Suspect does the same within a step.
	Suspect(cases []string)
	// Done gives a case's result: nil, or what was wrong.
	Done(name string, wrong error)
	// Compiled gives the log of a build that failed.
	Compiled(log string)
	Measured(WorkGroup)
}

// Job is the cases to try in one context.
type Job struct {
	Cases []string
	// MostPieces, unless it is 0, bounds the pieces in a kernel, and gives each kernel a program of its own.
	MostPieces int
}

type session struct {
	*cl.Context
	device   cl.Properties
	observer Observer
	launches int
}

// Run does a job. It stops at the first call that fails, because some drivers
// fail everything after it; the cases last named to the observer are those to suspect.
func Run(context *cl.Context, properties cl.Properties, job Job, observer Observer) error {
	s := &session{Context: context, device: properties, observer: observer}
	var pieces []piece
	for _, c := range Cases(properties) {
		switch {
		case !slices.Contains(job.Cases, c.Name):
		case c.kernel != nil:
			p := c.kernel()
			p.name = c.Name
			pieces = append(pieces, p)
		case c.direct != nil:
			if err := s.step(c.Name, func() error { return c.direct(s) }); err != nil {
				return err
			}
		}
	}

	whole := program{repeat: slices.Contains(job.Cases, Repeat), search: slices.Contains(job.Cases, Limit)}
	if whole.repeat && len(pieces) == 0 {
		pieces = []piece{countFrom(7, pair)}
		pieces[0].name = Repeat
	}
	whole.launches = pack(pieces, properties, job.MostPieces)
	programs := []program{whole}
	if job.MostPieces > 0 {
		programs = whole.apart()
	}
	for _, p := range programs {
		if err := s.runProgram(p); err != nil {
			return err
		}
	}
	return nil
}

// step tries a case that stands alone, and returns only an error that ends the job.
func (s *session) step(name string, try func() error) error {
	s.observer.Begin([]string{name})
	err := try()
	_, unsteady := errors.AsType[Unsteady](err)
	if err != nil && !unsteady && !isMismatch(err) {
		return err
	}
	s.observer.Done(name, err)
	return nil
}

func isMismatch(err error) bool {
	_, wrong := errors.AsType[mismatch](err)
	return wrong
}

// program is what one build serves.
type program struct {
	launches []launch
	// repeat launches the first kernel again and again, and search adds the one for Limit.
	repeat, search bool
}

// apart gives each kernel a program of its own.
func (p program) apart() (programs []program) {
	for i, l := range p.launches {
		programs = append(programs, program{launches: []launch{l}, repeat: p.repeat && i == 0})
	}
	return append(programs, program{search: p.search})
}

func (s *session) runProgram(p program) error {
	text, err := source(p.launches)
	if err != nil {
		return err
	}
	var names []string
	for _, l := range p.launches {
		names = append(names, l.names()...)
	}
	if p.search {
		text += limitSource
		names = append(names, Limit)
	}
	if names == nil {
		return nil
	}
	s.observer.Begin(names)
	built, err := s.NewProgram(text)
	if err != nil {
		return err
	}
	if err := built.Build(""); err != nil {
		s.observer.Compiled(built.Log())
		return err
	}
	for index, l := range p.launches {
		if err := s.runKernel(built, index, l, p.repeat && index == 0); err != nil {
			return err
		}
	}
	if !p.search {
		return nil
	}
	return s.step(Limit, func() error { return s.searchLimit(built) })
}

func (s *session) runKernel(built cl.Program, index int, l launch, repeat bool) error {
	s.observer.Begin(l.names())
	kernel, err := built.Kernel(kernelName(index))
	if err != nil {
		return err
	}
	l = l.fittedTo(kernel)
	if l.pieces[0].name != Repeat {
		wrong, err := s.launch(kernel, l, s.observer.Suspect)
		if err != nil {
			return err
		}
		for i, p := range l.pieces {
			s.observer.Done(p.name, wrong[i])
		}
		repeat = repeat && errors.Join(wrong...) == nil
	}
	if !repeat {
		return nil
	}
	return s.step(Repeat, func() error { return s.repeat(kernel, l) })
}
