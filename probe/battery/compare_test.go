package battery

import (
	"math"
	"slices"
	"testing"
)

func TestCompare(t *testing.T) {
	// above is the float that lies some steps above 1.
	above := func(steps int64) []byte { return floatType.integers(int64(math.Float32bits(1)) + steps) }
	nearOne := expectation{scalar: floatType, want: above(0), ulps: 5}
	int3 := uints(1, 2, 3, 4)
	int3.undefined = vector{intType, 3}.padding

	for name, test := range map[string]struct {
		expect expectation
		got    []byte
		wrong  string
	}{
		"equal":                  {uints(1, 2), uintType.integers(1, 2), ""},
		"another piece's follow": {uints(1, 2), uintType.integers(1, 2, 9), ""},
		"off by one": {
			uints(1, 2), uintType.integers(1, 3), "1 of 2 values are wrong: element 1 is 0x3, not 0x2",
		},
		"the first is named": {
			uints(1, 2, 3), uintType.integers(0, 2, 0), "2 of 3 values are wrong: element 0 is 0x0, not 0x1",
		},
		"a long's upper half": {
			expectation{scalar: longType, want: longType.integers(1)}, longType.integers(1<<32 + 1),
			"1 of 1 values are wrong: element 0 is 0x100000001, not 0x1",
		},
		"rounded up":      {nearOne, above(5), ""},
		"rounded down":    {nearOne, above(-5), ""},
		"too far above":   {nearOne, above(6), "1 of 1 values are wrong: element 0 is 1.0000007, not 1"},
		"too far below":   {nearOne, above(-6), "1 of 1 values are wrong: element 0 is 0.99999964, not 1"},
		"the wrong sign":  {nearOne, floatType.reals(-1), "1 of 1 values are wrong: element 0 is -1, not 1"},
		"not a number":    {nearOne, floatType.reals(math.NaN()), "1 of 1 values are wrong: element 0 is NaN, not 1"},
		"padding is free": {int3, uintType.integers(1, 2, 3, 0), ""},
		"only padding is": {int3, uintType.integers(1, 2, 0, 0), "1 of 4 values are wrong: element 2 is 0x0, not 0x3"},
	} {
		t.Run(name, func(t *testing.T) {
			err := test.expect.compare(test.got)
			switch {
			case test.wrong == "" && err != nil:
				t.Errorf("refused: %v", err)
			case test.wrong != "" && (!isMismatch(err) || err.Error() != test.wrong):
				t.Errorf("got %v, want %s", err, test.wrong)
			}
		})
	}
}

// A driver may report success for a launch that never ran, or that only cleared its buffer.
func TestNoPiecePassesWithoutItsKernel(t *testing.T) {
	for _, p := range piecesFor(deviceWith(nil)) {
		if err := p.expect.compare(slices.Clone(p.expect.want)); err != nil {
			t.Errorf("%s refuses its own answer: %v", p.name, err)
		}
		if p.expect.compare(p.args[0].data) == nil {
			t.Errorf("%s passes with its buffer untouched", p.name)
		}
		if p.expect.compare(make([]byte, len(p.expect.want))) == nil {
			t.Errorf("%s passes with a buffer of zeros", p.name)
		}
	}
}

func TestHalves(t *testing.T) {
	want := halfType.integers(0, 0x3C00, 0x4100, 0x7BFF)
	if got := halfType.reals(0, 1, 2.5, 65504); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
