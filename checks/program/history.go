package program

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"cldoctor/checks"
	"cldoctor/checks/apps"
	"cldoctor/checks/general"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// explainByHistory words a failure by what the program had done before it, and by what else there was to ask for.
func explainByHistory(m *checks.Machine, failure facts.Failure, d facts.Device) (f checks.Finding, explained bool) {
	if failure.History == nil || failure.Hung() || brokenByFork(failure) || followsFromBinding(crashOf(failure)) {
		return f, false
	}
	var explainers []checks.Explainer
	for _, vendor := range m.Vendors {
		if vendor.Explain != nil {
			explainers = append(explainers, vendor.Explain)
		}
	}
	explainers = append(explainers,
		explainMistake, explainBinary, explainMemory, explainKernelName, explainImage, explainModule, explainUntimed)
	for _, explain := range explainers {
		if f, explained := explain(m, failure, d); explained {
			return f.Seen(whatHappened(failure)).Seen(general.Whereabouts(crashOf(failure))...), true
		}
	}
	return f, false
}

func explainMistake(_ *checks.Machine, failure facts.Failure, _ facts.Device) (f checks.Finding, explained bool) {
	if mistake := ownMistake(failure); mistake != nil {
		return describeMistake(*mistake), true
	}
	return f, false
}

// ownMistake is the one that accounts for a failure, or nil. One that was made in the same call comes first.
func ownMistake(failure facts.Failure) *facts.Mistake {
	if failure.History == nil || failure.Hung() || brokenByFork(failure) {
		return nil
	}
	brokeDown := crashedBeyond(failure) || isLate(failure)
	refusesObject := failure.Status == cl.InvalidArgValue || failure.Status == cl.InvalidKernelArgs ||
		slices.Contains(released.Codes, failure.Status)

	for _, mistake := range failure.History.Mistakes {
		otherKernel := failure.Kernel != "" && mistake.Kernel != "" && mistake.Kernel != failure.Kernel
		fits := brokeDown || (refusesObject && mistake.Kind != facts.TooMuchLocalMemory)
		if mistake.Function == failure.Function && !otherKernel && fits {
			return &mistake
		}
	}
	for _, mistake := range failure.History.Mistakes {
		// Some drivers get over these two, so they count only while their kernel runs.
		passing := mistake.Kind == facts.ReleasedArgument || mistake.Kind == facts.TooMuchLocalMemory
		// NVIDIA's takes a bad argument, and refuses the launch.
		refusedLater := refusesObject && !passing && mistake.Kernel != "" && mistake.Kernel == failure.Kernel
		if refusedLater || (brokeDown && (!passing || slices.Contains(failure.InFlight, mistake.Kernel))) {
			return &mistake
		}
	}
	return nil
}

// crashedBeyond reports a crash that is not in the program's own code. A child that only vanished may have been stopped.
func crashedBeyond(failure facts.Failure) bool {
	site, _ := crashOf(failure).Site()
	return failure.Fault != nil && !site.Program && (!failure.Fault.Vanished || failure.Fault.Crash != nil)
}

func describeMistake(mistake facts.Mistake) checks.Finding {
	object, place := mistake.Object, mistake.Function
	if mistake.Size > 0 {
		object += " of " + humanize.IBytes(mistake.Size)
	}
	if mistake.Argument != nil {
		place = nameArgument(mistake.Argument, mistake.Kernel)
	}
	switch kind := mistake.Kind; {
	case mistake.Launch != nil:
		return overLocalMemory(mistake.Kernel, mistake.Launch)
	case kind == facts.HandleAsAddress:
		f := launchArguments.Found("an & is missing in the clSetKernelArg for %s", place)
		return f.Seenf("the cl_mem of a %s was passed, and not its address", object).Fix("Pass &buffer.")
	case kind == facts.NumberAsAddress:
		f := launchArguments.Found("an & is missing in the clSetKernelArg for %s", place)
		return f.Seen("a small number was passed, and not its address").Fix("Put it in a variable, and pass &variable.")
	case kind == facts.ReleasedArgument:
		return released.Found("the %s that is %s was released before the launch", object, place)
	case strings.HasPrefix(place, "clRelease"):
		return released.Found("the program releases its %s once too often", object).
			Fix("Call " + place + " once for the object's creation, and once for each retain.")
	case mistake.Argument != nil:
		return released.Found("a released %s is set as %s", object, place)
	}
	return released.Found("the program passes a released %s to %s", object, place)
}

// noteMistakes tells of those that the driver let pass.
func noteMistakes(m *checks.Machine) (found []checks.Finding) {
	if len(m.Run.Mistakes) == 0 || len(Failures(m.Run)) > 0 {
		return nil
	}
	for _, mistake := range m.Run.Mistakes {
		f := describeMistake(mistake).As(checks.Info).Seen("no call failed for it here; on another driver it can crash")
		if !slices.ContainsFunc(found, func(other checks.Finding) bool { return other.Title == f.Title }) {
			found = append(found, f)
		}
	}
	return found
}

func explainBinary(m *checks.Machine, failure facts.Failure, _ facts.Device) (f checks.Finding, explained bool) {
	binary := failure.History.Binary
	refused := failure.Status == cl.InvalidBinary || failure.Status == cl.BuildProgramFailure ||
		(failure.Status == cl.InvalidValue && binary != nil && binary.Size == 0)
	isXclbin := failure.Binary != nil && failure.Binary.Xclbin != nil
	crashes := crashedBeyond(failure) && (strings.HasPrefix(failure.Function, "clCreate") || compiles(failure))
	if binary == nil || isXclbin || (!refused && !crashes) {
		return f, false
	}
	verb := "refuses"
	if !refused {
		verb = "crashes on"
	}
	f = staleBinary.Found("the driver %s a binary that the program loads", verb)
	if binary.File == "" {
		f = f.Seenf("it has %d bytes; no file that the program had just opened holds them now", binary.Size)
		return withKnownCache(m, f), true
	}
	f = f.Titled("the driver %s the binary in %s", verb, binary.File).Seenf("%d bytes were read from it", binary.Size)
	return f.Fix("If the program made that file, move it away and it is made anew. "+
		"If it came with the program, get one for this device and driver.",
		checks.Manual("mv %s %s", binary.File, binary.File+".stale")), true
}

// withKnownCache says where a known application keeps its binaries.
func withKnownCache(m *checks.Machine, f checks.Finding) checks.Finding {
	var files []string
	m.Known(func() {
		for _, app := range apps.Of(m.Run) {
			files = append(files, app.CacheFiles(m)...)
		}
	})
	if files == nil {
		return f
	}
	folder := filepath.Dir(files[0])
	return f.Seenf("it keeps its kernels in %s", checks.Some(files, 1)).
		Fix("Move its cache away, and it is made anew.", checks.Manual("mv %s %s", folder, folder+".stale"))
}

// explainMemory is for drivers that find room for a buffer only when it is first used.
func explainMemory(_ *checks.Machine, failure facts.Failure, d facts.Device) (f checks.Finding, explained bool) {
	held := failure.History.Held
	if held == nil || !d.Known() {
		return f, false
	}
	memory, limit := d.Properties.Number("CL_DEVICE_GLOBAL_MEM_SIZE"), d.Properties.Number("CL_DEVICE_MAX_MEM_ALLOC_SIZE")
	total, saysSo := held.Bytes, failure.Status == cl.AllocationFailure
	if failure.Buffer != nil {
		total += failure.Buffer.Size
	}
	switch {
	case failure.Buffer != nil && exceeds(failure.Buffer.Size, limit), memory == 0, total == 0:
		return f, false
	case exceeds(held.Largest, memory), saysSo && exceeds(held.Largest, limit):
		f = bufferSize.Found("a buffer of %s is beyond the limit of %s", humanize.IBytes(held.Largest), humanize.IBytes(limit))
		f = f.Seen("the driver let it be created, and looked for room only at its first use")
	case exceeds(total, memory):
		f = outOfMemory.Found("the program asks for %s, and the device has %s", humanize.IBytes(total), humanize.IBytes(memory))
		if !saysSo { // its buffers can be spread over several devices
			f = f.Guess()
		}
	case saysSo:
		f = outOfMemory.Found("the device has no room for the program's %s", humanize.IBytes(total))
		f = f.Advise("Other programs and the display take their share too.")
	default:
		return f, false
	}
	return f.Seenf("it holds %s in %s; %s has %s", humanize.IBytes(held.Bytes),
		checks.Count(int(held.Buffers), "memory object"), failure.Device, humanize.IBytes(memory)), true
}
