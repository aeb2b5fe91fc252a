package program

import "cldoctor/checks"

var handled = Rules.Add(checks.Rule{
	ID: "program.handled", Severity: checks.Info,
	Summary: "the program went on after a failed call",
	Why: "Programs try options, sizes and cached binaries that may be refused. A failure counts as survived " +
		"if the process then ran a kernel, made an object or built a program, or if it had run kernels and ended well.",
	Advice: "Nothing needs doing, unless the program's results are wrong.",
})

var noKernel = Rules.Add(checks.Rule{
	ID: "program.no-kernel", Severity: checks.Info,
	Summary: "the program turned to OpenCL, and ran no kernel",
	Why: "Many programs decline a device in silence and do the work themselves. " +
		"What one asked last is usually why. A program that only lists devices looks the same.",
	Advice: "If it should have run kernels, look in its settings for a switch for OpenCL or a choice of device, " +
		"and hold the answers above against what it needs.",
})

var onProcessor = Rules.Add(checks.Rule{
	ID: "program.on-processor", Severity: checks.Warning,
	Summary: "the program's kernels ran on the processor, beside a GPU",
	Why: "It may take the first platform that it finds, or have declined the GPU. " +
		"What it asked last about the GPU is usually why.",
	Advice:  "Choose the GPU in the program's settings. To see the devices and their numbers:",
	Actions: []checks.Action{checks.Manual("cldoctor devices")},
})

var unopened = Rules.Add(checks.Rule{
	ID: "program.library-not-found", Severity: checks.Error,
	Summary: "the program could not open the OpenCL library that it asks for",
	Why:     "It opens OpenCL at run time, by a name or a path that leads to no library here.",
	Advice:  "If the program has a setting for its OpenCL library, make that libOpenCL.so.1.",
})

var unchecked = Rules.Add(checks.Rule{
	ID: "program.elsewhere", Severity: checks.Info,
	Summary: "the program ran as another user or in a sandbox, which was not checked",
	Why: "This shell's drivers and devices say nothing of that position, " +
		"and what the program loaded there is not loaded here, where it could have more rights.",
	Advice: "While the program runs, check from where it stands with cldoctor check --pid.",
})
