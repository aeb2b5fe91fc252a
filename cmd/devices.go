package cmd

import (
	"github.com/spf13/cobra"

	"cldoctor/probe/local"
)

func devicesCommand() *cobra.Command {
	var d diagnosis
	command := &cobra.Command{
		Use:   "devices",
		Short: "List the platforms and devices",
		Long: `Lists the platforms and devices that programs see. It compiles and runs nothing,
so a listed device is not yet a working one: cldoctor check tells that.`,
		Example: `  cldoctor devices
  cldoctor devices --all --device gpu
  cldoctor devices --all --json`,
		Args: operands(),
		RunE: func(*cobra.Command, []string) error {
			return d.finish(d.doctor().Devices(interruptible(), local.Shell(), d.request))
		},
	}
	d.addFlags(command)
	command.Flags().BoolVarP(&d.request.All, "all", "a", false, "show every property")
	return command
}
