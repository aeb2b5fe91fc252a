package diagnose

import (
	"context"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/facts"
)

// afterRunElsewhere judges a program that had other rights or files than the shell. Its drivers are loaded only there.
func (doc Doctor) afterRunElsewhere(ctx context.Context, shell probe.Running, s *session) (*checks.Result, error) {
	place := facts.Place{Kind: facts.AsLaunched, Run: s.Run}
	if id := s.Run.Elsewhere.Flatpak; id != "" {
		place.Kind, place.Name = facts.AsFlatpak, id
	}
	result, err := doc.CheckFrom(ctx, shell, place, s.judge.request)
	if err == nil || ctx.Err() != nil {
		return result, err
	}
	s.Run.Elsewhere.Unchecked = err.Error()
	return s.conclude()
}
