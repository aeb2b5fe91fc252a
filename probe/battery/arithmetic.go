package battery

import (
	"math"
	"math/rand/v2"

	"cldoctor/probe/cl"
)

func basicCases() []Case {
	return []Case{
		kernel(Fresh, func() piece { return countFrom(rand.IntN(1 << 30)) }),
		kernel(Simplest, func() piece { return countFrom(7) }),
	}
}

func countFrom(first int) piece {
	return piece{
		file: "run.cl", fields: fields{Number: first}, shape: pair,
		args: []argument{output("uint", 8)}, expect: uints(int64(first), int64(first+3)),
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
		want = append(want, a+b, a-b, a*b, a/b, a%b, (a^b)>>3, a&b|a&255<<7, min(a, b))
	}
	return piece{
		file: "integer.cl", fields: fields{Scalar: s.name}, shape: pair,
		args: []argument{shared(s.name, s.integers(before...))}, expect: expectation{scalar: s, want: s.integers(want...)},
	}
}

func (s scalar) realMath() piece {
	// The loosest bound that either profile gives these functions is 4 ulp; the
	// host's own rounding adds one.
	const ulps = 5
	p := piece{file: "real.cl", fields: fields{Scalar: s.name, Number: 1}, extension: s.extension, shape: pair}
	var before, want []float64
	for _, operands := range [][2]float64{{7.5, 1.25}, {19.25, 0.75}} {
		a, b := operands[0], operands[1]
		before = append(before, a, b, 0, 0, 0, 0, 0, 0)
		want = append(want, a+b, a-b, a*b, a/b, math.Sqrt(a), math.Exp(b), math.Sin(b), math.Log(a))
	}
	p.args, p.expect = []argument{shared(s.name, s.reals(before...))}, expectation{scalar: s, want: s.reals(want...), ulps: ulps}
	if s == halfType { // drivers that store and add halves often have no built-ins for them
		p.fields.Number, p.expect.undefined = 0, func(i int) bool { return i%8 >= 4 }
	}
	return p
}
