package diagnose

import (
	"context"
	"os"
	"slices"

	"cldoctor/checks"
	"cldoctor/checks/program"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/trace"
	"cldoctor/probe/worker"
	"cldoctor/probe/xclbin"
)

func onlyFresh(probe string) bool { return probe == battery.Context || probe == battery.Fresh }

// Build compiles a person's source on each device.
func (doc Doctor) Build(ctx context.Context, request checks.Request, source *probe.Source) (*checks.Result, error) {
	s, err := doc.look(ctx, request, func(plan *probe.Plan) { plan.Wants = onlyFresh })
	if err != nil {
		return nil, err
	}
	s.Source = source
	s.Survey(cl.Everything)
	for _, d := range s.Selected() {
		if s.TryProgram(d, source.Program); d.Program.Bad() && d.Program.Result != worker.TimedOut {
			s.TryCompiler(d)
		}
	}
	return s.conclude()
}

// Xclbin holds a binary against the cards, and loads it into one if the request says so.
func (doc Doctor) Xclbin(ctx context.Context, request checks.Request, binary *xclbin.File) (*checks.Result, error) {
	s, err := doc.look(ctx, request, func(plan *probe.Plan) { plan.Wants = onlyFresh })
	if err != nil {
		return nil, err
	}
	if s.Xclbin = binary; request.Load {
		s.Survey(cl.Everything)
		for _, s.Vendor = range checks.Filter(doc.Vendors, func(v *checks.Vendor) bool { return v.Load != nil }) {
			if d, job, found := s.Vendor.Load(s.Machine, s.Selected()); found {
				s.TryProgram(d, job)
			}
		}
	}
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
func (doc Doctor) Run(request checks.Request, launch Launch, afterwards func() context.Context) (*checks.Result, error) {
	s, err := doc.look(context.Background(), request, func(plan *probe.Plan) { plan.LoaderFolders = nil })
	if err != nil {
		return nil, err
	}
	options := trace.Options{Command: launch.Command, Timeout: doc.Timeout, Variables: doc.variables()}
	if launch.Simulate {
		if options.Simulator = trace.FindSimulator(); options.Simulator == "" {
			s.Run = &trace.Run{Program: launch.Command[0], Withheld: true, Simulation: &trace.Simulation{Missing: true}}
			return s.conclude()
		}
	}
	if !launch.Force {
		env := withAssignments(s.Host.Env, launch.Command, doc.variables())
		simulated := launch.Simulate && s.staysOnSimulator(launch.Command[0])
		if !simulated && s.endangered(launch.Command, env) {
			s.Run = &trace.Run{Program: launch.Command[0], Withheld: true}
			return s.concludeUnder(env)
		}
		options.Guard = s.guard()
	}
	run, err := trace.Start(options)
	if err != nil {
		return nil, err
	}
	failures := program.Failures(run)
	s.Run = run
	if refusal, found := checks.First(failures, trace.Failure.Vetoed); found && run.Refused > 0 {
		return s.concludeUnder(refusal.Environment)
	}
	hung := slices.ContainsFunc(failures, trace.Failure.Hung)
	if launch.Simulate || hung || len(failures) == 0 && !launch.Describe {
		return s.conclude()
	}
	doc.Timeout = 0 // it was meant for the program's calls
	return doc.afterRun(afterwards(), request, run, failures)
}

// afterRun tests as much of the machine as the first failure calls for, with the
// library and the variables that the program had.
func (doc Doctor) afterRun(ctx context.Context, request checks.Request, run *trace.Run, failures []trace.Failure) (*checks.Result, error) {
	need, first := program.Nothing, trace.Failure{}
	if len(failures) > 0 {
		first = failures[0]
		need = program.NeedOf(first)
		for name := range host.Root("").Describe(doc.variables()).Env {
			_ = os.Unsetenv(name) // the names are valid
		}
		for name, value := range first.Environment {
			_ = os.Setenv(name, value)
		}
	}
	s, err := doc.look(ctx, request, func(plan *probe.Plan) {
		plan.Library = run.Library
		plan.Selects = func(d probe.Device) bool { return need == program.Machine || program.RanOn(first, d) }
		if need == program.Compiler {
			plan.Wants = onlyFresh
		}
	})
	if err != nil {
		return nil, err
	}
	s.Run = run
	if s.Survey(cl.Everything); need != program.Nothing {
		s.Exercise()
	}
	return s.conclude()
}
