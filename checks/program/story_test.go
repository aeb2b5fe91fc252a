package program_test

import (
	"slices"
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/checks/program"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

func then(failure facts.Failure, sequel facts.Sequel) facts.Failure {
	failure.Sequel = &sequel
	return failure
}

func TestWhichFailureEndedAProgram(t *testing.T) {
	type failures = []facts.Failure
	type after = facts.Sequel
	badSize, tooLarge := launch(cl.InvalidWorkGroupSize, facts.RefusedLaunch{}), buffer(2048, 1024)
	noMemory := argument(cl.InvalidMemObject, facts.RefusedArgument{})
	read := facts.Failure{Function: "clEnqueueReadBuffer", Status: cl.OutOfResources, InFlight: []string{"blur"}}
	for name, test := range map[string]struct {
		run    facts.Run
		ending failures
	}{
		"a kernel ran after it": {run: facts.Run{
			ExitStatus: 1, Launches: 1, Failures: failures{then(badSize, after{Launches: 1, ExitStatus: 1})},
		}},
		"it read a buffer after it": {run: facts.Run{
			ExitStatus: 1, Launches: 1, Failures: failures{then(tooLarge, after{Transfers: 1, ExitStatus: 1})},
		}},
		"a tuning loop's last": {run: facts.Run{Launches: 5, Failures: failures{then(badSize, after{})}}},
		"stopped from outside": {run: facts.Run{
			ExitStatus: 130, Signal: "SIGINT", Launches: 5, Failures: failures{then(badSize, after{ExitStatus: 130})},
		}},
		"a process that ended well, in a script that did not": {run: facts.Run{
			ExitStatus: 1, Launches: 5, Failures: failures{then(badSize, after{})},
		}},
		"an empty platform beside another": {run: facts.Run{
			ExitStatus: 1, Failures: failures{then(noGPU, after{FoundDevice: true, ExitStatus: 1})},
		}},
		"a handled one just before the fatal one": {
			run: facts.Run{ExitStatus: 1, Launches: 1, Failures: failures{
				then(tooLarge, after{ExitStatus: 1}), then(badSize, after{ExitStatus: 1}),
			}},
			ending: failures{badSize},
		},
		"a buffer that was never made": {
			run: facts.Run{ExitStatus: 1, Failures: failures{
				then(tooLarge, after{Progress: 2, ExitStatus: 1}), then(noMemory, after{ExitStatus: 1}),
			}},
			ending: failures{tooLarge, noMemory},
		},
		"an error that sticks": {
			run: facts.Run{ExitStatus: 1, Launches: 1, Failures: failures{
				then(late, after{ExitStatus: 1}), then(read, after{ExitStatus: 1}),
			}},
			ending: failures{late, read},
		},
		"a crash long after a handled one": {
			run: facts.Run{ExitStatus: 139, Signal: "SIGSEGV", Launches: 3, Failures: failures{
				then(tooLarge, after{Launches: 3, ExitStatus: 139}), then(crash, after{}),
			}},
			ending: failures{crash},
		},
	} {
		same := func(a, b facts.Failure) bool { return a.Function == b.Function && a.Status == b.Status }
		if got := program.Failures(&test.run); !slices.EqualFunc(got, test.ending, same) {
			t.Errorf("%s: it ended with %+v", name, got)
		}
	}
}

func TestAProgramThatDeclinesADevice(t *testing.T) {
	ran := func(story facts.Story) func(*checktest.Fake) {
		return func(f *checktest.Fake) {
			gpu(checktest.Behaviour{})(f)
			f.Program = facts.Run{Library: checktest.Loader, Story: &story}
			for _, d := range story.Devices {
				f.Program.Launches += d.Launches
			}
		}
	}
	dropped := facts.MetDevice{Platform: "Fake", Name: "Fake GPU", Type: cl.GPU, Asked: []facts.Question{
		{Property: "CL_DEVICE_GLOBAL_MEM_SIZE", Answer: cl.Value("268435456"), Order: 1},
		{Property: "CL_DEVICE_LOCAL_MEM_SIZE", Answer: cl.Value("65536"), Order: 2},
		{Property: "CL_DEVICE_AVAILABLE", Answer: cl.Value("true"), Order: 3},
		{Property: "CL_DEVICE_SVM_CAPABILITIES", Status: cl.InvalidValue, Order: 4},
		{Property: "CL_DEVICE_VERSION", Answer: cl.Value(`"OpenCL 1.1"`), Order: 5},
	}}
	used := facts.MetDevice{Platform: "Fake", Name: "Fake GPU", Type: cl.GPU, Launches: 1}
	processor := facts.MetDevice{Platform: "Other", Name: "Processor", Type: cl.CPU, Launches: 2}
	type devices = []facts.MetDevice
	run := checks.Request{Command: checks.RunCommand}
	requiring := func(terms ...string) checks.Request {
		return checks.Request{Command: checks.RunCommand, Require: terms}
	}
	checktest.Run(t, nil, []checktest.Case{
		{
			Name: "no kernel", Request: run, Build: ran(facts.Story{Devices: devices{dropped}}),
			Then: checktest.Mentions("program.no-kernel", "it last asked CL_DEVICE_VERSION: OpenCL 1.1; unusual",
				"CL_INVALID_VALUE", "earlier CL_DEVICE_GLOBAL_MEM_SIZE: 268435456 bytes (256 MiB); unusual"),
		},
		{
			Name: "on the processor", Request: run, Build: ran(facts.Story{Devices: devices{dropped, processor}}),
			Want: []string{"program.on-processor"},
		},
		{Name: "on both", Request: requiring("type=gpu"), Build: ran(facts.Story{Devices: devices{used, processor}})},
		{
			Name: "on too few", Request: requiring("type=gpu", "devices=2"), Want: []string{"require.unmet"},
			Build: ran(facts.Story{Devices: devices{used, processor}}),
		},
		{
			Name: "with launches that may have gone unseen", Request: run,
			Build: ran(facts.Story{Devices: devices{dropped, processor}, UnseenFunctions: []string{"clEnqueueCommandBufferKHR"}}),
		},
	})
}
