// Package oclgrind knows the Oclgrind simulator, and words what it finds in a program.
package oclgrind

import (
	"cmp"
	"fmt"

	"cldoctor/checks"
	"cldoctor/probe/trace"
)

var rules checks.Rules

// Vendor is Oclgrind. It has no ICDFile, since it is meant to stay unregistered.
var Vendor = &checks.Vendor{
	Name: "Oclgrind", Rules: &rules,
	Kinds:            []*checks.Kind{{Name: "Oclgrind", Libraries: []string{"liboclgrind-rt*.so"}, Platform: "Oclgrind"}},
	Present:          func(m *checks.Machine) bool { return m.Run != nil && m.Run.Simulation != nil },
	SimulationChecks: []checks.Check{simulation},
}

var missing = rules.Add(checks.Rule{
	ID: "simulate.missing", Severity: checks.Error, Summary: "Oclgrind is not installed",
	Why:    "--simulate runs a program on Oclgrind, which checks every memory access of its kernels.",
	Advice: "Install it.",
})

var outOfBounds = rules.Add(checks.Rule{
	ID: "simulate.out-of-bounds", Severity: checks.Error, Summary: "a kernel reads or writes outside a buffer",
	Why:    "On a real device that gives wrong values, a crash, or a late error such as -14, -5 or -9999. It can also go unnoticed for years.",
	Advice: "Correct the index, or guard it against the buffer's length.",
	Messages: []checks.Message{
		checks.Sure("Invalid read of size").Where(`at \w+ memory address`), checks.Sure("Invalid write of size").Where(`at \w+ memory address`),
	},
})

var other = rules.Add(checks.Rule{
	ID: "simulate.error", Severity: checks.Error, Summary: "a kernel does something that OpenCL leaves undefined",
	Why:    "A barrier that only some work-items reach, or a misaligned access, works on one device and fails on the next.",
	Advice: "Correct the kernel at that line. Running the program under oclgrind itself shows each occurrence.",
})

func simulation(m *checks.Machine) (found []checks.Finding) {
	if m.Run.Simulation.Missing {
		f := missing.Holds().Run(m.Install(checks.Packages{checks.Debian: "oclgrind"})...)
		if f.Remedy.Commands == nil {
			f = f.Run("conda install -c conda-forge oclgrind")
		}
		return []checks.Finding{f}
	}
	for _, c := range m.Run.Simulation.Lines {
		place := fmt.Sprintf("%s:%d", cmp.Or(c.File, "<source>"), c.Line)
		f := other.Found("kernel %s, %s: %s", c.Kernel, place, c.Message)
		if c.Reads+c.Writes > 0 {
			f = outOfBounds.Found("kernel %s goes outside a buffer at %s", c.Kernel, place)
		}
		if c.Text != "" {
			f = f.Seenf("%5d | %s", c.Line, c.Text)
		}
		if c.Reads+c.Writes > 0 {
			f = reach(f.Seenf("%s made %s and %s", checks.Count(c.WorkItems, "work-item"), checks.Count(c.Reads, "bad read"), checks.Count(c.Writes, "bad write")), c)
		}
		if m.Run.Simulation.Capped {
			f = f.Seen("Oclgrind stopped reporting, so there are more")
		}
		found = append(found, f)
	}
	return found
}

// reach says how far out the accesses go. Oclgrind does not tell the buffer's
// size, but it ends at or just before the first bad byte.
func reach(f checks.Finding, c trace.Complaint) checks.Finding {
	if c.From <= 0 {
		return f.Seenf("they go from offset %d to %d of the buffer", c.From, c.To)
	}
	factor := float64(c.To) / float64(c.From)
	f = f.Seenf("they go from byte %d to %d: at least %d bytes too far, up to %.1f times the buffer", c.From, c.To, c.To-c.From, factor)
	if width := float64(c.Lanes); factor > 0.9*width && factor <= width {
		f.Remedy.Text += fmt.Sprintf(" A factor of %g suggests an index that is multiplied by the vector width although the pointer is a vector already.", width)
	}
	return f
}
