package diagnose

import (
	"context"

	"cldoctor/checks"
	"cldoctor/probe"
)

// afterRunElsewhere judges a program that had other rights or files than the shell.
func (doc Doctor) afterRunElsewhere(_ context.Context, _ probe.Running, s *session) (*checks.Result, error) {
	s.Run.Elsewhere.Unchecked = "it has other rights or files than this shell"
	return s.conclude()
}
