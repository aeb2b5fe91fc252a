package battery

import (
	"slices"

	"cldoctor/probe/cl"
)

func uints(values ...int64) expectation {
	return expectation{scalar: uintType, want: uintType.integers(values...)}
}

func memoryCases(device cl.Properties) []Case {
	shape := grid(device, 1)
	items, size := shape.Global[0], shape.Local[0]
	local := argument{inLocal, "__local uint *", make([]byte, size*uintType.size)}
	sumUpTo := func(n int) int64 { return int64(n * (n + 1) / 2) }

	return []Case{
		kernel("memory.constant", func() piece {
			in := argument{inBuffer, "__constant uint *", uintType.integers(100, 1000)}
			return piece{file: "constant.cl", shape: pair, args: []argument{output("uint", 8), in}, expect: uints(700, 11000)}
		}),
		kernel("memory.local", func() piece {
			values := series(items, func(i int) int64 { return int64(100 + i) })
			before := shared("uint", uintType.integers(values...))
			for group := range slices.Chunk(values, size) {
				slices.Reverse(group)
			}
			return piece{file: "local.cl", shape: shape, args: []argument{before, local}, expect: uints(values...)}
		}),
		kernel("atomic.global", func() piece {
			return piece{file: "atomic_global.cl", shape: shape, args: []argument{shared("uint", uintType.integers(0))}, expect: uints(sumUpTo(items))}
		}).needs(device.Has("cl_khr_global_int32_base_atomics"), "global atomics"),
		kernel("atomic.local", func() piece {
			want := uints(slices.Repeat([]int64{sumUpTo(size)}, items)...)
			return piece{file: "atomic_local.cl", shape: shape, args: []argument{output("uint", len(want.want)), local}, expect: want}
		}).needs(device.Has("cl_khr_local_int32_base_atomics"), "local atomics"),
		kernel("image", func() piece { return transposeImage(grid(device, 2)) }).needs(device.Bool("CL_DEVICE_IMAGE_SUPPORT"), "images"),
	}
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
