package program

import (
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// explainArgument words a refused clSetKernelArg.
func explainArgument(failure facts.Failure) checks.Finding {
	argument := failure.Argument
	if argument.Count > 0 && argument.Index >= argument.Count {
		f := launchArguments.Found("kernel %s has no argument %d", failure.Kernel, argument.Index)
		return f.Seenf("it has %d, counted from 0", argument.Count)
	}
	if failure.Status != cl.InvalidArgSize {
		f := launchArguments.Found("argument %d of kernel %s is refused", argument.Index, failure.Kernel)
		return f.Seenf("%d bytes were passed %s", argument.Size, argument.Type)
	}

	f := launchArguments.Found("argument %d of kernel %s is passed with the wrong size, %d bytes",
		argument.Index, failure.Kernel, argument.Size)
	if strings.HasSuffix(argument.Type, "*") {
		return f.Seenf("its type is %s: pass sizeof(cl_mem), not the size of the buffer", argument.Type)
	}
	if size := sizeOf(argument.Type); size > 0 {
		return f.Seenf("its type is %s, which has %d bytes", argument.Type, size)
	}
	return f
}

var scalarSizes = map[string]int{"char": 1, "short": 2, "half": 2, "int": 4, "float": 4, "long": 8, "double": 8}

// sizeOf is the size in bytes of a scalar or vector type such as uint4, or 0 for any other.
func sizeOf(name string) int {
	scalar := strings.TrimRight(name, "0123456789")
	lanes, err := strconv.Atoi(name[len(scalar):])
	switch {
	case err != nil:
		lanes = 1
	case lanes == 3: // which is stored as four
		lanes = 4
	}
	return lanes * scalarSizes[strings.TrimPrefix(scalar, "u")]
}
