package cl

import (
	"cmp"
	"fmt"
)

// Program is a program for its context's one device.
type Program struct {
	context *Context
	handle  uintptr
}

// NewProgram creates a program from source.
func (c *Context) NewProgram(source string) (Program, error) {
	text := c.help(helperKeep, cString(source))
	handle, err := c.own(createProgramWithSource, releaseProgram, word(c.handle), word(1), words(text), null)
	return Program{c, handle}, err
}

// These are newer than OpenCL 1.0, and are called only for a device that offers SPIR-V.
var (
	extensionForPlatform = entry{"clGetExtensionFunctionAddressForPlatform", 107, 0}
	createProgramWithIL  = entry{"clCreateProgramWithIL", 138, 0}
)

// NewProgramFromIL creates a program from SPIR-V. Before OpenCL 2.1 that is an extension.
func (c *Context) NewProgramFromIL(il []byte, version Version) (Program, error) {
	const openCL21 = 21
	functions, create := c.api, createProgramWithIL
	if version < openCL21 {
		create = entry{name: create.name + "KHR"}
		address, err := c.invoke(extensionForPlatform, create.name, word(c.platform), cString(create.name))
		if err != nil {
			return Program{}, err
		}
		functions = &api{c.remote, func(entry) uintptr { return address }}
	}
	handle, err := functions.create(create, word(c.handle), in(il), word(len(il)))
	if err == nil {
		c.owned = append(c.owned, object{releaseProgram, handle})
	}
	return Program{c, handle}, err
}

// LoadProgram creates a program from the binary in a file. On an FPGA this programs the card.
func (c *Context) LoadProgram(path string) (Program, error) {
	size := outWord(0)
	start := c.help(helperMap, cString(path), size)
	if start == 0 {
		return Program{}, cmp.Or(c.Err(), fmt.Errorf("%s cannot be read", path))
	}
	handle, err := c.own(createProgramWithBinary, releaseProgram, word(c.handle), word(1), words(c.device),
		words(size.number()), words(start), null)
	return Program{c, handle}, err
}

// Enter changes the folder in which the compiler runs.
func (c *Context) Enter(folder string) error {
	if int32(c.help(helperEnter, cString(folder))) != 0 {
		return fmt.Errorf("%s cannot be entered", folder)
	}
	return c.Err()
}

// Build compiles and links the program.
func (p Program) Build(options string) error {
	return p.context.call(buildProgram, word(p.handle), word(1), words(p.context.device), cString(options), null, null)
}

// Log is the compiler's output, or "" if the driver does not give it.
func (p Program) Log() string {
	const buildLog = 0x1183
	c := p.context
	log, _ := c.info(getProgramBuildInfo, "CL_PROGRAM_BUILD_LOG", 0, word(p.handle), word(c.device), word(buildLog))
	return text(log)
}

// Kernel is one kernel of a built program.
type Kernel struct {
	context *Context
	handle  uintptr
}

// Kernel creates the named kernel.
func (p Program) Kernel(name string) (Kernel, error) {
	handle, err := p.context.own(createKernel, releaseKernel, word(p.handle), cString(name))
	return Kernel{p.context, handle}, err
}

// Kernels creates every kernel of the program.
func (p Program) Kernels() ([]Kernel, error) {
	c := p.context
	handles, err := c.list(createKernelsInProgram, word(p.handle))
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
	name, err := k.context.info(getKernelInfo, "CL_KERNEL_FUNCTION_NAME", 0, word(k.handle), word(functionName))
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
	c := k.context
	value, err := c.info(getKernelWorkGroupInfo, name, uintptr(size), word(k.handle), word(c.device), word(code))
	return unsigned(value), err
}

// SetValue passes bytes by value.
func (k Kernel) SetValue(index int, value []byte) error {
	return k.context.call(setKernelArg, word(k.handle), word(index), word(len(value)), in(value))
}

// SetMemory passes a buffer or an image.
func (k Kernel) SetMemory(index int, m Memory) error {
	return k.context.call(setKernelArg, word(k.handle), word(index), word(WordSize), words(m.handle))
}

// SetLocal passes size bytes of local memory.
func (k Kernel) SetLocal(index, size int) error {
	return k.context.call(setKernelArg, word(k.handle), word(index), word(size), null)
}

// Range is the shape of a launch. Offset and Local may be nil.
type Range struct {
	Offset, Global, Local []int
}

// Run launches the kernel and waits for it.
func (k Kernel) Run(r Range) error {
	return k.context.run(enqueueNDRangeKernel, word(k.handle), word(len(r.Global)),
		words(r.Offset...), words(r.Global...), words(r.Local...))
}
