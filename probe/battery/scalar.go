package battery

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"cldoctor/probe/cl"
)

// scalar is an OpenCL C number type.
type scalar struct {
	name      string
	size      int
	real      bool
	extension string // that the source must enable
}

var (
	ucharType  = scalar{name: "uchar", size: 1}
	intType    = scalar{name: "int", size: 4}
	uintType   = scalar{name: "uint", size: 4}
	longType   = scalar{name: "long", size: 8}
	halfType   = scalar{"half", 2, true, "cl_khr_fp16"}
	floatType  = scalar{name: "float", size: 4, real: true}
	doubleType = scalar{"double", 8, true, "cl_khr_fp64"}

	scalars = []scalar{
		{name: "char", size: 1}, ucharType, {name: "short", size: 2}, {name: "ushort", size: 2},
		intType, uintType, longType, {name: "ulong", size: 8}, halfType, floatType, doubleType,
	}
)

func (s scalar) offeredBy(device cl.Properties) bool {
	switch {
	case s.extension != "":
		return device.Has(s.extension)
	case s.size == 8:
		return !device.Embedded() || device.Has("cles_khr_int64")
	}
	return true
}

// integers lays out whole numbers, which need not fit the type.
func (s scalar) integers(values ...int64) []byte {
	var data []byte
	for _, value := range values {
		data = append(data, binary.LittleEndian.AppendUint64(nil, uint64(value))[:s.size]...)
	}
	return data
}

// reals lays out numbers that are zero, or positive and normal in the type.
func (s scalar) reals(values ...float64) []byte {
	var data []byte
	for _, value := range values {
		bits := math.Float64bits(value)
		switch {
		case s.size == 4:
			bits = uint64(math.Float32bits(float32(value)))
		case s.size == 2 && value != 0:
			bits = halfBits(bits)
		}
		data = append(data, s.integers(int64(bits))...)
	}
	return data
}

// halfBits turns the bits of a positive double into those of a half, which must be normal.
func halfBits(double uint64) uint64 {
	const doubleFraction, doubleBias = 52, 1023
	const halfFraction, halfBias = 10, 15
	return (double >> (doubleFraction - halfFraction)) - ((doubleBias - halfBias) << halfFraction)
}

// bits is one element of data.
func (s scalar) bits(data []byte, index int) uint64 {
	var word [8]byte
	copy(word[:], data[index*s.size:][:s.size])
	return binary.LittleEndian.Uint64(word[:])
}

// swapped is data with the bytes of each element in the other order.
func (s scalar) swapped(data []byte) []byte {
	data = slices.Clone(data)
	for element := range slices.Chunk(data, s.size) {
		slices.Reverse(element)
	}
	return data
}

func (s scalar) format(bits uint64) string {
	switch s {
	case floatType:
		return fmt.Sprint(math.Float32frombits(uint32(bits)))
	case doubleType:
		return fmt.Sprint(math.Float64frombits(bits))
	}
	return fmt.Sprintf("%#x", bits)
}

// expectation is what a piece must leave in its first argument.
type expectation struct {
	scalar
	want []byte
	// ulps is how many representable numbers away a result may be.
	ulps uint64
	// undefined marks elements that may hold anything.
	undefined func(index int) bool
}

// mismatch is a wrong value. Unlike a failed call, it leaves the context usable.
type mismatch string

func (m mismatch) Error() string { return string(m) }

// compare gives a mismatch unless got starts with the right values.
func (e expectation) compare(got []byte) error {
	if bytes.HasPrefix(got, e.want) {
		return nil
	}
	count, wrong, first := len(e.want)/e.size, 0, ""
	for i := range count {
		have, want := e.bits(got, i), e.bits(e.want, i)
		// Neighbouring numbers have neighbouring bits.
		distance := max(have, want) - min(have, want)
		if distance <= e.ulps || (e.undefined != nil && e.undefined(i)) {
			continue
		}
		wrong++
		if wrong == 1 {
			first = fmt.Sprintf("element %d is %s, not %s", i, e.format(have), e.format(want))
		}
	}
	if wrong == 0 {
		return nil
	}
	return mismatch(fmt.Sprintf("%d of %d values are wrong: %s", wrong, count, first))
}

func series[T any](count int, element func(i int) T) []T {
	values := make([]T, count)
	for i := range values {
		values[i] = element(i)
	}
	return values
}
