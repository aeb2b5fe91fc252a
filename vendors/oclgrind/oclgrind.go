// Package oclgrind knows the Oclgrind simulator, and words what it finds in a program.
package oclgrind

import (
	"cmp"
	"fmt"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

var rules checks.Rules

// simulator has no ICDFile, since it is meant to stay unregistered.
var simulator = &checks.DriverKind{
	Name: "Oclgrind", Libraries: []string{"liboclgrind-rt*.so"}, Platform: "Oclgrind", OnProcessor: checks.Always,
}

// Vendor is Oclgrind.
var Vendor = &checks.Vendor{
	Name:    "Oclgrind",
	Rules:   &rules,
	Drivers: []*checks.DriverKind{simulator},
	Checks:  []*checks.Check{installedCheck, complaintsCheck},
	Present: func(m *checks.Machine) bool { return m.Run != nil && m.Run.Simulation != nil },
}

var missing = rules.Add(checks.Rule{
	ID: "simulate.missing", Severity: checks.Error,
	Summary: "Oclgrind is not installed",
	Why:     "--simulate runs a program on Oclgrind, which checks every memory access of its kernels.",
	Advice:  "Install it.",
})

var installedCheck = &checks.Check{
	Name: "installed", Needs: checks.NeedsSimulation, Rules: []*checks.Rule{missing}, Run: notInstalled,
}

func notInstalled(m *checks.Machine) []checks.Finding {
	if !m.Run.Simulation.Missing {
		return nil
	}
	install := checks.Manual("conda install -c conda-forge oclgrind")
	if m.Distro() == checks.Debian || m.Distro() == checks.Ubuntu {
		install = checks.Install{{checks.Debian: "oclgrind"}}
	}
	return []checks.Finding{missing.Finding().FixBy(install)}
}

var outOfBounds = rules.Add(checks.Rule{
	ID: "simulate.out-of-bounds", Severity: checks.Error,
	Summary: "a kernel reads or writes outside a buffer",
	Why: "On a real device that gives wrong values, a crash, or a late error such as -14, -5 or -9999. " +
		"It can also go unnoticed for years.",
	Advice: "Correct the index, or guard it against the buffer's length.",
	Messages: []checks.Message{
		checks.Sure("Invalid read of size").Where(`at \w+ memory address`),
		checks.Sure("Invalid write of size").Where(`at \w+ memory address`),
	},
})

var undefined = rules.Add(checks.Rule{
	ID: "simulate.error", Severity: checks.Error,
	Summary: "a kernel does something that OpenCL leaves undefined",
	Why: "A barrier that only some work-items reach, or a misaligned access, " +
		"works on one device and fails on the next.",
	Advice: "Correct the kernel at that line. Running the program under oclgrind itself shows each occurrence.",
})

var race = rules.Add(checks.Rule{
	ID: "simulate.race", Severity: checks.Error,
	Summary:  "work-items race for the same memory",
	Why:      "One writes what another reads or writes, in no set order, so the result depends on the device and on chance.",
	Advice:   "Give each work-item its own element, put a barrier between the accesses within a group, or use an atomic.",
	Messages: []checks.Message{checks.Sure("-write data race at")},
})

var unwritten = rules.Add(checks.Rule{
	ID: "simulate.unwritten", Severity: checks.Error,
	Summary: "a kernel uses memory that nothing has written",
	Why:     "A new buffer holds zeros on some devices, and leftovers on others.",
	Advice:  "Write or fill the whole buffer before the launch. Sizes count bytes, not elements.",
})

var complaintsCheck = &checks.Check{
	Name: "complaints", Needs: checks.NeedsSimulation, Run: complaints,
	Rules: []*checks.Rule{outOfBounds, undefined, race, unwritten},
}

func complaints(m *checks.Machine) (found []checks.Finding) {
	for _, c := range m.Run.Simulation.Lines {
		f := explain(c)
		if m.Run.Simulation.Capped {
			f = f.Seen("Oclgrind stopped reporting, so there are more")
		}
		found = append(found, f)
	}
	return found
}

// explain words all that was wrong at one source line.
func explain(c facts.Complaint) checks.Finding {
	place := fmt.Sprintf("%s:%d", cmp.Or(c.File, "<source>"), c.Line)
	source := ""
	if c.Text != "" {
		source = fmt.Sprintf("%5d | %s", c.Line, c.Text)
	}
	switch {
	case c.IsRace():
		kind, _, _ := strings.Cut(c.Message, " address")
		f := race.Found("work-items of kernel %s race at %s", c.Kernel, place).Seen(source, strings.ToLower(kind))
		if c.Rival != 0 && c.Rival != c.Line {
			f = f.Seenf("the other access is at line %d", c.Rival)
		}
		if c.Fenceless {
			return f.As(checks.Info).Guess().Fix("They are of one group. A barrier between those lines orders " +
				"global memory only with CLK_GLOBAL_MEM_FENCE, though most devices do without.")
		}
		return f
	case c.Unwritten != nil:
		f := unwritten.Found("kernel %s uses a value from an unwritten buffer at %s", c.Kernel, place).Seen(source)
		for _, b := range c.Unwritten {
			name := strings.TrimSuffix(fmt.Sprintf("argument %d (%s)", b.Index, b.Name), " ()")
			f = f.Seenf("%s has %d bytes, and nothing had written from byte %d on", name, b.Size, b.Written)
		}
		return f
	case c.Reads+c.Writes == 0:
		return undefined.Found("kernel %s, %s: %s", c.Kernel, place, c.Message).Seen(source)
	}
	f := outOfBounds.Found("kernel %s goes outside a buffer at %s", c.Kernel, place).Seen(source)
	f = f.Seenf("%s made %s and %s",
		checks.Count(c.WorkItems, "work-item"), checks.Count(c.Reads, "bad read"), checks.Count(c.Writes, "bad write"))
	return withDistance(f, c)
}

// withDistance says how far out the accesses go. Oclgrind does not tell the
// buffer's size, but it ends at or just before the first bad byte.
func withDistance(f checks.Finding, c facts.Complaint) checks.Finding {
	if c.From <= 0 {
		return f.Seenf("they go from offset %d to %d of the buffer", c.From, c.To)
	}
	factor := float64(c.To) / float64(c.From)
	f = f.Seenf("they go from byte %d to %d: at least %d bytes too far, up to %.1f times the buffer",
		c.From, c.To, c.To-c.From, factor)

	width := float64(c.Lanes)
	if 0.9*width < factor && factor <= width {
		f = f.Advise(fmt.Sprintf("A factor of %g suggests an index that is multiplied by the vector width "+
			"although the pointer is a vector already.", width))
	}
	return f
}
