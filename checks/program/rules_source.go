package program

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
)

var buildCodes = []cl.Status{cl.BuildProgramFailure}

const lacksCapability = "does not support SPIR-V capability"

var sourceDouble = Rules.Add(checks.Rule{
	ID: "source.double", Severity: checks.Error,
	Summary: "the kernel uses double where it is not available",
	Why:     "double is optional. Where a device has it, OpenCL C before 1.2 also wants it enabled with a pragma.",
	Advice:  "Use float, and write constants as 1.0f; or choose a device that has cl_khr_fp64.",
	Codes:   buildCodes,
	Messages: []checks.Message{
		checks.Sure("cl_khr_fp64").Where(`error.*requires`),
		checks.Sure("'double").Where(`error.*(not supported|unknown type|undeclared)`),
		checks.Sure("Unsupported operation on 64-bit integers").Where(`\bf64\b`),
		checks.Sure(lacksCapability).Where(`Float64\b`),
	},
})

var sourceHalf = Rules.Add(checks.Rule{
	ID: "source.half", Severity: checks.Error,
	Summary: "the kernel computes with half where it is not available",
	Why:     "Without cl_khr_fp16, enabled by a pragma, half is only a storage format for vload_half and vstore_half.",
	Advice:  "Compute in float, and use vload_half and vstore_half; or choose a device that has cl_khr_fp16.",
	Codes:   buildCodes,
	Messages: []checks.Message{
		checks.Sure("cl_khr_fp16").Where(`error.*requires`),
		checks.Sure("half").Where(`error.*'(__private )?half\d*'.* not allowed|` +
			`error.*(unknown type name|undeclared identifier) 'half\d`),
		checks.Sure(lacksCapability).Where(`Float16\b`),
	},
})

var sourceLong = Rules.Add(checks.Rule{
	ID: "source.long", Severity: checks.Error,
	Summary: "the kernel uses 64-bit integers, which the device lacks",
	Why:     "long and ulong are optional in the embedded profile, and in the Vulkan drivers that clvk runs on.",
	Advice:  "Use int and uint, and write constants without L; or choose a device that has 64-bit integers.",
	Codes:   buildCodes,
	Messages: []checks.Message{
		checks.Sure(lacksCapability).Where(`Int64\b`),
		checks.Sure("cles_khr_int64").Where(`error.*requires`),
	},
})

var sourceExtension = Rules.Add(checks.Rule{
	ID: "source.extension", Severity: checks.Error,
	Summary: "the kernel enables an extension that the device lacks",
	Why:     "Some compilers only warn of this; others refuse the program. It is often cl_khr_fp16 or cl_khr_fp64.",
	Advice:  "Put the pragma and the code that needs it inside #ifdef with the extension's name.",
	Codes:   buildCodes,
	Messages: []checks.Message{
		checks.Sure("can't enable a non-supported extension"),
		checks.Sure("can't enable all OpenCL extensions or unrecognized"),
	},
})

var sourceLocal = Rules.Add(checks.Rule{
	ID: "source.local-scope", Severity: checks.Error,
	Summary: "a __local variable is declared outside a kernel's outermost scope",
	Why: "OpenCL C allows __local variables only at the top of a kernel. " +
		"Older compilers let them pass inside an if, a loop or a helper function.",
	Advice: "Move the declaration to the top of the kernel, and pass helpers a pointer to it.",
	Codes:  buildCodes,
	Messages: []checks.Message{
		checks.Sure("local address space can only be declared in the outermost scope"),
		checks.Sure("variable cannot be declared in local address space"),
	},
})

var sourceSizeT = Rules.Add(checks.Rule{
	ID: "source.size-t", Severity: checks.Error,
	Summary: "a kernel's argument has a type whose size the host cannot know",
	Why: "size_t, ptrdiff_t, intptr_t and bool can differ between host and device, " +
		"so OpenCL C forbids them as kernel arguments.",
	Advice: "Use uint or ulong in the kernel, and cl_uint or cl_ulong on the host.",
	Codes:  buildCodes,
	Messages: []checks.Message{
		checks.Sure("cannot have argument whose type is"),
		checks.Sure("cannot be used as the type of a kernel parameter").Where(`size_t|ptrdiff_t|intptr_t|bool`),
		checks.Sure("kernel parameter cannot be").Where(`size_t|ptrdiff_t|intptr_t|bool`),
	},
})

var sourceInclude = Rules.Add(checks.Rule{
	ID: "source.include", Severity: checks.Error,
	Summary: "an included file is not found",
	Why:     "The compiler gets the source as text, and does not know which folder it came from.",
	Advice:  "Give its folder with -I in the build options, as an absolute path.",
	Codes:   buildCodes,
	Messages: []checks.Message{
		// A name that starts with "op" is left out: opencl-c.h is the compiler's own header, not the person's.
		checks.Sure("' file not found").
			Where(`(^|: |\.cl:\d+:\d+: )(fatal error: )?'([^o]|o[^p])[^']*' file not found`).
			Unless(`'(` + libraryHeaders + `)'`).After(".cl"),
		checks.Hint("Cannot find the header file"),
		checks.Hint("cannot open source file"),
	},
})

var sourceLibrary = Rules.Add(checks.Rule{
	ID: "source.c-library", Severity: checks.Error,
	Summary: "the kernel includes a header of the C or C++ library",
	Why: "A kernel runs on the device, where the host's libraries are not. " +
		"Mathematical functions, limits such as FLT_MAX, and from OpenCL 1.2 printf are built in.",
	Advice: "Remove the #include: the built-in functions need none, and uint and ulong stand for uint32_t and uint64_t. " +
		"In a header that the host shares, put it inside #ifndef __OPENCL_VERSION__.",
	Codes: buildCodes,
	Messages: []checks.Message{
		checks.Sure("' file not found").
			Where(`(\.cl|<kernel>|<source>):\d+:\d+: (fatal error: )?'(` + libraryHeaders + `)' file not found`),
	},
})

var compilerFile = Rules.Add(checks.Rule{
	ID: "source.compiler-file", Severity: checks.Error,
	Summary: "the compiler cannot read a file of its own",
	Why: "The source does not ask for this file. " +
		"A compiler can need one for only some kernels or options, and so still build others.",
	Advice: "Install the package that has the file, or install it again.",
})

var sourceModule = Rules.Add(checks.Rule{
	ID: "source.spirv", Severity: checks.Error,
	Summary: "the device refuses the SPIR-V module",
	Why:     "A module must be valid, and need no version, address width, capability or extension that the device lacks.",
	Advice:  "Do without any capability or extension that the log names. To see whether the module is valid:",
	Actions: []checks.Action{checks.Manual("spirv-val FILE")},
})

var noSPIRV = Rules.Add(checks.Rule{
	ID: "source.no-spirv", Severity: checks.Error,
	Summary: "no device takes SPIR-V",
	Why:     "SPIR-V needs OpenCL 2.1 or cl_khr_il_program, and is optional again in OpenCL 3.0.",
	Advice: "Build the OpenCL C source that the module was made from, " +
		"or choose a driver that has cl_khr_il_program among its extensions.",
})

var sourceUndefined = Rules.Add(checks.Rule{
	ID: "source.undefined-function", Severity: checks.Error,
	Summary: "the kernel calls a function that has no body",
	Why:     "The function is declared and never defined, or is a built-in that this compiler has no code for.",
	Advice:  "Put the function's definition into the source, or do without it.",
	Codes:   buildCodes,
	Messages: []checks.Message{
		checks.Sure("Not normalized instruction found").Where(`\w\(`).Unless(`_image| printf\(`),
		checks.Sure("Cannot find symbol ").Where(`in kernel library`),
		checks.Sure("Unresolved external reference to").Where(`\(file=input,`),
	},
})

var sourceStandard = Rules.Add(checks.Rule{
	ID: "source.cl-std", Severity: checks.Error,
	Summary: "-cl-std asks for a newer OpenCL C than the device has",
	Why:     "An OpenCL 3.0 device need not have OpenCL C 2.0. CL_DEVICE_OPENCL_C_ALL_VERSIONS lists what it has.",
	Advice:  "Ask for a version that the device has, or leave -cl-std out.",
	Codes:   buildCodes,
	Messages: []checks.Message{
		checks.Sure("-cl-std").Where(`(?i)invalid value|not support|doesn't support|higher than|unsupported`),
	},
})

var sourceOptions = Rules.Add(checks.Rule{
	ID: "source.options", Severity: checks.Error,
	Summary: "the compiler does not accept the build options",
	Why: "Options such as -O3 or -cl-nv-verbose belong to one vendor's compiler. " +
		"Some compilers also split a path at its blanks, or take quotes for part of it.",
	Advice: "Leave out the options that are not standard OpenCL.",
	Codes:  []cl.Status{cl.InvalidBuildOptions},
	Messages: []checks.Message{
		checks.Hint("Invalid build option"),
		checks.Sure("Don't understand command line argument"),
	},
})

var sourceError = Rules.Add(checks.Rule{
	ID: "source.error", Severity: checks.Error,
	Summary: "the kernel does not compile",
	Why: "An error at a line of the source is usually a mistake there, though compilers differ in how strict they are. " +
		"One without a line is often a limit of the compiler or the device.",
	Advice: "Correct the source where the compiler points.",
	Codes:  buildCodes, Usual: true, Symptom: true,
	Messages: []checks.Message{
		checks.Hint("<kernel>:").Where(`: (fatal )?error: `),
		checks.Hint(".cl:").Where(`error: .*\.cl:\d+|\.cl:[\d:]+ (fatal )?error: `),
	},
})

var compilerCrash = Rules.Add(checks.Rule{
	ID: "source.compiler-crash", Severity: checks.Error,
	Summary: "the compiler crashes or hangs on this kernel",
	Why:     "A crash is a bug of the driver, whether or not the source is valid. A long build may only be slow.",
	Advice: "Try -cl-opt-disable, and cut the kernel down until it builds to find the construct to avoid. " +
		"Send the driver's maker the smallest source that fails.",
})

var sourceWarnings = Rules.Add(checks.Rule{
	ID: "source.warning", Severity: checks.Info,
	Summary: "the kernel builds with warnings",
	Why:     "A warning of one compiler is often an error of another.",
	Advice:  "Correct the source where the compiler points.",
})
