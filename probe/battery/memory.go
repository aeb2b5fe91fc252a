package battery

import (
	"slices"

	"cldoctor/probe/cl"
)

func uints(values ...int64) expectation {
	return expectation{scalar: uintType, want: uintType.integers(values...)}
}

func memoryCases(device cl.Properties) []Case {
	hasGlobalAtomics := device.Has("cl_khr_global_int32_base_atomics")
	hasLocalAtomics := device.Has("cl_khr_local_int32_base_atomics")
	return []Case{
		kernel("memory.constant", constantMemory),
		grouped("memory.local", grid(device, 1), localMemory),
		grouped("atomic.global", grid(device, 1), globalAtomic).needs(hasGlobalAtomics, "global atomics"),
		grouped("atomic.local", grid(device, 1), localAtomic).needs(hasLocalAtomics, "local atomics"),
		grouped("image", grid(device, 2), transposeImage).needs(device.Bool("CL_DEVICE_IMAGE_SUPPORT"), "images"),
	}
}

func constantMemory() piece {
	in := argument{inBuffer, "__constant uint *", uintType.integers(100, 1000)}
	return piece{file: "constant.cl", shape: pair, args: []argument{output("uint", 8), in}, expect: uints(700, 11000)}
}

func localUints(shape cl.Range) argument {
	return argument{inLocal, "__local uint *", make([]byte, shape.Local[0]*uintType.size)}
}

func localMemory(shape cl.Range) piece {
	values := series(shape.Global[0], func(i int) int64 { return int64(100 + i) })
	before := shared("uint", uintType.integers(values...))
	for group := range slices.Chunk(values, shape.Local[0]) {
		slices.Reverse(group)
	}
	return piece{file: "local.cl", shape: shape, args: []argument{before, localUints(shape)}, expect: uints(values...)}
}

func sumUpTo(n int) int64 { return int64(n * (n + 1) / 2) }

func globalAtomic(shape cl.Range) piece {
	total := shared("uint", uintType.integers(0))
	want := uints(sumUpTo(shape.Global[0]))
	return piece{file: "atomic_global.cl", shape: shape, args: []argument{total}, expect: want}
}

func localAtomic(shape cl.Range) piece {
	want := uints(slices.Repeat([]int64{sumUpTo(shape.Local[0])}, shape.Global[0])...)
	args := []argument{output("uint", len(want.want)), localUints(shape)}
	return piece{file: "atomic_local.cl", shape: shape, args: args, expect: want}
}

const imageSide = 4

func transposeImage(shape cl.Range) piece {
	const channels = 4
	const size = imageSide * imageSide * channels
	want := series(size, func(i int) byte {
		x, y, channel := i/channels%imageSide, i/channels/imageSide, i%channels
		return byte(1 + (x*imageSide+y)*channels + channels - 1 - channel)
	})
	return piece{
		file: "image.cl", shape: shape,
		args: []argument{
			{writeImage, "__write_only image2d_t", make([]byte, size)},
			{readImage, "__read_only image2d_t", series(size, func(i int) byte { return byte(1 + i) })},
		},
		expect: expectation{scalar: ucharType, want: want},
	}
}
