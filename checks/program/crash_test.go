package program_test

import (
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/facts"
)

func crashAt(call string, place facts.Crash) []facts.Failure {
	fault := checktest.Crash("SIGSEGV", call)
	fault.Crash = &place
	return []facts.Failure{{Function: call, Fault: fault}}
}

func TestWhereAProgramCrashes(t *testing.T) {
	program := facts.Frame{Library: "/opt/app", Offset: 0x10, Program: true}
	driver := facts.Frame{Library: "/usr/lib/libgpu.so", Offset: 0x20}
	codec := facts.Frame{Library: "/opt/libcodec.so", Offset: 0x30}
	through := func(frames ...facts.Frame) facts.Crash { return facts.Crash{Frames: frames} }
	binding := facts.Interposition{
		Symbol: "split", Caller: driver.Library, Bound: codec.Library, Expected: "/lib/libpaths.so",
	}
	entered := binding
	entered.Entered = true
	runCases(t, map[string]runCase{
		"in its own code": {
			failures: onGPU(crashAt("", through(program))...),
			want:     "program.crash", certainty: checks.Observed, mentions: []string{"in its own code", "gdb"},
		},
		"in a library of its own": {
			failures: onGPU(crashAt("", through(codec, program))...),
			want:     "program.crash", mentions: []string{"crashed in libcodec.so", "gdb"},
		},
		"in a driver": {
			failures: onGPU(crashAt("clSetKernelArg", through(driver, program))...),
			want:     "program.crash", mentions: []string{"crashed inside", "--simulate"},
		},
		"in a driver that starts": {
			failures: crashAt("clGetPlatformIDs", through(driver, program)),
			want:     "program.crash", mentions: []string{"as it started", "no work yet"},
		},
		"at a place that was not seen": {
			failures: onGPU(crashAt("clFinish", facts.Crash{})...),
			want:     "program.crash", mentions: []string{"not seen whose code"},
		},
		"in another library's copy": {
			failures: crashAt("", facts.Crash{Frames: []facts.Frame{codec, driver}, Interposed: &entered}),
			want:     "library.interposed", certainty: checks.Observed, mentions: []string{"LD_PRELOAD=/lib/libpaths.so"},
		},
		"while a library loads that lost symbols to another": {
			failures: crashAt("", facts.Crash{Frames: []facts.Frame{driver}, Interposed: &binding, Loading: true}),
			want:     "library.interposed?",
		},
		"later in such a library": {
			failures: onGPU(crashAt("clFinish", facts.Crash{Frames: []facts.Frame{driver}, Interposed: &binding})...),
			want:     "program.crash", mentions: []string{"bound to another copy: split"},
		},
	})
}
