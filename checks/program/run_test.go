package program_test

import (
	"slices"
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// runCase is a program's failures, and the one finding that they must give.
type runCase struct {
	does     checktest.Behaviour
	failures []facts.Failure
	// succeeds means that the program exits with 0 all the same.
	succeeds bool

	want      string
	certainty checks.Certainty
	mentions  []string
	folded    []string
}

func (test runCase) build(f *checktest.Fake) {
	gpu(test.does)(f)
	f.Program = facts.Run{Library: checktest.Loader, ExitStatus: 1, Failures: slices.Clone(test.failures)}
	if test.succeeds {
		f.Program.ExitStatus, f.Program.Contexts, f.Program.Launches = 0, 1, 1
	}
}

func (test runCase) then(t *testing.T, fake *checktest.Fake, result *checks.Result) {
	f := result.Findings[0]
	checktest.Mentions(f.ID, test.mentions...)(t, fake, result)
	if test.certainty != "" && f.Certainty != test.certainty {
		t.Errorf("it is %s, not %s", f.Certainty, test.certainty)
	}
	got := checks.Map(f.Consequences, func(c checks.Consequence) string { return c.ID })
	if !slices.Equal(got, test.folded) {
		t.Errorf("its consequences are %v, not %v", got, test.folded)
	}
}

func runCases(t *testing.T, tests map[string]runCase) {
	var cases []checktest.Case
	for name, test := range tests {
		c := checktest.Case{Name: name, Build: test.build, Request: checks.Request{Command: checks.RunCommand}}
		if test.want != "" {
			c.Want, c.Then = []string{test.want}, test.then
		}
		cases = append(cases, c)
	}
	checktest.Run(t, nil, cases)
}

// onGPU gives failures that happened on the driver's device.
func onGPU(failures ...facts.Failure) []facts.Failure {
	for i := range failures {
		failures[i].Platform, failures[i].Device, failures[i].Kernel = "Fake", "Fake GPU", "blur"
	}
	return failures
}

func launch(status cl.Status, sizes facts.RefusedLaunch) facts.Failure {
	sizes.DeviceLimit, sizes.LocalMemoryLimit = 256, 1024
	return facts.Failure{Function: "clEnqueueNDRangeKernel", Status: status, Launch: &sizes}
}

func argument(status cl.Status, argument facts.RefusedArgument) facts.Failure {
	return facts.Failure{Function: "clSetKernelArg", Status: status, Argument: &argument}
}

func buffer(size, limit uint64) facts.Failure {
	refused := facts.RefusedBuffer{Size: size, Limit: limit}
	return facts.Failure{Function: "clCreateBuffer", Status: cl.InvalidBufferSize, Buffer: &refused}
}

var (
	noGPU       = facts.Failure{Function: "clGetDeviceIDs", Status: cl.DeviceNotFound}
	staleBinary = facts.Failure{
		Function: "clCreateProgramWithBinary", Status: cl.InvalidBinary, Binary: &facts.RefusedBinary{},
	}
	badSource = facts.Failure{
		Function: "clBuildProgram", Status: cl.BuildProgramFailure,
		Build: &facts.FailedBuild{Log: typo, Diagnostics: diagnostics(typo)},
	}
	late  = facts.Failure{Function: "clFinish", Status: cl.OutOfResources, InFlight: []string{"blur"}}
	crash = facts.Failure{
		Function: "clFinish", Fault: checktest.Crash("SIGSEGV", "clFinish"), InFlight: []string{"blur"},
	}
	wrongValues = checktest.Behaviour{Fails: map[string]facts.Outcome{"": checktest.WrongValues}}
)

func TestFailuresThatAProgramHandles(t *testing.T) {
	runCases(t, map[string]runCase{
		"none":              {succeeds: true},
		"an empty platform": {succeeds: true, failures: []facts.Failure{noGPU}},
		"a stale cache":     {succeeds: true, failures: onGPU(staleBinary)},
		"an unknown query":  {failures: onGPU(facts.Failure{Function: "clGetDeviceInfo", Status: cl.InvalidValue})},
	})
}

func TestRefusedCalls(t *testing.T) {
	type sizes = []uint64
	runCases(t, map[string]runCase{
		"a local size that does not divide": {
			failures: onGPU(launch(cl.InvalidWorkGroupSize, facts.RefusedLaunch{Global: sizes{100}, Local: sizes{64}})),
			want:     "launch.work-group", certainty: checks.Observed,
			mentions: []string{"64 does not divide the global size of 100", "A local size of 50 fits"},
		},
		"a local size above the kernel's limit": {
			failures: onGPU(launch(cl.OutOfResources,
				facts.RefusedLaunch{Global: sizes{256}, Local: sizes{256}, KernelLimit: 64})),
			want: "launch.work-group", mentions: []string{"this kernel's limit of 64", "A local size of 64 fits"},
		},
		"a required local size": {
			failures: onGPU(launch(cl.InvalidWorkGroupSize,
				facts.RefusedLaunch{Global: sizes{16}, Local: sizes{2}, Required: sizes{8, 2, 1}})),
			want: "launch.work-group", mentions: []string{"in 2 dimensions with a local size of 8x2,"},
		},
		"a local size within every claim": {
			failures: onGPU(launch(cl.InvalidWorkGroupSize, facts.RefusedLaunch{Global: sizes{64}, Local: sizes{64}})),
			want:     "launch.work-group", certainty: checks.Inferred, mentions: []string{"overstates"},
		},
		"too much local memory": {
			failures: onGPU(launch(cl.OutOfResources, facts.RefusedLaunch{LocalMemory: 1025})),
			want:     "launch.local-memory",
		},
		"a launch that breaks no known limit": {
			failures: onGPU(launch(cl.OutOfResources, facts.RefusedLaunch{LocalMemory: 1024})),
			want:     "program.call-failed",
		},
		"unset arguments": {
			failures: onGPU(launch(cl.InvalidKernelArgs, facts.RefusedLaunch{Unset: sizes{0, 2}})),
			want:     "launch.argument", mentions: []string{"argument 0 and 2 not set"},
		},
		"a 3-vector's size": {
			failures: onGPU(argument(cl.InvalidArgSize, facts.RefusedArgument{Count: 1, Size: 12, Type: "uint3"})),
			want:     "launch.argument", mentions: []string{"uint3, which has 16 bytes"},
		},
		"a buffer's size as its argument's": {
			failures: onGPU(argument(cl.InvalidArgSize, facts.RefusedArgument{Count: 1, Size: 64, Type: "float4*"})),
			want:     "launch.argument", mentions: []string{"sizeof(cl_mem)"},
		},
		"one argument too many": {
			failures: onGPU(argument(cl.InvalidArgIndex, facts.RefusedArgument{Index: 2, Count: 2})),
			want:     "launch.argument", mentions: []string{"has no argument 2"},
		},
		"an empty buffer":              {failures: onGPU(buffer(0, 1024)), want: "program.buffer-size"},
		"a buffer that is too large":   {failures: onGPU(buffer(2048, 1024)), want: "program.buffer-size"},
		"a buffer with no known limit": {failures: onGPU(buffer(2048, 0)), want: "program.call-failed"},
		"a refused binary": {
			failures: onGPU(staleBinary),
			want:     "program.call-failed", certainty: checks.Unexplained, mentions: []string{"kernel cache"},
		},
	})
}

func TestWhoseFaultItIs(t *testing.T) {
	hang := facts.Failure{Function: "clFinish", Fault: &facts.Fault{Waited: 3}}
	childDies := facts.Failure{Function: "clFinish", Fault: &facts.Fault{Vanished: true}}
	afterFork := facts.Failure{Function: "clCreateBuffer", Status: cl.OutOfResources, Forked: true}
	runCases(t, map[string]runCase{
		"it asks for a device that is not here": {
			failures: []facts.Failure{noGPU},
			want:     "program.no-device", certainty: checks.Unexplained, mentions: []string{"offers 0:0 Fake GPU"},
		},
		"the driver crashes": {
			does:     checktest.Behaviour{Fault: checktest.Crash("SIGSEGV", "clGetDeviceIDs")},
			failures: []facts.Failure{noGPU},
			want:     "driver.crash", folded: []string{"opencl.no-device", "program.no-device"},
		},
		"a typo in its kernel": {
			failures: onGPU(badSource),
			want:     "source.error", certainty: checks.Inferred, mentions: []string{"--save-source"},
		},
		"the compiler builds nothing": {
			does: checktest.Behaviour{Fails: brokenCompiler}, failures: onGPU(badSource),
			want: "kernel.build-failed", folded: []string{"source.error"},
		},
		"a late error on a sound device": {
			failures: onGPU(late),
			want:     "program.kernel-failed",
			mentions: []string{"points to the program", "cldoctor run --simulate -- app # and its arguments"},
		},
		"a late error on a broken device": {
			does: wrongValues, failures: onGPU(late),
			want: "kernel.wrong-result", folded: []string{"program.kernel-failed"},
		},
		"a crash on a sound device": {
			failures: onGPU(crash), want: "program.crash", mentions: []string{"last launched: blur"},
		},
		"a crash on a broken device": {
			does: wrongValues, failures: onGPU(crash),
			want: "kernel.wrong-result", folded: []string{"program.crash"},
		},
		"a crash on a device that also crashes in one feature": {
			does: failsImages(facts.Outcome{Result: facts.Crashed, Fault: crash.Fault}), failures: onGPU(crash),
			want: "driver.crash", folded: []string{"program.crash"},
		},
		"its own mistake on a broken device": {
			does: wrongValues, failures: onGPU(buffer(0, 1024)), want: "program.buffer-size",
		},
		"a hang":                 {failures: onGPU(hang), want: "program.hang", certainty: checks.Unexplained},
		"a child that was ended": {succeeds: true, failures: onGPU(childDies), want: "program.crash?"},
		"a fork":                 {failures: onGPU(afterFork), want: "program.fork"},
		"later failures follow from the first": {
			failures: onGPU(buffer(0, 1024), argument(cl.InvalidMemObject, facts.RefusedArgument{}), crash),
			want:     "program.buffer-size", folded: []string{"launch.argument", "program.crash"},
		},
		"even from one that is not explained": {
			failures: onGPU(late, buffer(0, 1024)),
			want:     "program.kernel-failed", folded: []string{"program.buffer-size"},
		},
	})
}

func failsImages(outcome facts.Outcome) checktest.Behaviour {
	return checktest.Behaviour{Fails: map[string]facts.Outcome{"image": outcome}}
}

func TestAnUnrelatedFeatureIsNotWhyAProgramCrashes(t *testing.T) {
	test := runCase{does: failsImages(checktest.WrongValues), failures: onGPU(crash)}
	checktest.Run(t, nil, []checktest.Case{{
		Build: test.build, Request: checks.Request{Command: checks.RunCommand},
		Want: []string{"kernel.feature-failed", "program.crash"},
	}})
}

func TestAProgramThatWasNotWatched(t *testing.T) {
	ran := func(run facts.Run) func(*checktest.Fake) {
		return func(f *checktest.Fake) {
			gpu(checktest.Behaviour{})(f)
			f.Program = run
		}
	}
	request := checks.Request{Command: checks.RunCommand}
	checktest.Run(t, nil, []checktest.Case{
		{Name: "static", Request: request, Build: ran(facts.Run{Unseen: "static"}), Want: []string{"program.unseen"}},
		{Name: "vetoed", Request: request, Build: ran(facts.Run{Refused: 1}), Want: []string{"program.withheld"}},
	})
}
