package program

import (
	"fmt"
	"regexp"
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
	// device is the zero Device where it is not known.
	device facts.Device

	status      cl.Status
	log         string
	diagnostics []buildlog.Diagnostic
}

// knownByMessage are the causes that a compiler's own words give away. The first that fits is taken.
var knownByMessage = []*checks.Rule{
	sourceStandard, sourceLocal, sourceSizeT, sourceDouble, sourceHalf, sourceExtension, sourceInclude, sourceUndefined,
}

// vendorsSourceRules are the vendors' own rules about a person's source.
func vendorsSourceRules(m *checks.Machine) (all []*checks.Rule) {
	for _, vendor := range m.Vendors {
		all = append(all, checks.Filter(*vendor.Rules, func(rule *checks.Rule) bool { return rule.InSource })...)
	}
	return all
}

// cause is why a build failed.
func (b build) cause(m *checks.Machine) *checks.Rule {
	firstError, anyError := b.firstError()
	message := b.log
	if firstError.Line > 0 {
		message = firstError.Format("source.cl") // later errors often only follow from the first
	} else if b.asksForMissingStandard() {
		return sourceStandard
	}

	for _, rule := range slices.Concat(knownByMessage, vendorsSourceRules(m)) {
		if len(rule.Signs(message)) > 0 {
			return rule
		}
	}
	// In a log of any kind these are only hints. From an OpenCL compiler they are certain.
	for _, words := range []string{"Cannot find the header file", "cannot open source file"} {
		if strings.Contains(message, words) {
			return sourceInclude
		}
	}
	speaksOfOptions := !anyError && strings.Contains(strings.ToLower(b.log), "option")
	if b.status == cl.InvalidBuildOptions || speaksOfOptions {
		return sourceOptions
	}
	return sourceError
}

// firstError is the first diagnostic that is no warning. Its Line is 0 if the compiler gave no place.
func (b build) firstError() (first buildlog.Diagnostic, found bool) {
	return checks.First(b.diagnostics, func(d buildlog.Diagnostic) bool { return !d.Warning })
}

var standardOption = regexp.MustCompile(`-cl-std=CL(\d\.\d)`)

// asksForMissingStandard reports whether -cl-std names an OpenCL C that the device is known to lack.
func (b build) asksForMissingStandard() bool {
	asked := standardOption.FindStringSubmatch(b.options)
	if asked == nil || !b.device.Known() {
		return false
	}
	return !slices.Contains(b.device.Properties.CVersions(), cl.ParseVersion(asked[1]))
}

// extensionFor gives the extension that a pragma must enable before a type may be used.
var extensionFor = map[*checks.Rule]string{sourceDouble: "cl_khr_fp64", sourceHalf: "cl_khr_fp16"}

// describeBuilds is the finding for builds of one source that share a cause.
func describeBuilds(rule *checks.Rule, builds []build) checks.Finding {
	first := builds[0]
	f := rule.Finding()
	if diagnostics := distinctDiagnostics(builds); len(diagnostics) > 0 {
		f = f.Seen(quoteDiagnostics(first.name, diagnostics)...)
	} else {
		f = f.Seenf("the build returned %s", first.status).Seen(checks.Indent(first.log))
	}
	if first.options != "" {
		f = f.Seen("options: " + first.options)
	}
	for _, b := range builds {
		if b.device.Known() {
			f = f.Seen(describeDevice(rule, b.device))
		}
	}
	extension := extensionFor[rule]
	if extension != "" && first.device.Known() && first.device.Properties.Has(extension) {
		f = f.Fix("The device has it. Start the source with: #pragma OPENCL EXTENSION " + extension + " : enable")
	}
	return f
}

// describeDevice names a device that refused the source, with what it tells about the cause.
func describeDevice(rule *checks.Rule, d facts.Device) string {
	if rule == sourceStandard {
		versions := checks.Map(d.Properties.CVersions(), cl.Version.String)
		return "on " + d.Name() + ", which has OpenCL C " + strings.Join(versions, ", ")
	}
	// Bad options are not the kernel's fault, and a vendor's compiler may refuse what is valid.
	blamesKernel := rule != sourceOptions && !rule.InSource
	if blamesKernel && d.Outcome(battery.Fresh).Result == facts.Passed {
		return "on " + d.Name() + ", whose compiler works: the kernel is at fault"
	}
	return "on " + d.Name()
}

// distinctDiagnostics lists each diagnostic once, however many compilers gave it.
func distinctDiagnostics(builds []build) (all []buildlog.Diagnostic) {
	for _, b := range builds {
		for _, d := range b.diagnostics {
			if !slices.Contains(all, d) {
				all = append(all, d)
			}
		}
	}
	return all
}

// quoteDiagnostics gives the first diagnostics, each with its line of the source.
func quoteDiagnostics(name string, diagnostics []buildlog.Diagnostic) (lines []string) {
	const most = 20
	for _, d := range diagnostics[:min(most, len(diagnostics))] {
		lines = append(lines, d.Format(name))
		if text := strings.TrimSpace(d.Text); text != "" {
			lines = append(lines, fmt.Sprintf("%5d | %s", d.Line, text))
		}
	}
	if len(diagnostics) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(diagnostics)-most))
	}
	return lines
}
