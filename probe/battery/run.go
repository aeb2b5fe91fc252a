package battery

import (
	"errors"
	"slices"

	"cldoctor/probe/cl"
)

// Observer hears of a run as it goes, so that a crash loses nothing.
type Observer interface {
	// Begin names the cases that the next calls serve.
	Begin(cases []string)
	// Done gives a case's result: nil, or the wrong values.
	Done(name string, wrong error)
	// Compiled gives the log of a build that failed.
	Compiled(log string)
	Measured(WorkGroup)
}

type session struct {
	*cl.Context
	device   cl.Properties
	observer Observer
}

// Run tries the named cases. It stops at the first call that fails, because some
// drivers fail everything after it; the cases last begun are those to suspect.
func Run(context *cl.Context, properties cl.Properties, names []string, observer Observer) error {
	s := &session{context, properties, observer}

	var pieces []piece
	for _, c := range Cases(properties) {
		switch {
		case !slices.Contains(names, c.Name), c.Name == Limit:
		case c.kernel != nil:
			p := c.kernel()
			p.name = c.Name
			pieces = append(pieces, p)
		default:
			if err := s.runDirect(c); err != nil {
				return err
			}
		}
	}
	search := slices.Contains(names, Limit)
	if len(pieces) == 0 && !search {
		return nil
	}
	return s.runProgram(pieces, search)
}

func (s *session) runDirect(c Case) error {
	s.observer.Begin([]string{c.Name})
	err := c.direct(s)
	if _, wrong := errors.AsType[mismatch](err); err != nil && !wrong {
		return err
	}
	s.observer.Done(c.Name, err)
	return nil
}

func namesOf(pieces []piece) []string {
	return series(len(pieces), func(i int) string { return pieces[i].name })
}

// runProgram builds one program for all the pieces and the work-group search.
func (s *session) runProgram(pieces []piece, search bool) error {
	launches, names := pack(pieces, s.device), namesOf(pieces)
	text, err := source(launches)
	if err != nil {
		return err
	}
	if search {
		text, names = text+limitSource, append(names, Limit)
	}
	s.observer.Begin(names)
	program, err := s.NewProgram(text)
	if err != nil {
		return err
	}
	if err := program.Build(""); err != nil {
		s.observer.Compiled(program.Log())
		return err
	}
	for index, l := range launches {
		s.observer.Begin(namesOf(l.pieces))
		if err := s.launch(program, kernelName(index), l); err != nil {
			return err
		}
	}
	if !search {
		return nil
	}
	return s.runDirect(direct(Limit, func(s *session) error { return s.searchLimit(program) }))
}

func (s *session) launch(program cl.Program, name string, l launch) error {
	kernel, err := program.Kernel(name)
	if err != nil {
		return err
	}
	data, offsets := l.layout()
	results, err := s.bind(kernel, 0, argument{passing: inBuffer, data: data})
	if err != nil {
		return err
	}
	own, index := make([]cl.Memory, len(l.pieces)), 1
	for i, p := range l.pieces {
		for j, arg := range p.args {
			if arg.passing == inShared {
				continue
			}
			memory, err := s.bind(kernel, index, arg)
			if err != nil {
				return err
			}
			if index++; j == 0 {
				own[i] = memory
			}
		}
	}
	if err := kernel.Run(l.pieces[0].shape); err != nil {
		return err
	}
	if data, err = results.Read(); err != nil {
		return err
	}
	for i, p := range l.pieces {
		got := data[offsets[i]:]
		if p.args[0].passing != inShared {
			if got, err = own[i].Read(); err != nil {
				return err
			}
		}
		s.observer.Done(p.name, p.expect.compare(got))
	}
	return nil
}

func (s *session) bind(kernel cl.Kernel, index int, arg argument) (memory cl.Memory, err error) {
	switch arg.passing {
	case byValue:
		return memory, kernel.SetValue(index, arg.data)
	case inLocal:
		return memory, kernel.SetLocal(index, len(arg.data))
	case readImage, writeImage:
		memory, err = s.NewImage(imageSide, arg.data, arg.passing == writeImage)
	default:
		memory, err = s.NewBuffer(arg.data)
	}
	if err != nil {
		return memory, err
	}
	return memory, kernel.SetMemory(index, memory)
}
