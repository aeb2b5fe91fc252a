package apps

import "cldoctor/checks"

// Resolve is the video editor. It has no public source, so what is said of it is a suspicion from users' reports.
var Resolve = &App{Name: "DaVinci Resolve", Files: []string{"resolve"}}

var _ = Rules.Add(checks.Rule{
	ID: "resolve.no-gpu", Severity: checks.Error,
	Summary: "DaVinci Resolve has no GPU for its processing mode",
	Why: "It seems to need CUDA, or an OpenCL driver for the GPU that also draws its windows. " +
		"Users report the same when two drivers offer that GPU.",
	Advice:  "Set the mode to Auto in its preferences, under Memory and GPU, and test the driver where it runs:",
	Actions: []checks.Action{checks.Manual("cldoctor check")},
	Messages: []checks.Message{
		checks.Hint("Unsupported GPU Processing Mode"), checks.Hint("Unsupported GPU processing mode"),
	},
})
