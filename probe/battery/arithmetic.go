package battery

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"cldoctor/probe/cl"
)

func basicCases(device cl.Properties) []Case {
	return []Case{
		kernel(Fresh, func() piece { return countFrom(rand.IntN(1<<30), pair) }),
		{Name: Repeat, Probe: Repeat},
		kernel(Simplest, func() piece { return countFrom(7, pair) }),
		kernel(LargeKernel, func() piece { return countFrom(11, cl.Range{Global: []int{manyItems(device)}}) }),
	}
}

// manyItems is as many work-items as programs launch, and yet done in a moment.
func manyItems(device cl.Properties) int {
	const few = 1 << 12
	// These can take milliseconds for each work-group, and the GC2000 counts only to 65535.
	if device.Embedded() || device.Type() == cl.Simulator {
		return few
	}
	return largeSize(device) / uintType.size
}

func countFrom(first int, shape cl.Range) piece {
	want := make([]byte, shape.Global[0]*uintType.size)
	for i := range shape.Global[0] {
		binary.LittleEndian.PutUint32(want[i*uintType.size:], uint32(first+3*i))
	}
	return piece{
		file: "run.cl", fields: fields{Number: first}, shape: shape,
		args: []argument{output("uint", len(want))}, expect: expectation{scalar: uintType, want: want},
	}
}

func mathCases(device cl.Properties) []Case {
	var cases []Case
	for _, s := range []scalar{intType, longType, halfType, floatType, doubleType} {
		build := s.integerMath
		if s.real {
			build = s.realMath
		}
		cases = append(cases, kernel("math."+s.name, build).needs(s.offeredBy(device), s.name))
	}
	return cases
}

func (s scalar) integerMath() piece {
	scale := int64(1) << (8*s.size - 32) // so that a long needs its upper half
	var before, want []int64
	for _, operands := range [][2]int64{{1234567 * scale, 89}, {-76543 * scale, 321}} {
		a, b := operands[0], operands[1]
		before = append(before, a, b, 0, 0, 0, 0, 0, 0)
		want = append(want, a+b, a-b, a*b, a/b, a%b, (a^b)>>3, (a&b)|((a&255)<<7), min(a, b))
	}
	return piece{
		file: "integer.cl", fields: fields{Scalar: s.name}, shape: pair,
		args:   []argument{shared(s.name, s.integers(before...))},
		expect: expectation{scalar: s, want: s.integers(want...)},
	}
}

func (s scalar) realMath() piece {
	// The loosest bound that either profile gives these functions is 4 ulp; the
	// host's own rounding adds one.
	const ulps = 5
	p := piece{file: "real.cl", fields: fields{Scalar: s.name}, extension: s.extension, shape: pair}
	var before, want []float64
	for _, operands := range [][2]float64{{7.5, 1.25}, {19.25, 0.75}} {
		a, b := operands[0], operands[1]
		before = append(before, a, b, 0, 0, 0, 0, 0, 0)
		want = append(want, a+b, a-b, a*b, a/b, math.Sqrt(a), math.Exp(b), math.Sin(b), math.Log(a))
	}
	p.args = []argument{shared(s.name, s.reals(before...))}
	p.expect = expectation{scalar: s, want: s.reals(want...), ulps: ulps}
	if s == halfType { // drivers that store and add halves often have no built-ins for them
		const results, withoutBuiltIns = 8, 4 // of each work-item
		p.file = "real_half.cl"
		p.expect.undefined = func(i int) bool { return i%results >= withoutBuiltIns }
	}
	return p
}
