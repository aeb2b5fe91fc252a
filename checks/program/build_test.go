package program_test

import (
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// gpu installs the one driver of these tests.
func gpu(does checktest.Behaviour) func(*checktest.Fake) {
	return func(f *checktest.Fake) {
		f.Install("gpu", "/usr/lib/libgpu.so", checktest.Driver{
			Does: checktest.Always(does),
			Properties: cl.Properties{
				"CL_DEVICE_OPENCL_C_VERSION": cl.Value(`"OpenCL C 1.2"`),
				"CL_DEVICE_LOCAL_MEM_SIZE":   cl.Value(`1024`),
			},
		})
	}
}

var brokenCompiler = map[string]facts.Outcome{"": checktest.Refusal("clBuildProgram", cl.BuildProgramFailure, "")}

const typo = "<kernel>:1:5: error: use of undeclared identifier 'x'"

func diagnostics(log string) []buildlog.Diagnostic { return buildlog.Parse(log, "int y = x;\n", "/") }

// compiles is a driver whose compiler does that with a person's file.
func compiles(outcome facts.Outcome, kernels ...facts.Kernel) checktest.Behaviour {
	result := facts.ProgramResult{Outcome: outcome, Kernels: kernels, Diagnostics: diagnostics(outcome.Log)}
	return checktest.Behaviour{Program: &result}
}

func refuses(log string) checktest.Behaviour {
	return compiles(checktest.Refusal("clBuildProgram", cl.BuildProgramFailure, log))
}

func TestBuild(t *testing.T) {
	absent := func(*checks.Machine) bool { return false }
	acme := &checks.Vendor{Name: "acme", Present: absent, Rules: &checks.Rules{{
		ID: "acme.no-loops", Severity: checks.Error, InSource: true,
		Summary: "no loops", Why: "It has no branches.", Advice: "Unroll them.",
		Messages: []checks.Message{checks.Sure("loops are not supported")},
	}}}
	alsoBroken := refuses(typo)
	alsoBroken.Fails = brokenCompiler

	var cases []checktest.Case
	for name, test := range map[string]struct {
		does     checktest.Behaviour
		options  string
		want     string
		mentions []string
	}{
		"it builds": {does: compiles(facts.Outcome{Result: facts.Passed}, facts.Kernel{LocalMemory: 1024})},
		"a warning": {
			does: compiles(facts.Outcome{Result: facts.Passed, Log: "<kernel>:1:5: warning: odd"}),
			want: "source.warning",
		},
		"a typo": {
			does: refuses(typo),
			want: "source.error", mentions: []string{"k.cl:1:5: error", "1 | int y = x;", "whose compiler works"},
		},
		"only the first error counts": {
			does: refuses(typo + "\n<kernel>:1:9: fatal error: 'a.h' file not found"),
			want: "source.error",
		},
		"a missing header": {does: refuses("<kernel>:1:9: fatal error: 'a.h' file not found"), want: "source.include"},
		"double without its pragma": {
			does: refuses("<kernel>:1:1: error: use of type 'double' requires cl_khr_fp64 support"),
			want: "source.double", mentions: []string{"#pragma OPENCL EXTENSION cl_khr_fp64"},
		},
		"half on a device without it": {
			does: refuses("<kernel>:1:1: error: use of type 'half' requires cl_khr_fp16 support"),
			want: "source.half", mentions: []string{"vload_half"},
		},
		"a standard that the device lacks": {
			does: refuses(""), options: "-cl-std=CL2.0",
			want: "source.cl-std", mentions: []string{"which has OpenCL C 1.0, 1.1, 1.2"},
		},
		"a typo under that standard": {does: refuses(typo), options: "-cl-std=CL2.0", want: "source.error"},
		"a foreign option": {
			does: compiles(checktest.Refusal("clBuildProgram", cl.InvalidBuildOptions, "")), options: "-O3",
			want: "source.options",
		},
		"an option that the log names, where nothing was built again": {
			does: refuses(`Don't understand command line argument "-O3"!`), options: "-cl-std=CL2.1 -O3",
			want: "source.options", mentions: []string{"does not accept -O3\n"},
		},
		"a vendor's limit": {does: refuses("error: loops are not supported"), want: "acme.no-loops"},
		"too much local memory": {
			does: compiles(facts.Outcome{Result: facts.Passed}, facts.Kernel{Name: "blur", LocalMemory: 1025}),
			want: "launch.local-memory",
		},
		"the compiler crashes": {
			does: compiles(checktest.Crash("SIGSEGV", "clBuildProgram").Outcome()), want: "source.compiler-crash",
		},
		"the compiler is killed": {
			does: compiles(checktest.Crash("SIGKILL", "clBuildProgram").Outcome()), want: "limit.killed",
		},
		"the compiler builds nothing": {does: alsoBroken, want: "kernel.build-failed"},
		"there is no compiler":        {does: compiles(facts.Outcome{Result: facts.Skipped}), want: "source.not-built"},
	} {
		c := checktest.Case{
			Name: name, Build: gpu(test.does),
			Request: checks.Request{Command: checks.BuildCommand},
			Source:  &facts.Source{Path: "k.cl", Options: test.options},
		}
		if test.want != "" {
			c.Want, c.Then = []string{test.want}, checktest.Mentions(test.want, test.mentions...)
		}
		cases = append(cases, c)
	}
	checktest.Run(t, []*checks.Vendor{acme}, cases)
}
