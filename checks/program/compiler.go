package program

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// build is what one compiler made of a person's source, from a file or inside a program.
type build struct {
	name, options string
	// spirv is nil for OpenCL C.
	spirv *facts.SPIRV
	// device is the zero Device where it is not known.
	device facts.Device

	status      cl.Status
	log, output string
	diagnostics []buildlog.Diagnostic

	rebuilds facts.Rebuilds
	// buildsOn names the devices that compile the same source.
	buildsOn []string
}

// knownByMessage are the causes that a compiler's own words give away. The first that fits is taken.
var knownByMessage = []*checks.Rule{
	sourceStandard, sourceLocal, sourceSizeT, sourceDouble, sourceHalf, sourceLong, sourceExtension, sourceUndefined,
}

// vendorsSourceRules are the vendors' own rules about a person's source.
func vendorsSourceRules(m *checks.Machine) (all []*checks.Rule) {
	for _, vendor := range m.Vendors {
		all = append(all, checks.Filter(*vendor.Rules, func(rule *checks.Rule) bool { return rule.InSource })...)
	}
	return all
}

// cause is why a build failed. What an experiment showed comes before what the log says.
func (b build) cause(m *checks.Machine) checks.Finding {
	rule, recognised := checks.First(slices.Concat(knownByMessage, vendorsSourceRules(m)), func(r *checks.Rule) bool {
		ruledOut := r == sourceStandard && b.rebuilds.Accepted
		return !ruledOut && len(r.Signs(b.complaint())) > 0
	})
	if recognised && rule.InSource {
		return rule.Finding()
	}
	if f, found := b.lacksOwnFile(m); found {
		return f
	}
	if f, found := b.provenOptions(); found {
		return f
	}
	if f, found := b.lacksHeader(m); found {
		return f
	}
	if recognised {
		return b.recognised(rule)
	}
	if f, found := b.suspectedOptions(); found {
		return f
	}
	switch {
	case b.spirv != nil:
		return b.refusedModule()
	case b.pointsAtSource():
		return b.faultyLine()
	}
	return b.unexplained()
}

func (b build) firstError() buildlog.Diagnostic { return buildlog.FirstError(b.diagnostics) }

// complaint is the part of the log that holds the reason. Later errors often only follow from the first.
func (b build) complaint() string {
	if first := b.firstError(); first.Line > 0 {
		return first.Format("source.cl")
	}
	return b.log
}

// pointsAtSource reports whether the first error is at a line of the person's own files.
func (b build) pointsAtSource() bool {
	first := b.firstError()
	return first.Line > 0 && !compilersOwn.MatchString(first.File)
}

// compilerWorks reports whether the device was seen to build a kernel of cldoctor's.
func (b build) compilerWorks() bool {
	if b.rebuilds.Accepted || len(b.rebuilds.Refused) > 0 {
		return true
	}
	return b.device.Known() && b.device.Outcome(battery.Fresh).Result == facts.Passed
}

// extensionFor gives the extension that a pragma must enable before a type may be used.
var extensionFor = map[*checks.Rule]string{sourceDouble: "cl_khr_fp64", sourceHalf: "cl_khr_fp16"}

// recognised is the finding for a message that a rule knows.
func (b build) recognised(rule *checks.Rule) checks.Finding {
	f, extension := rule.Finding(), extensionFor[rule]
	if extension != "" && b.device.Known() && b.device.Properties.Has(extension) {
		return f.Fix("The device has it. Start the source with: #pragma OPENCL EXTENSION " + extension + " : enable")
	}
	return f
}

// faultyLine is the finding for an error at a line of the source. It blames the kernel only as far as that is known.
func (b build) faultyLine() checks.Finding {
	f := sourceError.Finding()
	switch {
	case b.rebuilds.Unrepeated:
		return b.unexplained()
	case len(b.rebuilds.Breaking) > 0:
		f = f.Titled("the kernel does not compile with %s", strings.Join(b.rebuilds.Breaking, " "))
		return f.Fix("Correct the source where the compiler points, or change those options or leave them out.")
	case len(b.buildsOn) > 0:
		f = f.Titled("the kernel compiles on some devices only")
		return f.Fix("This compiler is stricter, or lacks something that the line uses. " +
			"Rewrite the line at which it points, or choose a device on which the kernel builds.")
	case !b.compilerWorks():
		return f.Fix("Look at the line at which the compiler points. If that is valid, test the compiler itself:",
			checks.Manual("cldoctor check"))
	}
	return f
}

// unexplained is the finding for a failure whose cause was not found.
func (b build) unexplained() checks.Finding {
	f := sourceError.Found("the compiler refuses the kernel, and points at no line of it").Known(checks.Unexplained)
	switch {
	case b.rebuilds.Unrepeated:
		f = f.Titled("the kernel does not compile in the program, and does in cldoctor's own process")
		return f.Fix("Look at what differs: the driver's cache, the program's limits, and the libraries "+
			"that it loads. To test the cache:", checks.Manual("cldoctor check"))
	case !b.compilerWorks():
		return f.Fix("It is not known whether this compiler builds anything. To find out:", checks.Manual("cldoctor check"))
	case len(b.buildsOn) > 0:
		return f.Fix("Choose a device on which it builds. To find what this compiler cannot do, " + cutDown)
	}
	return f.Fix("If the log names a function or a type, do without that. Otherwise " + cutDown)
}

const cutDown = "add -cl-opt-disable to the options, and then take out half of the kernel at a time until it builds."

// refusedModule is the finding for SPIR-V that a device which takes such modules has refused.
func (b build) refusedModule() checks.Finding {
	f, properties := sourceModule.Finding(), b.device.Properties
	bits, versions := properties.Number("CL_DEVICE_ADDRESS_BITS"), properties.Text("CL_DEVICE_IL_VERSION")
	newer := func(offered string) bool { return strings.TrimPrefix(offered, "SPIR-V_") >= b.spirv.Version }
	switch {
	case bits != 0 && bits != b.spirv.AddressBits:
		f = f.Titled("the module has %d-bit addresses, and the device %d-bit ones", b.spirv.AddressBits, bits)
		return f.Fix("Compile it again for the device's addresses: clang's targets are spirv32 and spirv64.")
	case !slices.ContainsFunc(strings.Fields(versions), newer):
		f = f.Titled("the module is SPIR-V %s, which is newer than the device takes", b.spirv.Version)
		f = f.Seen("it takes " + versions)
		return f.Fix("Make the module again for a version that it takes, with llvm-spirv's --spirv-max-version.")
	}
	return f.Seen("ruled out: its version and its address width").FixBy(checks.Manual("spirv-val %s", b.name))
}
