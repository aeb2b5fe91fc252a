// Package cmd is the command line: flags, wiring and exit statuses.
package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"cldoctor/report"
)

// The exit statuses.
const (
	exitFindings = 1
	exitTrouble  = 2
	// exitRunTrouble leaves the low statuses to the program, as env(1) does.
	exitRunTrouble = 125
	// These are a shell's statuses for a program that cannot be started.
	exitNotExecutable = 126
	exitNotFound      = 127
	// exitSignalBase plus a signal's number is a shell's status for a program that the signal killed.
	exitSignalBase = 128
)

// exitStatus ends a command without a message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// version is set by a release build.
var version string

func versionText() string {
	const commitDigits = 12
	commit := "unknown"
	info, _ := debug.ReadBuildInfo()
	if info == nil {
		info = &debug.BuildInfo{}
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = setting.Value[:min(commitDigits, len(setting.Value))]
		}
	}
	moduleVersion := strings.Trim(info.Main.Version, "()")
	return fmt.Sprintf("%s (commit %s)", cmp.Or(version, moduleVersion, "devel"), commit)
}

// Root is the whole command tree.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:   "cldoctor",
		Short: "Find out why OpenCL does not work, and what to type to fix it",
		Long: `cldoctor finds out why OpenCL does not work on a Linux machine, and says what to
type to fix it. It changes nothing itself.

Exit status: 0 fine, 1 findings, 2 wrong usage or unreadable input.`,
		Example: `  cldoctor check                  diagnose this machine
  cldoctor check -o report.json   and save a report for a bug
  cldoctor run -- ./my-program    the machine is fine and my program fails
  cldoctor explain -54            what does this error mean?`,
		Version: versionText(), SilenceUsage: true, SilenceErrors: true, DisableAutoGenTag: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee: %s --help", err, command.CommandPath())
	})
	root.AddCommand(
		checkCommand(), devicesCommand(), buildCommand(), xclbinCommand(),
		runCommand(), explainCommand(), reportCommand(), diffCommand(), visitCommand(),
	)
	return root
}

// Main runs cldoctor and returns its exit status.
func Main(args []string) int {
	inheritSignals()
	root := Root()
	root.SetArgs(protectCode(args))
	command, err := root.ExecuteC()
	if command != nil && command.Name() == "run" {
		return exitStatusFor(err, exitRunTrouble)
	}
	return exitStatusFor(err, exitTrouble)
}

// exitStatusFor maps a command's error to its exit status. An unexpected one is printed, and gives trouble.
func exitStatusFor(err error, trouble int) int {
	if err == nil {
		return 0
	}
	if status, silent := errors.AsType[exitStatus](err); silent {
		return int(status)
	}
	if caught, stopped := errors.AsType[interruption](err); stopped {
		return dieOf(syscall.Signal(caught))
	}
	printError(err)
	return trouble
}

func printError(err error) {
	lead := "cldoctor: "
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		fmt.Fprintln(os.Stderr, lead+report.Plain(strings.TrimSuffix(line, "\n")))
		lead = ""
	}
}
