package program

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// explainRun explains the failure that ended a program, or else why it did without a device.
func explainRun(m *checks.Machine) (found []checks.Finding) {
	switch run := m.Run; {
	case run.Withheld:
		return explainVeto(m, "the program was not started; --force starts it all the same")
	case run.Refused > 0:
		return explainVeto(m, "cldoctor refused the program's launches; --force lets them through")
	case run.Unseen != "":
		return []checks.Finding{explainUnseen(m)}
	}
	found = explainEnd(m)
	if Declined(m) {
		if f, failed := explainUnopened(m); failed {
			found = append(found, f)
		} else if found == nil || m.Run.Launches > 0 {
			found = append(found, explainDecline(m))
		}
	}
	if Unchecked(m) && found != nil {
		found = append(found, withWayThere(m, unchecked.Finding()))
	}
	return append(found, explainSurvived(m)...)
}

// explainEnd explains the first of the failures that ended a program. The later ones fold under it.
func explainEnd(m *checks.Machine) (found []checks.Finding) {
	failures := Failures(m.Run)
	for i, failure := range failures {
		d, _ := checks.First(m.Listed(), func(d facts.Device) bool { return RanOn(failure, d) })
		f := explainFailure(m, failure, d)
		switch {
		case i > 0:
			f = f.At(checks.Aftermath.Whole()).Known(checks.Unexplained)
		case standsAlone(m, failure):
			f = f.At(checks.Program.Whole())
		default:
			f = placeFirst(f, failure, d)
		}
		if !slices.ContainsFunc(failures, func(f facts.Failure) bool { return endedProcess(m.Run, f) }) {
			f = f.As(checks.Warning)
			if i == 0 {
				f = f.Seen("the program went on without OpenCL: no kernel ran")
			}
		} else if i == 0 && failure.Fault == nil && isHabit(m.Run, failure) {
			f = f.Guess().Seen("it had got over such failures before, so it may have ended for another reason")
		}
		found = append(found, f)
	}
	return found
}

func explainVeto(m *checks.Machine, title string) []checks.Finding {
	vetoes := checks.Filter(m.Vetoes, facts.Veto.Harmful)
	reasons := checks.Map(vetoes, func(v facts.Veto) string { return v.Reason })
	f := withheld.Found("%s", title).Seen(slices.Compact(reasons)...)
	return []checks.Finding{f.At(checks.Program.Whole())}
}

// placeFirst puts a program's first failure into the graph, behind the parts whose faults could have caused it.
func placeFirst(f checks.Finding, failure facts.Failure, d facts.Device) checks.Finding {
	var part checks.Part
	switch need := NeedOf(failure); {
	case failure.Hung():
		part = checks.Program.Whole()
	case failure.Binary != nil:
		part = checks.Work.Whole()
	case need == Machine:
		part = checks.Program.Whole()
	case need != Nothing && d.Known() && batteryFailsAlike(d, failure):
		part = checks.Feature.OfDevice(d)
	case need != Nothing && d.Known():
		part = checks.Work.OfDevice(d)
	default:
		return f.At(checks.Program.Whole()) // what was seen in the call stands, whatever else is broken
	}
	return f.At(part).Known(certaintyOf(f))
}

// batteryFailsAlike reports whether a probe ends as the program did. A fault of another
// kind, such as an imprecise function, is not why a program crashes.
func batteryFailsAlike(d facts.Device, failure facts.Failure) bool {
	return slices.ContainsFunc(d.SteadyFailures(), func(probe facts.Outcome) bool {
		if failure.Fault != nil {
			return probe.Fault != nil && !probe.Fault.Hung()
		}
		return probe.Call != "" && probe.Status == failure.Status
	})
}

// certaintyOf is how well a failure is understood, where a fault of the machine could be behind it.
func certaintyOf(f checks.Finding) checks.Certainty {
	onlySymptoms := []*checks.Rule{noDevice, lateError, crashed, hung, callFailed}
	switch {
	case f.Suspected:
		return checks.Guessed
	case f.Certainty == checks.Unexplained, slices.ContainsFunc(onlySymptoms, f.Is):
		return checks.Unexplained
	}
	return checks.Inferred
}

// explainFailure words one failure. d is the zero Device where cldoctor does not know the one that was used.
func explainFailure(m *checks.Machine, failure facts.Failure, d facts.Device) checks.Finding {
	if f, explained := explainByHistory(m, failure, d); explained {
		return f
	}
	switch {
	case failure.Fault != nil, isLate(failure), brokenByFork(failure):
		return explainBreakdown(m, failure, d)
	case looksForDevices(failure):
		return explainNoDevice(m, failure)
	case refusedByCompiler(failure):
		b := buildOf(failure, d)
		f := describeBuilds(b.cause(m), []build{b})
		return f.Seen(returned(failure) + "; --save-source FILE saves the whole source")
	case failure.Argument != nil:
		return explainArgument(failure).Seen(returned(failure))
	case failure.Buffer != nil:
		return explainBuffer(failure)
	case failure.Launch != nil:
		if f, explained := explainLaunch(failure, d); explained {
			return f.Seen(returned(failure) + " on " + failure.Device)
		}
	}
	return explainByCode(failure)
}

func buildOf(failure facts.Failure, d facts.Device) build {
	b := build{
		name: "<source>", options: failure.Build.Options, device: d,
		status: failure.Status, log: failure.Build.Log, diagnostics: failure.Build.Diagnostics,
		rebuilds: *cmp.Or(failure.Build.Rebuilds, &facts.Rebuilds{}),
	}
	if b.rebuilds.BuildsOn != "" {
		b.buildsOn = []string{b.rebuilds.BuildsOn}
	}
	return b
}

func explainNoDevice(m *checks.Machine, failure facts.Failure) checks.Finding {
	f := noDevice.Found("the program finds no device through %s", m.Run.Library).Seen(returned(failure))
	for _, d := range checks.Filter(m.Listed(), facts.Device.Reachable) {
		f = f.Seenf("that library offers %s %s (%s)", d.Number, d.Name(), d.Properties.Type())
	}
	return f
}

func explainBuffer(failure facts.Failure) checks.Finding {
	size, limit := failure.Buffer.Size, failure.Buffer.Limit
	switch {
	case size == 0:
		f := bufferSize.Found("the program asks for a buffer of 0 bytes").Seen(returned(failure))
		return f.Fix("Create no buffer for empty data, or give it at least one byte.")
	case exceeds(size, limit):
		f := bufferSize.Found("a buffer of %s is beyond the limit of %s", humanize.IBytes(size), humanize.IBytes(limit))
		return f.Seen(returned(failure)).Seenf("%d bytes were asked for; %s allows %d", size, failure.Device, limit)
	}
	return explainByCode(failure)
}

// explainByCode is the last resort: what the error code usually means.
func explainByCode(failure facts.Failure) checks.Finding {
	f := callFailed.Found("%s", returned(failure))
	f = f.Fix(cmp.Or(checks.Meaning(failure.Status), callFailed.Advice))
	if failure.Kernel != "" {
		f = f.Seen("kernel " + failure.Kernel)
	}
	if failure.Binary != nil && failure.Binary.Xclbin != nil {
		f = f.Seen("the binary is an xclbin for " + failure.Binary.Xclbin.Shell)
	}
	return f
}
