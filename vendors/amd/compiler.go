package amd

import (
	"regexp"

	"cldoctor/checks"
	"cldoctor/probe/cl"
)

var noComgr = rules.Add(checks.Rule{
	ID: "amd.comgr", Severity: checks.Error,
	Summary: "ROCm's compiler library, comgr, is missing",
	Why: "ROCm's OpenCL opens libamd_comgr at run time, and shows no device without it. " +
		"rocminfo works all the same.",
	Advice: "Install comgr of the same ROCm release.",
	Codes:  []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{
		checks.Sure("Failed to load COMGR library"),
		checks.Sure("Code object manager initialization failed"),
	},
})

var noHeaders = rules.Add(checks.Rule{
	ID: "amd.clang-headers", Severity: checks.Error,
	Summary: "ROCm's compiler lacks clang's OpenCL headers",
	Why: "comgr carries them precompiled, and opens the originals for a kernel that uses one of their macros, " +
		"such as CLK_LOCAL_MEM_FENCE. So the simplest kernels build, and most real ones do not. " +
		"Debian 13's package does not depend on them.",
	Advice:   "Install the headers of the clang that the message names; on Debian that is libclang-common-N-dev.",
	Codes:    []cl.Status{cl.BuildProgramFailure},
	InSource: true,
	Messages: []checks.Message{
		checks.Sure("referenced by AST file").Where(`could not find file '[^']*opencl-c[^']*'.*comgr`),
	},
})

var headersCheck = &checks.Check{
	Name: "clang-headers", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{noHeaders}, Run: clangHeaders,
}

var (
	clangRelease = regexp.MustCompile(`/usr/lib/llvm-(\d+)/`)
	headerPath   = regexp.MustCompile(`could not find file '(/[^']*)'`)
)

func clangHeaders(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.DriversOf(rocm) {
		signs := noHeaders.Signs(m.OutputOf(d)...)
		if len(signs) == 0 {
			continue
		}
		f := noHeaders.Finding().Seen(signs[0]).At(checks.Setup.OfDriver(d))
		if match := clangRelease.FindStringSubmatch(signs[0]); match != nil {
			headers := checks.Packages{checks.Debian: "libclang-common-" + match[1] + "-dev"}
			f = f.Fix("Install the headers of clang "+match[1]+".", checks.Install{headers})
		}
		if header := headerPath.FindStringSubmatch(signs[0]); header != nil {
			f, _ = m.Restoring(f, header[1])
		}
		found = append(found, f)
	}
	return found
}
