package battery

import (
	_ "embed"
	"errors"
	"slices"

	"cldoctor/probe/cl"
)

//go:embed kernels/limit.cl
var limitSource string

// WorkGroup holds what was claimed about the smallest kernel against what ran.
type WorkGroup struct {
	DeviceClaims      int `json:"device_claims"`
	KernelClaims      int `json:"kernel_claims"`
	Runs              int `json:"runs"`
	PreferredMultiple int `json:"preferred_multiple,omitempty"`
	// Refusal is what went wrong one size above Runs, if the claims go further.
	Refusal string `json:"refusal,omitempty"`
}

func workGroupCases(device cl.Properties) []Case {
	local := []int{smallGroup(device, 0), smallGroup(device, 1), smallGroup(device, 2)}
	if device.Number("CL_DEVICE_MAX_WORK_GROUP_SIZE") < 8 {
		local[1], local[2] = 1, 1
	}
	global := []int{3 * local[0], 2 * local[1], local[2]}
	in := func(dimensions int, offset, local []int) func() piece {
		return func() piece { return where(cl.Range{Offset: offset, Global: global[:dimensions], Local: local}) }
	}
	return []Case{
		kernel("workgroup.1d", in(1, nil, local[:1])),
		kernel("workgroup.2d", in(2, nil, local[:2])),
		kernel("workgroup.3d", in(3, nil, local)).needs(device.Number("CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS") >= 3, "third dimension"),
		kernel("workgroup.offset", in(2, []int{5, 9}, local[:2])).needs(hasOpenCL11(device), "global offsets"),
		kernel("workgroup.null-local", in(1, nil, nil)),
		{Name: Limit, Probe: Limit},
	}
}

func where(shape cl.Range) piece {
	items := 1
	for _, size := range shape.Global {
		items *= size
	}
	var want []int64
	for item := range items {
		var globalID, localID, groupID int
		for d, size := range shape.Global {
			position := item % size
			item /= size
			globalID |= position << (8 * d)
			if shape.Offset != nil {
				globalID += shape.Offset[d] << (8 * d)
			}
			if shape.Local != nil {
				localID |= position % shape.Local[d] << (8 * d)
				groupID |= position / shape.Local[d] << (8 * d)
			}
		}
		want = append(want, int64(globalID), int64(localID), int64(groupID))
	}
	expect := uints(want...)
	expect.undefined = func(i int) bool { return shape.Local == nil && i%3 != 0 }
	return piece{
		file: "where.cl", fields: fields{Number: len(shape.Offset)}, shape: shape,
		args: []argument{output("uint", len(expect.want))}, expect: expect,
	}
}

// largestTried keeps the launch small when a driver claims billions.
const largestTried = 1 << 16

func (s *session) searchLimit(program cl.Program) error {
	kernel, err := program.Kernel("limit")
	if err != nil {
		return err
	}
	claim, err := kernel.WorkGroupSize()
	if err != nil {
		return err
	}
	found := WorkGroup{
		DeviceClaims: int(min(s.device.Number("CL_DEVICE_MAX_WORK_GROUP_SIZE"), largestTried)),
		KernelClaims: int(min(claim, largestTried)),
	}
	if hasOpenCL11(s.device) {
		multiple, _ := kernel.PreferredMultiple() // only advice
		found.PreferredMultiple = int(min(multiple, largestTried))
	}

	// The claims go first, so that an honest driver needs one launch, or three.
	tooLarge := max(found.DeviceClaims, 1) + 1
	guesses := []int{tooLarge - 1, found.KernelClaims, found.KernelClaims + 1}
	for found.Runs+1 < tooLarge {
		size := (found.Runs + tooLarge) / 2
		if i := slices.IndexFunc(guesses, func(g int) bool { return found.Runs < g && g < tooLarge }); i >= 0 {
			size = guesses[i]
		}
		switch err := s.runGroup(kernel, size); {
		case err == nil:
			found.Runs = size
		case size == 1 || !meansTooLarge(err):
			return err
		default:
			tooLarge, found.Refusal = size, err.Error()
		}
	}
	found.Runs = s.groupShape(found.Runs).items()
	s.observer.Measured(found)
	return nil
}

func meansTooLarge(err error) bool {
	_, wrong := errors.AsType[mismatch](err)
	return wrong || slices.Contains([]cl.Status{cl.InvalidWorkGroupSize, cl.InvalidWorkItemSize, cl.OutOfResources}, cl.StatusOf(err))
}

type groupShape struct{ columns, rows int }

func (g groupShape) items() int { return g.columns * g.rows }

// groupShape is the largest group of at most size that the first two dimensions allow.
func (s *session) groupShape(size int) groupShape {
	limits := s.device.Numbers("CL_DEVICE_MAX_WORK_ITEM_SIZES")
	if len(limits) < 2 || uint64(size) <= limits[0] || min(limits[0], limits[1]) == 0 {
		return groupShape{size, 1}
	}
	best := groupShape{int(limits[0]), 1}
	for rows := 2; uint64(rows) <= min(limits[1], uint64(size)); rows++ {
		if shape := (groupShape{min(size/rows, int(limits[0])), rows}); shape.items() > best.items() {
			best = shape
		}
	}
	return best
}

func (s *session) runGroup(kernel cl.Kernel, size int) error {
	shape := s.groupShape(size)
	want := uints(slices.Repeat([]int64{int64(shape.items())}, shape.items())...)
	out, err := s.bind(kernel, 0, argument{passing: inBuffer, data: make([]byte, len(want.want))})
	if err != nil {
		return err
	}
	sizes := []int{shape.columns, shape.rows}
	if err := kernel.Run(cl.Range{Global: sizes, Local: sizes}); err != nil {
		return err
	}
	return want.heldBy(out)
}
