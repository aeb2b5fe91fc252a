package cmd

import (
	"errors"
	"fmt"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"cldoctor/checks"
	"cldoctor/checks/require"
	"cldoctor/probe"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/local"
	"cldoctor/probe/xclbin"
)

func checkCommand() *cobra.Command {
	var d diagnosis
	var sysroot, binaryPath string
	var place facts.Place
	command := &cobra.Command{
		Use:   "check",
		Short: "Diagnose this machine",
		Long: `Looks at the loader, the drivers and the hardware, runs real kernels on every
device, and says what is wrong and how to fix it. Drivers run in child
processes, so one that crashes or hangs becomes a finding.

The terms of --require, which one working device must meet together:
` + wordwrap.WrapString(require.Terms, 79),
		Example: `  cldoctor check
  cldoctor check -o report.json -o report.md
  cldoctor check --require type=gpu --require memory=2GiB --fail-on warning
  cldoctor check --quick --device 0:0
  sudo cldoctor check --unit jellyfin
  cldoctor check --sysroot /mnt/sdcard`,
		Args: operands(),
	}
	d.addFlags(command)
	addChoice(command, &d.request.FailOn, "fail-on", checks.Error, checks.Warning)
	flags := command.Flags()
	flags.StringSliceVar(&d.request.Require, "require", nil, "fail unless a working device meets `TERM`")
	flags.StringSliceVar(&d.request.Only, "only", nil, "only the findings and probes with this `ID` or prefix")
	flags.StringSliceVar(&d.request.Skip, "skip", nil, "not the findings and probes with this `ID` or prefix")
	flags.BoolVar(&d.request.Quick, "quick", false, "skip the probes of single features")
	flags.StringVar(&sysroot, "sysroot", "", "check the root file system at `DIR`, running nothing")
	flags.StringVar(&binaryPath, "xclbin", "", "also hold the xclbin `FILE` against the cards")
	addPlaceFlags(command, &place)
	command.MarkFlagsMutuallyExclusive("user", "pid", "unit", "flatpak", "sysroot")

	command.RunE = func(*cobra.Command, []string) (err error) {
		if err := checkRequire(command, d.request); err != nil {
			return err
		}
		if place.Kind != "" {
			if binaryPath != "" {
				return fmt.Errorf("--xclbin cannot go with --%s", place.Kind)
			}
			result, err := d.doctor().CheckFrom(interruptible(), local.Shell(), place, d.request)
			return d.finish(result, enteringError(place, err))
		}
		var target probe.Target = local.Shell()
		if flags.Changed("sysroot") {
			if d.request.Require != nil || d.request.Device != "" || binaryPath != "" {
				return errors.New("--sysroot runs nothing, so it cannot go with --require, --device or --xclbin")
			}
			folder := target.Files().Stat(sysroot)
			if folder.Kind != host.Folder {
				return fmt.Errorf("--sysroot %q is not a folder", sysroot)
			}
			target = probe.Tree(folder.Real)
		}
		var binary *xclbin.File
		if binaryPath != "" {
			binary, err = xclbin.Open(binaryPath)
			if err != nil {
				return err
			}
		}
		return d.finish(d.doctor().Check(interruptible(), target, d.request, binary))
	}
	return command
}

// checkRequire refuses an empty --require, since an unset variable in a CI job must not pass.
func checkRequire(command *cobra.Command, request checks.Request) error {
	if command.Flags().Changed("require") && len(request.Require) == 0 {
		return errors.New("--require is empty; the terms are " + require.Terms)
	}
	return nil
}
