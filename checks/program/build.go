package program

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
	"cldoctor/probe/worker"
)

const invalidBuildOptions cl.Status = -43

// build is one failed build, of a file or inside a program.
type build struct {
	name, options, log string
	status             cl.Status
	diagnostics        []buildlog.Diagnostic
	// device is the zero Device where it is not known.
	device probe.Device
}

var standardOption = regexp.MustCompile(`-cl-std=CL(\d\.\d)`)

func (b build) cause(m *checks.Machine) *checks.Rule {
	errors := checks.Filter(b.diagnostics, func(d buildlog.Diagnostic) bool { return !d.Warning })
	placed := len(errors) > 0 && errors[0].Line > 0
	if asked := standardOption.FindStringSubmatch(b.options); asked != nil && !placed && b.device.Device != nil &&
		!slices.Contains(b.device.Properties.CVersions(), cl.ParseVersion(asked[1])) {
		return sourceStandard
	}
	first := b.log // later errors often only follow from the first
	if placed {
		first = errors[0].Format("source.cl")
	}
	known := []*checks.Rule{sourceStandard, sourceLocal, sourceSizeT, sourceDouble, sourceHalf, sourceExtension, sourceInclude, sourceUndefined}
	for _, rule := range append(known, vendorsRules(m)...) {
		if len(rule.Heard(first)) > 0 {
			return rule
		}
	}
	switch {
	case strings.Contains(first, "Cannot find the header file") || strings.Contains(first, "cannot open source file"):
		return sourceInclude
	case b.status == invalidBuildOptions || len(errors) == 0 && strings.Contains(strings.ToLower(b.log), "option"):
		return sourceOptions
	}
	return sourceError
}

// vendorsRules are the vendors' own rules about a person's source.
func vendorsRules(m *checks.Machine) (all []*checks.Rule) {
	for _, vendor := range m.Vendors {
		all = append(all, checks.Filter(*vendor.Rules, func(rule *checks.Rule) bool { return rule.InSource })...)
	}
	return all
}

// show words diagnostics with their lines, a limited number of them.
func show(name string, diagnostics []buildlog.Diagnostic) (lines []string) {
	const most = 20
	for _, d := range diagnostics[:min(most, len(diagnostics))] {
		if lines = append(lines, d.Format(name)); strings.TrimSpace(d.Text) != "" {
			lines = append(lines, fmt.Sprintf("%5d | %s", d.Line, strings.TrimSpace(d.Text)))
		}
	}
	if len(diagnostics) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(diagnostics)-most))
	}
	return lines
}

// explain words builds that failed for one cause, and each diagnostic once.
func explain(rule *checks.Rule, builds []build) checks.Finding {
	first := builds[0]
	f := rule.Holds()
	var diagnostics []buildlog.Diagnostic
	for _, b := range builds {
		for _, d := range b.diagnostics {
			if !slices.Contains(diagnostics, d) {
				diagnostics = append(diagnostics, d)
			}
		}
	}
	if f = f.Seen(show(first.name, diagnostics)...); len(diagnostics) == 0 {
		f = f.Seenf("the build returned %s", first.status).Seen(checks.Indent(first.log))
	}
	if first.options != "" {
		f = f.Seen("options: " + first.options)
	}
	for _, b := range checks.Filter(builds, func(b build) bool { return b.device.Device != nil }) {
		line := "on " + b.device.Name()
		if rule == sourceStandard {
			line += ", which has OpenCL C " + strings.Join(checks.Map(b.device.Properties.CVersions(), cl.Version.String), ", ")
		} else if b.device.Outcome(battery.Fresh).Result == worker.Passed && rule != sourceOptions && !rule.InSource {
			line += ", whose compiler works: the kernel is at fault"
		}
		f = f.Seen(line)
	}
	extension := map[*checks.Rule]string{sourceDouble: "cl_khr_fp64", sourceHalf: "cl_khr_fp16"}[rule]
	if extension != "" && first.device.Device != nil && first.device.Properties.Has(extension) {
		f = f.Fix("The device has it. Start the source with: #pragma OPENCL EXTENSION " + extension + " : enable")
	}
	return f
}

// Build explains how a person's file built on each device.
func Build(m *checks.Machine) (found []checks.Finding) {
	builds := map[*checks.Rule][]build{}
	for _, d := range m.Programmed() {
		result := d.Program
		b := build{m.Source.Path, m.Source.Options, result.Log, result.Status, result.Diagnostics, d}
		for _, kernel := range result.Kernels {
			if limit := d.Properties.Number("CL_DEVICE_LOCAL_MEM_SIZE"); limit > 0 && kernel.LocalMemory > limit {
				found = append(found, launchLocalMemory.Found("kernel %s needs %d bytes of local memory, and %s has %d", kernel.Name, kernel.LocalMemory, d.Name(), limit))
			}
		}
		switch {
		case result.Result == worker.Passed && len(b.diagnostics) > 0:
			b.device = probe.Device{}
			builds[sourceWarnings] = append(builds[sourceWarnings], b)
		case !result.Bad() || len(d.SteadyFailures()) > 0: // a broken compiler has a finding of its own
		case result.FromOutside():
			found = append(found, general.Killed(d.Name(), *result.Fault))
		case result.Fault != nil:
			f := compilerCrash.Found("the compiler of %s breaks down on %s", d.Name(), b.name)
			found = append(found, f.Seen(m.KindOfDevice(d).Decode(*result.Fault).String(), checks.Indent(result.Output)))
		default:
			builds[b.cause(m)] = append(builds[b.cause(m)], b)
		}
	}
	for _, rule := range append(vendorsRules(m), Rules...) {
		if builds[rule] != nil {
			found = append(found, explain(rule, builds[rule]))
		}
	}
	if m.AnyReachable() && !slices.ContainsFunc(m.Programmed(), func(d probe.Device) bool { return d.Program.Result != worker.Skipped }) {
		found = append(found, nothingBuilt.Found("no device could compile %s", m.Source.Path).About(checks.NoDevice))
	}
	return found
}

var nothingBuilt = Rules.Add(checks.Rule{
	ID: "source.not-built", Severity: checks.Error, Summary: "no device could compile the file",
	Why:    "FPGAs have no compiler, and cldoctor does not use a device that it could harm.",
	Advice: "Find out what the devices here can do.", Commands: []string{"cldoctor check"},
})
