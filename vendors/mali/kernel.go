package mali

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/vendors/rusticl"
)

// This file is about libmali and the kernel driver.

var mainlineBound = rules.Add(checks.Rule{
	ID: "mali.wrong-kernel-driver", Severity: checks.Warning,
	Summary: "libmali is installed, and the GPU is on panfrost or panthor",
	Why: "libmali works only with Arm's kernel driver, kbase. Mesa works only with the mainline drivers. " +
		"The error is CL_OUT_OF_HOST_MEMORY, which has nothing to do with memory.",
	Advice: "Take libmali out of use, and use Mesa's Rusticl with RUSTICL_ENABLE=panfrost. " +
		"Or boot the board vendor's kernel, on Armbian without the panthor-gpu overlay; that gives up Mesa's graphics.",
	Codes: []cl.Status{cl.OutOfHostMemory, cl.PlatformNotFound},
})

var kernelDriverCheck = &checks.Check{
	Name: "kernel-driver", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{mainlineBound}, Run: wrongKernelDriver,
}

func wrongKernelDriver(m *checks.Machine) (found []checks.Finding) {
	gpu, bound := checks.First(m.OwnHardware(), onMainline)
	if !bound {
		return nil
	}
	for _, d := range m.DriversOf(libmali) {
		if slices.ContainsFunc(m.DevicesOf(d), facts.Device.RunsKernels) {
			continue
		}
		f := mainlineBound.Found("libmali needs Arm's kernel driver, and %s holds the GPU", gpu.Driver)
		f = rusticl.Offer(m, f.Seen(gpu.String(), d.File()).FixBy(checks.UnregisterDriver(d)))
		// The kernel driver is right for Mesa, so this explains no failure of Rusticl's.
		found = append(found, f.At(checks.Setup.OfDriver(d), checks.Coverage.OfHardware(gpu)))
	}
	return found
}

var interfaceMismatch = rules.Add(checks.Rule{
	ID: "mali.interface-mismatch", Severity: checks.Error,
	Summary: "libmali and the kernel driver speak different interface versions",
	Why: "Their release names need not be equal, but their UK versions must fit. " +
		"A stale second libmali earlier on the search path does this too.",
	Advice:   "Install the libmali of the kernel driver's release.",
	Codes:    []cl.Status{cl.OutOfHostMemory, cl.PlatformNotFound},
	Messages: []checks.Message{checks.Sure("is not of a compatible version (user")},
})

var interfaceCheck = &checks.Check{
	Name: "interface", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{interfaceMismatch}, Run: interfaceVersions,
}

func interfaceVersions(m *checks.Machine) []checks.Finding {
	signs := interfaceMismatch.Signs(libmaliOutput(m))
	if len(signs) == 0 {
		return nil
	}
	f := interfaceMismatch.Finding().Seen(signs...)
	if version := m.FirstLine("/sys/module/*_kbase/version"); version != "" {
		f = f.Seen("the kernel driver is " + version)
	}
	return []checks.Finding{f.Seen(m.OnDisk(libmali)...).At(m.Own(checks.Setup)...)}
}

var _ = rules.Add(checks.Rule{
	ID: "mali.open-failed", Severity: checks.Error,
	Summary: "libmali cannot open its kernel driver",
	Why: "It prints the same words whether kbase is not loaded, panfrost or panthor holds the GPU, " +
		"/dev/mali0 is root's alone or missing in a container, or the interface versions differ.",
	Advice:    "Find out which of those it is, on that machine and as that user. The kernel log may say more.",
	Actions:   []checks.Action{checks.Manual("cldoctor check")},
	Certainty: checks.Inferred,
	Symptom:   true,
	Codes:     []cl.Status{cl.OutOfHostMemory},
	Messages:  []checks.Message{checks.Sure("Failed creating base context during opening of kernel driver")},
})

var _ = rules.Add(checks.Rule{
	ID: "mali.page-fault", Severity: checks.Error,
	Summary: "a kernel touched memory outside its buffers",
	Why: "The launch reports no error; a later read returns -14. A common cause is an index that is multiplied " +
		"by the vector width and then added to a vector pointer, which scales it twice. " +
		"Graphics programs leave the same lines, so match the pid and the time.",
	Advice:    "Find the line by running the program on a simulator:",
	Actions:   []checks.Action{checks.Manual("cldoctor run --simulate -- PROGRAM")},
	Codes:     []cl.Status{cl.FailedEventInWaitList},
	AtRunTime: true,
	Messages: []checks.Message{
		checks.Sure("Unhandled Page fault in AS"),
		checks.Hint("JOB_BUS_FAULT"),
		checks.Hint("CS_BUS_FAULT"),
	},
})

var _ = rules.Add(checks.Rule{
	ID: "mali.job-timeout", Severity: checks.Error,
	Summary:   "a kernel ran longer than the Mali driver allows",
	Why:       "kbase stops a compute job after about 5 seconds. That also shows as -14, without a page fault.",
	Advice:    "Split the work over several launches.",
	Codes:     []cl.Status{cl.FailedEventInWaitList},
	AtRunTime: true,
	Messages:  []checks.Message{checks.Sure("JS: Job Hard-Stopped"), checks.Hint("gpu sched timeout")},
})
