package inquiry

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var limitReached = Rules.Add(checks.Rule{
	ID: "limit.reached", Severity: checks.Error, Certainty: checks.Inferred,
	Summary: "a driver runs into a limit that ulimit sets",
	Why: "cldoctor watched the kernel refuse the driver a file, a write, locked memory or a thread's stack. Batch " +
		"schedulers, services and containers set such limits.",
	Advice: "Raise the limit, and check again. A hard limit is set in /etc/security/limits.conf, by a unit's Limit " +
		"settings or by a container's --ulimit.",
	Actions: []checks.Action{checks.Manual("ulimit -a")},
})

var resourceNames = map[host.Resource]string{
	host.AddressSpace: "address space", host.Data: "data", host.Stack: "stack size",
	host.LockedMemory: "locked memory", host.OpenFiles: "open files", host.FileSize: "file size",
}

// limits finds a call that was refused as a limit refuses, where that limit is set.
func (q *inquiry) limits() []clue {
	if f, found := q.smallStack(); found {
		return []clue{{Finding: f, broken: true}}
	}
	for _, r := range slices.Backward(q.seen.Refusals) {
		resource, what := q.exceeded(r)
		if resource == "" {
			continue
		}
		f := q.limit(resource).Seenf("%s %s", q.who(r), what)
		return []clue{{Finding: f, broken: resource != host.LockedMemory, later: r.Later}}
	}
	return nil
}

// smallStack finds a crash under a lowered limit. A driver's own signal handler can hide that its stack overflowed.
func (q *inquiry) smallStack() (f checks.Finding, found bool) {
	const usual, tiny = 8 << 20, 256 << 10
	stack, set := q.seen.Limits[host.Stack]
	crashes := general.CrashesOf(q.Machine, q.driver)
	switch {
	case !set || stack >= usual:
	case slices.ContainsFunc(crashes, func(c *facts.Crash) bool { return c.StackOverflow }):
		return q.limit(host.Stack).Seen("a thread ran out of stack"), true
	case len(crashes) > 0 && stack <= tiny:
		f = q.limit(host.Stack).Titled("%s crashes under a limit of %s on stack size (ulimit -s)",
			q.name, humanize.IBytes(stack))
		return f.Seen("compilers are written for the usual 8 MiB"), true
	}
	return f, false
}

// exceeded is the limit that a refusal comes of, and words for what happened. It is "" if there is none.
func (q *inquiry) exceeded(r facts.Refusal) (resource host.Resource, what string) {
	const largeStack = 64 << 20
	set := func(resource host.Resource) bool {
		_, limited := q.seen.Limits[resource]
		return limited
	}
	unmapped, stack := r.Act == facts.Map && r.Error == "ENOMEM", q.seen.Limits[host.Stack]
	switch {
	case r.Error == "EMFILE" && set(host.OpenFiles):
		return host.OpenFiles, "could open no more"
	case r.Error == "EFBIG" && set(host.FileSize):
		return host.FileSize, "could not write a file whole"
	case unmapped && stack > largeStack && r.Number >= stack && r.Number < stack+largeStack:
		return host.Stack, "could not map a stack of that size for a thread"
	case unmapped && set(host.AddressSpace):
		return host.AddressSpace, "could not map more memory"
	case unmapped && set(host.Data):
		return host.Data, "could not map more memory"
	case set(host.LockedMemory) && r.Later == 0 && (r.Act == facts.Lock || (r.Act == facts.Map && r.Error == "EAGAIN")):
		return host.LockedMemory, "could not lock " + humanize.IBytes(r.Number)
	}
	return "", ""
}

func (q *inquiry) limit(resource host.Resource) checks.Finding {
	rule, amount := limitReached, humanize.IBytes(q.seen.Limits[resource])
	switch resource {
	case host.AddressSpace, host.Data:
		rule = general.MemoryLimit
	case host.OpenFiles:
		amount = fmt.Sprint(q.seen.Limits[resource])
	}
	f := rule.Found("%s runs into the limit of %s on %s (ulimit %s)", q.name, amount, resourceNames[resource], resource)
	if resource == host.Stack {
		return f.Fix("Set the usual limit, and check again.", checks.Manual("ulimit -s 8192"))
	}
	option := string(resource)
	return f.FixBy(checks.Manual(`ulimit %s "$(ulimit -H %s)"`, option, option))
}
