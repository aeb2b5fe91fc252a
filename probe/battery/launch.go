package battery

import (
	"cmp"
	"fmt"

	"cldoctor/probe/cl"
)

func (l launch) names() []string {
	return series(len(l.pieces), func(i int) string { return l.pieces[i].name })
}

// fittedTo shrinks the groups to what the compiled kernel allows, which can be as little as 1.
func (l launch) fittedTo(kernel cl.Kernel) launch {
	shape := l.pieces[0].shape
	if product(shape.Local) == 1 {
		return l
	}
	limit, err := kernel.WorkGroupSize()
	if err != nil || limit == 0 { // the launch will tell
		return l
	}
	l.pieces = series(len(l.pieces), func(i int) piece {
		p := l.pieces[i].reshape(within(shape, limit))
		p.name = l.pieces[i].name
		return p
	})
	return l
}

// inDeviceOrder turns numbers from the battery's byte order into the device's, or back.
func (s *session) inDeviceOrder(element scalar, data []byte) []byte {
	if isBigEndian(s.device) {
		return element.swapped(data)
	}
	return data
}

// launch runs a kernel once, and returns for each piece what is wrong with its
// values, or nil. suspect hears which pieces the calls serve.
func (s *session) launch(kernel cl.Kernel, l launch, suspect func([]string)) (wrong []error, err error) {
	size, offsets := l.layout()
	data := make([]byte, size)
	for i, p := range l.pieces {
		if p.args[0].passing == inShared {
			copy(data[offsets[i]:], s.inDeviceOrder(p.expect.scalar, p.args[0].data))
		}
	}
	results, err := s.bind(kernel, 0, argument{passing: inBuffer, data: data})
	if err != nil {
		return nil, err
	}
	own, err := s.bindPieces(kernel, l, suspect)
	if err != nil {
		return nil, err
	}

	suspect(l.names())
	s.launches++
	if err := kernel.Run(l.pieces[0].shape); err != nil {
		return nil, err
	}
	clear(data)
	if err := results.ReadInto(data); err != nil {
		return nil, err
	}
	for i, p := range l.pieces {
		got := data[offsets[i]:]
		if p.args[0].passing != inShared {
			got, err = own[i].Read()
			if err != nil {
				return nil, err
			}
		}
		wrong = append(wrong, p.expect.compare(s.inDeviceOrder(p.expect.scalar, got)))
	}
	return wrong, nil
}

// bindPieces sets the arguments after the first, and returns the memory of each piece's own first one.
func (s *session) bindPieces(kernel cl.Kernel, l launch, suspect func([]string)) ([]cl.Memory, error) {
	own, index := make([]cl.Memory, len(l.pieces)), 1
	for i, p := range l.pieces {
		suspect([]string{p.name})
		for j, arg := range p.args {
			if arg.passing == inShared {
				continue
			}
			arg.data = s.inDeviceOrder(p.expect.scalar, arg.data)
			memory, err := s.bind(kernel, index, arg)
			if err != nil {
				return nil, err
			}
			index++
			if j == 0 {
				own[i] = memory
			}
		}
	}
	return own, nil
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
		memory, err = s.BufferWith(arg.data)
	}
	if err != nil {
		return memory, err
	}
	return memory, kernel.SetMemory(index, memory)
}

// Unsteady is launches of one kernel of which some failed, with others passing after them.
type Unsteady struct {
	Failures, Launches int
	First              error
}

func (u Unsteady) Error() string { return u.First.Error() }
func (u Unsteady) Unwrap() error { return u.First }

// repeat launches a kernel again and again. It goes on after a failure, to count them.
func (s *session) repeat(kernel cl.Kernel, l launch) error {
	const launches, mostInARow = 16, 4
	var count Unsteady
	for inARow := 0; count.Launches < launches; count.Launches++ {
		wrong, err := s.launch(kernel, l, func([]string) {})
		if s.Err() != nil {
			return s.Err()
		}
		err = cmp.Or(err, cmp.Or(wrong...))
		if err == nil {
			inARow = 0
			continue
		}
		count.Failures++
		count.First = cmp.Or(count.First, err)
		inARow++
		if inARow == mostInARow && count.Failures == inARow {
			return fmt.Errorf("from launch %d of a process on, each one fails: %w", s.launches-inARow+1, count.First)
		}
	}
	if count.Failures > 0 {
		return count
	}
	return nil
}
