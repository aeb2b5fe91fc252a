package cl

import (
	"runtime"
	"unsafe"
)

// Program is a program for its context's one device.
type Program struct {
	context *Context
	handle  uintptr
}

// NewProgram creates a program from source.
func (c *Context) NewProgram(source string) (Program, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	text := cString(source)
	pinner.Pin(text)
	handle, err := c.own(createProgramWithSource, releaseProgram, c.handle, 1, uintptr(unsafe.Pointer(&text)), 0)
	return Program{c, handle}, err
}

// LoadProgram creates a program from a binary. On an FPGA this programs the card.
func (c *Context) LoadProgram(binary []byte) (Program, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	start, size := unsafe.SliceData(binary), len(binary)
	pinner.Pin(start)
	handle, err := c.own(createProgramWithBinary, releaseProgram, c.handle, 1,
		uintptr(unsafe.Pointer(&c.device)), uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&start)), 0)
	return Program{c, handle}, err
}

// Build compiles and links the program.
func (p Program) Build(options string) error {
	c := p.context
	return c.call(buildProgram, p.handle, 1, uintptr(unsafe.Pointer(&c.device)), uintptr(unsafe.Pointer(cString(options))), 0, 0)
}

// Log is the compiler's output, or "" if the driver does not give it.
func (p Program) Log() string {
	const buildLog = 0x1183
	log, _ := p.context.info(getProgramBuildInfo, "CL_PROGRAM_BUILD_LOG", 0, p.handle, p.context.device, buildLog)
	return text(log)
}

// Kernel is one kernel of a built program.
type Kernel struct {
	context *Context
	handle  uintptr
}

// Kernel creates the named kernel.
func (p Program) Kernel(name string) (Kernel, error) {
	handle, err := p.context.own(createKernel, releaseKernel, p.handle, uintptr(unsafe.Pointer(cString(name))))
	return Kernel{p.context, handle}, err
}

// Kernels creates every kernel of the program.
func (p Program) Kernels() ([]Kernel, error) {
	c := p.context
	function, err := c.prepare(createKernelsInProgram, "")
	if err != nil {
		return nil, err
	}
	handles, err := listHandles(createKernelsInProgram.name, function, 0, p.handle)
	kernels := make([]Kernel, len(handles))
	for i, handle := range handles {
		kernels[i] = Kernel{c, handle}
		c.owned = append(c.owned, object{releaseKernel, handle})
	}
	return kernels, err
}

// Name is the kernel's function name.
func (k Kernel) Name() (string, error) {
	const functionName = 0x1190
	name, err := k.context.info(getKernelInfo, "CL_KERNEL_FUNCTION_NAME", 0, k.handle, functionName)
	return text(name), err
}

// WorkGroupSize is the largest group that the driver says this kernel can have.
func (k Kernel) WorkGroupSize() (uint64, error) {
	return k.figure("CL_KERNEL_WORK_GROUP_SIZE", 0x11B0, WordSize)
}

// LocalMemory is the bytes of local memory that the kernel uses.
func (k Kernel) LocalMemory() (uint64, error) {
	return k.figure("CL_KERNEL_LOCAL_MEM_SIZE", 0x11B2, 8)
}

// PreferredMultiple is what a group's size should be a multiple of (OpenCL 1.1).
func (k Kernel) PreferredMultiple() (uint64, error) {
	return k.figure("CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", 0x11B3, WordSize)
}

func (k Kernel) figure(name string, code uintptr, size int) (uint64, error) {
	value, err := k.context.info(getKernelWorkGroupInfo, name, uintptr(size), k.handle, k.context.device, code)
	return unsigned(value), err
}

// SetValue passes bytes by value.
func (k Kernel) SetValue(index int, value []byte) error {
	return k.context.call(setKernelArg, k.handle, uintptr(index), uintptr(len(value)), uintptr(unsafe.Pointer(&value[0])))
}

// SetMemory passes a buffer or an image.
func (k Kernel) SetMemory(index int, m Memory) error {
	return k.context.call(setKernelArg, k.handle, uintptr(index), uintptr(WordSize), uintptr(unsafe.Pointer(&m.handle)))
}

// SetLocal passes size bytes of local memory.
func (k Kernel) SetLocal(index, size int) error {
	return k.context.call(setKernelArg, k.handle, uintptr(index), uintptr(size), 0)
}

// Range is the shape of a launch. Offset and Local may be nil.
type Range struct {
	Offset, Global, Local []int
}

// Run launches the kernel and waits for it.
func (k Kernel) Run(r Range) error {
	return k.context.run(enqueueNDRangeKernel, k.handle, uintptr(len(r.Global)),
		uintptr(unsafe.Pointer(unsafe.SliceData(r.Offset))),
		uintptr(unsafe.Pointer(unsafe.SliceData(r.Global))),
		uintptr(unsafe.Pointer(unsafe.SliceData(r.Local))))
}
