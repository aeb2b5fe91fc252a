package vc4

import (
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/worker"
)

// VC4CL reaches the GPU in one of several ways, which the user and some variables choose.

// switchedOn reports whether any of the switches is set. They count even when set to 0.
func switchedOn(m *checks.Machine, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { _, set := m.Env(name); return set })
}

func usesMailboxMemory(m *checks.Machine) bool {
	return !switchedOn(m, "VC4CL_MEMORY_CMA", "VC4CL_MEMORY_VCSM") && (m.Host.Root || switchedOn(m, "VC4CL_MEMORY_MAILBOX"))
}

func usesCMA(m *checks.Machine) bool {
	return switchedOn(m, "VC4CL_MEMORY_CMA") || (!usesMailboxMemory(m) && !switchedOn(m, "VC4CL_MEMORY_VCSM"))
}

// nodes are those that VC4CL opens. /dev/mem is never to be given to a user, so needsRoot speaks for that.
func nodes(m *checks.Machine) []string {
	paths := []string{"/dev/vchiq"}
	if usesCMA(m) {
		paths = append(paths, "/dev/vcsm-cma")
	}
	if usesMailboxMemory(m) || switchedOn(m, "VC4CL_EXECUTE_MAILBOX") {
		paths = append(paths, "/dev/vcio")
	}
	if m.Host.Root {
		paths = append(paths, "/dev/mem")
	}
	return paths
}

var rootOnly = rules.Add(checks.Rule{
	ID: "vc4.needs-root", Severity: checks.Error, Summary: "this VC4CL works only for root",
	Why: "Builds from before May 2021, builds without libvcsm, some VC4CL_ switches and VC4CL_DEBUG=perf need /dev/mem. " +
		"Note that sudo drops LD_LIBRARY_PATH.",
	Advice:   "Run OpenCL programs with sudo, or build a current VC4CL with libraspberrypi-dev installed.",
	Commands: []string{"sudo cldoctor check"},
	Messages: []checks.Message{checks.Sure("[VC4CL] can't open /dev/mem"), checks.Sure("[VC4CL] This program should be run as root")},
})

// needsRoot looks for a variable that is the reason, before the message alone is reported.
func needsRoot(m *checks.Machine) (found []checks.Finding) {
	forcing := checks.Filter([]string{"VC4CL_EXECUTE_REGISTER_POKING", "VC4CL_MEMORY_MAILBOX"}, func(name string) bool { return switchedOn(m, name) })
	if debug := m.Host.Env["VC4CL_DEBUG"]; strings.Contains(debug, "perf") || strings.Contains(debug, "all") {
		forcing = append(forcing, "VC4CL_DEBUG")
	}
	for _, d := range m.DriversOf(vc4cl) {
		said := rootOnly.Heard(m.Said(d)...)
		if len(said) == 0 || m.Host.Root {
			continue
		}
		f := rootOnly.Holds().Seen(said...).Explaining(m.Stack()...).Explaining(checks.Map(nodes(m), checks.OfNode)...)
		if len(forcing) > 0 {
			change, prove := m.Retry(d)
			f = f.Fix("Unset the variable that forces a mode that needs root.", checks.Unset(forcing...)).
				Proved(prove(checks.Without(change, forcing...)))
		}
		found = append(found, f)
	}
	return found
}

var noCMA = rules.Add(checks.Rule{
	ID: "vc4.cma", Severity: checks.Warning, Summary: "Linux has too little contiguous memory for VC4CL",
	Why:    "For users other than root, VC4CL takes its buffers from Linux's CMA pool, and gpu_mem does not matter to that.",
	Advice: "Add the line dtoverlay=cma,cma-128 to config.txt, under [all], and reboot.", Codes: []cl.Status{cl.OutOfResources},
})

var cmaLine = regexp.MustCompile(`^CmaTotal:`)

func contiguousMemory(m *checks.Machine) []checks.Finding {
	const leastKiB = 16 << 10
	if !isOldPi(m) || !usesCMA(m) || !slices.ContainsFunc(m.DevicesFrom(vc4cl), cannotAllocate) {
		return nil
	}
	kib := append(checks.Release(strings.Join(m.Lines("/proc/meminfo", cmaLine), "")), 0)[0]
	if kib >= leastKiB {
		return nil
	}
	return []checks.Finding{noCMA.Holds().Seenf("/proc/meminfo gives CmaTotal as %d kB", kib).Explaining(m.Stack()...)}
}

func cannotAllocate(d probe.Device) bool {
	return slices.ContainsFunc(d.SteadyFailures(), func(o worker.Outcome) bool { return o.Call == "clCreateBuffer" })
}

const emulatorVariable = "VC4CL_EMULATOR"

var emulatorOn = rules.Add(checks.Rule{
	ID: "vc4.emulator", Severity: checks.Warning, Summary: "VC4CL runs kernels in its emulator, and not on the GPU",
	Why: "With VC4CL_EMULATOR set to anything, and in a build with MOCK_HAL, the processor imitates the GPU. " +
		"The device still calls itself a GPU, and says nothing about the real one.",
	Advice: "To use the GPU, unset the variable.", Commands: []string{checks.Unset(emulatorVariable)},
})

var emulatorMarks = regexp.MustCompile(emulatorVariable + `|\[VC4CL\]`)

func isMock(d probe.Device) bool { return strings.HasSuffix(d.Name(), "(emulated)") }

func emulates(m *checks.Machine, d probe.Device) (is bool) {
	if switchedOn(m, emulatorVariable) {
		// Builds from before 2021 do not know the variable.
		m.Optionally(func() { is = !slices.Equal(m.Strings(m.FileOf(d), emulatorMarks), []string{"[VC4CL]"}) })
	}
	return is || isMock(d)
}

func emulator(m *checks.Machine) (found []checks.Finding) {
	for _, d := range checks.Filter(m.DevicesFrom(vc4cl), func(d probe.Device) bool { return emulates(m, d) }) {
		f := emulatorOn.Holds().Seenf("%s is set", emulatorVariable)
		if isMock(d) {
			f = emulatorOn.Holds().Seen("it is a build with MOCK_HAL").Fix("To use the GPU, build VC4CL without it.")
		}
		if !isOldPi(m) {
			f = f.As(checks.Info).Fix("This machine has no VideoCore IV, so that is all that VC4CL can do here.")
		}
		found = append(found, f)
	}
	return found
}
