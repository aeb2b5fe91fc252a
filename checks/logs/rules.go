package logs

import "cldoctor/checks"

// Rules are this package's findings.
var Rules checks.Rules

var errorCode = Rules.Add(checks.Rule{
	ID: "log.error-code", Severity: checks.Error,
	Summary:   "a log has an OpenCL error code",
	Why:       "A code alone seldom says what the cause is.",
	Advice:    "Run the program under cldoctor, which sees what the log leaves out:",
	Actions:   []checks.Action{checks.Manual("cldoctor run -- PROGRAM")},
	Certainty: checks.Unexplained,
	Symptom:   true,
})

// No check reports the rules below. They are found by their messages alone.

var _ = Rules.Add(checks.Rule{
	ID: "log.no-headers", Severity: checks.Error,
	Summary: "the OpenCL headers are not installed",
	Why:     "Building a program needs CL/cl.h, which neither the loader nor a driver brings.",
	Advice:  "Install opencl-headers. For C++ on Debian and Ubuntu, add opencl-clhpp-headers.",
	Messages: []checks.Message{
		checks.Sure("fatal error: CL/").Where("No such file"),
		checks.Sure("fatal error: 'CL/").Where("file not found"),
	},
})

var _ = Rules.Add(checks.Rule{
	ID: "log.not-linked", Severity: checks.Error,
	Summary: "the program is not linked against libOpenCL",
	Why: "-lOpenCL is missing, or comes before the files that use it. " +
		"If only newer functions are undefined, the loader is too old for them.",
	Advice: "Put -lOpenCL at the end of the link command.",
	Messages: []checks.Message{
		checks.Hint("undefined reference to `cl").Where("`cl(Get|Create|Enqueue|Build|Set|Release|Finish)"),
	},
})
