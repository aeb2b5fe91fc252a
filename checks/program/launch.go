package program

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// hugeGroup is far above any device's limit, and small enough that three multiplied cannot overflow.
const hugeGroup = 1 << 20

// explainLaunch words a refused launch, if its sizes or arguments show why it was refused.
func explainLaunch(failure facts.Failure, d facts.Device) (f checks.Finding, explained bool) {
	launch := failure.Launch
	switch {
	case failure.Status == cl.InvalidKernelArgs && launch.Unset != nil:
		f = launchArguments.Found("kernel %s is launched with argument %s not set",
			failure.Kernel, joinNumbers(launch.Unset, " and "))
		return f.Seen("arguments count from 0"), true
	case refusedSize(failure):
		return explainLocalSize(failure, d), true
	case exceeds(launch.LocalMemory, launch.LocalMemoryLimit):
		return overLocalMemory(failure.Kernel, launch), true
	case failure.Status == cl.OutOfResources && exceeds(workItems(launch.Local), launch.KernelLimit):
		return explainLocalSize(failure, d), true // some drivers say it with this code
	}
	return f, false
}

func overLocalMemory(kernel string, launch *facts.RefusedLaunch) checks.Finding {
	return launchLocalMemory.Found("kernel %s needs %d bytes of local memory, and the device has %d",
		kernel, launch.LocalMemory, launch.LocalMemoryLimit)
}

func explainLocalSize(failure facts.Failure, d facts.Device) checks.Finding {
	launch := failure.Launch
	f := launchSize.Found("kernel %s cannot have a local size of %s", failure.Kernel, sizeText(launch.Local))
	f = f.Seenf("global size %s, local size %s", sizeText(launch.Global), sizeText(launch.Local))

	limit := claimedLimit(launch)
	if broken := brokenLimits(launch); len(broken) > 0 {
		f = f.Seen(broken...)
	} else {
		if launch.DeviceLimit > 0 {
			f = f.Seen("it is within all that the driver claims, so the driver overstates its limit")
		}
		asked := workItems(launch.Local)
		limit = asked / 2
		if d.Known() && d.WorkGroup != nil && uint64(d.WorkGroup.Runs) < asked {
			limit = uint64(d.WorkGroup.Runs)
			f = f.Seenf("the largest group that really runs is %d", limit)
		}
	}

	switch {
	case launch.Required != nil:
		required := requiredSize(launch)
		return f.Fix(fmt.Sprintf(
			"Launch in %s with a local size of %s, and round the global size up to a multiple of it.",
			checks.Count(len(required), "dimension"), sizeText(required)))
	case launch.Local == nil:
		return f
	}
	fitting := sizeText(fittingSize(launch, limit))
	return f.Fix(fmt.Sprintf("A local size of %s fits. Or pass NULL, and the driver chooses one.", fitting))
}

// brokenLimits lists what is wrong with a launch's local size, by the driver's own claims.
func brokenLimits(launch *facts.RefusedLaunch) (broken []string) {
	add := func(format string, args ...any) { broken = append(broken, fmt.Sprintf(format, args...)) }

	inThreeDimensions := slices.Concat(launch.Local, []uint64{1, 1, 1})[:3]
	if launch.Required != nil && !slices.Equal(inThreeDimensions, launch.Required) {
		add("the kernel requires a local size of %s", sizeText(launch.Required))
	}
	items := workItems(launch.Local)
	if exceeds(items, launch.DeviceLimit) {
		add("%d work-items are above the device's limit of %d", items, launch.DeviceLimit)
	} else if exceeds(items, launch.KernelLimit) {
		add("%d work-items are above this kernel's limit of %d (the device's is %d)",
			items, launch.KernelLimit, launch.DeviceLimit)
	}
	for i := range dimensions(launch) {
		size := launch.Local[i]
		// A dimension's limit is worth a line only where it is tighter than the device's.
		if i < len(launch.DimensionLimits) {
			if limit := launch.DimensionLimits[i]; size > limit && limit < launch.DeviceLimit {
				add("%d is above the limit of %d for dimension %d", size, limit, i)
			}
		}
		if size == 0 || launch.Global[i]%size != 0 {
			add("%d does not divide the global size of %d in dimension %d", size, launch.Global[i], i)
		}
	}
	return broken
}

// claimedLimit is the most work-items that the driver says a group of this kernel may have.
func claimedLimit(launch *facts.RefusedLaunch) uint64 {
	limit := workItems(launch.Local) + hugeGroup // as good as none
	for _, claim := range []uint64{launch.DeviceLimit, launch.KernelLimit} {
		if claim > 0 {
			limit = min(limit, claim)
		}
	}
	return limit
}

// requiredSize is the kernel's reqd_work_group_size, less the last dimensions of 1 that the launch does without.
func requiredSize(launch *facts.RefusedLaunch) []uint64 {
	required := launch.Required
	for len(required) > max(len(launch.Global), 1) && required[len(required)-1] == 1 {
		required = required[:len(required)-1]
	}
	return required
}

// fittingSize shrinks the local size until it divides the global size and has at most limit work-items.
func fittingSize(launch *facts.RefusedLaunch, limit uint64) []uint64 {
	fit := make([]uint64, dimensions(launch))
	for i := range fit {
		most := min(launch.Local[i], limit, hugeGroup)
		if i < len(launch.DimensionLimits) {
			most = min(most, launch.DimensionLimits[i])
		}
		fit[i] = largestDivisor(launch.Global[i], most)
	}
	for workItems(fit) > max(limit, 1) {
		largest := slices.Index(fit, slices.Max(fit))
		fit[largest] = largestDivisor(launch.Global[largest], fit[largest]-1)
	}
	return fit
}

// largestDivisor is the largest divisor of n that is not above most, or else 1.
func largestDivisor(n, most uint64) uint64 {
	divisor := max(most, 1)
	for n%divisor != 0 {
		divisor--
	}
	return divisor
}

// dimensions counts those for which both sizes were given.
func dimensions(launch *facts.RefusedLaunch) int { return min(len(launch.Local), len(launch.Global)) }

// exceeds reports whether a value is above a limit that is known.
func exceeds(value, limit uint64) bool { return limit > 0 && value > limit }

func workItems(size []uint64) uint64 {
	total := uint64(1)
	for _, n := range size {
		total *= min(n, hugeGroup)
	}
	return total
}

// sizeText is a size such as 16x16.
func sizeText(size []uint64) string {
	if size == nil {
		return "NULL"
	}
	return joinNumbers(size, "x")
}

func joinNumbers(numbers []uint64, separator string) string {
	return strings.Join(checks.Map(numbers, func(n uint64) string { return strconv.FormatUint(n, 10) }), separator)
}
