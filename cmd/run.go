package cmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"cldoctor/checks"
	"cldoctor/checks/diagnose"
	"cldoctor/checks/require"
	"cldoctor/probe/facts"
	"cldoctor/probe/local"
	"cldoctor/probe/process"
	"cldoctor/report"
)

func runCommand() *cobra.Command {
	var d diagnosis
	var launch diagnose.Launch
	var sourcePath string
	command := &cobra.Command{
		Use:   "run [flags] -- PROGRAM [ARG...]",
		Short: "Run a program, and say how it fared with OpenCL",
		Long: `Runs an unmodified program with its own input, output and exit status, and then
says on standard error where its kernels ran, why none did, or which failure
ended it. The terms of --require are those of check.

Exit status: the program's; 1 if that is 0 and --require or --fail-on is not
satisfied; 124 if --timeout stopped it; 125 if cldoctor failed or did not start
it; 126 or 127 if it could not be started.`,
		Example: `  cldoctor run -- ./my-program input.png
  cldoctor run --timeout 30s -o report.json -- python3 train.py
  cldoctor run --require type=gpu --fail-on warning -- make test
  cldoctor run --simulate -- ./my-program`,
		Args: func(command *cobra.Command, args []string) error {
			return operands("PROGRAM")(command, args[:min(1, len(args))])
		},
	}
	d.addFlags(command)
	d.terminal = os.Stderr
	flags := command.Flags()
	flags.SetInterspersed(false)
	addChoice(command, &d.request.FailOn, "fail-on", checks.Error, checks.Warning)
	flags.Lookup("fail-on").DefValue = "" // without it, no finding changes the exit status
	flags.StringSliceVar(&d.request.Require, "require", nil, "fail unless a kernel ran on a device that meets `TERM`")
	flags.BoolVar(&launch.Simulate, "simulate", false, "run it on Oclgrind, to find bad indexes")
	flags.BoolVar(&launch.Force, "force", false, "start it even if a kernel could wedge this machine")
	flags.StringVar(&sourcePath, "save-source", "", "save the source of a failed build to `FILE`")

	command.RunE = func(_ *cobra.Command, args []string) error {
		if err := checkRequire(command, d.request); err != nil {
			return err
		}
		if sourcePath != "" {
			if err := writable(sourcePath, append(args, d.files...)); err != nil {
				return err
			}
		}
		debug.SetGCPercent(400) // so that a program that runs well pays for no collection
		launch.Command = args
		launch.Describe = len(d.files) > 0 || d.format != report.Text
		r, err := d.report(d.doctor().Run(local.Shell(), d.request, launch, interruptible))
		if _, unstarted := errors.AsType[process.StartError](err); unstarted {
			printError(err)
			if errors.Is(err, fs.ErrNotExist) {
				return exitStatus(exitNotFound)
			}
			return exitStatus(exitNotExecutable)
		}
		switch {
		case err != nil:
			return err
		case r.Run.Withheld || r.Run.Refused > 0:
			return exitStatus(exitRunTrouble)
		}
		if err := saveSource(r.Run, sourcePath); err != nil {
			return err
		}
		if r.Run.Signal != "" {
			return interruption(unix.SignalNum(r.Run.Signal))
		}
		if r.Run.ExitStatus == 0 && (require.Missed(r.Findings) || (flags.Changed("fail-on") && !r.Verdict.OK)) {
			return exitStatus(exitFindings)
		}
		return exitStatus(r.Run.ExitStatus)
	}
	return command
}

func saveSource(run *facts.Run, path string) error {
	for _, failure := range run.Failures {
		if path != "" && failure.Build != nil && failure.Build.Source != "" {
			err := os.WriteFile(path, []byte(failure.Build.Source), 0o666)
			if err == nil {
				fmt.Fprintln(os.Stderr, "The source is saved in", report.Plain(path))
			}
			return err
		}
	}
	return nil
}
