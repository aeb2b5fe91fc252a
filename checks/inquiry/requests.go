package inquiry

import (
	"cmp"
	"slices"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var nodeAbsent = Rules.Add(checks.Rule{
	ID: "driver.node-missing", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "a driver looks for a device node that is not there",
	Why: "Its kernel driver makes the node. So that is not loaded or found no hardware, or the node was not passed " +
		"into this container.",
	Advice:  "Load its kernel driver, and see what that says of the hardware.",
	Actions: []checks.Action{checks.Manual("lsmod"), checks.Manual("sudo dmesg | tail")},
	Codes:   []cl.Status{cl.PlatformNotFound, cl.DeviceNotFound},
})

var requestRefused = Rules.Add(checks.Rule{
	ID: "driver.request-refused", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "the kernel refuses a driver's requests",
	Why: "The node opens, and its ioctl calls fail. ENOTTY and EINVAL mean that the kernel driver behind it is " +
		"another one, or of another release, than the OpenCL driver was made for.",
	Advice:  "Use the kernel driver that belongs to this OpenCL driver. The kernel log may say more.",
	Actions: []checks.Action{checks.Manual("sudo dmesg | tail")},
	Codes:   []cl.Status{cl.DeviceNotFound, cl.OutOfHostMemory},
})

var noService = Rules.Add(checks.Rule{
	ID: "driver.socket", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "a driver cannot reach the service that it needs",
	Why:     "Some drivers work through a daemon or a licence server, and show no device when that does not answer.",
	Advice:  "Start the service that listens there. In a container, mount its socket.",
	Actions: []checks.Action{checks.Manual("systemctl --failed")},
	Codes:   []cl.Status{cl.PlatformNotFound, cl.DeviceNotFound},
})

// requests finds the nodes and services that turned the driver away as it gave up, or of which it complains.
func (q *inquiry) requests() (clues []clue) {
	refusals := q.seen.Refusals
	if q.seen.Blind != "" {
		refusals, _ = q.namedPaths()
	}
	for _, r := range slices.Backward(refusals) {
		object := cmp.Or(r.Path, r.Address)
		c := clue{named: q.mentions(object), later: r.Later}
		var found bool
		switch {
		case r.Later > 0 && !c.named:
		case r.Act == facts.Connect:
			c.Finding, found = q.unanswered(r, c.named), true
		case r.Act == facts.Control:
			c.Finding, found = q.refusedRequest(r)
		case r.OnNode() && !q.checkedAlready(r.Path) && r.Act != facts.Map:
			q.Known(func() { c.Finding, found = q.closedNode(r, c.named) })
			c.broken = found && !r.IsSearch() && !c.Suspected
		}
		if found {
			c.Finding = c.Seen(q.quoting(object)...)
			clues = append(clues, c)
		}
	}
	return clues
}

// checkedAlready reports whether a node is one of known hardware, which the general checks open themselves.
func (q *inquiry) checkedAlready(node string) bool {
	return slices.ContainsFunc(q.Hardware, func(h host.Hardware) bool { return slices.Contains(q.SupportFor(h).Nodes, node) })
}

func (q *inquiry) closedNode(r facts.Refusal, named bool) (checks.Finding, bool) {
	if !r.IsSearch() {
		f, faulty := general.Node(q.Machine, r.Path)
		// Drivers that we know try nodes that they can do without, such as a card's beside its render node.
		if q.KindOf(q.driver) != nil && !named {
			f = f.Guess()
		}
		return f.Seenf("%s tried to open it", q.name).Specific(), faulty
	}
	f := nodeAbsent.Found("%s looks for %s, which does not exist", q.name, r.Path)
	if q.Host.Container != "" {
		f = f.Fix("Start the container with: --device " + r.Path)
	}
	if !named {
		f = f.Guess()
	}
	return f, named || q.KindOf(q.driver) == nil
}

// refusedRequest is sure only of a node that did nothing for the driver. Drivers ask for much that they can do without.
func (q *inquiry) refusedRequest(r facts.Refusal) (checks.Finding, bool) {
	const isTerminal = 0x5401
	unknownRequest := r.Error == "ENOTTY" || r.Error == "EINVAL"
	f := requestRefused.Found("%s refuses the requests of %s", r.Path, q.name)
	f = f.Seenf("ioctl %#x gives %s", r.Number, r.Error.Words())
	if !unknownRequest {
		f = f.Fix("The kernel log may say why.", requestRefused.Actions...)
	}
	if r.Accepted > 0 {
		return f.Titled("%s refuses a request of %s", r.Path, q.name).Guess(), !unknownRequest && r.Error != host.NotFound
	}
	return f.Seen("it carried out no other request"), r.Number != isTerminal
}

func (q *inquiry) unanswered(r facts.Refusal, named bool) checks.Finding {
	f := noService.Found("%s cannot connect to %s", q.name, cmp.Or(r.Path, r.Address))
	f = f.Seenf("%s got %s", q.who(r), r.Error.Words())
	if r.Error == host.Denied && r.Path != "" {
		f = f.Fix("Get access to the socket, which its group usually gives.", checks.Manual("ls -l %s", r.Path))
	}
	if !named && !q.owns(r.Path) {
		return f.Guess()
	}
	return f
}
