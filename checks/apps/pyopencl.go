package apps

import (
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// PyOpenCL is Python's binding.
var PyOpenCL = &App{
	Name:        "PyOpenCL",
	Files:       []string{"_cl.cpython-*.so", "_cl.abi3.so", "_cl.pypy*.so"},
	KernelCache: []string{"$XDG_CACHE_HOME/pyopencl/pyopencl-compiler-cache-*/*/binary"},
	Variables:   []string{pyopenclContext, "PYOPENCL_TEST"},
	Switches:    pyopenclSwitches,
	Insists:     true,
}

const pyopenclContext = "PYOPENCL_CTX"

// pyopenclSwitches are guesses, since only a script that calls create_some_context is bound by them.
func pyopenclSwitches(m *checks.Machine) []Switch {
	if m.Run == nil || m.Getenv(pyopenclContext) == "" || m.Getenv("PYOPENCL_TEST") != "" {
		return nil
	}
	value := m.Getenv(pyopenclContext)
	setting, picked := pyopenclContext+"="+value, pyopenclPicks(reachable(m), value)
	wentAsPicked := slices.ContainsFunc(picked, func(d facts.Device) bool { return met(m.Run, d).Opened })
	failed := m.Run.Contexts == 0 && m.Run.ExitStatus != 0
	if failed && len(picked) == 1 && len(picked[0].Platform.Devices) == 1 && strings.Contains(value, ":") {
		return []Switch{pyopenclSpareAnswer(setting, picked[0])}
	}
	failedToPick := failed && len(picked) == 0
	better, found := best(m)
	if !found || (!wentAsPicked && !failedToPick) {
		return nil
	}
	// A platform with one device leaves no second answer to give.
	answer := better.Number
	if len(better.Platform.Devices) == 1 {
		answer = strconv.Itoa(platformIndex(better))
	}
	s := choice(m, pyopenclChoice, setting, picked)
	s.Finding = s.Fix("To use "+better.Name()+":", checks.Set{pyopenclContext: answer}).Guess()
	return []Switch{s}
}

// pyopenclSpareAnswer is for the releases that ask for no device where a platform has only one.
func pyopenclSpareAnswer(setting string, d facts.Device) Switch {
	f := pyopenclChoice.Found("%s names a device, and its platform has only one", setting).Guess()
	f = f.Fix("Name only the platform:", checks.Set{pyopenclContext: strconv.Itoa(platformIndex(d))})
	return Switch{Finding: f, Bars: facts.Device.Known}
}

// pyopenclPicks reads PLATFORM:DEVICE,DEVICE. Each is an index or part of a name, and the first if it is left out.
func pyopenclPicks(devices []facts.Device, value string) (picked []facts.Device) {
	answers := strings.Split(strings.ToLower(value), ":")
	if len(answers) > 2 {
		return nil
	}
	named := func(name, answer string) bool { return strings.Contains(strings.ToLower(name), answer) }
	index, err := strconv.Atoi(answers[0])
	isIndex := answers[0] == "" || (err == nil && slices.ContainsFunc(devices, func(d facts.Device) bool {
		return platformIndex(d) >= index
	}))
	if !isIndex {
		index = -1
		for _, d := range devices { // the last that fits
			if named(d.Platform.Properties.Name(), answers[0]) {
				index = max(index, platformIndex(d))
			}
		}
	}
	devices = checks.Filter(devices, func(d facts.Device) bool { return platformIndex(d) == index })
	for answer := range strings.SplitSeq(append(answers, "")[1], ",") {
		d, found := checks.First(devices, func(d facts.Device) bool { return strconv.Itoa(d.Index) == answer })
		if !found {
			d, found = checks.First(devices, func(d facts.Device) bool { return named(d.Properties.Name(), answer) })
		}
		if !found {
			return nil
		}
		picked = append(picked, d)
	}
	return picked
}

var pyopenclChoice = Rules.Add(checks.Rule{
	ID: "pyopencl.device-choice", Severity: checks.Warning,
	Summary: "PYOPENCL_CTX does not lead to the device",
	Why: "create_some_context takes the first device of the first platform, unless this variable has PLATFORM:DEVICE, " +
		"by number or by name. Some releases refuse the second part for a platform that has one device.",
	Advice:  "Set it to a platform that is here:",
	Actions: []checks.Action{checks.Manual("cldoctor devices")},
	Messages: []checks.Message{
		checks.Sure("input did not match any ").Where("Error: input did not match any (platform|device)"),
		checks.Sure("not all provided choices were used by "),
	},
})
