package program

import (
	"cmp"
	"fmt"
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
	name, typeName := nameArgument(argument, failure.Kernel), argument.Type
	if argument.Means != "" {
		typeName += ", here " + argument.Means
	}
	f := launchArguments.Found("%s is passed with the wrong size, %d bytes", name, argument.Size)
	if failure.Status != cl.InvalidArgSize {
		f = f.Titled("%s is refused", name).Seenf("%d bytes were passed", argument.Size)
	}
	switch size := sizeOf(cmp.Or(argument.Means, argument.Type)); {
	case typeName == "":
		return f
	case size > 0:
		return f.Seenf("its type is %s, which has %d bytes", typeName, size)
	case strings.HasSuffix(typeName, "*") && failure.Status == cl.InvalidArgSize && argument.Size > 0:
		return f.Seenf("its type is %s: pass sizeof(cl_mem), not the size of the buffer", typeName)
	}
	return f.Seen("its type is " + typeName)
}

func nameArgument(argument *facts.RefusedArgument, kernel string) string {
	if argument.Name == "" {
		return fmt.Sprintf("argument %d of kernel %s", argument.Index, kernel)
	}
	return fmt.Sprintf("argument %d (%s) of kernel %s", argument.Index, argument.Name, kernel)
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
