package xilinx

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
	"cldoctor/probe/xclbin"
)

// knownAnswers are kernels whose one argument is a buffer that they fill.
var knownAnswers = []worker.KnownAnswer{
	{Kernel: "verify", Want: []byte("Hello World")}, // the shells' own test, under its two names
	{Kernel: "hello", Want: []byte("Hello World")},
	{Kernel: "cldoctor_probe", Want: []byte{1, 0, 0, 0, 4, 0, 0, 0, 9, 0, 0, 0, 16, 0, 0, 0}}, // docs/vendors.md has its source
}

// load picks one device, if possible that of a card whose driver will take the file.
func load(m *checks.Machine, devices []probe.Device) (probe.Device, worker.Program, bool) {
	file := m.Xclbin
	program := worker.Program{Binary: file.Path, Kernels: checks.Map(file.Kernels, func(k xclbin.Kernel) string { return k.Name })}
	for _, answer := range knownAnswers {
		if slices.ContainsFunc(file.Kernels, func(k xclbin.Kernel) bool {
			// A person's own "verify" or "hello" is in a file with other kernels, or takes other arguments.
			shipped := len(file.Kernels) == 1 && len(k.Arguments) == 1 && k.Arguments[0].Name == "buf"
			return k.Name == answer.Kernel && len(k.Arguments) == 1 && k.Arguments[0].Space == "global" && (shipped || k.Name == "cldoctor_probe")
		}) {
			program.Answer = &answer
		}
	}
	devices = checks.Filter(devices, func(d probe.Device) bool { return m.KindOfDevice(d) == xrt })
	fitting := checks.Filter(devices, func(d probe.Device) bool {
		return slices.ContainsFunc(cards(m), func(card host.Hardware) bool {
			rule, _ := objection(m, file, card)
			return rule == nil && shellOf(m, card) == d.Properties.Name()
		})
	})
	d, found := checks.First(append(fitting, devices...), func(probe.Device) bool { return true })
	return d, program, found
}

var refused = rules.Add(checks.Rule{
	ID: "xclbin.refused", Severity: checks.Error, Summary: "the card refused the xclbin",
	Why: "The error code says little: from XRT 2.11 on it is CL_OUT_OF_HOST_MEMORY, whatever the cause. " +
		"\"program is nullptr\" and a crash only follow when a program ignores it.",
	Advice: "Hold the file against the card, and read the kernel log.", Commands: []string{"cldoctor xclbin FILE", "sudo dmesg | tail"}, Codes: loadCodes, Symptom: true,
	Messages: []checks.Message{
		checks.Hint("ailed to load xclbin"), checks.Hint("program is nullptr"), checks.Hint("No program executable for device"),
		checks.Hint("Failed to create hardware context"),
	},
})

var cardSaysNo = rules.Add(checks.Rule{
	ID: "xclbin.card-state", Severity: checks.Error, Summary: "the card takes no xclbin as it is now",
	Why: "Another process holds a different design, the card demands signed files, a compute unit is deadlocked, " +
		"no host memory is reserved for it, or the file is locked to another chip.",
	Advice: "Act on the message. Wait for other users of the card; a reset ends their work.", Codes: loadCodes,
	Messages: []checks.Message{
		checks.Sure("Xclbin on card is in use"), checks.Sure("Current xclbin is in-use"), checks.Sure("Xclbin isn't signed properly"),
		checks.Sure("xclbin is not signed"), checks.Sure("CU was deadlocked"), checks.Sure("Not enough host_mem for xclbin"), checks.Sure("Invalid DNA"),
	},
})

var wrongAnswer = rules.Add(checks.Rule{
	ID: "xclbin.kernel-failed", Severity: checks.Error, Summary: "the xclbin loads, and a kernel of it does not work",
	Why:    "The kernel could not be created, or one whose answer cldoctor knows gave another. That points to the card, its shell or its memory.",
	Advice: "Have the card's owner test it with xrt-smi validate, or xbutil validate.",
})

var notLoaded = rules.Add(checks.Rule{
	ID: "xclbin.no-device", Severity: checks.Error, Summary: "there is no Xilinx device to load the xclbin into",
	Why:    "--load needs XRT, and a card that it lists.",
	Advice: "Find out why there is none.", Commands: []string{"cldoctor check"},
})

// refusalOf is how a load failed: ours, or that of a person's program.
func refusalOf(m *checks.Machine) (worker.Outcome, bool) {
	if failure := refusedLoad(m); failure != nil {
		return worker.Outcome{Probe: worker.Loading, Detail: failure.Function + " returned " + failure.Status.String() + " on " + failure.Device, Output: failure.Binary.NotXclbin}, true
	}
	d, failed := checks.First(m.Programmed(), func(d probe.Device) bool { return m.Xclbin != nil && d.Program.Bad() })
	if !failed {
		return worker.Outcome{}, false
	}
	return d.Program.Outcome, true
}

func explainRefusal(m *checks.Machine, file *xclbin.File) []checks.Finding {
	outcome, failed := refusalOf(m)
	switch {
	case m.Loads && len(m.Programmed()) == 0:
		return []checks.Finding{notLoaded.Holds().About(checks.OfKind(xrt))}
	case !failed:
		return nil
	case outcome.Probe == worker.CreatingKernels || outcome.Probe == worker.Answering:
		return []checks.Finding{wrongAnswer.Holds().Seen(outcome.Detail, checks.Indent(outcome.Output))}
	case file == nil:
		return []checks.Finding{wrongFormat.Found("the program passed no valid xclbin").Seen(outcome.Output, outcome.Detail).
			Fix("Check the file that the program reads: cldoctor xclbin FILE").Explaining(checks.Program)}
	}

	var found []checks.Finding
	for _, rule := range []*checks.Rule{wrongShell, wrongFormat, notReady, cardSaysNo} {
		if lines := rule.Heard(outcome.Output); len(lines) > 0 {
			found = append(found, rule.Holds().Seen(lines...).About(refusal).Explaining(refusal))
		}
	}
	for _, f := range driverVersion(m) {
		found = append(found, f.Guess().About(refusal))
	}
	f := refused.Holds().Seen(outcome.Detail, checks.Indent(outcome.Output)).Seen("the file is for "+file.Shell).
		Fix("Nothing that cldoctor can compare speaks against the file. The kernel log has the driver's reason.", "sudo dmesg | tail")
	if log := m.KernelLog(m.Vendor.KernelWords...); len(log) > 0 {
		f = f.Seen("kernel log: " + strings.Join(log[max(0, len(log)-3):], "\nkernel log: "))
	}
	return append(found, f.About(refusal).Explaining(checks.Program))
}
