package xilinx

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/xclbin"
)

// ownKernel is the one that docs/vendors.md has the source of.
const ownKernel = "cldoctor_probe"

// knownAnswers are kernels whose one argument is a buffer that they fill.
var knownAnswers = []facts.KnownAnswer{
	{Kernel: "verify", Want: []byte("Hello World")}, // the shells' own test, under its two names
	{Kernel: "hello", Want: []byte("Hello World")},
	{Kernel: ownKernel, Want: []byte{1, 0, 0, 0, 4, 0, 0, 0, 9, 0, 0, 0, 16, 0, 0, 0}},
}

// planLoad picks one device for the xclbin, if possible that of a card whose driver will take it.
func planLoad(m *checks.Machine, devices []facts.Device) (facts.Device, facts.Program, bool) {
	file := m.Xclbin
	program := facts.Program{
		Binary:  file.Path,
		Kernels: checks.Map(file.Kernels, func(k xclbin.Kernel) string { return k.Name }),
		Answer:  knownAnswerIn(file),
	}
	devices = checks.Filter(devices, func(d facts.Device) bool { return m.KindOfDevice(d) == xrt })
	if len(devices) == 0 {
		return facts.Device{}, program, false
	}
	for _, d := range devices {
		takesIt := func(card host.Hardware) bool {
			rule, _ := objection(m, file, card)
			return rule == nil && shellOf(m, card) == d.Properties.Name()
		}
		if slices.ContainsFunc(cards(m), takesIt) {
			return d, program, true
		}
	}
	return devices[0], program, true
}

// knownAnswerIn finds a kernel that is safe to run and can be checked, or returns nil.
func knownAnswerIn(file *xclbin.File) *facts.KnownAnswer {
	for _, kernel := range file.Kernels {
		answer, known := checks.First(knownAnswers, func(a facts.KnownAnswer) bool { return a.Kernel == kernel.Name })
		if !known || len(kernel.Arguments) != 1 || kernel.Arguments[0].Space != "global" {
			continue
		}
		// A person's own "verify" or "hello" is in a file with other kernels, or takes other arguments.
		shipped := len(file.Kernels) == 1 && kernel.Arguments[0].Name == "buf"
		if shipped || kernel.Name == ownKernel {
			return &answer
		}
	}
	return nil
}
