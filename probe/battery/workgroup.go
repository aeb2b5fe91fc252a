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

// grid is a launch of several groups. Pieces that share one share a kernel.
func grid(device cl.Properties, dimensions int) cl.Range {
	local := []int{smallGroup(device, 0), smallGroup(device, 1), smallGroup(device, 2)}
	if device.Number("CL_DEVICE_MAX_WORK_GROUP_SIZE") < 8 {
		local[1], local[2] = 1, 1
	}
	return cl.Range{Global: []int{imageSide, imageSide, 2 * local[2]}[:dimensions], Local: local[:dimensions]}
}

func workGroupCases(device cl.Properties) []Case {
	shifted, free := grid(device, 2), grid(device, 1)
	shifted.Offset, free.Local = []int{5, 9}, nil
	in := func(shape cl.Range) func() piece { return func() piece { return where(shape) } }
	return []Case{
		kernel("workgroup.1d", in(grid(device, 1))),
		kernel("workgroup.2d", in(grid(device, 2))),
		kernel("workgroup.3d", in(grid(device, 3))).needs(device.Number("CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS") >= 3, "third dimension"),
		kernel("workgroup.offset", in(shifted)).needs(hasOpenCL11(device), "global offsets"),
		kernel("workgroup.null-local", in(free)),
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
	last := len(shape.Global) - 1
	return piece{
		file: "where.cl", fields: fields{Number: len(shape.Offset), Dimensions: series(last+1, func(i int) int { return last - i })}, shape: shape,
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
