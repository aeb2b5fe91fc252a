package vc4

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// What VC4C refuses in a valid kernel. It names no source line for these.

var buildFailure = []cl.Status{cl.BuildProgramFailure}

var _ = rules.Add(checks.Rule{
	ID: "vc4.no-long", Severity: checks.Error,
	Summary:  "the kernel computes with 64-bit integers, which the VideoCore IV lacks",
	Why:      "VC4C can load, store and do a few simple things with long and ulong, and refuses the rest.",
	Advice:   "Use int and uint.",
	Codes:    buildFailure,
	InSource: true,
	Messages: []checks.Message{checks.Sure("Unsupported operation on 64-bit integers").Unless(`\bf64\b`)},
})

var _ = rules.Add(checks.Rule{
	ID: "vc4.no-images", Severity: checks.Error,
	Summary: "the kernel uses images, which VC4CL does not have",
	Why: "CL_DEVICE_IMAGE_SUPPORT is false. " +
		"The compiler accepts the types, and then has no code for the functions.",
	Advice:   "Pass the pixels in a buffer.",
	Codes:    buildFailure,
	InSource: true,
	Messages: []checks.Message{checks.Sure("Not normalized instruction found").Where(`(read|write|get)_image`)},
})

var _ = rules.Add(checks.Rule{
	ID: "vc4.no-printf", Severity: checks.Error,
	Summary:  "the kernel calls printf, which VC4CL does not have",
	Why:      "The compiler accepts the call, and then has no code for it.",
	Advice:   "Remove the call, or write the values to a buffer and print them on the host.",
	Codes:    buildFailure,
	InSource: true,
	Messages: []checks.Message{checks.Sure("Not normalized instruction found").Where(` printf\(`)},
})

var _ = rules.Add(checks.Rule{
	ID: "vc4.work-group", Severity: checks.Error,
	Summary:  "the kernel requires a larger work-group than the VideoCore IV has",
	Why:      "A work-group runs on the GPU's 12 processors, and reqd_work_group_size asks for more.",
	Advice:   "Require at most 12 work-items; 8 divides a power of two. Or remove the attribute.",
	Codes:    buildFailure,
	InSource: true,
	Messages: []checks.Message{checks.Sure("Kernel requires too big work-group size")},
})

var _ = rules.Add(checks.Rule{
	ID: "vc4.registers", Severity: checks.Error,
	Summary:  "the kernel needs more registers than the VideoCore IV has",
	Why:      "VC4C keeps every live value in one of about 64 registers, and can hardly spill any to memory.",
	Advice:   "Keep fewer values alive at once: split the kernel, unroll less, or use smaller private arrays.",
	Codes:    buildFailure,
	InSource: true,
	Messages: []checks.Message{checks.Sure("There are erroneous register-associations")},
})
