// Command cldoctor tells why OpenCL does not work on a Linux machine, and what to type to fix it.
package main

import (
	"os"

	"cldoctor/cmd"
)

func main() { os.Exit(cmd.Main(os.Args[1:])) }
