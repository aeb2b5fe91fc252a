package vivante

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// The general checks raise these, from the driver's Opens and from its messages.

var noCompiler = rules.Add(checks.Rule{
	ID: "vivante.no-compiler", Severity: checks.Error,
	Summary: "Vivante's compiler, libCLC, is missing",
	Why: "The runtime opens libCLC.so only when it builds, " +
		"so ldd looks clean, devices are listed, and every build fails.",
	Advice: "Install libCLC.so from the same BSP release. " +
		"In Yocto that is libclc-imx, and from 6.4.11 also libspirv-imx.",
	Actions: []checks.Action{}, // not nil: a search of the distribution's packages would find no libCLC that fits
	Codes:   []cl.Status{cl.BuildProgramFailure},
})

var _ = rules.Add(checks.Rule{
	ID: "vivante.scratch-folder", Severity: checks.Error,
	Summary:  "Vivante's compiler cannot write its temporary file",
	Why:      "It compiles through a file in a folder that is fixed in the library or taken from TMPDIR.",
	Advice:   "Create the folder that the message names, and let this user write to it.",
	Codes:    []cl.Status{cl.BuildProgramFailure},
	Messages: []checks.Message{checks.Sure("Failed to open the temporary file")},
})

var _ = rules.Add(checks.Rule{
	ID: "vivante.vx-header", Severity: checks.Error,
	Summary: "Vivante's compiler does not find cl_viv_vx_ext.h",
	Why:     "Kernels that use the VX intrinsics need this header at run time, and images often leave headers out.",
	Advice: "Install it (libclc-imx or libopencl-imx-dev), " +
		"or set VIVANTE_SDK_DIR to the folder that holds include/CL.",
	Premise:  headerInstalled,
	Codes:    []cl.Status{cl.BuildProgramFailure},
	Messages: []checks.Message{checks.Sure("Cannot find the header file cl_viv_vx_ext.h")},
})

func headerInstalled(m *checks.Machine, f checks.Finding) checks.Finding {
	const header = "/usr/include/CL/cl_viv_vx_ext.h"
	if !m.Exists(header) {
		f, _ = m.Restoring(f, header)
		return f
	}
	return f.Seen(header+" exists").Fix("Tell the compiler where it is.", checks.Set{"VIVANTE_SDK_DIR": "/usr"})
}
