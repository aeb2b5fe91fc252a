package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/require"
	"cldoctor/probe/facts"
)

var rules checks.Rules

var noMatch = rules.Add(checks.Rule{
	ID: "device.no-match", Severity: checks.Error,
	Summary: "--device matches no device",
	Why: "--device takes P:D as `cldoctor devices` numbers them, a type, or part of a device's or platform's " +
		"name.",
	Advice: "Choose one of the devices that are here.",
})

var nothingRan = rules.Add(checks.Rule{
	ID: "check.nothing-ran", Severity: checks.Error,
	Summary: "--only and --skip leave nothing to check",
	Why:     "A run that checked nothing says nothing about the machine, so it is no success.",
	Advice:  "Give --only a probe that this device can run, or skip less.",
})

var internalError = rules.Add(checks.Rule{
	ID: "check.internal-error", Severity: checks.Warning,
	Summary: "one of cldoctor's own checks broke down",
	Why:     "That is a bug in cldoctor. The other checks ran, and what this one looks for went unchecked.",
	Advice:  "Send cldoctor's maintainers the report from: cldoctor check -o report.json",
})

// judge turns facts into findings for one request.
type judge struct {
	selection
	request     checks.Request
	requirement require.Requirement
}

func (doc Doctor) judgeOf(request checks.Request) (judge, error) {
	requirement, err := require.Parse(request.Require)
	return judge{newSelection(request, doc.Rules(), requirement.Measures()), request, requirement}, err
}

// newJudge is judgeOf for a request that a person has just typed.
func (doc Doctor) newJudge(request checks.Request) (judge, error) {
	j, err := doc.judgeOf(request)
	return j, cmp.Or(err, request.Device.Validate(), j.validate())
}

func (j judge) result(m *checks.Machine) *checks.Result {
	m.Request, m.Wants, m.Unjudged = j.request, j.wantsFinding, 0
	r := &round{Machine: m}
	r.judge(j.requirement)
	r.matchDevice()

	result := &checks.Result{Request: j.request, Facts: m.Facts, Findings: m.Fold(r.findings), Skipped: j.leftOut()}
	foundFault := slices.ContainsFunc(result.Findings, func(f checks.Finding) bool { return f.Severity != checks.Info })
	if !foundFault && !ranProbe(m) && !j.wantsFileCheck() {
		result.Findings = slices.Insert(result.Findings, 0, nothingRan.Found("no check ran").Seen(result.Skipped...))
	}
	if !m.Running() {
		result.Skipped = append(result.Skipped,
			"nothing in a tree is run: hardware, kernel drivers, device nodes, variables and kernels were not checked")
	}
	if m.Position != nil {
		result.Skipped = append(result.Skipped, m.Position.LeftOut...)
	}
	if m.Unjudged > 0 {
		result.Skipped = append(result.Skipped,
			"this report lacks the facts for "+checks.Count(m.Unjudged, "question")+" of today's checks")
	}
	result.Verdict = verdict(m, result)
	return result
}

func ranProbe(m *checks.Machine) bool {
	return slices.ContainsFunc(m.Devices(), func(d facts.Device) bool {
		return slices.ContainsFunc(d.Probes, func(o facts.Outcome) bool { return o.Result != facts.Skipped })
	})
}

// matchDevice reports a --device that chooses none of the devices.
func (r *round) matchDevice() {
	selector := r.Request.Device
	if selector == "" || len(r.Listed()) == 0 || slices.ContainsFunc(r.Devices(), selector.Selects) {
		return
	}
	if r.AnyReachable() { // or else the findings say why no device has a number
		r.findings = nil
	}
	f := noMatch.Found("--device %s matches no device", selector).RemarkOn(checks.AnyDevice.Whole())
	for _, d := range r.Listed() {
		f = f.Seen(strings.TrimSpace(fmt.Sprintf("%s %s (%s)", d.Number, d.Name(), d.Properties.Type())))
	}
	r.findings = append(r.findings, f)
}
