package general

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var memoryFull = Rules.Add(checks.Rule{
	ID: "device.memory-full", Severity: checks.Error, Certainty: checks.Inferred,
	Summary: "a device's memory is full",
	Why: "A context alone takes up to half a gigabyte of a GPU's memory. Drivers report the lack under many codes, " +
		"and NVIDIA's as CL_OUT_OF_HOST_MEMORY.",
	Advice: "End what holds the memory, or wait for it, and check again.",
})

var deviceHeld = Rules.Add(checks.Rule{
	ID: "device.held", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "a device is reserved for another process, or for none",
	Why:     "Some devices admit one process at a time, and others can be set to. All else gets no context.",
	Advice:  "End the process that has the device, or wait for it, and check again.",
	Codes:   []cl.Status{cl.DeviceNotAvailable},
})

var busyCheck = &checks.Check{
	Name: "busy", Needs: checks.NeedsProbes, Run: busyDevices,
	Rules: []*checks.Rule{memoryFull, deviceHeld},
}

func busyDevices(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Listed() {
		refusals := checks.Filter(d.SteadyFailures(), couldBeBusy)
		if d.Hung() || (len(refusals) == 0 && !d.Properties.Unavailable()) {
			continue
		}
		var f checks.Finding
		busy := false
		if !m.Known(func() { f, busy = whyBusy(m, d, refusals) }) || !busy { // an older report does not say
			continue
		}
		part := checks.Device.OfDevice(d)
		if len(refusals) > 0 {
			f = f.Seenf("%s: %s", refusals[0].Probe, refusals[0].Detail)
			if !battery.Fundamental(refusals[0].Probe) && refusals[0].Probe != battery.Repeat {
				part = checks.Feature.OfDevice(d)
			}
		}
		if f.Suspected { // it stands beside the failure, which it cannot claim to explain
			found = append(found, f.As(checks.Warning))
		} else {
			found = append(found, f.At(part))
		}
	}
	return found
}

// couldBeBusy reports whether other processes could cause a failure: no context at all, or a lack of resources.
func couldBeBusy(o facts.Outcome) bool {
	lacks := []cl.Status{cl.AllocationFailure, cl.OutOfResources, cl.OutOfHostMemory, cl.DeviceNotAvailable}
	return o.Fault == nil && (o.Probe == battery.Context || slices.Contains(lacks, o.Status))
}

func whyBusy(m *checks.Machine, d facts.Device, refusals []facts.Outcome) (f checks.Finding, busy bool) {
	if d.Properties.OnHost() {
		return hostMemoryFull(m, d, refusals)
	}
	usage := m.UsageOf(d)
	users := checks.Filter(usage.Users.Processes, func(p host.Process) bool { return !p.Display })
	noContext := d.Properties.Unavailable() || d.Outcome(battery.Context).Bad()
	saysSo := d.Properties.Unavailable() || d.Outcome(battery.Context).Status == cl.DeviceNotAvailable
	switch {
	case noContext && usage.Sharing == checks.Prohibited:
		f = deviceHeld.Found("%s is set to admit no process", d.Name()).Seen(usage.Setting)
		return f.Fix("If that is not meant, set it to be shared.", usage.Share), true
	case noContext && usage.Sharing == checks.Exclusive && len(users)+len(usage.Unseen) > 0:
		f = deviceHeld.Found("%s admits one process at a time, and another has it", d.Name()).Seen(usage.Setting)
		return withUsers(m, f, usage, users).Advise("An administrator can set the device to be shared."), true
	case len(refusals) > 0 && isFull(usage.Memory, 1<<30):
		f = memoryFull.Found("the memory of %s is full", d.Name()).Seen(describePool(usage.Source, usage.Memory))
		return withUsers(m, f, usage, holders(usage)), true
	case saysSo && usage.Sharing == "" && len(users) > 0:
		f = deviceHeld.Found("%s is not available, and another process has it open", d.Name())
		if !slices.ContainsFunc(users, hasSoleUseNode) {
			f = f.Guess()
		}
		return withUsers(m, f, usage, users), true
	case usage.Memory.Total == 0:
		return hostMemoryFull(m, d, refusals)
	}
	return f, false
}

// hasSoleUseNode is false for DRM's nodes, which every program that draws has open.
func hasSoleUseNode(p host.Process) bool {
	return slices.ContainsFunc(p.Nodes, func(node string) bool { return !strings.HasPrefix(node, "/dev/dri/") })
}

// isFull reports whether less is free than a tenth of a pool, and than what is enough for anything here.
func isFull(pool host.Pool, enough uint64) bool { return pool.Free < min(pool.Total/10, enough) }

func describePool(source string, pool host.Pool) string {
	return fmt.Sprintf("%s: %s of %s are free", source, humanize.IBytes(pool.Free), humanize.IBytes(pool.Total))
}

// holders leaves out those that hold next to nothing, and a display server that merely has the node open.
func holders(usage checks.Usage) []host.Process {
	return checks.Filter(usage.Users.Processes, func(p host.Process) bool {
		return p.Bytes > usage.Memory.Total/100 || (p.Bytes == 0 && !p.Display)
	})
}

// hostMemoryFull is for a device that has no memory of its own.
func hostMemoryFull(m *checks.Machine, d facts.Device, refusals []facts.Outcome) (f checks.Finding, full bool) {
	if !slices.ContainsFunc(refusals, func(o facts.Outcome) bool { return o.Status != cl.DeviceNotAvailable }) {
		return f, false
	}
	const enough = 128 << 20
	memory := m.Memory()
	onBoard := !d.Properties.OnHost() && m.Host.Board != ""
	switch {
	case isFull(memory.Cgroup, enough):
		f = memoryFull.Found("the memory limit of this container or job leaves too little for %s", d.Name())
		return f.Seen(describePool("the control group", memory.Cgroup)).Fix("Raise the limit, such as a container's " +
			"--memory or a unit's MemoryMax=, or end what else runs under it."), true
	case isFull(memory.System, enough):
		f = memoryFull.Found("the host's memory, which %s works in, is full", d.Name())
		usage := checks.Usage{Memory: memory.System, Users: memory.Largest}
		return withUsers(m, f.Seen(describePool("/proc/meminfo", memory.System)), usage, holders(usage)), true
	case onBoard && isFull(memory.CMA, 16<<20):
		// The kernel lends that memory to the page cache, and takes it back if it can.
		f = memoryFull.Found("the contiguous memory that %s works in is full", d.Name()).Guess()
		usage := m.UsageOf(d)
		f = withUsers(m, f.Seen(describePool("CMA", memory.CMA)), usage, holders(usage))
		return f.Advise("cma= on the kernel's command line reserves more."), true
	}
	return f, false
}

// withUsers names the processes, and gives the command that shows more of them.
func withUsers(m *checks.Machine, f checks.Finding, usage checks.Usage, users []host.Process) checks.Finding {
	const most = 4
	slices.SortStableFunc(users, func(a, b host.Process) int { return cmp.Compare(b.Bytes, a.Bytes) })
	users = users[:min(len(users), most)]
	f = f.Seen(checks.Map(users, describeUser)...)
	var unseen uint64
	for _, bytes := range usage.Unseen {
		unseen += bytes
	}
	switch {
	case unseen > 0:
		f = f.Seenf("%s are held by what cannot be looked into from here: another user's, or outside this container",
			humanize.IBytes(unseen))
	case len(users) == 0 && m.Host.Container != "":
		f = f.Seen("no process in this container was seen to use it")
	case len(users) == 0:
		f = f.Seen("no process that this user can look into was seen to use it")
	}

	var steps []checks.Action
	if len(users) > 0 {
		pids := checks.Map(users, func(p host.Process) string { return strconv.Itoa(p.PID) })
		steps = append(steps, checks.Manual("ps -o pid,user,etime,args -p %s", strings.Join(pids, ",")))
	}
	if len(users) > 0 && unseen == 0 {
		return f.FixBy(steps...)
	}
	if m.Host.Container != "" {
		f = f.Advise("Look for it on the host.")
	}
	show := checks.Manual("sudo cldoctor check")
	if usage.Show != nil {
		show = usage.Show
	}
	return f.FixBy(append(steps, show)...)
}

func describeUser(p host.Process) string {
	who := fmt.Sprintf("process %d (%s)", p.PID, cmp.Or(p.Program, "another user's"))
	if p.Bytes == 0 {
		return who + " has " + strings.Join(p.Nodes, " and ") + " open"
	}
	return who + " holds " + humanize.IBytes(p.Bytes)
}
