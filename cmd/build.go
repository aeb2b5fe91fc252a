package cmd

import (
	"github.com/spf13/cobra"

	"cldoctor/probe"
	"cldoctor/probe/local"
)

func buildCommand() *cobra.Command {
	var d diagnosis
	var options string
	command := &cobra.Command{
		Use:   "build FILE.cl",
		Short: "Compile a kernel on each device, and explain failures",
		Long: `Compiles a file on each device, and tells a broken kernel from a broken
compiler. The file is OpenCL C, whose includes are found beside it, or SPIR-V.
A build that fails is tried again with fewer options, to find those at fault.
No kernel of the file is run.`,
		Example: `  cldoctor build blur.cl
  cldoctor build blur.cl --options "-cl-std=CL1.2 -DRADIUS=3" --device gpu
  cldoctor build blur.spv`,
		Args: operands("FILE.cl"),
		RunE: func(_ *cobra.Command, args []string) error {
			source, err := probe.ReadSource(args[0], options)
			if err != nil {
				return err
			}
			return d.finish(d.doctor().Build(interruptible(), local.Shell(), d.request, source))
		},
	}
	d.addFlags(command)
	command.Flags().StringVar(&options, "options", "", "the `OPTIONS` for clBuildProgram")
	return command
}
