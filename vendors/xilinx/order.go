package xilinx

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// These are about the order in which a program loads designs and uses buffers.

var stillHeld = rules.Add(checks.Rule{
	ID: "xclbin.still-held", Severity: checks.Error,
	Summary: "the program loads a second xclbin while it holds the first",
	Why:     "A card has one design at a time, and XRT keeps it for as long as its cl_program lives.",
	Advice:  "Release the first program, with its kernels and buffers, before loading the next.",
	Codes:   []cl.Status{cl.OutOfResources},
	Messages: []checks.Message{
		checks.Sure("programmed with different xclbin"),
		checks.Sure("program already loaded on device"),
	},
})

var noBank = rules.Add(checks.Rule{
	ID: "xclbin.no-bank", Severity: checks.Error,
	Summary:  "the program uses a buffer that has no memory bank yet",
	Why:      "XRT learns a buffer's bank from the xclbin, when the buffer is set as a kernel's argument.",
	Advice:   "Load the xclbin and set the buffer as an argument before mapping, writing or migrating it.",
	Codes:    []cl.Status{cl.OutOfHostMemory},
	Messages: []checks.Message{checks.Hint("memidx == -1")}, // it also follows a load that failed
})

// explainHeld reports a load that was refused because of an earlier one. XRT 2.13 can say so with either code.
func explainHeld(m *checks.Machine) (f checks.Finding, explained bool) {
	failure := refusedInProgram(m)
	if failure == nil || failure.History == nil || failure.History.Held == nil {
		return f, false
	}
	held := failure.History.Held
	f = stillHeld.Finding().Seenf("it has not released %s and %s that it loaded earlier",
		checks.Count(int(held.Programs), "program"), checks.Count(int(held.Kernels), "kernel"))
	if failure.Status != cl.OutOfResources && len(m.DevicesFrom(xrt)) != 1 { // those can be on another card
		f = f.Guess()
	}
	return f.At(checks.Binary.Whole()), held.Programs+held.Kernels > 0 && strings.Contains(failure.Platform, xrt.Platform)
}

func explainEarlyBuffer(m *checks.Machine, failure facts.Failure, _ facts.Device) (f checks.Finding, explained bool) {
	held := failure.History.Held
	transfers := strings.HasPrefix(failure.Function, "clEnqueue") && failure.Launch == nil
	if !strings.Contains(failure.Platform, xrt.Platform) || !transfers || held == nil || refusedInProgram(m) != nil {
		return f, false
	}
	if failure.History.Loaded == 0 {
		return noBank.Found("the program uses a buffer before it has loaded an xclbin"), true
	}
	return noBank.Finding().Seen("no kernel had been launched").Guess(),
		len(failure.InFlight) == 0 && failure.Status != cl.AllocationFailure
}
