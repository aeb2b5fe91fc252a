package cmd

import (
	"github.com/spf13/cobra"

	"cldoctor/checks/diagnose"
	"cldoctor/report"
	"cldoctor/report/redact"
	"cldoctor/vendors"
)

func diffCommand() *cobra.Command {
	var o output
	command := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show what differs between two reports",
		Long: `Compares two reports that were saved with -o FILE.json: versions, variables,
devices, limits, probe outcomes and findings.

Exit status: 0 if they agree, and 1 if they differ.`,
		Example: `  cldoctor diff yesterday.json today.json
  cldoctor check --json | cldoctor diff good-board.json -`,
		Args: operands("OLD", "NEW"),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			var reports [2]*report.Report
			for i, path := range args {
				reports[i], err = readReport(path)
				if err != nil {
					return err
				}
				if !o.noRedact {
					rules := diagnose.Doctor{Vendors: vendors.All}.Rules()
					reports[i] = redact.Report(reports[i], ownerOf(reports[i]), rules)
				}
			}
			diff := report.Compare(reports[0], reports[1])
			err = o.write(diff, diff)
			if err != nil || len(diff.Differences) == 0 {
				return err
			}
			return exitStatus(exitFindings)
		},
	}
	o.addFlags(command)
	return command
}
