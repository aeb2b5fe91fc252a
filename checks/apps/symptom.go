package apps

import "cldoctor/checks"

var _ = Rules.Add(checks.Rule{
	ID: "app.no-device", Severity: checks.Error,
	Summary: "an application says that it has no OpenCL device",
	Why:     "That alone does not say why. A service or a sandbox can lack a device that a shell has.",
	Advice:  "Run the application under cldoctor, as the same user and in the same place:",
	Actions: []checks.Action{checks.Manual("cldoctor run -- PROGRAM")},
	Messages: []checks.Message{
		checks.Hint("[opencl_init] FINALLY: opencl").Where("NOT AVAILABLE"), // darktable
		checks.Hint("ATTENTION! No OpenCL"),                                 // hashcat
		checks.Hint("No devices found/left."),
		checks.Hint("No matching devices found.").Where("AVHWDeviceContext|OpenCL"), // ffmpeg
		checks.Hint("No usable GPUs found"),                                         // BOINC
		checks.Hint("OpenCL library present but no OpenCL-capable devices found"),
		checks.Hint("No CUDA or OpenCL 1.2+ support detected"), // Folding@home
		checks.Hint("OpenCL device matching slot").Where("not found"),
	},
	Certainty: checks.Unexplained,
	Symptom:   true,
})
