package diagnose

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// A visitor is a second cldoctor in an application's position. It opens with its variables, and then
// answers each order with its facts. The first order has it check; later ones bring what the shell has found.

type order struct {
	Request  checks.Request
	Timeout  time.Duration
	Position *facts.Position
	// Vetoes are those that the shell knows of. A sandbox can hide their reasons.
	Vetoes []facts.Veto
	// Run is a program that ran there, if any, and Env its variables, if they were seen.
	Run *facts.Run
	Env map[string]string
}

// answer has one of its parts.
type answer struct {
	Env           map[string]string `json:",omitempty"`
	Subject, Step string            `json:",omitempty"`
	Facts         *facts.Facts      `json:",omitempty"`
}

// Serve is a visitor's whole work. It ends when the other side closes the connection.
func (doc Doctor) Serve(ctx context.Context, target probe.Running, connection io.ReadWriter) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	orders := make(chan order, 1)
	go func() {
		defer close(orders)
		defer cancel()
		for decoder := json.NewDecoder(connection); ; {
			var o order
			if decoder.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()
	var mutex sync.Mutex
	say := func(a answer) {
		mutex.Lock()
		defer mutex.Unlock()
		_ = json.NewEncoder(connection).Encode(a) // reading fails too then
	}
	env := maps.Clone(target.Environment())
	maps.DeleteFunc(env, func(name, _ string) bool { return !host.Matches(name, doc.variables()...) })
	say(answer{Env: env})

	first, ordered := <-orders
	if !ordered {
		return nil
	}
	doc.Timeout, doc.Progress = first.Timeout, func(subject, step string) { say(answer{Subject: subject, Step: step}) }
	if first.Env != nil {
		target = asProgramHadIt(target, doc.programVariables(), first.Env)
	}
	s, err := doc.look(ctx, target, first.Request, func(plan *probe.Plan) {
		if first.Run != nil {
			plan.Library = first.Run.Library
		}
	})
	if err != nil {
		return err
	}
	s.Run = first.Run
	if kind := s.Host.Container; kind == "" || kind == first.Position.Shell.Host.Container {
		s.Host.Container = cmp.Or(first.Position.Sandbox(), kind)
	}
	unseen := checks.Filter(first.Vetoes, func(v facts.Veto) bool { return !slices.Contains(s.Vetoes, v) })
	s.Forbid(slices.Concat(s.Vetoes, unseen))
	s.Survey(cl.Everything)
	s.Exercise()
	for o := first; ordered; o, ordered = <-orders {
		s.Position = o.Position
		if _, err := s.conclude(); err != nil {
			return err
		}
		say(answer{Facts: s.Facts})
	}
	return nil
}

// visit is the shell's side.
type visit struct {
	// Facts are the visitor's latest.
	*facts.Facts
	position *facts.Position
	run      *facts.Run

	ctx        context.Context // a visit lives for one command
	doc        Doctor
	judge      judge
	vetoes     []facts.Veto
	connection io.ReadWriteCloser
	answers    *json.Decoder
	// close can be called twice.
	close func() error
}

// visit has a position checked. leave must follow.
func (doc Doctor) visit(
	ctx context.Context, shell probe.Running, place facts.Place, request checks.Request,
) (*visit, error) {
	const patience, mostBytes = 2 * time.Minute, 96 << 20
	s, err := doc.look(ctx, shell, request, onlySearchPath)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stalled := time.AfterFunc(patience, func() { cancel(errors.New("nothing starts there; it may be paused")) })
	defer stalled.Stop()
	position, connection, err := shell.Enter(ctx, place)
	if err != nil {
		return nil, err
	}
	position.Shell.Host = s.Host
	v := &visit{
		position: position, run: place.Run, ctx: ctx, doc: doc, judge: s.judge, connection: connection,
		answers: json.NewDecoder(io.LimitReader(connection, mostBytes)), close: sync.OnceValue(connection.Close),
	}
	greeting, err := v.next()
	if err != nil {
		return nil, err
	}
	stalled.Stop()
	env := map[string]string{}
	maps.Copy(env, greeting.Env)
	if own := environmentOf(v.run); own != nil {
		env = own
	}
	v.vetoes = s.vetoesUnder(env)
	return v, v.ask()
}

// leave ends a visit that has given its facts, after which it does not matter how the visitor exits.
func (v *visit) leave() { _ = v.close() }

// ask sends what is known of the position by now, and waits for the facts.
func (v *visit) ask() error {
	o := order{v.judge.request, v.doc.Timeout, v.position, v.vetoes, v.run, environmentOf(v.run)}
	_ = json.NewEncoder(v.connection).Encode(o) // reading fails too then
	for {
		a, err := v.next()
		switch {
		case err != nil:
			return err
		case a.Facts != nil:
			v.Facts = a.Facts
			// None of these is the visitor's to say.
			v.Position, v.Host.Sysroot, v.Source, v.Xclbin, v.Run = v.position, "", nil, nil, v.run
			return nil
		case v.doc.Progress != nil:
			v.doc.Progress(a.Subject, a.Step)
		}
	}
}

// next reads an answer, which whoever owns the position could have written. After an error the visit is over.
func (v *visit) next() (a answer, err error) {
	var text json.RawMessage
	var document any
	err = v.answers.Decode(&text)
	if err == nil {
		err = cmp.Or(json.Unmarshal(text, &document), json.Unmarshal(text, &a))
	}
	if err == nil && listsNull(document) {
		err = errors.New("its answer is damaged")
	}
	if err != nil {
		return a, fmt.Errorf("the check there did not finish: %w", cmp.Or(context.Cause(v.ctx), v.close(), err))
	}
	return a, nil
}

// listsNull reports whether a JSON document has a list with null in it, which would become a nil pointer.
func listsNull(document any) bool {
	switch value := document.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return item == nil || listsNull(item) })
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), listsNull)
	}
	return false
}

func (v *visit) result() *checks.Result {
	return v.judge.result(checks.NewMachine(probe.Replay(v.Facts), v.doc.Vendors))
}
