// Package diagnose runs a diagnosis: it looks at the machine, lets the vendors
// veto, tries the drivers, and judges the facts.
package diagnose

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/checks/logs"
	"cldoctor/checks/program"
	"cldoctor/checks/require"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
	"cldoctor/probe/xclbin"
)

// Doctor diagnoses with what its vendors know.
type Doctor struct {
	Vendors []*checks.Vendor
	// Timeout bounds each step; 0 is a default that suits the step.
	Timeout time.Duration
	// Progress hears of each step before it starts.
	Progress func(subject, step string)
}

// Rules lists every finding, the vendors' first.
func (doc Doctor) Rules() []*checks.Rule {
	var all []*checks.Rule
	for _, vendor := range doc.Vendors {
		all = append(all, *vendor.Rules...)
	}
	return slices.Concat(all, general.Rules, require.Rules, program.Rules, logs.Rules, rules)
}

func (doc Doctor) variables() []string {
	names := slices.Clone(general.Variables)
	for _, vendor := range doc.Vendors {
		names = slices.Concat(names, vendor.Variables, vendor.CacheVariables)
	}
	return names
}

// session is one diagnosis of a live machine or tree.
type session struct {
	*checks.Machine
	judge
	ctx    context.Context // a session lives for one command
	runner *worker.Runner
}

// look reads the machine's files and collects the vetoes. adjust may change the plan.
func (doc Doctor) look(ctx context.Context, request checks.Request, adjust func(*probe.Plan)) (*session, error) {
	j, err := doc.newJudge(request)
	if err != nil {
		return nil, err
	}
	runner := &worker.Runner{Timeout: doc.Timeout, Progress: doc.Progress, CacheVariables: []string{"XDG_CACHE_HOME"}}
	plan := probe.Plan{
		Variables: doc.variables(), Runner: runner,
		Selects: request.Device.Selects, Wants: j.wantsProbe,
		Hardware: func(h host.Hardware) bool {
			return h.Computes() || slices.ContainsFunc(doc.Vendors, func(v *checks.Vendor) bool { return v.Made(h) })
		},
	}
	for _, vendor := range doc.Vendors {
		runner.CacheVariables = append(runner.CacheVariables, vendor.CacheVariables...)
		plan.LoaderFolders = append(plan.LoaderFolders, vendor.LoaderFolders...)
		for _, kind := range checks.Filter(vendor.Kinds, func(k *checks.Kind) bool { return k.Slow || k.MostPieces > 0 }) {
			compiler := worker.Compiler{Platform: kind.Platform, Slow: kind.Slow, MostPieces: kind.MostPieces}
			runner.Compilers = append(runner.Compilers, compiler)
		}
	}
	if adjust != nil {
		adjust(&plan)
	}
	facts, err := probe.Look(ctx, plan)
	if err != nil {
		return nil, err
	}
	s := &session{checks.NewMachine(facts, doc.Vendors), j, ctx, runner}
	if !s.Running() {
		return s, nil
	}
	for _, s.Vendor = range checks.Filter(doc.Vendors, func(v *checks.Vendor) bool { return v.Before != nil }) {
		s.Vendor.Before(s.Machine)
	}
	s.Forbid(s.vetoesUnder(s.Host.Env))
	return s, nil
}

// conclude judges until the checks ask for nothing new. The last round then
// rests on the recorded facts alone, as a later recheck does.
func (s *session) conclude() (*checks.Result, error) {
	for {
		asked := s.Asked
		result := s.result(s.Machine)
		if err := cmp.Or(context.Cause(s.ctx), s.runner.Err()); err != nil || s.Asked == asked {
			return result, err
		}
	}
}

// Check diagnoses this machine, or the tree at root. binary may be nil.
func (doc Doctor) Check(ctx context.Context, request checks.Request, root host.Root, binary *xclbin.File) (*checks.Result, error) {
	s, err := doc.look(ctx, request, func(plan *probe.Plan) { plan.Root = root })
	if err != nil {
		return nil, err
	}
	if s.Xclbin = binary; s.Running() {
		s.Survey(cl.Everything)
		s.Exercise()
	}
	return s.conclude()
}

// Devices lists the devices, and compiles nothing.
func (doc Doctor) Devices(ctx context.Context, request checks.Request) (*checks.Result, error) {
	s, err := doc.look(ctx, request, func(plan *probe.Plan) { plan.LoaderFolders = nil })
	if err != nil {
		return nil, err
	}
	if request.All {
		s.Glance(cl.Everything)
	} else {
		s.Glance(cl.Limits)
	}
	return s.conclude()
}

// Log explains a log, without looking at this machine.
func (doc Doctor) Log(log io.Reader) (*checks.Result, error) {
	findings, err := logs.Explain(log, doc.Rules())
	result := &checks.Result{Request: checks.Request{Command: checks.ExplainCommand, FailOn: checks.Error}, Findings: findings}
	result.Verdict = verdict(nil, result)
	return result, err
}

// Recheck judges saved facts again with today's rules.
func (doc Doctor) Recheck(saved *checks.Result) (*checks.Result, error) {
	if saved.Facts == nil {
		return nil, errNoFacts
	}
	// A finding that the request names may have been renamed since.
	j, err := doc.judgeOf(saved.Request)
	if err != nil {
		return nil, err
	}
	return j.result(checks.NewMachine(probe.Replay(saved.Facts), doc.Vendors)), nil
}

var errNoFacts = errors.New("this report of a log holds no facts to judge again")
