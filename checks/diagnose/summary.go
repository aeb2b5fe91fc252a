package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/checks/position"
	"cldoctor/checks/program"
	"cldoctor/checks/require"
	"cldoctor/probe/facts"
)

func count(findings []checks.Finding, severity checks.Severity) int {
	return len(checks.Filter(findings, func(f checks.Finding) bool { return f.Severity == severity }))
}

// summary is the last line of a report.
func summary(m *checks.Machine, findings []checks.Finding, devices []checks.DeviceVerdict) string {
	var figures []string
	for _, severity := range []checks.Severity{checks.Error, checks.Warning} {
		if n := count(findings, severity); n > 0 {
			figures = append(figures, checks.Count(n, string(severity)))
		}
	}
	hasError := count(findings, checks.Error) > 0

	var lead string
	switch command := m.Request.Command; {
	case command == checks.DevicesCommand:
		lead = checks.Count(len(devices), "device") + " on " + checks.Count(len(m.Platforms), "platform")
	case command == checks.BuildCommand && m.Source != nil:
		tried := m.Programmed()
		built := checks.Filter(tried, func(d facts.Device) bool { return d.Program.Result == facts.Passed })
		lead = fmt.Sprintf("%s builds on %d of %s", m.Source.Path, len(built), checks.Count(len(tried), "device"))
	case command == checks.XclbinCommand && hasError:
		lead = "The xclbin is valid, and does not work here"
	case command == checks.XclbinCommand:
		lead = "The xclbin is valid"
	case command == checks.RunCommand && m.Run != nil:
		lead = runSummary(m.Run)
	case !m.Running() && hasError:
		lead = "OpenCL will not work in this tree"
	case !m.Running():
		lead = "The tree's files let OpenCL load; nothing was run"
	default:
		var ran []string
		lead, ran = machineSummary(m, findings, devices)
		figures = append(figures, ran...)
	}
	if figures == nil {
		return lead + "."
	}
	return lead + ": " + strings.Join(figures, ", ") + "."
}

func machineSummary(
	m *checks.Machine, findings []checks.Finding, devices []checks.DeviceVerdict,
) (lead string, figures []string) {
	having := func(status checks.Status) int {
		return len(checks.Filter(devices, func(d checks.DeviceVerdict) bool { return d.Status == status }))
	}
	working, errors := having(checks.Works)+having(checks.WorksWithFaults), count(findings, checks.Error)
	ran := fmt.Sprintf("%d of %s ran kernels", working, checks.Count(cmp.Or(len(m.Listed()), len(devices)), "device"))
	if working > 0 && m.Host.Root {
		ran += " as root"
	}
	here := "here"
	if m.Position != nil {
		here = "for " + m.Whom()
	}
	switch {
	case working > 0 && errors == 1 && findings[0].ID == require.UnmetID:
		lead = "OpenCL works " + here + ", but not as required"
	case having(checks.WorksWithFaults) > 0 && having(checks.Fails) == 0:
		lead = "OpenCL works " + here + ", with faults"
	case working > 0 && errors > 0:
		lead = "OpenCL works only in part " + here
	case working > 0:
		lead = "OpenCL works " + here
	case errors > 0 && !findings[0].Is(noMatch) && !findings[0].Is(nothingRan) && !general.IsLimit(findings[0]):
		lead = "OpenCL does not work " + here
	default:
		return "OpenCL is untested " + here, nil
	}
	figures = append([]string{ran}, position.Provisos(findings)...)
	switch {
	case m.Position == nil || !m.Position.Shell.Tested:
	case len(m.Position.Shell.Gains) > 0:
		figures = append(figures, fmt.Sprint(len(m.Position.Shell.Gains), " more in this shell"))
	case working == 0:
		figures = append(figures, "none in this shell either")
	}
	return lead, figures
}

func runSummary(run *facts.Run) string {
	ended := fmt.Sprint("The program exited with ", run.ExitStatus)
	if run.Signal != "" {
		ended = "The program died of " + run.Signal
	}
	switch {
	case run.Withheld:
		return "The program was not started"
	case run.Refused > 0:
		return ended + ", and its kernels were withheld"
	case run.Unseen != "":
		return ended + ", unseen"
	case run.Library == "":
		return ended + ", and no OpenCL call of it was seen"
	case len(program.Failures(run))+len(program.Survived(run)) > 0:
		return ended + "; " + program.Ran(run)
	case run.Story != nil && run.Story.HasGaps():
		return ended + "; no OpenCL call that was seen failed, and " + program.Ran(run)
	}
	return ended + "; no OpenCL call failed, and " + program.Ran(run)
}
