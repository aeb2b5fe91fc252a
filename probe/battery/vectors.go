package battery

import (
	"fmt"
	"slices"

	"cldoctor/probe/cl"
)

// vector is a type such as float4.
type vector struct {
	scalar
	width int
}

func (v vector) String() string { return fmt.Sprint(v.name, v.width) }

// lanes is the elements that the vector occupies: a 3-vector takes the room of 4.
func (v vector) lanes() int { return v.width + v.width%2 }

func (v vector) padding(index int) bool { return index%v.lanes() >= v.width }

// sample is count distinct elements times factor. Every byte of an integer is
// set, and doubling is exact in every type and rounding mode.
func (v vector) sample(count, factor int) []byte {
	if v.real {
		return v.reals(series(count, func(i int) float64 { return (float64(i) + 1.25) * float64(factor) })...)
	}
	const first, step = 0x0807060504030201, 0x0101010101010101
	return v.integers(series(count, func(i int) int64 { return (first + int64(i)*step) * int64(factor) })...)
}

func (v vector) piece(file string, want []byte, args ...argument) piece {
	return piece{
		file: file, fields: fields{Scalar: v.name, Vector: v.String(), Number: v.width}, extension: v.extension,
		shape: pair, args: args, expect: expectation{scalar: v.scalar, want: want, undefined: v.padding},
	}
}

func (v vector) byValue() piece {
	want := slices.Repeat(v.sample(v.lanes(), 2), 2)
	value := argument{byValue, v.String(), v.sample(v.lanes(), 1)}
	return v.piece("value.cl", want, output(v.String(), len(want)), value)
}

func (v vector) byPointer() piece {
	count := 2 * v.lanes() // a vector for each work-item
	buffer := argument{inBuffer, "__global " + v.String() + " *", v.sample(count, 1)}
	return v.piece("pointer.cl", v.sample(count, 2), buffer)
}

func (v vector) loadAndStore() piece {
	count := 2*v.width + 2 // an element on each side must stay as it is
	before := v.sample(count, 1)
	want := slices.Clone(before)
	copy(want[v.size:len(want)-v.size], v.sample(count, 2)[v.size:])
	p := v.piece("vload.cl", want, shared(v.name, before))
	if v.scalar == halfType {
		p.file = "vload_half.cl"
	}
	p.expect.undefined = nil
	return p
}

func vectorCases(device cl.Properties) []Case {
	forms := []struct {
		name  string
		piece func(vector) piece
	}{{"value", vector.byValue}, {"pointer", vector.byPointer}, {"vload", vector.loadAndStore}}
	modern := hasOpenCL11(device)
	byteStores := modern || device.Has("cl_khr_byte_addressable_store")

	var cases []Case
	for _, form := range forms {
		for _, s := range scalars {
			offered := s.offeredBy(device)
			for _, width := range []int{2, 3, 4, 8, 16} {
				probe, v := "vector."+form.name+"."+s.name, vector{s, width}
				c := Case{
					Name: fmt.Sprint(probe, ".", width), Probe: probe, Vector: v.String(),
					kernel: func() piece { return form.piece(v) },
				}
				c = c.needs(offered, s.name)
				c = c.needs(modern || width != 3, "3-vectors")
				c = c.needs(byteStores || s.size >= 4, "byte stores")
				if form.name == "value" {
					c = c.sameByteOrder(device)
				}
				cases = append(cases, c)
			}
		}
	}
	return append(cases, kernel("argument.struct", structArgument).sameByteOrder(device))
}

// structArgument has fields that need padding between them.
func structArgument() piece {
	fields := slices.Concat(uintType.integers(0x12, 0x3456789A, 0xBCDE), floatType.reals(2.5))
	return piece{
		file: "struct.cl", shape: pair,
		args:   []argument{output("uint", 2*len(fields)), {byValue, "mixed", fields}},
		expect: expectation{scalar: uintType, want: slices.Repeat(fields, 2)},
	}
}
