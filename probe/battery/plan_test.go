package battery

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cldoctor/probe/cl"
)

type answers map[string]any

// deviceWith is a device that can do all that the battery asks, but for the changes.
func deviceWith(changes answers) cl.Properties {
	all := answers{
		"CL_DEVICE_TYPE":             []string{"CL_DEVICE_TYPE_GPU"},
		"CL_DEVICE_PROFILE":          "FULL_PROFILE",
		"CL_DEVICE_VERSION":          "OpenCL 1.2",
		"CL_DEVICE_OPENCL_C_VERSION": "OpenCL C 1.2",
		"CL_DEVICE_EXTENSIONS": "cl_khr_fp16 cl_khr_fp64 " +
			"cl_khr_global_int32_base_atomics cl_khr_local_int32_base_atomics",
		"CL_DEVICE_ENDIAN_LITTLE":            true,
		"CL_DEVICE_IMAGE_SUPPORT":            true,
		"CL_DEVICE_MAX_MEM_ALLOC_SIZE":       1 << 30,
		"CL_DEVICE_MAX_PARAMETER_SIZE":       1024,
		"CL_DEVICE_MAX_WORK_GROUP_SIZE":      256,
		"CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS": 3,
		"CL_DEVICE_MAX_WORK_ITEM_SIZES":      []int{256, 256, 256},
	}
	maps.Copy(all, changes)
	properties := cl.Properties{}
	for name, value := range all {
		properties[name], _ = json.Marshal(value) // cannot fail for these types
	}
	return properties
}

// piecesFor lists the pieces of all the cases that a device supports.
func piecesFor(device cl.Properties) (pieces []piece) {
	for _, c := range Cases(device) {
		if c.kernel != nil && c.Unsupported == "" {
			p := c.kernel()
			p.name = c.Name
			pieces = append(pieces, p)
		}
	}
	return pieces
}

func TestACapableDeviceGetsEveryCaseOnce(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range Cases(deviceWith(nil)) {
		if c.Unsupported != "" || seen[c.Name] || !slices.Contains(Probes(), c.Probe) {
			t.Errorf("%s is unsupported, repeated or of no probe: %q", c.Name, c.Unsupported)
		}
		seen[c.Name] = true
	}
	if first := Probes()[0]; first != Context {
		t.Errorf("the first probe is %s", first)
	}
}

func TestADeviceIsNotAskedForWhatItLacks(t *testing.T) {
	for name, test := range map[string]struct {
		changes     answers
		spared, get []string
	}{
		"no extensions": {
			changes: answers{"CL_DEVICE_EXTENSIONS": ""},
			spared:  []string{"math.double", "math.half", "vector.value.double.2", "atomic.global", "atomic.local"},
			get:     []string{"math.float", "math.long", "vector.vload.char.3"},
		},
		"no images": {
			changes: answers{"CL_DEVICE_IMAGE_SUPPORT": false},
			spared:  []string{"image"},
		},
		"embedded": {
			changes: answers{"CL_DEVICE_PROFILE": "EMBEDDED_PROFILE"},
			spared:  []string{"math.long", "vector.pointer.ulong.4"},
			get:     []string{"math.int"},
		},
		"embedded with long": {
			changes: answers{"CL_DEVICE_PROFILE": "EMBEDDED_PROFILE", "CL_DEVICE_EXTENSIONS": "cles_khr_int64"},
			get:     []string{"math.long", "vector.pointer.ulong.4"},
		},
		"OpenCL 1.0": {
			changes: answers{"CL_DEVICE_VERSION": "OpenCL 1.0"},
			spared:  []string{"vector.value.float.3", "vector.value.char.4", "workgroup.offset"},
			get:     []string{"vector.value.float.4"},
		},
		"a newer device with OpenCL C 1.0": {
			changes: answers{"CL_DEVICE_OPENCL_C_VERSION": "OpenCL C 1.0"},
			spared:  []string{"vector.value.float.3", "workgroup.offset"},
		},
		"big-endian": {
			changes: answers{"CL_DEVICE_ENDIAN_LITTLE": false},
			spared:  []string{"vector.value.int.4", "argument.struct"},
			get:     []string{"vector.pointer.int.4"},
		},
		"two dimensions": {
			changes: answers{"CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS": 2},
			spared:  []string{"workgroup.3d"},
			get:     []string{"workgroup.2d"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var spared, got []string
			for _, c := range Cases(deviceWith(test.changes)) {
				if c.Unsupported == "" {
					got = append(got, c.Name)
				} else {
					spared = append(spared, c.Name)
				}
			}
			for _, name := range test.spared {
				if !slices.Contains(spared, name) {
					t.Errorf("it is not spared %s", name)
				}
			}
			for _, name := range append(test.get, Context, Fresh, Simplest) {
				if !slices.Contains(got, name) {
					t.Errorf("it does not get %s", name)
				}
			}
		})
	}
}

func TestPack(t *testing.T) {
	// Each of these has a parameter of its own, beside the shared buffer.
	taking := func(name string, size int) piece {
		value := argument{passing: byValue, data: make([]byte, size)}
		return piece{name: name, shape: pair, args: []argument{output("uint", 8), value}}
	}
	a, b, c := taking("a", 4), taking("b", 4), taking("c", 4)
	wide := taking("wide", 128)
	square := taking("square", 4)
	square.shape = cl.Range{Global: []int{4, 4}}

	for name, test := range map[string]struct {
		pieces     []piece
		room, most int
		want       []string
	}{
		"nothing":                {},
		"one shape":              {pieces: []piece{a, b, c}, want: []string{"a b c"}},
		"two shapes":             {pieces: []piece{a, square, b}, want: []string{"a b", "square"}},
		"a slow compiler":        {pieces: []piece{a, b, c}, most: 2, want: []string{"a b", "c"}},
		"each alone":             {pieces: []piece{a, b, c}, most: 1, want: []string{"a", "b", "c"}},
		"padding takes room":     {pieces: []piece{wide, a}, room: 256, want: []string{"wide", "a"}},
		"padding can be filled":  {pieces: []piece{a, b, wide}, room: 256, want: []string{"a b wide"}},
		"a larger limit is used": {pieces: []piece{wide, a}, room: 1024, want: []string{"wide a"}},
		"up to 1024 bytes": {
			pieces: slices.Repeat([]piece{wide}, 8), room: 1 << 20,
			want: []string{"wide wide wide wide wide wide wide", "wide"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			device := deviceWith(answers{"CL_DEVICE_MAX_PARAMETER_SIZE": test.room})
			for _, l := range pack(test.pieces, device, test.most) {
				got = append(got, strings.Join(l.names(), " "))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestPackingTheWholeBatteryLosesNothing(t *testing.T) {
	const room = 256
	device := deviceWith(answers{"CL_DEVICE_MAX_PARAMETER_SIZE": room})
	pieces := piecesFor(device)
	launches := pack(pieces, device, 0)
	text, err := source(launches)
	if err != nil {
		t.Fatal(err)
	}
	packed := 0
	for i, l := range launches {
		packed += len(l.pieces)
		if l.parameterBytes > room {
			t.Errorf("%v take %d bytes of parameters", l.names(), l.parameterBytes)
		}
		if !strings.Contains(text, "__kernel void "+kernelName(i)+"(") {
			t.Errorf("the source has no %s", kernelName(i))
		}
	}
	if packed != len(pieces) {
		t.Errorf("%d of %d pieces were packed", packed, len(pieces))
	}
}

func TestWithin(t *testing.T) {
	for limit, want := range map[uint64][]int{
		256: {2, 2, 2}, 8: {2, 2, 2}, 7: {2, 2, 1}, 4: {2, 2, 1}, 2: {2, 1, 1}, 1: {1, 1, 1}, 0: {1, 1, 1},
	} {
		shape := cl.Range{Global: []int{4, 4, 4}, Local: []int{2, 2, 2}}
		if got := within(shape, limit).Local; !slices.Equal(got, want) {
			t.Errorf("within %d: got %v, want %v", limit, got, want)
		}
		if product(shape.Local) != 8 {
			t.Errorf("within %d: the shape that was passed changed to %v", limit, shape.Local)
		}
	}
	if got := within(cl.Range{Global: []int{4}}, 1).Local; got != nil {
		t.Errorf("a launch that leaves its groups to the driver got %v", got)
	}
}

func TestLargeSize(t *testing.T) {
	for allocation, want := range map[int]int{
		1 << 30:    4 << 20,
		32 << 20:   4 << 20,
		32<<20 - 1: 2 << 20,
		1 << 20:    128 << 10,
		1 << 10:    64 << 10,
		0:          64 << 10,
	} {
		if got := largeSize(deviceWith(answers{"CL_DEVICE_MAX_MEM_ALLOC_SIZE": allocation})); got != want {
			t.Errorf("with buffers of up to %d bytes: got %d, want %d", allocation, got, want)
		}
	}
}
