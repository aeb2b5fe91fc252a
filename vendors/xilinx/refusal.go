package xilinx

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/xclbin"
)

// These explain a load that failed: that of xclbin --load, or of a person's program.

var refused = rules.Add(checks.Rule{
	ID: "xclbin.refused", Severity: checks.Error,
	Summary: "the card refused the xclbin",
	Why: "The error code says little: from XRT 2.11 on it is CL_OUT_OF_HOST_MEMORY, whatever the cause. " +
		`"program is nullptr" and a crash only follow when a program ignores it.`,
	Advice:    "Hold the file against the card, and read the kernel log.",
	Actions:   []checks.Action{checks.Manual("cldoctor xclbin FILE"), readKernelLog},
	Certainty: checks.Unexplained,
	Codes:     loadCodes,
	Symptom:   true,
	Messages: []checks.Message{
		checks.Hint("ailed to load xclbin"), // with either case of the first letter
		checks.Hint("program is nullptr"),
		checks.Hint("No program executable for device"),
		checks.Hint("Failed to create hardware context"),
	},
})

var readKernelLog = checks.Manual("sudo dmesg | tail")

var cardSaysNo = rules.Add(checks.Rule{
	ID: "xclbin.card-state", Severity: checks.Error,
	Summary: "the card takes no xclbin as it is now",
	Why: "Another process holds a different design, the card demands signed files, a compute unit is deadlocked, " +
		"no host memory is reserved for it, or the file is locked to another chip.",
	Advice: "Act on the message. Wait for other users of the card; a reset ends their work.",
	Codes:  loadCodes,
	Messages: []checks.Message{
		checks.Sure("Xclbin on card is in use"),
		checks.Sure("Current xclbin is in-use"),
		checks.Sure("Xclbin isn't signed properly"),
		checks.Sure("xclbin is not signed"),
		checks.Sure("CU was deadlocked"),
		checks.Sure("Not enough host_mem for xclbin"),
		checks.Sure("Invalid DNA"),
	},
})

var wrongAnswer = rules.Add(checks.Rule{
	ID: "xclbin.kernel-failed", Severity: checks.Error,
	Summary: "the xclbin loads, and a kernel of it does not work",
	Why: "The kernel could not be created, or one whose answer cldoctor knows gave another. " +
		"That points to the card, its shell or its memory.",
	Advice: "Have the card's owner test it with xrt-smi validate, or xbutil validate.",
})

var notLoaded = rules.Add(checks.Rule{
	ID: "xclbin.no-device", Severity: checks.Error,
	Summary: "there is no Xilinx device to load the xclbin into",
	Why:     "--load needs XRT, and a card that it lists.",
	Advice:  "Find out why there is none.",
	Actions: []checks.Action{checks.Manual("cldoctor check")},
})

// failedLoad is how a load went wrong, and the name of the device that it went to.
type failedLoad struct {
	facts.Outcome
	device string
}

func failedLoadOf(m *checks.Machine) (load failedLoad, failed bool) {
	if failure := refusedInProgram(m); failure != nil {
		outcome := facts.Outcome{
			Probe:  facts.Loading,
			Detail: failure.Function + " returned " + failure.Status.String() + " on " + failure.Device,
			Output: failure.Binary.NotXclbin,
		}
		return failedLoad{outcome, strings.TrimSpace(failure.Device)}, true
	}
	for _, d := range m.Programmed() {
		if m.Xclbin != nil && d.Program.Bad() {
			return failedLoad{d.Program.Outcome, d.Properties.Name()}, true
		}
	}
	return failedLoad{}, false
}

// refusedInProgram is the first call of a person's program that refused an xclbin, or in which
// XRT refused any binary. It is nil if there was none.
func refusedInProgram(m *checks.Machine) *facts.Failure {
	if m.Run == nil {
		return nil
	}
	for _, f := range m.Run.Failures {
		if f.Binary != nil && (f.Binary.Xclbin != nil || strings.Contains(f.Platform, xrt.Platform)) {
			return &f
		}
	}
	return nil
}

// explainLoad reports a load that failed, or could not be tried. compared is what the comparisons found.
func explainLoad(m *checks.Machine, compared []checks.Finding) []checks.Finding {
	load, failed := failedLoadOf(m)
	file := xclbinOf(m)
	switch {
	case m.Request.Load && len(m.Programmed()) == 0:
		return []checks.Finding{nothingToLoadInto(m)}
	case !failed:
		return nil
	case load.Probe == facts.CreatingKernels || load.Probe == facts.Answering:
		return []checks.Finding{wrongAnswer.Finding().Seen(load.Detail, checks.Indent(load.Output))}
	case file == nil:
		f := wrongFormat.Found("the program passed no valid xclbin").Seen(load.Output, load.Detail)
		f = f.Fix("Check the file that the program reads: cldoctor xclbin FILE")
		return []checks.Finding{f.At(checks.Binary.Whole())}
	}

	found := driversReasons(load, compared)
	if f, explained := explainHeld(m); explained {
		found = append(found, f)
	}
	for _, f := range differentReleases(m) {
		found = append(found, f.Guess().At(checks.Binary.Whole()))
	}
	return append(found, bareRefusal(m, load, file))
}

// nothingToLoadInto is a remark, so that it folds under whatever keeps XRT from the cards and hides none of that.
func nothingToLoadInto(m *checks.Machine) checks.Finding {
	parts := checks.Map(cards(m), checks.Coverage.OfHardware)
	if len(parts) == 0 {
		parts = []checks.Part{checks.Registration.OfKind(xrt)}
	}
	return notLoaded.Finding().RemarkOn(parts...)
}

// driversReasons are the causes that XRT printed.
func driversReasons(load failedLoad, compared []checks.Finding) (found []checks.Finding) {
	workedOut := slices.ContainsFunc(compared, func(f checks.Finding) bool { return f.Severity == checks.Error })
	for _, rule := range []*checks.Rule{wrongShell, wrongFormat, notReady, cardSaysNo} {
		signs := rule.Signs(load.Output)
		if len(signs) == 0 {
			continue
		}
		f := rule.Finding().Seen(signs...).At(checks.Binary.Whole())
		// A comparison says better what is wrong with the file. The state of the card is a second cause.
		if workedOut && (rule == wrongShell || rule == wrongFormat) {
			f = f.FromMessage()
		}
		found = append(found, f)
	}
	return found
}

// bareRefusal stands only if no cause is found for it to fold under.
func bareRefusal(m *checks.Machine, load failedLoad, file *xclbin.File) checks.Finding {
	const mostLogLines = 3
	f := refused.Finding().Seen(load.Detail, checks.Indent(load.Output), "the file is for "+file.Shell)
	log := m.OwnKernelLog()
	for _, line := range log[max(0, len(log)-mostLogLines):] {
		f = f.Seen("kernel log: " + line)
	}
	f = f.Fix("Nothing that cldoctor can compare speaks against the file. The kernel log has the driver's reason.",
		readKernelLog)
	return f.At(checks.Loading.Whole())
}
