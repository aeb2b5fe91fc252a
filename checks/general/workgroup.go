package general

import (
	"fmt"
	"math/bits"

	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
)

var overstated = Rules.Add(checks.Rule{
	ID: "workgroup.overstated", Severity: checks.Warning,
	Summary: "the driver claims a larger work-group than it runs",
	Why: "Programs that trust CL_KERNEL_WORK_GROUP_SIZE get CL_INVALID_WORK_GROUP_SIZE, or wrong values, from a " +
		"size that the driver said would do.",
	Advice: "Keep local sizes within the measured limit, or pass NULL.",
	Codes:  []cl.Status{cl.InvalidWorkGroupSize},
})

var smallGroups = Rules.Add(checks.Rule{
	ID: "workgroup.limit", Severity: checks.Info,
	Summary: "work-groups must be smaller than programs expect",
	Why: "Many programs assume that 64 or 256 work-items fit in a group, or that the device's limit holds for " +
		"every kernel. The local size must also divide the global size.",
	Advice: "Keep local sizes within the measured limit, or pass NULL.",
	Codes:  []cl.Status{cl.InvalidWorkGroupSize},
})

var workGroupCheck = &checks.Check{
	Name: "work-group", Needs: checks.NeedsProbes, Run: workGroups,
	Rules: []*checks.Rule{overstated, smallGroups},
}

func workGroups(m *checks.Machine) (found []checks.Finding) {
	const expected = 64
	for _, d := range m.Devices() {
		w := d.WorkGroup
		// Where launches fail anyway, a failure says nothing about its size.
		if w == nil || w.Runs == 0 || d.Outcome(battery.Repeat).Bad() {
			continue
		}
		rule := smallGroups
		if w.Runs < min(w.KernelClaims, w.DeviceClaims) {
			rule = overstated
		} else if w.Runs >= max(w.DeviceClaims, expected) {
			continue
		}
		f := rule.Found("%s runs work-groups of at most %d", d.Name(), w.Runs)
		f = f.Seenf("the device claims %d, and a minimal kernel %d", w.DeviceClaims, w.KernelClaims)
		if w.Refusal != "" {
			f = f.Seenf("above %d: %s", w.Runs, w.Refusal)
		}
		powerOfTwo := 1 << (bits.Len(uint(w.Runs)) - 1)
		f = f.Advise(fmt.Sprintf("For a global size that is a power of two, a local size of %d works.", powerOfTwo))
		found = append(found, f)
	}
	return found
}
