package program_test

import (
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

func after(history facts.History, failure facts.Failure) []facts.Failure {
	failure.History = &history
	return onGPU(failure)
}

func TestMistakesAreBlamedOnlyForWhatTheyCanCause(t *testing.T) {
	made := func(kind facts.MistakeKind, function, kernel string) facts.History {
		return facts.History{Mistakes: []facts.Mistake{{Kind: kind, Function: function, Object: "buffer", Kernel: kernel}}}
	}
	read := func(status cl.Status) facts.Failure {
		return facts.Failure{Function: "clEnqueueReadBuffer", Status: status}
	}
	runCases(t, map[string]runCase{
		"the driver refuses the object": {
			failures: after(made(facts.Released, "clEnqueueReadBuffer", ""), read(cl.InvalidMemObject)),
			want:     "program.released", mentions: []string{"a released buffer to clEnqueueReadBuffer"},
		},
		"it takes the argument, and refuses the launch": {
			failures: after(made(facts.Released, "clSetKernelArg", "blur"),
				facts.Failure{Function: "clEnqueueNDRangeKernel", Kernel: "blur", Status: cl.InvalidMemObject}),
			want: "program.released",
		},
		"it refuses something else": {
			failures: after(made(facts.Released, "clEnqueueReadBuffer", ""), read(cl.InvalidValue)),
			want:     "program.call-failed",
		},
		"a crash while the kernel runs": {
			failures: after(made(facts.ReleasedArgument, "clEnqueueNDRangeKernel", "blur"), crash),
			want:     "program.released",
		},
		"a crash in another kernel": {
			failures: after(made(facts.ReleasedArgument, "clEnqueueNDRangeKernel", "sum"), crash),
			want:     "program.crash",
		},
	})
}

func TestMemoryThatIsFoundLate(t *testing.T) {
	const GiB = 1 << 30
	driver := checktest.Driver{Platform: "Fake", Device: "Fake GPU", Properties: cl.Properties{
		"CL_DEVICE_GLOBAL_MEM_SIZE": cl.Value("8589934592"), "CL_DEVICE_MAX_MEM_ALLOC_SIZE": cl.Value("2147483648"),
	}}
	holding := func(status cl.Status, buffers, each uint64, want string, mentions ...string) checktest.Case {
		held := facts.Holdings{Buffers: buffers, Bytes: buffers * each, Largest: each}
		return checktest.Case{
			Name: want, Request: checks.Request{Command: checks.RunCommand}, Want: []string{want},
			Build: func(f *checktest.Fake) {
				f.Install("gpu", "/usr/lib/libgpu.so", driver)
				failures := after(facts.History{Held: &held}, launch(status, facts.RefusedLaunch{}))
				f.Program = facts.Run{Library: checktest.Loader, ExitStatus: 1, Failures: failures}
			},
			Then: func(t *testing.T, f *checktest.Fake, result *checks.Result) {
				checktest.Mentions(result.Findings[0].ID, mentions...)(t, f, result)
			},
		}
	}
	checktest.Run(t, nil, []checktest.Case{
		holding(cl.AllocationFailure, 1, 200*GiB, "program.buffer-size", "200 GiB", "has 8.0 GiB"),
		holding(cl.AllocationFailure, 9, GiB, "program.out-of-memory", "asks for 9.0 GiB"),
		holding(cl.AllocationFailure, 7, GiB, "program.out-of-memory", "no room", "Other programs"),
		holding(cl.OutOfResources, 9, GiB, "program.out-of-memory?"),
		holding(cl.OutOfResources, 1, 3*GiB, "program.call-failed"),
	})
}

func TestAKnownApplicationsCacheIsNamed(t *testing.T) {
	const folder = "/home/alice/.cache/hashcat/kernels"
	checktest.Run(t, nil, []checktest.Case{{
		Name: "hashcat", Request: checks.Request{Command: checks.RunCommand}, Want: []string{"program.stale-binary"},
		Build: func(f *checktest.Fake) {
			f.Install("gpu", "/usr/lib/libgpu.so", checktest.Driver{})
			f.Write(folder+"/m00000.kernel", "cut")
			refusal := facts.Failure{Function: "clCreateProgramWithBinary", Status: cl.InvalidBinary}
			failures := after(facts.History{Binary: &facts.LoadedBinary{Size: 3}}, refusal)
			f.Program = facts.Run{Library: checktest.Loader, ExitStatus: 1, Failures: failures, Files: []string{"hashcat"}}
		},
		Then: checktest.Mentions("program.stale-binary", "mv "+folder),
	}})
}

// OpenCV's Canny on a Mali-T860, from a public report.
func TestAGroupTooLargeForAKernelsRegisters(t *testing.T) {
	sizes := facts.RefusedLaunch{Global: []uint64{4096, 4096}, Local: []uint64{32, 8}, KernelLimit: 128}
	runCases(t, map[string]runCase{"Canny": {
		failures: after(facts.History{Held: &facts.Holdings{Buffers: 2, Bytes: 1 << 20}}, launch(cl.OutOfResources, sizes)),
		want:     "launch.work-group", mentions: []string{"this kernel's limit of 128", "A local size of 16x8 fits"},
	}})
}
