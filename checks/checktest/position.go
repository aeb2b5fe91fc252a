package checktest

import (
	"context"
	"errors"
	"io"
	"net"

	"cldoctor/checks/diagnose"
	"cldoctor/probe/facts"
)

// Enter builds the fake that There describes, and serves a visit on it.
func (f *Fake) Enter(ctx context.Context, place facts.Place) (*facts.Position, io.ReadWriteCloser, error) {
	if f.There == nil {
		return nil, nil, errors.New("there is no such position")
	}
	there := New(f.t)
	there.Launches = f.LaunchesThere
	position := f.There(there, place)
	position.Kind = place.Kind
	ours, theirs := net.Pipe()
	go func() {
		_ = diagnose.Doctor{Vendors: f.vendors}.Serve(ctx, there, theirs) // the other side sees it fail
		_ = theirs.Close()
	}()
	return &position, ours, nil
}
