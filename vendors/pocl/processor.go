package pocl

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// These are the faults of a PoCL that does not fit the processor.

var _ = rules.Add(checks.Rule{
	ID:       "pocl.unknown-cpu",
	Severity: checks.Error,
	Summary:  "the processor is newer than PoCL's LLVM",
	Why:      `An LLVM that does not recognise the processor calls it "generic", and then cannot compile for it.`,
	Advice:   "Install a newer PoCL. From PoCL 5.0 on, POCL_LLVM_CPU_NAME=x86-64 gets round it.",
	Codes:    []cl.Status{cl.BuildProgramFailure},
	Messages: []checks.Message{checks.Sure("unknown target CPU 'generic'")},
})

var _ = rules.Add(checks.Rule{
	ID:       "pocl.float-abi",
	Severity: checks.Error,
	Summary:  "PoCL compiles for another floating-point ABI than the system has",
	Why: "Its kernels pass floats one way and the system's libraries another, so the linker refuses to join them. " +
		"PoCL was built for a soft-float target, on RISC-V or Arm.",
	Advice: "Use a PoCL that was built for this system's ABI: lp64d on RISC-V, hard-float on armhf.",
	Messages: []checks.Message{
		checks.Sure("can't link ").Where(`can't link \w+-float modules with \w+-float modules`),
		checks.Sure("uses VFP register arguments").After("pocl"),
	},
})

var illegalInstructionRule = rules.Add(checks.Rule{
	ID:       "pocl.illegal-instruction",
	Severity: checks.Error,
	Summary:  "PoCL compiles for a newer processor than this one",
	Why: "A PoCL, or a kernel cache, that was built on one machine and copied to an older one " +
		"uses instructions that it lacks. CI caches do this.",
	Advice: "Delete PoCL's cache, and use a distribution's PoCL or one built for a baseline processor.",
	Messages: []checks.Message{
		checks.Hint("Illegal instruction").After(" cpu-"),
		checks.Hint("Illegal instruction").After("pthread-"),
		checks.Hint("Illegal instruction").After("pocl"),
	},
})

var illegalInstructionCheck = &checks.Check{
	Name:  "illegal-instruction",
	Needs: checks.NeedsDrivers,
	Rules: []*checks.Rule{illegalInstructionRule},
	Run:   illegalInstruction,
}

// illegalInstruction can only guess, because a trap that a compiler plants gives the same signal.
// So the crash is reported beside it.
func illegalInstruction(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.DevicesFrom(driver), func(d facts.Device) []checks.Finding {
		failures := d.Failures()
		if len(failures) == 0 || failures[0].Fault == nil || failures[0].Fault.Signal != "SIGILL" {
			return nil
		}
		part := checks.Setup.OfKind(driver)
		if registered := m.Driver(d.Platform.Driver); registered != nil {
			part = checks.Setup.OfDriver(registered) // where a cache that is proven to be at fault replaces the guess
		}
		f := illegalInstructionRule.Finding().Guess().Seenf("%s: %s", d.Name(), failures[0].Detail)
		return []checks.Finding{f.At(part)}
	})
}
