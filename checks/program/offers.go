package program

import (
	"cmp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// These hold what a call asked for against what there is.

func explainKernelName(_ *checks.Machine, failure facts.Failure, _ facts.Device) (f checks.Finding, explained bool) {
	const most = 12
	names, wanted := slices.Clone(failure.History.Kernels), failure.Kernel
	if len(names) == 0 || slices.Contains(names, wanted) {
		return f, false
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(distance(a, wanted), distance(b, wanted)) })
	f = kernelName.Found("the program has no kernel named %q", wanted)
	return f.Seen("it has, the nearest first: " + checks.Some(names, most)), true
}

// distance counts the letters to add, drop or change to make one name of the other, whatever their case.
func distance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func explainImage(_ *checks.Machine, failure facts.Failure, d facts.Device) (f checks.Finding, explained bool) {
	image := failure.History.Image
	if image == nil || !slices.Contains(imageRefused.Codes, failure.Status) {
		return f, false
	}
	if d.Known() && d.Properties.Denies("CL_DEVICE_IMAGE_SUPPORT") {
		return imageRefused.Found("%s has no images", failure.Device).Fix("Use buffers, or another device."), true
	}
	if wanted := image.Format; len(image.Formats) > 0 && !slices.Contains(image.Formats, wanted) {
		f = imageRefused.Found("%s has no such image in the format %s, %s", failure.Device, wanted.Order, wanted.Type)
		return f.Seen(listFormats(image)...), true
	}
	if !d.Known() {
		return f, false
	}
	prefix := "CL_DEVICE_IMAGE2D_MAX_"
	if len(image.Extent) == 3 {
		prefix = "CL_DEVICE_IMAGE3D_MAX_"
	}
	for i, side := range []string{"WIDTH", "HEIGHT", "DEPTH"}[:min(len(image.Extent), 3)] {
		if limit := d.Properties.Number(prefix + side); exceeds(image.Extent[i], limit) {
			f = imageRefused.Found("an image of %s is too large for %s", sizeText(image.Extent), failure.Device)
			return f.Seenf("%s is %d", prefix+side, limit).Fix("Work on it in tiles, or use a buffer."), true
		}
	}
	return f, false
}

// listFormats starts with the formats that are one change away.
func listFormats(image *facts.RefusedImage) []string {
	var types, orders, all []string
	for _, format := range image.Formats {
		if format.Order == image.Format.Order {
			types = appendNew(types, format.Type)
		}
		if format.Type == image.Format.Type {
			orders = appendNew(orders, format.Order)
		}
		all = appendNew(all, format.Order)
	}
	list := func(names []string) string { return cmp.Or(strings.Join(names, ", "), "nothing") }
	return []string{
		image.Format.Type + " goes with " + list(orders),
		image.Format.Order + " goes with " + list(types),
		"the channel orders are " + list(all),
	}
}

func explainModule(_ *checks.Machine, failure facts.Failure, d facts.Device) (f checks.Finding, explained bool) {
	if !strings.HasPrefix(failure.Function, "clCreateProgramWithIL") || !d.Known() {
		return f, false
	}
	version, taken := failure.History.SPIRV, d.Properties.Text("CL_DEVICE_IL_VERSION")
	if !d.Properties.TakesSPIRV() {
		f = noSPIRV.Found("the program loads SPIR-V, which %s does not take", failure.Device)
		return f.Seen("it lists no SPIR-V in CL_DEVICE_IL_VERSION"), true
	}
	// A driver can list only the latest version that it takes.
	isSPIRV := func(word string) bool { return strings.Contains(word, "SPIR-V") }
	latest := slices.Max(checks.Filter(strings.Fields(taken), isSPIRV))
	f = noSPIRV.Found("the program loads SPIR-V %s, which %s does not take", version, failure.Device)
	return f.Seen("it takes " + taken).Fix("Compile the module for one of those versions."), "SPIR-V_"+version > latest
}

func explainUntimed(_ *checks.Machine, failure facts.Failure, _ facts.Device) (f checks.Finding, explained bool) {
	switch failure.History.Untimed {
	case facts.UntimedQueue:
		return untimed.Found("the program asks for times from a queue that keeps none").
			Fix("Create the queue with CL_QUEUE_PROFILING_ENABLE."), true
	case facts.UntimedUnfinished:
		return untimed.Found("the program asks for a command's times before it has finished").
			Fix("Call clWaitForEvents or clFinish first."), true
	case facts.UntimedUserEvent:
		return untimed.Found("the program asks for the times of a user event, which has none"), true
	}
	return f, false
}
