package battery

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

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

// grid is a launch of several small groups. Pieces that share one share a kernel.
func grid(device cl.Properties, dimensions int) cl.Range {
	local := []int{2, 2, 2}[:dimensions]
	for d, most := range device.Numbers("CL_DEVICE_MAX_WORK_ITEM_SIZES") {
		if d < dimensions && most < 2 {
			local[d] = 1
		}
	}
	shape := cl.Range{Global: []int{imageSide, imageSide, imageSide}[:dimensions], Local: local}
	return within(shape, device.Number("CL_DEVICE_MAX_WORK_GROUP_SIZE"))
}

// within flattens a shape's groups, last dimension first, until they have at most limit work-items.
func within(shape cl.Range, limit uint64) cl.Range {
	shape.Local = slices.Clone(shape.Local)
	for d := len(shape.Local) - 1; d >= 0 && uint64(product(shape.Local)) > limit; d-- {
		shape.Local[d] = 1
	}
	return shape
}

func product(sizes []int) int {
	items := 1
	for _, size := range sizes {
		items *= size
	}
	return items
}

// grouped is a case whose right answer depends on its groups, which may have to shrink once it is compiled.
func grouped(name string, shape cl.Range, build func(cl.Range) piece) Case {
	return kernel(name, func() piece {
		p := build(shape)
		p.reshape = build
		return p
	})
}

func workGroupCases(device cl.Properties) []Case {
	shifted, free := grid(device, 2), grid(device, 1)
	shifted.Offset, free.Local = []int{5, 9}, nil
	has3D := device.Number("CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS") >= 3
	return []Case{
		grouped("workgroup.1d", grid(device, 1), where),
		grouped("workgroup.2d", grid(device, 2), where),
		grouped("workgroup.3d", grid(device, 3), where).needs(has3D, "third dimension"),
		grouped("workgroup.offset", shifted, where).needs(hasOpenCL11(device), "global offsets"),
		grouped("workgroup.null-local", free, where),
		{Name: Limit, Probe: Limit},
	}
}

// where has each work-item record its global, local and group ID, with one byte for each dimension.
func where(shape cl.Range) piece {
	var want []int64
	for item := range product(shape.Global) {
		var globalID, localID, groupID int
		for d, size := range shape.Global {
			position := item % size
			item /= size
			globalID |= position << (8 * d)
			if shape.Offset != nil {
				globalID += shape.Offset[d] << (8 * d)
			}
			if shape.Local != nil {
				localID |= (position % shape.Local[d]) << (8 * d)
				groupID |= (position / shape.Local[d]) << (8 * d)
			}
		}
		want = append(want, int64(globalID), int64(localID), int64(groupID))
	}
	expect := uints(want...)
	// Where the driver chooses the groups, only the global ID is known.
	expect.undefined = func(i int) bool { return shape.Local == nil && i%3 != 0 }
	return piece{
		file: "where.cl", fields: fields{Steps: stepsOf(shape)}, shape: shape,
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
		err := s.runGroup(kernel, size)
		switch {
		case err == nil:
			found.Runs = size
		case size == 1 || !meansTooLarge(err):
			return err
		default:
			tooLarge, found.Refusal = size, err.Error()
		}
	}
	if found.Runs < min(found.DeviceClaims, found.KernelClaims) {
		if err := s.confirmLimit(kernel, found); err != nil {
			return err
		}
	}
	found.Runs = s.groupShape(found.Runs).items()
	s.observer.Measured(found)
	return nil
}

// confirmLimit makes sure that it is the size that fails, and not some launches of any size.
func (s *session) confirmLimit(kernel cl.Kernel, found WorkGroup) error {
	const rounds = 3
	for range rounds {
		if err := s.runGroup(kernel, found.Runs); err != nil {
			return err
		}
	}
	for range rounds {
		if s.runGroup(kernel, found.Runs+1) == nil {
			return mismatch(fmt.Sprintf("a group of %d failed, and then ran: %s", found.Runs+1, found.Refusal))
		}
	}
	return nil
}

func meansTooLarge(err error) bool {
	refusals := []cl.Status{cl.InvalidWorkGroupSize, cl.InvalidWorkItemSize, cl.OutOfResources}
	return isMismatch(err) || slices.Contains(refusals, cl.StatusOf(err))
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
	want.want = s.inDeviceOrder(uintType, want.want)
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

// stepsOf gives the lines of where.cl for each dimension, the last one first.
func stepsOf(shape cl.Range) string {
	const step = `    item = item * get_global_size(#) + get_global_id(#)%s;
    global_id = global_id << 8 | get_global_id(#);
    local_id = local_id << 8 | get_local_id(#);
    group_id = group_id << 8 | get_group_id(#);`
	offset := ""
	if len(shape.Offset) > 0 {
		offset = " - get_global_offset(#)"
	}
	var steps []string
	for d := range slices.Backward(shape.Global) {
		steps = append(steps, strings.ReplaceAll(fmt.Sprintf(step, offset), "#", strconv.Itoa(d)))
	}
	return strings.Join(steps, "\n")
}
