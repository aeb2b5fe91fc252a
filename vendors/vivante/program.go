package vivante

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

var kernelTooBig = rules.Add(checks.Rule{
	ID: "vivante.kernel-too-big", Severity: checks.Error, AtRunTime: true,
	Summary: "a kernel is too large for the Vivante GPU",
	Why: "A GC2000 holds only some hundreds of instructions, and has few registers. " +
		"The driver builds a larger kernel, and then refuses to create it.",
	Advice:   "Split the kernel, or unroll less. In a library such as CLBlast, lower the tuning parameters.",
	Codes:    []cl.Status{cl.OutOfResources},
	Messages: []checks.Message{checks.Hint("clCreateKernel: -5").After("Vivante")},
})

func explainBigKernel(_ *checks.Machine, failure facts.Failure, _ facts.Device) (checks.Finding, bool) {
	f := kernelTooBig.Finding()
	if failure.Kernel != "" {
		f = f.Titled("kernel %s is too large for the Vivante GPU", failure.Kernel)
	}
	return f.Guess(), strings.Contains(failure.Platform, runtime.Platform) &&
		strings.HasPrefix(failure.Function, "clCreateKernel") && failure.Status == cl.OutOfResources
}
