package diagnose

import (
	"context"
	"maps"
	"slices"

	"cldoctor/checks"
	"cldoctor/checks/apps"
	"cldoctor/checks/program"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/xclbin"
)

// onlyCompiler runs no probe but the one that tells a broken compiler from a broken kernel.
func onlyCompiler(plan *probe.Plan) {
	plan.Wants = func(probe string) bool { return probe == battery.Context || probe == battery.Fresh }
}

// Build compiles a person's source on each device.
func (doc Doctor) Build(
	ctx context.Context, target probe.Running, request checks.Request, source *facts.Source,
) (*checks.Result, error) {
	s, err := doc.look(ctx, target, request, onlyCompiler)
	if err != nil {
		return nil, err
	}
	s.Source = source
	s.Survey(cl.Everything)
	for _, d := range s.Selected() {
		s.TryProgram(d, source.Program)
		if d.Program.Bad() && d.Program.Result != facts.TimedOut {
			s.TryCompiler(d)
			if d.Program.ReachedCompiler() && !d.Program.FromOutside() {
				s.Rebuild(d, source.Program)
			}
		}
	}
	return s.conclude()
}

// Xclbin holds a binary against the cards, and loads it into one if the request says so.
func (doc Doctor) Xclbin(
	ctx context.Context, target probe.Running, request checks.Request, binary *xclbin.File,
) (*checks.Result, error) {
	s, err := doc.look(ctx, target, request, onlyCompiler)
	if err != nil {
		return nil, err
	}
	s.Xclbin = binary
	if !request.Load {
		return s.conclude()
	}
	s.Survey(cl.Everything)
	s.forEachVendor(func(v *checks.Vendor) {
		if v.Load == nil {
			return
		}
		if d, job, found := v.Load(s.Machine, s.Selected()); found {
			s.TryProgram(d, job)
		}
	})
	return s.conclude()
}

// Launch says how to run a person's program.
type Launch struct {
	Command         []string
	Force, Simulate bool
	// Describe asks for the devices' facts even if nothing fails, for a saved report.
	Describe bool
}

// Run runs a program and explains its failures. afterwards gives the context for
// what follows the program, whose own signals must not cancel that.
func (doc Doctor) Run(
	target probe.Running, request checks.Request, launch Launch, afterwards func() context.Context,
) (*checks.Result, error) {
	files, options, settings := apps.Sought()
	s, err := doc.look(context.Background(), target, request, func(plan *probe.Plan) {
		onlySearchPath(plan)
		plan.Variables = append(plan.Variables, settings...)
	})
	if err != nil {
		return nil, err
	}
	variables := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Lookups.Variables, doc.programVariables()))))
	job := probe.ProgramRun{
		Command: launch.Command, Timeout: doc.Timeout, Variables: variables, Files: files, Options: options,
	}
	withheld := &facts.Run{Program: launch.Command[0], Withheld: true}
	if launch.Simulate {
		job.Simulator = target.Simulator()
		if job.Simulator == "" {
			s.Run, withheld.Simulation = withheld, &facts.Simulation{Missing: true}
			return s.conclude()
		}
	}
	if !launch.Force {
		env := withAssignments(s.Host.Env, launch.Command, job.Variables)
		simulated := launch.Simulate && s.staysOnSimulator(target, launch.Command[0])
		if !simulated && s.endangered(target, launch.Command, env) {
			s.Run = withheld
			return s.concludeUnder(env)
		}
		if s.mayVeto() {
			job.Forbidden = s.forbidden
		}
	}
	run, err := target.Run(job)
	if err != nil {
		return nil, err
	}

	s.Run = run
	failures := program.Failures(run)
	own := environmentOf(run)
	shell := target
	if own != nil {
		target = asProgramHadIt(target, job.Variables, own)
		run.Overrides = differing(target.Environment(), shell.Environment())
	}
	if refusal, found := checks.First(run.Failures, facts.Failure.Vetoed); found && run.Refused > 0 {
		return s.concludeUnder(refusal.Environment)
	}
	hung := slices.ContainsFunc(failures, facts.Failure.Hung)
	// A second driver can have a GPU that is in no list of hardware.
	mayHaveDeclined := program.Declined(s.Machine) || (program.RanOnProcessor(run) && len(s.Drivers) > 1)
	needsDevices := len(failures) > 0 || mayHaveDeclined || len(request.Require) > 0 || apps.NeedDevices(run)
	doc.Timeout = 0 // it was meant for the program's calls
	switch {
	case launch.Simulate || hung:
	case run.Elsewhere != nil && (needsDevices || run.Unseen != ""):
		return doc.afterRunElsewhere(afterwards(), shell, s)
	case run.Elsewhere == nil && (needsDevices || launch.Describe):
		return doc.afterRun(afterwards(), target, request, run)
	case own != nil && len(apps.Of(run)) > 0: // its settings are in its own variables
		s.Host.Env = maps.Clone(own)
		maps.DeleteFunc(s.Host.Env, func(name, _ string) bool { return !host.Matches(name, s.Lookups.Variables...) })
	}
	return s.conclude()
}

// programVariables are patterns for those that a diagnosis takes from a program. A driver finds its linker on the PATH.
func (doc Doctor) programVariables() []string { return append(doc.variables(), "PATH") }

// environmentOf is that of the process which a diagnosis is about. It is nil if none turned to OpenCL, or run is nil.
func environmentOf(run *facts.Run) map[string]string {
	if run == nil {
		return nil
	}
	if failures := program.Failures(run); len(failures) > 0 {
		return failures[0].Environment
	}
	if run.Story != nil {
		return run.Story.Environment
	}
	return nil
}

// differing names the variables that a process had with another value than the shell, or lacked.
func differing(own, shell map[string]string) []string {
	either := maps.Clone(shell)
	maps.Copy(either, own)
	return checks.Filter(slices.Sorted(maps.Keys(either)), func(name string) bool { return own[name] != shell[name] })
}

// asProgramHadIt is the target with a process's own values for the variables that match the patterns.
func asProgramHadIt(target probe.Running, patterns []string, own map[string]string) probe.Running {
	env := maps.Clone(target.Environment())
	maps.DeleteFunc(env, func(name, _ string) bool { return host.Matches(name, patterns...) })
	maps.Copy(env, own)
	return target.With(env)
}

// afterRun tests as much of the machine as the program's end calls for, with the library that the program had.
func (doc Doctor) afterRun(
	ctx context.Context, target probe.Running, request checks.Request, run *facts.Run,
) (*checks.Result, error) {
	need, first := program.Nothing, facts.Failure{}
	if failures := program.Failures(run); len(failures) > 0 {
		need, first = program.NeedOf(failures[0]), failures[0]
	}
	everyDevice := need == program.Machine
	s, err := doc.look(ctx, target, request, func(plan *probe.Plan) {
		plan.Library = run.Library
		plan.Selects = func(d facts.Device) bool { return everyDevice || program.RanOn(first, d) }
		if need == program.Compiler {
			onlyCompiler(plan)
		}
	})
	if err != nil {
		return nil, err
	}
	s.Run = run
	s.Survey(cl.Everything)
	declined := program.Declined(s.Machine) && (len(program.Failures(run)) == 0 || run.Launches > 0)
	everyDevice = everyDevice || declined || s.judge.requirement.Measures()
	if everyDevice || need != program.Nothing {
		s.Exercise()
	}
	used, found := checks.First(s.Listed(), func(d facts.Device) bool { return program.RanOn(first, d) })
	if found && need == program.Compiler && program.WorthRebuilding(first) {
		s.RebuildRecorded(used, first.Build)
	}
	return s.conclude()
}
