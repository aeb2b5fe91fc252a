package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"cldoctor/checks/diagnose"
	"cldoctor/probe/host"
	"cldoctor/report"
	"cldoctor/report/redact"
	"cldoctor/vendors"
)

func reportCommand() *cobra.Command {
	var o output
	var recheck bool
	command := &cobra.Command{
		Use:   "report FILE",
		Short: "Show a saved report, in any format",
		Long: `Shows a report that was saved with -o FILE.json. It needs no OpenCL, runs
nothing, and exits as the command that wrote the report did.`,
		Example: `  cldoctor report report.json
  cldoctor report report.json --recheck
  cldoctor report report.json --format markdown`,
		Args: operands("FILE"),
		RunE: func(_ *cobra.Command, args []string) error {
			r, err := readReport(args[0])
			if err != nil {
				return err
			}
			if recheck {
				r, err = judgeAgain(r)
				if err != nil {
					return err
				}
			}
			// A redacted report that was judged again must lose the stand-in's names.
			o.noRedact = o.noRedact && !r.Redacted
			return statusOf(r, o.publish(r, ownerOf(r)))
		},
	}
	o.addFlags(command)
	command.Flags().BoolVar(&recheck, "recheck", false, "judge its facts again with today's rules")
	return command
}

func readReport(path string) (*report.Report, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := report.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return r, nil
}

// judgeAgain replaces a report's findings with those of today's rules.
func judgeAgain(r *report.Report) (*report.Report, error) {
	if r.Redacted {
		r = redact.Restore(r)
	}
	result, err := diagnose.Doctor{Vendors: vendors.All}.Recheck(&r.Result)
	if err != nil {
		return nil, err
	}
	r.Result = *result
	r.Tool = versionText()
	r.FromFile = false
	return r, nil
}

// ownerOf is as much as is known of the identity of a report's machine.
func ownerOf(r *report.Report) host.Identity {
	if r.Redacted {
		return redact.StandIn
	}
	// No key holds the host's name or serial numbers, and a report that is not redacted was most likely made here.
	id := host.Identify()
	if r.Facts == nil {
		return id
	}
	if r.Host.User != id.User {
		id.User = r.Host.User
		id.Others, id.Homes, id.Shell = nil, nil, host.Shell{}
	}
	id.Homes = append(id.Homes, r.Host.Env["HOME"])
	return id
}
