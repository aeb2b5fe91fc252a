package position

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cldoctor/checks"
)

var startedEarly = Rules.Add(checks.Rule{
	ID: "service.started-early", Severity: checks.Warning, Certainty: checks.Guessed,
	Summary: "a service started before the GPU was ready",
	Why: "A GPU's driver can take seconds to load at boot, and systemd does not wait for it. A client that looks " +
		"only at its start then has no GPU until it is restarted, while every later check passes.",
	Advice: "Restart the service, and have it wait for the GPU's node.",
})

var earlyCheck = &checks.Check{
	Name: "early", Needs: checks.NeedsDrivers, Run: early, Rules: []*checks.Rule{startedEarly},
}

func early(m *checks.Machine) (found []checks.Finding) {
	m.Known(func() { // nothing here is a fault of the shell, so a report may lack it
		if m.Request.Command != checks.CheckCommand || len(nodesInUse(m)) == 0 {
			return
		}
		for _, s := range services(m) {
			if s.looksOnce && (m.Position == nil || m.Unit() == s.name) {
				found = append(found, startedBefore(m, s.name)...)
			}
		}
	})
	return found
}

func startedBefore(m *checks.Machine, unit string) []checks.Finding {
	pid, started := firstProcess(m, unit)
	if pid == "" {
		return nil
	}
	for _, node := range nodesInUse(m) {
		ready := readyAt(m, node)
		// A client that has the node mapped has waited for it. Only root can see that.
		if ready <= started || len(m.Strings("/proc/"+pid+"/maps", regexp.MustCompile(regexp.QuoteMeta(node)))) > 0 {
			continue
		}
		f := startedEarly.Found("%s started before the GPU was ready", unit).Guess()
		f = f.Seenf("it started %.1f s after the boot, and %s was set up after %.1f s",
			started.Seconds(), node, ready.Seconds())
		wait := `ExecStartPre=-/usr/bin/timeout 60 sh -c "until test -w ` + node + `; do sleep 1; done"`
		return one(f.FixBy(checks.DropIn{Unit: unit, Settings: []string{wait}}))
	}
	return nil
}

// firstProcess is a service's oldest, and how long after the boot it started.
func firstProcess(m *checks.Machine, unit string) (pid string, started time.Duration) {
	const startField, tick = 19, 10 * time.Millisecond // counted from the one after the name
	for _, hierarchy := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/systemd"} {
		for candidate := range strings.FieldsSeq(m.Read(hierarchy + "/system.slice/" + unit + "/cgroup.procs").Text) {
			stat := m.Read("/proc/" + candidate + "/stat").Text
			fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
			if len(fields) <= startField {
				continue
			}
			ticks, _ := strconv.Atoi(fields[startField])
			if at := time.Duration(ticks) * tick; pid == "" || at < started {
				pid, started = candidate, at
			}
		}
	}
	return pid, started
}

var initialised = regexp.MustCompile(`^I:\d+$`)

// readyAt is how long after the boot udev first set up a node, or 0.
func readyAt(m *checks.Machine, node string) time.Duration {
	name := filepath.Base(node)
	for _, class := range []string{"drm", "misc", name} {
		numbers := m.Read("/sys/class/" + class + "/" + name + "/dev").Line()
		if numbers == "" {
			continue
		}
		for _, line := range m.Lines("/run/udev/data/c"+numbers, initialised) {
			microseconds, _ := strconv.ParseInt(strings.TrimPrefix(line, "I:"), 10, 64)
			return time.Duration(microseconds) * time.Microsecond
		}
	}
	return 0
}
