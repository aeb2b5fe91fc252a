package checks

import (
	"slices"

	"cldoctor/probe/cl"
)

// Causes lists the rules that show up as an error code, the usual ones first.
func Causes(rules []*Rule, status cl.Status) []*Rule {
	var usual, others []*Rule
	for _, rule := range rules {
		if !slices.Contains(rule.Codes, status) {
			continue
		}
		if rule.Usual {
			usual = append(usual, rule)
		} else {
			others = append(others, rule)
		}
	}
	return append(usual, others...)
}

// Meaning says what an error code usually means in practice, or is "".
func Meaning(status cl.Status) string { return meanings[status] }

var meanings = map[cl.Status]string{
	0: "The call succeeded. A kernel can still fail later: read its event's status.",
	-1: "This platform has no device of the type asked for. " +
		"That is normal for an empty platform beside a working one.",
	-2: "The device is held by another process, or is in an exclusive or prohibited compute mode.",
	-3: "The device has no compiler, and takes only binaries that were built for it.",
	-4: "The device has no room for a buffer. Drivers allocate at first use, so it shows at a launch or a write.",
	-5: "At a launch, the kernel needs too many registers or too much local memory. " +
		"At a read or a wait, an earlier kernel left its buffers or was stopped.",
	-6: "It rarely means memory. " +
		"Drivers also return it when they cannot open their hardware, and Xilinx's when it refuses an xclbin.",
	-7:  "The queue was created without CL_QUEUE_PROFILING_ENABLE, or the command has not finished.",
	-8:  "The source and the target of a copy overlap.",
	-9:  "The two images of a copy have different formats.",
	-10: "The device does not offer this image format; clGetSupportedImageFormats lists those that it does.",
	-11: "The kernel's source did not compile. CL_PROGRAM_BUILD_LOG says why, and `cldoctor run` shows it.",
	-12: "The driver could not map the buffer into the program's memory.",
	-13: "A sub-buffer's offset must be a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN, which is in bits.",
	-14: "An earlier command failed, usually a kernel that left its buffers. " +
		"The call that returns this is not at fault.",
	-15: "The source did not compile; CL_PROGRAM_BUILD_LOG says why.",
	-16: "The device has no linker.",
	-17: "Linking failed, usually for a function that is declared and not defined.",
	-18: "The device cannot be divided that way.",
	-19: "Argument information needs a build from source with -cl-kernel-arg-info.",
	-30: "An argument is out of range: a NULL pointer, an unknown query, or an offset and size beyond the buffer.",
	-31: "The device type is not one that OpenCL defines.",
	-32: "The platform handle is NULL or stale, often because clGetPlatformIDs failed unnoticed.",
	-33: "The device handle is NULL, or is not one of this context's devices.",
	-34: "The context is NULL because creating it failed, or objects of two contexts are mixed.",
	-35: "The device does not offer these queue properties, such as out-of-order execution.",
	-36: "The queue is NULL or released. On NVIDIA it also follows a kernel that left its buffers.",
	-37: "A host pointer needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and those flags need a host pointer.",
	-38: "The buffer is NULL or released. clSetKernelArg takes the address of a cl_mem, not the cl_mem.",
	-39: "The image's channel order and type do not go together.",
	-40: "The image is larger than the device's CL_DEVICE_IMAGE2D_MAX or IMAGE3D_MAX limits.",
	-41: "The sampler is NULL or released.",
	-42: "The binary is damaged, or was made for another device or driver version. Clear the program's kernel cache.",
	-43: "The compiler does not know one of the build options.",
	-44: "The program is NULL because creating it failed. Old Xilinx runtimes return it for a refused xclbin.",
	-45: "The program has not been built for this device: an earlier clBuildProgram failed or is missing.",
	-46: "The program has no kernel of that name; `cldoctor build` lists those that it has.",
	-47: "The kernel's parameters differ between the program's devices.",
	-48: "The kernel is NULL because creating it failed, or is released.",
	-49: "The kernel has fewer arguments than that index; they count from 0.",
	-50: "The argument's value is wrong for its kind: NULL for a value, or not NULL for __local memory.",
	-51: "The size is not that of the argument's type. A buffer takes sizeof(cl_mem).",
	-52: "Not all of the kernel's arguments have been set.",
	-53: "The number of dimensions must be 1, 2 or 3.",
	-54: "The local size does not divide the global size, is above the device's or the kernel's limit, " +
		"or is not the required one.",
	-55:   "One dimension of the local size is above CL_DEVICE_MAX_WORK_ITEM_SIZES.",
	-56:   "The global offset is too large, or the device has only OpenCL 1.0.",
	-57:   "The wait list and its length disagree, or an event in it is NULL.",
	-58:   "The event is NULL or released.",
	-59:   "The device cannot do this at all, such as images or source builds, or the object is in the wrong state.",
	-60:   "The OpenGL object is not valid, or has no storage yet.",
	-61:   "The buffer's size is 0, or above CL_DEVICE_MAX_MEM_ALLOC_SIZE.",
	-62:   "The mipmap level is not one that the texture or the driver has.",
	-63:   "The global size is NULL, 0 on a device before OpenCL 2.1, or too large.",
	-64:   "A property is unknown or repeated, or the list does not end in 0.",
	-65:   "The image's type, sizes or pitches do not go together.",
	-66:   "The compiler does not know one of the options.",
	-67:   "The linker does not know one of the options.",
	-68:   "The device has too few compute units for that partition.",
	-69:   "The pipe's packet size or count is 0 or too large.",
	-70:   "The argument is not a device-side queue.",
	-71:   "The SPIR-V module has no specialization constant with that ID.",
	-72:   "The argument is larger than the limit that the kernel declares for it.",
	-1000: "The OpenGL context is not current, or belongs to another GPU.",
	-1001: "The loader got no driver to work. It never says why; `cldoctor check` does.",
	-9999: "NVIDIA's driver returns it after a kernel read or wrote outside a buffer, and for some faults of its own.",
}
