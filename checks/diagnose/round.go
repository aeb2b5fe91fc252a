package diagnose

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/checks/apps"
	"cldoctor/checks/general"
	"cldoctor/checks/inquiry"
	"cldoctor/checks/position"
	"cldoctor/checks/program"
	"cldoctor/checks/require"
	"cldoctor/probe/facts"
)

// round is one pass of the checks over a machine. What a command has gathered decides which of them run.
type round struct {
	*checks.Machine
	findings []checks.Finding
}

// run applies a check, unless --only and --skip leave nothing for it to report.
func (r *round) run(check *checks.Check) {
	wanted := func(rule *checks.Rule) bool { return r.Wants(rule.ID) }
	if !check.Borrows && !slices.ContainsFunc(check.Rules, wanted) {
		return
	}
	found, err := r.Apply(check)
	if err != nil {
		name := check.Name
		if r.Vendor != nil {
			name += " for " + r.Vendor.Name
		}
		r.findings = append(r.findings, internalError.Found("cldoctor's check %s broke down", name).Seen(err.Error()))
	}
	r.findings = append(r.findings, checks.Filter(found, func(f checks.Finding) bool { return r.Wants(f.ID) })...)
}

// having runs the checks that need one of these stages.
func (r *round) having(stages ...checks.Need) {
	runAll := func(list []*checks.Check) {
		for _, check := range list {
			if slices.Contains(stages, check.Needs) {
				r.run(check)
			}
		}
	}
	for _, r.Vendor = range checks.Filter(r.Vendors, r.Applies) {
		runAll(r.Vendor.Checks)
	}
	r.Vendor = nil
	runAll(general.Checks)
	runAll(position.Checks)
	runAll(program.Checks)
	runAll(apps.Checks)
}

func (r *round) judge(requirement require.Requirement) {
	switch command := r.Request.Command; {
	case command == checks.CheckCommand:
		r.machine()
		r.having(checks.NeedsBinary)
		r.run(requirement.Check())
	case command == checks.DevicesCommand:
		r.having(checks.NeedsLoader, checks.NeedsListing)
		r.run(general.EmptyList)
	case command == checks.BuildCommand && r.Source != nil:
		if !r.AnyReachable() || slices.ContainsFunc(r.Listed(), r.DeviceFails) {
			r.machineFaults(checks.Error)
		}
		r.having(checks.NeedsSource)
	case command == checks.XclbinCommand:
		if r.Request.Load && len(r.Programmed()) == 0 {
			r.machine()
		}
		r.having(checks.NeedsBinary)
	case command == checks.RunCommand && r.Run != nil:
		r.program()
		r.run(requirement.RunCheck())
	}
}

// machine checks the machine itself.
func (r *round) machine() {
	if !r.Running() {
		r.having(checks.NeedsLoader, checks.NeedsFiles)
		return
	}
	r.run(general.Limits)
	limited := slices.ContainsFunc(r.findings, general.IsLimit)
	r.having(checks.NeedsHardware, checks.NeedsListing, checks.NeedsProbes)
	if !limited { // under a limit a driver fails in ways that look like other faults
		r.having(checks.NeedsLoader, checks.NeedsFiles, checks.NeedsDrivers)
		r.Earlier = r.findings
		r.run(inquiry.Check)
		r.findings = inquiry.Leads(r.Machine, r.findings)
	}
}

// machineFaults checks the machine for a command that is about something else, and keeps only what is that grave.
func (r *round) machineFaults(least checks.Severity) {
	r.machine()
	r.findings = checks.Filter(r.Fold(r.findings), func(f checks.Finding) bool { return f.Severity.AtLeast(least) })
}

// program checks as much of the machine as a program's end calls for, and then the program.
func (r *round) program() {
	run, failures := r.Run, program.Failures(r.Run)
	switch {
	case run.Simulation != nil && run.Refused == 0:
		r.having(checks.NeedsSimulation)
		if run.Simulation.Missing {
			return
		}
	case run.Withheld || run.Refused > 0 || slices.ContainsFunc(failures, facts.Failure.Hung):
		r.having(checks.NeedsHardware) // no driver may be loaded now
	case program.Unchecked(r.Machine):
	case len(failures) == 0 && (program.Declined(r.Machine) || (run.Unseen != "" && run.Elsewhere != nil)):
		r.machineFaults(checks.Warning)
	case len(failures) == 0:
		if run.Library == "" && run.ExitStatus != 0 {
			r.having(checks.NeedsLoader)
		}
	case program.NeedOf(failures[0]) == program.Machine:
		r.machine()
	case run.Launches > 0 && program.Declined(r.Machine):
		r.machineFaults(checks.Warning)
	case slices.ContainsFunc(r.Listed(), r.DeviceFails):
		r.machineFaults(checks.Error)
	}
	r.having(checks.NeedsBinary, checks.NeedsProgram)
}
