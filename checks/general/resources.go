package general

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var processLimit = Rules.Add(checks.Rule{
	ID: "limit.processes", Severity: checks.Error, Certainty: checks.Inferred,
	Summary: "the limit on processes leaves cldoctor too little room to test a driver",
	Why: "Drivers start threads and compilers, and cldoctor's own threads count against the same limit. A " +
		"program that runs alone may still fit, so this says nothing about the driver.",
	Advice: "Raise the limit, and check again. A hard limit is set in /etc/security/limits.conf, a unit's TasksMax= " +
		"or a container's --pids-limit.",
	Actions: []checks.Action{checks.Manual(`ulimit -u "$(ulimit -Hu)"`)},
})

// MemoryLimit is also what the inquiry reports when it sees memory refused.
var MemoryLimit = Rules.Add(checks.Rule{
	ID: "limit.memory", Severity: checks.Error,
	Summary: "a driver runs out of the address space that ulimit allows",
	Why: "Drivers map large libraries, and reserve far more than they use. Batch schedulers often set such a " +
		"limit.",
	Advice: "Raise the limit, and check again. A hard limit is set in /etc/security/limits.conf, a unit's LimitAS= " +
		"or the job's memory request.",
	Actions: []checks.Action{checks.Manual(`ulimit -v "$(ulimit -Hv)" -d "$(ulimit -Hd)"`)},
})

var killed = Rules.Add(checks.Rule{
	ID: "limit.killed", Severity: checks.Error,
	Summary: "something other than the driver ended cldoctor's worker",
	Why: "SIGKILL comes from the out-of-memory killer or a supervisor, SIGXCPU from ulimit -t, and SIGXFSZ from " +
		"ulimit -f. No fault of a driver raises them, so what the worker was doing is untested.",
	Advice:  "Give it more memory or raise the limit, and check again. The kernel log shows a kill for memory.",
	Actions: []checks.Action{checks.Manual("ulimit -a"), checks.Manual("sudo dmesg | grep -i 'killed process'")},
})

// Killed words a fault that came from outside, for the driver or device that is named.
func Killed(who string, fault facts.Fault) checks.Finding {
	f := killed.Found("cldoctor's worker for %s was ended by %s", who, fault.Signal).Seen(fault.String())
	if option := map[string]string{"SIGXFSZ": "-f", "SIGXCPU": "-t"}[fault.Signal]; option != "" {
		f = f.Seenf("the kernel sends that when the limit of ulimit %s is reached", option)
		f = f.Fix("Raise the limit, and check again.", checks.Manual(`ulimit %s "$(ulimit -H %s)"`, option, option))
	}
	return f
}

// IsLimit reports whether a finding is about what kept cldoctor from testing, and not about OpenCL.
func IsLimit(f checks.Finding) bool { return strings.HasPrefix(f.ID, "limit.") }

var outOfMemory = regexp.MustCompile(
	`(?i).*(failed to map segment|cannot allocate memory|bad_alloc|out of memory|OUT_OF_HOST_MEMORY|memory allocation).*`)

// Limits finds a limit under which a driver's failure says nothing about the driver.
// It is not among Checks, because it decides whether those may blame anything.
var Limits = &checks.Check{
	Name: "limits", Needs: checks.NeedsProbes, Run: resourceLimits,
	Rules: []*checks.Rule{processLimit, MemoryLimit},
}

func resourceLimits(m *checks.Machine) []checks.Finding {
	limits := m.Host.Limits
	if limits == (host.Limits{}) {
		return nil
	}
	var output []string
	failsOnceLoaded := false
	for _, d := range m.Drivers {
		if m.DriverFails(d) || d.LoadError != "" {
			output = slices.Concat(output, m.OutputOf(d), failureDetails(m, d))
			failsOnceLoaded = failsOnceLoaded || d.LoadError == ""
		}
	}
	if m.Together != nil && len(m.Together.Faults) > 0 {
		output, failsOnceLoaded = append(output, m.Together.Output), true
	}

	if line := outOfMemory.FindString(strings.Join(output, "\n")); limits.AddressSpace > 0 && line != "" {
		f := MemoryLimit.Found("a driver runs out of memory under a limit of %s (ulimit -v or -d)",
			humanize.IBytes(limits.AddressSpace))
		return one(f.Seen(line).At(checks.Resources.Whole()))
	}
	if limits.Processes > 0 && failsOnceLoaded {
		f := processLimit.Found("a limit of %d processes (ulimit -u) may leave too little room to test OpenCL",
			limits.Processes)
		return one(f.Seen("cldoctor's own threads count against it").At(checks.Resources.Whole()))
	}
	return nil
}

func failureDetails(m *checks.Machine, d *facts.Driver) (details []string) {
	for _, device := range m.DevicesOf(d) {
		for _, outcome := range device.Failures() {
			details = append(details, outcome.Detail)
		}
	}
	return details
}
