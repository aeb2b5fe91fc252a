// Package diagnose runs a diagnosis: it looks at a target, lets the vendors
// veto, tries the drivers, and judges the facts.
package diagnose

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"cldoctor/checks"
	"cldoctor/checks/apps"
	"cldoctor/checks/general"
	"cldoctor/checks/inquiry"
	"cldoctor/checks/logs"
	"cldoctor/checks/position"
	"cldoctor/checks/program"
	"cldoctor/checks/require"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/xclbin"
)

// Doctor diagnoses with what its vendors know.
type Doctor struct {
	Vendors []*checks.Vendor
	// Timeout bounds each step; 0 is a default that suits the step.
	Timeout time.Duration
	// Progress, if set, hears of each step before it starts.
	Progress func(subject, step string)
}

// Rules lists every finding, the vendors' first.
func (doc Doctor) Rules() []*checks.Rule {
	var all []*checks.Rule
	for _, vendor := range doc.Vendors {
		all = append(all, *vendor.Rules...)
	}
	return slices.Concat(
		all, general.Rules, position.Rules, inquiry.Rules, require.Rules, apps.Rules, program.Rules, logs.Rules, rules,
	)
}

// variables are patterns for those that every report records.
func (doc Doctor) variables() []string {
	names := slices.Clone(general.Variables)
	for _, vendor := range doc.Vendors {
		names = slices.Concat(names, vendor.Variables, vendor.CacheVariables, vendor.Assigning)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// plan is what the vendors and the request ask to be looked at.
func (doc Doctor) plan(j judge) probe.Plan {
	plan := probe.Plan{
		Variables: doc.variables(), Selects: j.request.Device.Selects, Wants: j.wantsProbe,
		Hardware: func(h host.Hardware) bool {
			return h.Computes() || slices.ContainsFunc(doc.Vendors, func(v *checks.Vendor) bool { return v.Made(h) })
		},
		Settings: probe.Settings{Timeout: doc.Timeout, Progress: doc.Progress, CacheVariables: []string{"XDG_CACHE_HOME"}},
	}
	settings := &plan.Settings
	if settings.Progress == nil {
		settings.Progress = func(string, string) {}
	}
	for _, vendor := range doc.Vendors {
		settings.CacheVariables = append(settings.CacheVariables, vendor.CacheVariables...)
		plan.LoaderFolders = append(plan.LoaderFolders, vendor.LoaderFolders...)
		for _, kind := range vendor.Drivers {
			plan.LibraryFolders = append(plan.LibraryFolders, kind.Folders...)
			if kind.Slow || kind.MostPieces > 0 {
				compiler := probe.Compiler{Platform: kind.Platform, Slow: kind.Slow, MostPieces: kind.MostPieces}
				settings.Compilers = append(settings.Compilers, compiler)
			}
		}
	}
	return plan
}

// session is one diagnosis of a target.
type session struct {
	*checks.Machine
	judge judge
}

// look reads the target's files and collects the vetoes. adjust may change the plan.
func (doc Doctor) look(
	ctx context.Context, target probe.Target, request checks.Request, adjust func(*probe.Plan),
) (*session, error) {
	j, err := doc.newJudge(request)
	if err != nil {
		return nil, err
	}
	plan := doc.plan(j)
	adjust(&plan)
	machine, err := probe.Look(ctx, target, plan)
	if err != nil {
		return nil, err
	}
	s := &session{checks.NewMachine(machine, doc.Vendors), j}
	if !s.Running() {
		return s, nil
	}
	s.forEachVendor(func(v *checks.Vendor) {
		if v.Before != nil {
			v.Before(s.Machine)
		}
	})
	s.Forbid(s.vetoesUnder(s.Host.Env))
	return s, nil
}

func (s *session) forEachVendor(do func(*checks.Vendor)) {
	defer func() { s.Vendor = nil }()
	for _, s.Vendor = range s.Vendors {
		do(s.Vendor)
	}
}

// conclude judges until the checks observe nothing new. The last round then
// rests on the recorded facts alone, as a later recheck does.
func (s *session) conclude() (*checks.Result, error) {
	for {
		before := s.Observations
		result := s.judge.result(s.Machine)
		if err := s.Err(); err != nil || s.Observations == before {
			return result, err
		}
	}
}

// onlySearchPath leaves out the search for toolkits' own loaders, which only check reports.
func onlySearchPath(plan *probe.Plan) { plan.LoaderFolders = nil }

// Check diagnoses a target. binary may be nil.
func (doc Doctor) Check(
	ctx context.Context, target probe.Target, request checks.Request, binary *xclbin.File,
) (*checks.Result, error) {
	s, err := doc.look(ctx, target, request, func(*probe.Plan) {})
	if err != nil {
		return nil, err
	}
	s.Xclbin = binary
	if s.Running() {
		s.Survey(cl.Everything)
		s.Exercise()
	}
	return s.conclude()
}

// Devices lists the devices, and compiles nothing.
func (doc Doctor) Devices(ctx context.Context, target probe.Running, request checks.Request) (*checks.Result, error) {
	s, err := doc.look(ctx, target, request, onlySearchPath)
	if err != nil {
		return nil, err
	}
	if request.All {
		s.ListQuickly(cl.Everything)
	} else {
		s.ListQuickly(cl.Limits)
	}
	return s.conclude()
}

// Log explains a log, without looking at any machine.
func (doc Doctor) Log(log io.Reader) (*checks.Result, error) {
	findings, err := logs.Explain(log, doc.Rules())
	request := checks.Request{Command: checks.ExplainCommand, FailOn: checks.Error}
	result := &checks.Result{Request: request, Findings: findings}
	result.Verdict = logVerdict(result)
	return result, err
}

// Recheck judges saved facts again with today's rules.
func (doc Doctor) Recheck(saved *checks.Result) (*checks.Result, error) {
	if saved.Facts == nil {
		return nil, errors.New("this report of a log holds no facts to judge again")
	}
	// A finding that the request names may have been renamed since, so the request is not validated.
	j, err := doc.judgeOf(saved.Request)
	if err != nil {
		return nil, err
	}
	return j.result(checks.NewMachine(probe.Replay(saved.Facts), doc.Vendors)), nil
}
