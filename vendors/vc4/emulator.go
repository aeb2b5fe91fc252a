package vc4

import (
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

const emulatorVariable = "VC4CL_EMULATOR"

var emulatorOn = rules.Add(checks.Rule{
	ID: "vc4.emulator", Severity: checks.Warning,
	Summary: "VC4CL runs kernels in its emulator, and not on the GPU",
	Why: "With VC4CL_EMULATOR set to anything, and in a build with MOCK_HAL, the processor imitates the GPU. " +
		"The device still calls itself a GPU, and says nothing about the real one.",
	Advice:  "To use the GPU, unset the variable.",
	Actions: []checks.Action{checks.Unset{emulatorVariable}},
})

var emulatorCheck = &checks.Check{
	Name: "emulator", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{emulatorOn}, Run: emulator,
}

func emulator(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.DevicesFrom(vc4cl), func(d facts.Device) []checks.Finding {
		if !emulates(m, d) {
			return nil
		}
		f := emulatorOn.Finding()
		if isMock(d) {
			f = f.Seen("it is a build with MOCK_HAL").Fix("To use the GPU, build VC4CL without it.")
		} else {
			f = f.Seenf("%s is set", emulatorVariable)
		}
		if !isOldPi(m) {
			f = f.As(checks.Info).Fix("This machine has no VideoCore IV, so that is all that VC4CL can do here.")
		}
		return []checks.Finding{f}
	})
}

func isMock(d facts.Device) bool { return strings.HasSuffix(d.Name(), "(emulated)") }

var emulatorMarks = regexp.MustCompile(emulatorVariable + `|\[VC4CL\]`)

func emulates(m *checks.Machine, d facts.Device) bool {
	if isMock(d) {
		return true
	}
	if !m.IsSet(emulatorVariable) {
		return false
	}
	// Builds from before 2021 do not know the variable: they hold VC4CL's other texts, and not its name.
	var marks []string
	m.Known(func() { marks = m.Strings(m.FileOf(d), emulatorMarks) })
	return !slices.Equal(marks, []string{"[VC4CL]"})
}
