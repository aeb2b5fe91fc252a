package cmd

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cldoctor/checks"
	"cldoctor/checks/diagnose"
	"cldoctor/checks/shell"
	"cldoctor/probe/host"
	"cldoctor/report"
	"cldoctor/vendors"
)

func explainCommand() *cobra.Command {
	var o output
	doctor := diagnose.Doctor{Vendors: vendors.All}
	command := &cobra.Command{
		Use:   "explain [ID | CODE | NAME | --log FILE]",
		Short: "Explain a finding, an error code or a log",
		Long: `Explains a finding, an OpenCL error code, or the messages in a log. Alone, it
lists the findings. It does not look at this machine.

Exit status: 0 if it recognises something, and 1 if not.`,
		Example: `  cldoctor explain vc4.kms-conflict
  cldoctor explain -54
  cldoctor explain CL_INVALID_WORK_GROUP_SIZE
  dmesg | cldoctor explain --log -`,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			completions := checks.Map(doctor.Rules(), func(r *checks.Rule) string { return r.ID + "\t" + r.Summary })
			return completions, cobra.ShellCompDirectiveNoFileComp
		},
	}
	o.addFlags(command)
	command.Flags().StringVar(&o.input, "log", "", "explain the log in `FILE`; - is standard input")
	command.RunE = func(_ *cobra.Command, args []string) error {
		query := strings.Join(args, " ")
		if o.input == "" {
			if found := report.Explain(query, doctor.Rules()); len(found) > 0 {
				return o.write(found, found)
			}
			return explainText(&o, doctor, query)
		}
		if query != "" {
			return errors.New("give either --log or something to explain, not both")
		}
		file, err := open(o.input)
		if err != nil {
			return err
		}
		defer file.Close()
		result, err := doctor.Log(file)
		if err != nil {
			return err
		}
		return publishLog(&o, result)
	}
	return command
}

// explainText treats text that is neither an ID nor a code as a pasted message.
func explainText(o *output, doctor diagnose.Doctor, text string) error {
	if result, _ := doctor.Log(strings.NewReader(text)); len(result.Findings) > 0 {
		return publishLog(o, result)
	}
	hint := "cldoctor explain lists the findings"
	if (host.Root("")).Stat(text).Exists() {
		hint = "for a log, use: cldoctor explain --log " + shell.Quote(text)
	}
	printError(fmt.Errorf("%q is no finding, error code or message that cldoctor knows\n%s", text, hint))
	return exitStatus(exitFindings)
}

func publishLog(o *output, result *checks.Result) error {
	err := o.publish(report.New(result, versionText()), host.Identify())
	if err != nil || len(result.Findings) > 0 {
		return err
	}
	return exitStatus(exitFindings)
}

// open takes - for standard input.
func open(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	return os.Open(path)
}

// protectCode moves the -54 of `explain -54` behind a --, where it is not taken for flags.
func protectCode(args []string) []string {
	if len(args) == 0 || args[0] != "explain" || slices.Contains(args, "--") {
		return args
	}
	i := slices.IndexFunc(args, regexp.MustCompile(`^-\d+$`).MatchString)
	if i < 0 {
		return args
	}
	return slices.Concat(args[:i], args[i+1:], []string{"--", args[i]})
}
