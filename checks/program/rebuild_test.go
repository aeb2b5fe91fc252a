package program_test

import (
	"slices"
	"strings"
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

const mine = "int y = x;\n"

// compiler gives the log of a failed build, or "" for one that succeeds.
type compiler func(isMine bool, has func(option string) bool) string

const hangs = "(it hangs)"

func (c compiler) behaviour() checktest.Behaviour {
	return checktest.Behaviour{Builds: func(p facts.Program) *facts.ProgramResult {
		log := c(p.Source == mine, func(option string) bool { return slices.Contains(strings.Fields(p.Options), option) })
		outcome := checktest.Refusal("clBuildProgram", cl.BuildProgramFailure, log)
		switch log {
		case "":
			outcome = facts.Outcome{Result: facts.Passed}
		case hangs:
			outcome = (&facts.Fault{Waited: 120}).Outcome()
		}
		outcome.Probe = facts.Building
		return &facts.ProgramResult{Outcome: outcome, Diagnostics: diagnostics(log)}
	}}
}

func when(fails bool, log string) string {
	if fails {
		return log
	}
	return ""
}

func onlyMine(log string) compiler {
	return func(isMine bool, _ func(string) bool) string { return when(isMine, log) }
}

// bothWays gives the cases of one source: as a file, and inside a program.
func bothWays(
	name, options string, c compiler, install func(*checktest.Fake), want string, says ...string,
) []checktest.Case {
	program := facts.Program{Source: mine, Options: options}
	file := checktest.Case{
		Name: name, Build: install, Want: []string{want}, Then: checktest.Mentions(want, says...),
		Request: checks.Request{Command: checks.BuildCommand},
		Source:  &facts.Source{Path: "k.cl", Options: options, Program: program},
	}
	run := file
	run.Name, run.Request.Command = name+" under run", checks.RunCommand
	run.Build = func(f *checktest.Fake) {
		install(f)
		result := c.behaviour().Builds(program)
		failed := &facts.FailedBuild{Source: mine, Options: options, Log: result.Log, Diagnostics: result.Diagnostics}
		failures := onGPU(facts.Failure{Function: "clBuildProgram", Status: result.Status, Build: failed})
		f.Program = facts.Run{Library: checktest.Loader, ExitStatus: 1, Failures: failures}
	}
	return []checktest.Case{file, run}
}

func TestExperiments(t *testing.T) {
	const warning = "<kernel>:1:2: warning: no newline at end of file\n    1 | }\n      |  ^\n"
	type has = func(string) bool
	var cases []checktest.Case
	for name, test := range map[string]struct {
		options  string
		compiler compiler
		want     string
		says     []string
	}{
		"a foreign option beside a standard that is not listed": {
			"-cl-std=CL2.1 -O3", func(_ bool, has has) string { return when(has("-O3"), "bad") },
			"source.options", []string{"does not accept -O3\n", "the source builds without -O3"},
		},
		"an option that needs a later one is innocent": {
			"-uniform -O3 -w -std2",
			func(_ bool, has has) string { return when(has("-O3") || (has("-uniform") && !has("-std2")), "bad") },
			"source.options", []string{"does not accept -O3\n"},
		},
		"a refused option hides a typo": {
			"-O3", func(isMine bool, has has) string {
				return when(has("-O3"), "bad\n") + when(isMine && !has("-O3"), typo)
			},
			"source.options", []string{"still fails", "undeclared identifier", "the error that is left"},
		},
		"an option breaks only this source, which needs another": {
			"-DN=1 -w -cl-fast-relaxed-math",
			func(isMine bool, has has) string {
				return when(isMine && (!has("-DN=1") || has("-cl-fast-relaxed-math")), "out of registers")
			},
			"source.options", []string{"fails on this kernel with -cl-fast-relaxed-math\n"},
		},
		"a macro turns on a faulty line": {
			"-DN=1 -DFAST", func(isMine bool, has has) string { return when(isMine && (!has("-DN=1") || has("-DFAST")), typo) },
			"source.error", []string{"does not compile with -DFAST\n"},
		},
		"the options are innocent": {
			"-cl-std=CL2.0", onlyMine("warning: -cl-std=CL2.0 is unsupported\nno option helps"),
			"source.error", []string{"points at no line", "no option helps", "fails without them too", "-cl-opt-disable"},
		},
		"a log with no error": {
			"", onlyMine(warning + "Cannot legalize it."),
			"source.error", []string{"points at no line", "Cannot legalize it.", "compiler works"},
		},
		"no 64-bit integers": {
			"", onlyMine(warning + "Device does not support SPIR-V capability 11 (spv::CapabilityInt64)."),
			"source.long", []string{"CapabilityInt64"},
		},
		"a header of the compiler's": {
			"", onlyMine("/usr/lib/clang/15/include/opencl-c.h:12:10: fatal error: 'base.h' file not found"),
			"source.compiler-file", []string{"base.h"},
		},
		"the host's C library": {
			"", onlyMine("/usr/include/math.h:27:10: fatal error: 'bits/start.h' file not found"),
			"source.c-library", []string{"includes math.h"},
		},
	} {
		install := gpu(test.compiler.behaviour())
		cases = append(cases, bothWays(name, test.options, test.compiler, install, test.want, test.says...)...)
	}

	strict := onlyMine(typo)
	twoDevices := func(f *checktest.Fake) {
		gpu(strict.behaviour())(f)
		f.Install("lenient", "/usr/lib/liblenient.so", checktest.Driver{Platform: "Lenient", Device: "Lenient GPU"})
	}
	cases = append(cases, bothWays("elsewhere", "", strict, twoDevices, "source.error", "builds on Lenient GPU")...)
	unrepeated := bothWays("it builds in a worker", "", strict, gpu(checktest.Behaviour{}), "source.error", "own process")
	checktest.Run(t, nil, append(cases, unrepeated[1]))
}

func TestAFileThatTheLogNamesIsTested(t *testing.T) {
	const file = "/usr/lib/clc/gfx1030.bc"
	install := gpu(refuses("fatal error: cannot open file '" + file + "': No such file or directory"))
	request, source := checks.Request{Command: checks.BuildCommand}, &facts.Source{Path: "k.cl"}
	checktest.Run(t, nil, []checktest.Case{{
		Name: "it is missing", Request: request, Source: source, Build: install,
		Want: []string{"source.compiler-file"}, Then: checktest.Mentions("source.compiler-file", file+" does not exist"),
	}, {
		Name: "it is there", Request: request, Source: source,
		Build: func(f *checktest.Fake) {
			install(f)
			f.Write(file, "BC")
		},
		Want: []string{"source.error"}, Then: checktest.Mentions("source.error", "points at no line"),
	}})
}

func TestWhatIsNotBuiltAgain(t *testing.T) {
	for name, test := range map[string]struct {
		// logs are those of the builds that may be made, in order.
		logs []string
		want []string
	}{
		"after success":               {logs: []string{""}},
		"after a hang":                {logs: []string{hangs}, want: []string{"source.compiler-crash"}},
		"after a hang in a later one": {logs: []string{typo, typo, "", hangs}, want: []string{"source.error"}},
	} {
		checktest.Run(t, nil, []checktest.Case{{
			Name: name, Want: test.want, Request: checks.Request{Command: checks.BuildCommand},
			Alone:  "a bystander's device would build it too",
			Source: &facts.Source{Path: "k.cl", Program: facts.Program{Source: mine, Options: "-a -b -c -d"}},
			Build: func(f *checktest.Fake) {
				builds := 0
				gpu(compiler(func(bool, func(string) bool) string {
					if builds++; builds > len(test.logs) {
						t.Errorf("%s: build %d was made", name, builds)
						return ""
					}
					return test.logs[builds-1]
				}).behaviour())(f)
			},
		}})
	}
}

func TestSPIRV(t *testing.T) {
	var cases []checktest.Case
	for name, test := range map[string]struct{ takes, want, says string }{
		"none":          {"", "source.no-spirv", "lists no SPIR-V"},
		"an older one":  {"SPIR-V_1.0 SPIR-V_1.1", "source.spirv", "newer than the device takes"},
		"another cause": {"SPIR-V_1.4", "source.spirv", "spirv-val k.spv"},
	} {
		driver := checktest.Driver{
			Does:       checktest.Always(refuses("")),
			Properties: cl.Properties{"CL_DEVICE_IL_VERSION": cl.Value(`"` + test.takes + `"`)},
		}
		cases = append(cases, checktest.Case{
			Name: name, Want: []string{test.want}, Then: checktest.Mentions(test.want, test.says),
			Build:   func(f *checktest.Fake) { f.Install("gpu", "/usr/lib/libgpu.so", driver) },
			Request: checks.Request{Command: checks.BuildCommand},
			Source: &facts.Source{
				Path: "k.spv", SPIRV: &facts.SPIRV{Version: "1.2", AddressBits: 64}, Program: facts.Program{IL: []byte{3}},
			},
		})
	}
	checktest.Run(t, nil, cases)
}
