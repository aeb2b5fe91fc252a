package program

import (
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/trace"
)

var launchSize = Rules.Add(checks.Rule{
	ID: "launch.work-group", Severity: checks.Error, Usual: true, Summary: "a launch's local size breaks a rule",
	Why: "The local size must divide the global size, stay within the device's limit in all and in each dimension, stay within " +
		"the kernel's own limit, and equal reqd_work_group_size if the kernel has one.",
	Advice: "Ask CL_KERNEL_WORK_GROUP_SIZE for each kernel, or pass NULL as the local size.",
	Codes:  []cl.Status{cl.InvalidWorkGroupSize, cl.InvalidWorkItemSize},
})

var launchArguments = Rules.Add(checks.Rule{
	ID: "launch.argument", Severity: checks.Error, Usual: true, Summary: "a kernel's argument is unset or has the wrong size",
	Why:    "Every argument must be set, with the size that its type has on the device: sizeof(cl_mem) for a buffer, 4 for an int, and 16 for a float3.",
	Advice: "Make the clSetKernelArg calls match the kernel's parameters.", Codes: []cl.Status{-38, -49, -50, -51, -52},
})

var launchLocalMemory = Rules.Add(checks.Rule{
	ID: "launch.local-memory", Severity: checks.Error, Summary: "a kernel needs more local memory than the device has",
	Why:    "Its __local variables and __local arguments must fit CL_DEVICE_LOCAL_MEM_SIZE together.",
	Advice: "Use smaller tiles or a smaller work-group.", Codes: []cl.Status{cl.OutOfResources},
	Messages: []checks.Message{checks.Sure("uses too much shared data")},
})

func sizes(numbers []uint64) string {
	if numbers == nil {
		return "NULL"
	}
	return strings.Join(checks.Map(numbers, func(n uint64) string { return fmt.Sprint(n) }), "x")
}

func product(numbers []uint64) uint64 {
	total := uint64(1)
	for _, n := range numbers {
		total *= min(n, 1<<20) // far above any limit, and three cannot overflow
	}
	return total
}

// brokenRules lists the rules that a launch's local size breaks.
func brokenRules(l *trace.Launch) (broken []string) {
	if l.Required != nil && !slices.Equal(append(slices.Clone(l.Local), 1, 1, 1)[:3], l.Required) {
		broken = append(broken, "the kernel requires a local size of "+sizes(l.Required))
	}
	switch items := product(l.Local); {
	case l.DeviceLimit > 0 && items > l.DeviceLimit:
		broken = append(broken, fmt.Sprintf("%d work-items are above the device's limit of %d", items, l.DeviceLimit))
	case l.KernelLimit > 0 && items > l.KernelLimit:
		broken = append(broken, fmt.Sprintf("%d work-items are above this kernel's limit of %d (the device's is %d)", items, l.KernelLimit, l.DeviceLimit))
	}
	for i, size := range l.Local[:min(len(l.Local), len(l.Global))] {
		if i < len(l.DimensionLimits) && size > l.DimensionLimits[i] && l.DimensionLimits[i] < l.DeviceLimit {
			broken = append(broken, fmt.Sprintf("%d is above the limit of %d for dimension %d", size, l.DimensionLimits[i], i))
		}
		if size == 0 || l.Global[i]%size != 0 {
			broken = append(broken, fmt.Sprintf("%d does not divide the global size of %d in dimension %d", size, l.Global[i], i))
		}
	}
	return broken
}

// fittingSize is the largest local size, no larger than the one asked for, that breaks no rule.
func fittingSize(l *trace.Launch, limit uint64) []uint64 {
	fit := make([]uint64, min(len(l.Local), len(l.Global)))
	shrink := func(i int, most uint64) {
		for fit[i] = max(most, 1); l.Global[i]%fit[i] != 0; {
			fit[i]--
		}
	}
	for i := range fit {
		most := min(l.Local[i], limit, 1<<20)
		if i < len(l.DimensionLimits) {
			most = min(most, l.DimensionLimits[i])
		}
		shrink(i, most)
	}
	for product(fit) > max(limit, 1) {
		largest := slices.Index(fit, slices.Max(fit))
		shrink(largest, fit[largest]-1)
	}
	return fit
}

func refusedSize(failure trace.Failure) bool {
	return failure.Launch != nil && (failure.Status == cl.InvalidWorkGroupSize || failure.Status == cl.InvalidWorkItemSize)
}

func refusedLaunch(failure trace.Failure, d probe.Device) (f checks.Finding, explained bool) {
	const invalidKernelArgs = -52
	l := failure.Launch
	broken := brokenRules(l)
	switch {
	case failure.Status == invalidKernelArgs && l.Unset != nil:
		return launchArguments.Found("kernel %s is launched with argument %s not set", failure.Kernel, strings.ReplaceAll(sizes(l.Unset), "x", " and ")).
			Seen("arguments count from 0"), true
	case l.LocalMemoryLimit > 0 && l.LocalMemory > l.LocalMemoryLimit && !refusedSize(failure):
		return launchLocalMemory.Found("kernel %s needs %d bytes of local memory, and the device has %d", failure.Kernel, l.LocalMemory, l.LocalMemoryLimit), true
	case !refusedSize(failure) && (failure.Status != cl.OutOfResources || l.KernelLimit == 0 || product(l.Local) <= l.KernelLimit):
		return f, false
	}

	limit := slices.Min(append(checks.Filter([]uint64{l.DeviceLimit, l.KernelLimit}, func(n uint64) bool { return n > 0 }), product(l.Local)+1<<20))
	if len(broken) == 0 {
		limit = product(l.Local) / 2
		broken = []string{"it is within all that the driver claims, so the driver overstates its limit"}
		if d.Device != nil && d.WorkGroup != nil && uint64(d.WorkGroup.Runs) < product(l.Local) {
			limit = uint64(d.WorkGroup.Runs)
			broken = append(broken, fmt.Sprint("the largest group that really runs is ", limit))
		}
	}
	f = launchSize.Found("kernel %s cannot have a local size of %s", failure.Kernel, sizes(l.Local)).
		Seenf("global size %s, local size %s", sizes(l.Global), sizes(l.Local)).Seen(broken...)
	switch {
	case l.Required != nil:
		required := l.Required
		for len(required) > max(len(l.Global), 1) && required[len(required)-1] == 1 {
			required = required[:len(required)-1]
		}
		return f.Fix(fmt.Sprintf("Launch in %s with a local size of %s, and round the global size up to a multiple of it.",
			checks.Count(len(required), "dimension"), sizes(required))), true
	case l.Local == nil:
		return f, true
	}
	return f.Fix(fmt.Sprintf("A local size of %s fits. Or pass NULL, and the driver chooses one.", sizes(fittingSize(l, limit)))), true
}

var typeSizes = map[string]uint64{"char": 1, "short": 2, "half": 2, "int": 4, "float": 4, "long": 8, "double": 8}

// sizeOf is the size of a scalar or vector type, or 0.
func sizeOf(name string) uint64 {
	lanes := uint64(append(checks.Release(name), 1)[0])
	if lanes == 3 {
		lanes = 4
	}
	return lanes * typeSizes[strings.TrimRight(strings.TrimPrefix(name, "u"), "0123456789")]
}

func refusedArgument(failure trace.Failure) checks.Finding {
	const invalidArgSize = -51
	a := failure.Argument
	switch {
	case a.Count > 0 && a.Index >= a.Count:
		return launchArguments.Found("kernel %s has no argument %d", failure.Kernel, a.Index).Seenf("it has %d, counted from 0", a.Count)
	case failure.Status != invalidArgSize:
		return launchArguments.Found("argument %d of kernel %s is refused", a.Index, failure.Kernel).Seenf("%d bytes were passed %s", a.Size, a.Type)
	}
	f := launchArguments.Found("argument %d of kernel %s is passed with the wrong size, %d bytes", a.Index, failure.Kernel, a.Size)
	if size := sizeOf(a.Type); size > 0 {
		return f.Seenf("its type is %s, which has %d bytes", a.Type, size)
	} else if strings.HasSuffix(a.Type, "*") {
		return f.Seenf("its type is %s: pass sizeof(cl_mem), not the size of the buffer", a.Type)
	}
	return f
}
