package program

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

var launchSize = Rules.Add(checks.Rule{
	ID: "launch.work-group", Severity: checks.Error,
	Summary: "a launch's local size breaks a rule",
	Why: "The local size must divide the global size, stay within the device's limit in all and in each dimension, " +
		"stay within the kernel's own limit, and equal reqd_work_group_size if the kernel has one.",
	Advice: "Use a smaller group: ask CL_KERNEL_WORK_GROUP_SIZE for each kernel, or pass NULL as the local size.",
	Codes:  []cl.Status{cl.InvalidWorkGroupSize, cl.InvalidWorkItemSize},
	Usual:  true,
	// Mali refuses a group that is too large for a kernel's registers with this code, here as OpenCV prints it.
	Messages: []checks.Message{
		checks.Hint("CL_OUT_OF_RESOURCES (-5) during call: clEnqueueNDRangeKernel").Where(`localsize=\d`),
	},
})

var launchArguments = Rules.Add(checks.Rule{
	ID: "launch.argument", Severity: checks.Error,
	Summary: "a kernel's argument is unset or has the wrong size",
	Why: "Every argument must be set, with the size that its type has on the device: " +
		"sizeof(cl_mem) for a buffer, 4 for an int, and 16 for a float3.",
	Advice: "Make the clSetKernelArg calls match the kernel's parameters.",
	Codes: []cl.Status{
		cl.InvalidMemObject, cl.InvalidArgIndex, cl.InvalidArgValue, cl.InvalidArgSize, cl.InvalidKernelArgs,
	},
	Usual: true,
})

var launchLocalMemory = Rules.Add(checks.Rule{
	ID: "launch.local-memory", Severity: checks.Error,
	Summary:  "a kernel needs more local memory than the device has",
	Why:      "Its __local variables and __local arguments must fit CL_DEVICE_LOCAL_MEM_SIZE together.",
	Advice:   "Use smaller tiles or a smaller work-group.",
	Codes:    []cl.Status{cl.OutOfResources},
	Messages: []checks.Message{checks.Sure("uses too much shared data")},
})
