package battery

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"cldoctor/probe/cl"
)

//go:embed kernels/*.cl
var kernelFiles embed.FS

// piece is an OpenCL C function with its arguments and its right answer. Pieces
// of one shape are called from one kernel, because compiling a kernel costs far
// more than running it.
type piece struct {
	file   string
	fields fields
	shape  cl.Range
	args   []argument
	expect expectation

	name, extension string
	// reshape, if set, makes the same function's piece for smaller groups.
	reshape func(cl.Range) piece
}

// fields are what a kernel file can refer to.
type fields struct {
	Function, Scalar, Vector, Steps string
	Number                          int
}

// function fills in the piece's file. Go does that because old Vivante compilers choke on macros.
func (p piece) function() (string, error) {
	file, err := kernelFiles.ReadFile("kernels/" + p.file)
	values := map[string]string{
		"Function": p.fields.Function, "Scalar": p.fields.Scalar, "Vector": p.fields.Vector,
		"Steps": p.fields.Steps, "Number": strconv.Itoa(p.fields.Number),
	}
	return os.Expand(string(file), func(name string) string { return values[name] }), err
}

// passing is how an argument reaches a piece.
type passing int

const (
	inShared passing = iota // a part of the kernel's first buffer, which costs no parameter
	inBuffer
	byValue
	inLocal
	readImage
	writeImage
)

type argument struct {
	passing  passing
	declared string // its type in OpenCL C
	data     []byte
}

func shared(element string, data []byte) argument {
	return argument{inShared, "__global " + element + " *", data}
}

// output is room for a result, filled with something that is never one.
func output(element string, size int) argument {
	return shared(element, bytes.Repeat([]byte{0xEE}, size))
}

// pair is the shape of most pieces: two work-items, so that indexing is tried.
var pair = cl.Range{Global: []int{2}, Local: []int{1}}

// launch is one kernel of the shared program.
type launch struct {
	pieces []piece
	// parameterBytes counts padding, to stay within CL_DEVICE_MAX_PARAMETER_SIZE.
	parameterBytes int
}

const pointerSize = 8 // at most

// bytesWith is the size that the kernel's parameters would have with one more piece.
func (l launch) bytesWith(p piece) int {
	const leastValueSize = 4
	total := l.parameterBytes
	for _, arg := range p.args {
		size := pointerSize
		switch arg.passing {
		case inShared:
			continue
		case byValue:
			size = max(len(arg.data), leastValueSize)
		}
		total = alignUp(total, size) + size
	}
	return total
}

func alignUp(n, to int) int { return (n + to - 1) / to * to }

// pack puts each piece into the first kernel of its shape that has room. most
// bounds the pieces in one kernel, unless it is 0.
func pack(pieces []piece, device cl.Properties, most int) []launch {
	// The lowest limits of the embedded and the full profile. More would gain little.
	const leastRoom, mostRoom = 256, 1024
	room := int(min(max(device.Number("CL_DEVICE_MAX_PARAMETER_SIZE"), leastRoom), mostRoom))
	var launches []launch
	for _, p := range pieces {
		i := slices.IndexFunc(launches, func(l launch) bool {
			full := most > 0 && len(l.pieces) >= most
			return !full && reflect.DeepEqual(l.pieces[0].shape, p.shape) && l.bytesWith(p) <= room
		})
		if i < 0 {
			i = len(launches)
			launches = append(launches, launch{parameterBytes: pointerSize}) // for the shared buffer
		}
		launches[i].parameterBytes = launches[i].bytesWith(p)
		launches[i].pieces = append(launches[i].pieces, p)
	}
	return launches
}

// layout gives the size of the kernel's first buffer, and where each piece's part starts.
func (l launch) layout() (size int, offsets []int) {
	const widestVector = 128
	size = widestVector // never empty
	for _, p := range l.pieces {
		offsets = append(offsets, size)
		if first := p.args[0]; first.passing == inShared {
			size = alignUp(size+len(first.data), widestVector)
		}
	}
	return size, offsets
}

func kernelName(index int) string { return fmt.Sprintf("probe%d", index) }

// source writes the program: each piece's function, and the kernels that call them.
func source(launches []launch) (string, error) {
	var text strings.Builder
	for index, l := range launches {
		parameters, calls := []string{"__global uint *results"}, ""
		_, offsets := l.layout()
		for i, p := range l.pieces {
			if p.extension != "" {
				fmt.Fprintf(&text, "#pragma OPENCL EXTENSION %s : enable\n", p.extension)
			}
			p.fields.Function = "probe_" + strings.NewReplacer(".", "_", "-", "_").Replace(p.name)
			function, err := p.function()
			if err != nil {
				return "", err
			}
			text.WriteString(function)
			values := make([]string, len(p.args))
			for j, arg := range p.args {
				if arg.passing == inShared {
					values[j] = fmt.Sprintf("(%s)(results + %d)", arg.declared, offsets[i]/uintType.size)
					continue
				}
				values[j] = fmt.Sprintf("arg%d", len(parameters))
				parameters = append(parameters, arg.declared+" "+values[j])
			}
			calls += fmt.Sprintf("    %s(%s);\n", p.fields.Function, strings.Join(values, ", "))
		}
		fmt.Fprintf(&text, "__kernel void %s(\n    %s)\n{\n%s}\n",
			kernelName(index), strings.Join(parameters, ",\n    "), calls)
	}
	return text.String(), nil
}
