package battery

import (
	"cmp"

	"cldoctor/probe/cl"
)

// pattern is longer than a page, and its period divides no power of two.
func pattern(seed int) expectation { return patternOf(5000, seed) }

func patternOf(size, seed int) expectation {
	return expectation{scalar: ucharType, want: series(size, func(i int) byte { return byte((i + seed) % 251) })}
}

func writeAndRead(s *session) error { return s.roundTrip(pattern(1)) }

func largeBuffer(s *session) error { return s.roundTrip(patternOf(largeSize(s.device), 6)) }

func (s *session) roundTrip(data expectation) error {
	buffer, err := s.BufferWith(data.want)
	if err != nil {
		return err
	}
	return data.heldBy(buffer)
}

func copyBuffer(s *session) error {
	from, err := s.BufferWith(pattern(2).want)
	if err != nil {
		return err
	}
	to, err := s.BufferWith(pattern(3).want)
	if err != nil {
		return err
	}
	if err := from.CopyTo(to); err != nil {
		return err
	}
	return pattern(2).heldBy(to)
}

func mapBuffer(s *session) error {
	buffer, err := s.BufferWith(pattern(4).want)
	if err != nil {
		return err
	}
	var wrong error
	err = buffer.Map(func(mapped []byte) {
		wrong = pattern(4).compare(mapped)
		copy(mapped, pattern(5).want)
	})
	if err := cmp.Or(err, wrong); err != nil {
		return err
	}
	return pattern(5).heldBy(buffer)
}

func (e expectation) heldBy(buffer cl.Memory) error {
	got, err := buffer.Read()
	if err != nil {
		return err
	}
	return e.compare(got)
}
