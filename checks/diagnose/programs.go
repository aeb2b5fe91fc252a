package diagnose

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/program"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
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
	options := trace.Options{Command: launch.Command, Timeout: doc.Timeout}
	if launch.Simulate {
		options.Simulator = trace.FindSimulator()
	}
	switch {
	case launch.Simulate && options.Simulator == "":
		s.Run = &trace.Run{Program: launch.Command[0], Withheld: true, Simulation: &trace.Simulation{Missing: true}}
		return s.conclude()
	case !launch.Simulate && !launch.Force && s.endangered(launch.Command):
		s.Run = &trace.Run{Program: launch.Command[0], Withheld: true}
		return s.conclude()
	}
	run, err := trace.Start(options)
	if err != nil {
		return nil, err
	}
	failures := program.Failures(run)
	hung := slices.ContainsFunc(failures, trace.Failure.Hung)
	if s.Run = run; launch.Simulate || hung || len(failures) == 0 && !launch.Describe {
		return s.conclude()
	}
	doc.Timeout = 0 // it was meant for the program's calls
	return doc.afterRun(afterwards(), request, run, failures)
}

// endangered reports whether a command could reach a driver whose kernels a veto forbids.
func (s *session) endangered(command []string) bool {
	return slices.ContainsFunc(s.Kinds, func(kind *checks.Kind) bool {
		if !slices.ContainsFunc(s.Vetoes, func(v worker.Veto) bool { return v.Wedges() && v.Platform == kind.Platform }) {
			return false
		}
		path, _ := exec.LookPath(command[0]) // one that is not found has no libraries
		named := slices.ContainsFunc(slices.Concat(command, s.Library(path).Dependencies), func(word string) bool {
			return s.KindOfLibrary(word[strings.LastIndexByte(word, '=')+1:]) == kind
		})
		// On the hardware that it is meant for, a program can also open it by name.
		return named || len(s.DriversOf(kind)) > 0 || slices.ContainsFunc(s.Hardware, kind.Drives) && len(s.OnDisk(kind)) > 0
	})
}

// afterRun tests as much of the machine as the first failure calls for, with the
// library and the variables that the program had.
func (doc Doctor) afterRun(ctx context.Context, request checks.Request, run *trace.Run, failures []trace.Failure) (*checks.Result, error) {
	need, first := program.Nothing, trace.Failure{}
	if len(failures) > 0 {
		first = failures[0]
		need = program.NeedOf(first)
		for _, name := range doc.variables() {
			if value, set := first.Environment[name]; set {
				_ = os.Setenv(name, value) // the names are valid
			} else {
				_ = os.Unsetenv(name)
			}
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
