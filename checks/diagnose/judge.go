package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/checks/program"
	"cldoctor/checks/require"
	"cldoctor/probe"
	"cldoctor/probe/trace"
	"cldoctor/probe/worker"
)

var rules checks.Rules

var noMatch = rules.Add(checks.Rule{
	ID: "device.no-match", Severity: checks.Error, Summary: "--device matches no device",
	Why:    "--device takes P:D as `cldoctor devices` numbers them, a type, or part of a device's or platform's name.",
	Advice: "Choose one of the devices that are here.",
})

var nothingRan = rules.Add(checks.Rule{
	ID: "check.nothing-ran", Severity: checks.Error, Summary: "--only and --skip leave nothing to check",
	Why:    "A run that checked nothing says nothing about the machine, so it is no success.",
	Advice: "Give --only a probe that this device can run, or skip less.",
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

// pass is one round of checks over a machine.
type pass struct {
	*checks.Machine
	findings []checks.Finding
	// unjudged counts the checks whose questions a saved report cannot answer.
	unjudged int
}

func (p *pass) run(list ...checks.Check) {
	for _, check := range list {
		before := p.Unanswered
		if found := check(p.Machine); p.Unanswered == before {
			p.findings = append(p.findings, found...)
		} else {
			p.unjudged++
		}
	}
}

func (p *pass) vendors(pick func(*checks.Vendor) []checks.Check) {
	for _, p.Vendor = range p.Vendors {
		if list := pick(p.Vendor); len(list) > 0 && p.Applies(p.Vendor) {
			p.run(list...)
		}
	}
	p.Vendor = nil
}

func (p *pass) machine() {
	if !p.Running() {
		p.vendors(func(v *checks.Vendor) []checks.Check { return v.TreeChecks })
		p.run(append(slices.Clone(general.Files), general.NoDevice)...)
		return
	}
	// Under a limit a driver fails in ways that look like other faults.
	if p.run(general.ResourceLimits); slices.ContainsFunc(p.findings, general.IsLimit) {
		p.vendors(func(v *checks.Vendor) []checks.Check { return v.Hazards })
		p.run(general.Symptoms...)
		return
	}
	p.vendors(func(v *checks.Vendor) []checks.Check { return slices.Concat(v.Hazards, v.Checks) })
	p.run(slices.Concat(general.Files, general.Causes, general.Symptoms)...)
}

// background checks the machine for a command that is about something else, and keeps only its errors.
func (p *pass) background() {
	p.machine()
	p.findings = checks.Filter(checks.Fold(p.findings), func(f checks.Finding) bool { return f.Severity == checks.Error })
}

func (p *pass) binaries() { p.vendors(func(v *checks.Vendor) []checks.Check { return v.BinaryChecks }) }

func (j judge) findings(p *pass) {
	m := p.Machine
	broken := !m.AnyReachable() || slices.ContainsFunc(m.Listed(), m.Failing)
	switch command := j.request.Command; {
	case command == checks.CheckCommand:
		p.machine()
		p.binaries()
		p.run(j.requirement.Check)
	case command == checks.DevicesCommand:
		p.run(general.Glance...)
	case command == checks.BuildCommand && m.Source != nil:
		if broken {
			p.background()
		}
		p.run(program.Build)
	case command == checks.XclbinCommand:
		if j.request.Load && len(m.Programmed()) == 0 {
			p.machine()
		}
		p.binaries()
	case command == checks.RunCommand && m.Run != nil:
		p.program()
	}
	if j.request.Device != "" && len(m.Listed()) > 0 && !slices.ContainsFunc(m.Devices(), j.request.Device.Selects) {
		devices := checks.Map(m.Listed(), func(d probe.Device) string { return fmt.Sprintf("%s %s (%s)", d.Number, d.Name(), d.Properties.Type()) })
		if m.AnyReachable() { // or else the findings say why no device has a number
			p.findings = nil
		}
		p.findings = append(p.findings, noMatch.Found("--device %s matches no device", j.request.Device).Seen(checks.Map(devices, strings.TrimSpace)...).About(checks.NoDevice))
	}
}

func (p *pass) program() {
	failures := program.Failures(p.Run)
	switch {
	case p.Run.Simulation != nil && p.Run.Refused == 0:
		p.vendors(func(v *checks.Vendor) []checks.Check { return v.SimulationChecks })
		if p.Run.Simulation.Missing {
			return
		}
	case p.Run.Withheld || p.Run.Refused > 0 || slices.ContainsFunc(failures, trace.Failure.Hung):
		// No driver may be loaded now, so only what the vendors can tell from files counts.
		p.vendors(func(v *checks.Vendor) []checks.Check { return v.Hazards })
	case len(failures) == 0:
		if p.Run.Library == "" && p.Run.ExitStatus != 0 {
			p.run(general.NoLoader)
		}
	case program.NeedOf(failures[0]) == program.Machine:
		p.machine()
	case slices.ContainsFunc(p.Listed(), p.Failing):
		p.background()
	}
	p.binaries()
	p.run(program.Run)
}

func (j judge) result(m *checks.Machine) *checks.Result {
	p := &pass{Machine: m}
	m.Loads = j.request.Load
	j.findings(p)
	result := &checks.Result{Request: j.request, Facts: m.Facts}
	result.Findings, result.Skipped = j.apply(p.findings)

	ranProbe := slices.ContainsFunc(m.Devices(), func(d probe.Device) bool {
		return slices.ContainsFunc(d.Probes, func(o worker.Outcome) bool { return o.Result != worker.Skipped })
	})
	if !ranProbe && !j.wantsFileCheck() && !slices.ContainsFunc(result.Findings, func(f checks.Finding) bool { return f.Severity == checks.Error }) {
		result.Findings = slices.Insert(result.Findings, 0, nothingRan.Found("no check ran").Seen(result.Skipped...))
	}
	if !m.Running() {
		result.Skipped = append(result.Skipped, "nothing in a tree is run: hardware, kernel drivers, device nodes, variables and kernels were not checked")
	}
	if p.unjudged > 0 {
		result.Skipped = append(result.Skipped, checks.Count(p.unjudged, "check")+" need facts that this report does not hold")
	}
	if m.Host.Root && !m.Host.Sudo { // containers and boards often have no sudo
		for _, f := range result.Findings {
			copy(f.Remedy.Commands, checks.Map(f.Remedy.Commands, withoutSudo))
		}
	}
	result.Verdict = verdict(m, result)
	return result
}

// sudoOrQuoted matches quoted text too, so that a file's name is never changed.
var sudoOrQuoted = regexp.MustCompile(`'[^']*'|(^|\| |&& )sudo `)

func withoutSudo(command string) string {
	return sudoOrQuoted.ReplaceAllStringFunc(command, func(match string) string { return strings.TrimSuffix(match, "sudo ") })
}
