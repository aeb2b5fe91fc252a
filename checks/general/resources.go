package general

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/worker"
)

var processLimit = Rules.Add(checks.Rule{
	ID: "limit.processes", Severity: checks.Error, Summary: "the limit on processes leaves cldoctor too little room to test a driver",
	Why: "Drivers start threads and compilers, and cldoctor's own threads count against the same limit. " +
		"A program that runs alone may still fit, so this says nothing about the driver.",
	Advice:   "Raise the limit, and check again. A hard limit is set in /etc/security/limits.conf, a unit's TasksMax= or a container's --pids-limit.",
	Commands: []string{`ulimit -u "$(ulimit -Hu)"`},
})

var memoryLimit = Rules.Add(checks.Rule{
	ID: "limit.memory", Severity: checks.Error, Summary: "a driver runs out of the address space that ulimit allows",
	Why:      "Drivers map large libraries, and reserve far more than they use. Batch schedulers often set such a limit.",
	Advice:   "Raise the limit, and check again. A hard limit is set in /etc/security/limits.conf, a unit's LimitAS= or the job's memory request.",
	Commands: []string{`ulimit -v "$(ulimit -Hv)" -d "$(ulimit -Hd)"`},
})

var killed = Rules.Add(checks.Rule{
	ID: "limit.killed", Severity: checks.Error, Summary: "something other than the driver ended cldoctor's worker",
	Why: "SIGKILL comes from the out-of-memory killer or a supervisor, SIGXCPU from ulimit -t, and SIGXFSZ from ulimit -f. " +
		"No fault of a driver raises them, so what the worker was doing is untested.",
	Advice:   "Give it more memory or raise the limit, and check again. The kernel log shows a kill for memory.",
	Commands: []string{"ulimit -a", "sudo dmesg | grep -i 'killed process'"},
})

// Killed words a fault that came from outside, for the driver or device that is named.
func Killed(who string, fault worker.Fault) checks.Finding {
	return killed.Found("cldoctor's worker for %s was ended by %s", who, fault.Signal).Seen(fault.String())
}

// IsLimit reports whether a finding is about what kept cldoctor from testing, and not about OpenCL.
func IsLimit(f checks.Finding) bool { return strings.HasPrefix(f.ID, "limit.") }

var outOfMemory = regexp.MustCompile(`(?i).*(failed to map segment|cannot allocate memory|bad_alloc|out of memory|OUT_OF_HOST_MEMORY|memory allocation).*`)

// ResourceLimits finds a limit under which a driver's failure says nothing about the driver.
func ResourceLimits(m *checks.Machine) []checks.Finding {
	limits := m.Host.Limits
	var said []string
	var explains []checks.Subject
	starved := false
	for _, d := range checks.Filter(m.Drivers, func(d *probe.Driver) bool { return m.Ailing(d) || d.LoadError != "" }) {
		said = slices.Concat(said, m.Said(d), failureDetails(m, d))
		explains = slices.Concat(explains, m.Behind(d), []checks.Subject{checks.OfLibrary(d.Name)})
		starved = starved || d.LoadError == ""
	}
	if m.Together != nil && len(m.Together.Faults) > 0 {
		said, starved = append(said, m.Together.Output), true
	}
	explains = append(explains, together)

	if line := outOfMemory.FindString(strings.Join(said, "\n")); limits.AddressSpace > 0 && line != "" {
		f := memoryLimit.Found("a driver runs out of memory under a limit of %s", humanize.IBytes(limits.AddressSpace))
		return []checks.Finding{f.Seen(line).Explaining(explains...)}
	}
	if limits.Processes > 0 && starved {
		f := processLimit.Found("a limit of %d processes leaves too little room to test OpenCL", limits.Processes)
		return []checks.Finding{f.Seen("cldoctor's own threads count against it").Guess().Explaining(explains...)}
	}
	return nil
}

func failureDetails(m *checks.Machine, d *probe.Driver) (details []string) {
	for _, device := range m.DevicesOf(d) {
		for _, outcome := range device.Failures() {
			details = append(details, outcome.Detail)
		}
	}
	return details
}
