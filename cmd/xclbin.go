package cmd

import (
	"github.com/spf13/cobra"

	"cldoctor/probe/local"
	"cldoctor/probe/xclbin"
)

func xclbinCommand() *cobra.Command {
	var d diagnosis
	command := &cobra.Command{
		Use:   "xclbin FILE",
		Short: "Read an FPGA binary, and hold it against the cards here",
		Long: `Shows an xclbin's shell, target and kernels, and says whether each card here
would take it. That needs no XRT and touches no card.

--load programs one card with the file, which replaces the design on it.`,
		Example: `  cldoctor xclbin vadd.xclbin
  cldoctor xclbin verify.xclbin --load --device 0:1`,
		Args: operands("FILE"),
		RunE: func(_ *cobra.Command, args []string) error {
			binary, err := xclbin.Open(args[0])
			if err != nil {
				return err
			}
			return d.finish(d.doctor().Xclbin(interruptible(), local.Shell(), d.request, binary))
		},
	}
	d.addFlags(command)
	command.Flags().BoolVar(&d.request.Load, "load", false, "program a card, and create each kernel")
	return command
}
