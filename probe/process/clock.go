package process

import (
	"time"

	"golang.org/x/sys/unix"
)

// Tick is the longest that anything waits before it looks at a Stopwatch.
const Tick = 100 * time.Millisecond

// Stopwatch measures time less that for which cldoctor was stopped, frozen or
// suspended, which is no driver's fault. It must be read at least once a Tick.
type Stopwatch struct {
	last    time.Time
	elapsed time.Duration
}

// Elapsed is the time since it was first read.
func (s *Stopwatch) Elapsed() time.Duration {
	now := time.Now()
	if !s.last.IsZero() {
		s.elapsed += min(now.Sub(s.last), 2*Tick)
	}
	s.last = now
	return s.elapsed
}

// Readable waits, for at most limit, until a descriptor can be read.
func Readable(fd int, limit time.Duration) bool {
	var clock Stopwatch
	for clock.Elapsed() < limit {
		wait := min(limit, Tick).Milliseconds()
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(wait))
		if ready > 0 {
			return true
		}
	}
	return false
}
