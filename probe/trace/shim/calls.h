/* The functions that a loader exports: all of OpenCL 3.0, and sharing with OpenGL.
 * calls.c explains the columns and includes this more than once.
 *
 * A bit field or a cl_ulong must be cl_flags: 32-bit Arm passes it in a pair of registers. */

#define ANSWER cl_uint what, size_t size, void *value, size_t *needed
#define ASKED what, size, value, needed
#define EVENTS cl_uint n, const cl_event *after, cl_event *event
#define THEN n, after, event

#define INFO(name, type) STATUS(name, (type object, ANSWER), (object, ASKED), answered(size, value), )
#define RETAIN(name, type) STATUS(name, (type object), (object), , )
#define RELEASE(name, type) STATUS(name, (type object), (object), , )
#define CALLBACK(name, type) STATUS(name, (type object, void *notify, void *data), (object, notify, data), , )
#define SHARE(name) STATUS(name, (cl_queue queue, cl_uint count, const cl_mem *memory, EVENTS), (queue, count, memory, THEN), , )

/* Platforms and devices */

STATUS(clGetPlatformIDs, (cl_uint room, cl_platform *platforms, cl_uint *count), (room, platforms, count),
       if (count && *count == 0) FAIL(clGetPlatformIDs, PLATFORM_NOT_FOUND, ), )
STATUS(clGetPlatformInfo, (cl_platform platform, ANSWER), (platform, ASKED),
       asked_platform(platform, what, status, size, value, needed), put_number("what", what))
STATUS(clGetDeviceIDs, (cl_platform platform, cl_flags type, cl_uint room, cl_device *devices, cl_uint *count),
       (platform, type, room, devices, count), searched(platform, type, status), searched(platform, type, status); put_number("device_type", type))
STATUS(clGetDeviceInfo, (cl_device device, ANSWER), (device, ASKED), asked_device(device, what, status, size, value, needed),
       asked_device(device, what, status, size, value, needed); put_number("what", what))
#define SUB_DEVICES(name) \
	STATUS(name, (cl_device device, const void *properties, cl_uint room, cl_device *devices, cl_uint *count), (device, properties, room, devices, count), , )
SUB_DEVICES(clCreateSubDevices)
RETAIN(clRetainDevice, cl_device)
RELEASE(clReleaseDevice, cl_device)
STATUS(clGetDeviceAndHostTimer, (cl_device device, void *device_time, void *host_time), (device, device_time, host_time), , )
STATUS(clGetHostTimer, (cl_device device, void *host_time), (device, host_time), , )
STATUS(clUnloadPlatformCompiler, (cl_platform platform), (platform), , )
STATUS(clUnloadCompiler, (void), (), , )
VALUE(void *, clGetExtensionFunctionAddress, (const char *name), (name), result = wrap_extension(name, result))
VALUE(void *, clGetExtensionFunctionAddressForPlatform, (cl_platform platform, const char *name), (platform, name), result = wrap_extension(name, result))

/* Contexts and queues */

OBJECT(cl_context, clCreateContext, (const void *properties, cl_uint count, const cl_device *devices, void *notify, void *data),
       (properties, count, devices, notify, data), opened(devices[0]), if (count && devices) put_device(devices[0]))
OBJECT(cl_context, clCreateContextFromType, (const void *properties, cl_flags type, void *notify, void *data), (properties, type, notify, data),
       searched(NULL, type, status); opened(context_device(result)), searched(NULL, type, status); put_number("device_type", type))
RETAIN(clRetainContext, cl_context)
RELEASE(clReleaseContext, cl_context)
INFO(clGetContextInfo, cl_context)
CALLBACK(clSetContextDestructorCallback, cl_context)

OBJECT(cl_queue, clCreateCommandQueue, (cl_context context, cl_device device, cl_flags flags), (context, device, flags), opened(device), put_device(device))
#define QUEUE(name) \
	OBJECT(cl_queue, name, (cl_context context, cl_device device, const void *properties), (context, device, properties), opened(device), put_device(device))
QUEUE(clCreateCommandQueueWithProperties)
RETAIN(clRetainCommandQueue, cl_queue)
RELEASE(clReleaseCommandQueue, cl_queue)
INFO(clGetCommandQueueInfo, cl_queue)
STATUS(clSetCommandQueueProperty, (cl_queue queue, cl_flags flags, cl_uint enable, cl_flags *old), (queue, flags, enable, old), , )
STATUS(clSetDefaultDeviceCommandQueue, (cl_context context, cl_device device, cl_queue queue), (context, device, queue), , )
STATUS(clFlush, (cl_queue queue), (queue), , )
STATUS(clFinish, (cl_queue queue), (queue), waited(1), )

/* Memory and samplers */

OBJECT(cl_mem, clCreateBuffer, (cl_context context, cl_flags flags, size_t size, void *host), (context, flags, size, host),
       allocated(result, size, host), put_buffer(context, size))
#define BUFFER(name) \
	OBJECT(cl_mem, name, (cl_context context, const void *properties, cl_flags flags, size_t size, void *host), \
	       (context, properties, flags, size, host), allocated(result, size, host), put_buffer(context, size))
BUFFER(clCreateBufferWithProperties)
OBJECT(cl_mem, clCreateSubBuffer, (cl_mem buffer, cl_flags flags, cl_uint type, const void *region), (buffer, flags, type, region), , )
OBJECT(cl_mem, clCreateImage, (cl_context context, cl_flags flags, const void *format, const void *shape, void *host),
       (context, flags, format, shape, host), allocated_image(result), put_described_image(context, flags, format, shape))
OBJECT(cl_mem, clCreateImageWithProperties, (cl_context context, const void *properties, cl_flags flags, const void *format, const void *shape, void *host),
       (context, properties, flags, format, shape, host), allocated_image(result), put_described_image(context, flags, format, shape))
OBJECT(cl_mem, clCreateImage2D, (cl_context context, cl_flags flags, const void *format, size_t width, size_t height, size_t pitch, void *host),
       (context, flags, format, width, height, pitch, host), allocated_image(result), put_image(context, flags, format, 0x10F1, width, height, 0))
OBJECT(cl_mem, clCreateImage3D,
       (cl_context context, cl_flags flags, const void *format, size_t width, size_t height, size_t depth, size_t row, size_t slice, void *host),
       (context, flags, format, width, height, depth, row, slice, host), allocated_image(result),
       put_image(context, flags, format, 0x10F2, width, height, depth))
OBJECT(cl_mem, clCreatePipe, (cl_context context, cl_flags flags, cl_uint packet_size, cl_uint packets, const void *properties),
       (context, flags, packet_size, packets, properties), , )
RETAIN(clRetainMemObject, cl_mem)
RELEASE(clReleaseMemObject, cl_mem)
INFO(clGetMemObjectInfo, cl_mem)
INFO(clGetImageInfo, cl_mem)
INFO(clGetPipeInfo, cl_mem)
CALLBACK(clSetMemObjectDestructorCallback, cl_mem)
STATUS(clGetSupportedImageFormats, (cl_context context, cl_flags flags, cl_uint type, cl_uint room, void *formats, cl_uint *count),
       (context, flags, type, room, formats, count), , )

/* It has no status, so its failure is recorded with none. */
#define SVM_ALLOC(name) \
	VALUE(void *, name, (cl_context context, cl_flags flags, size_t size, cl_uint alignment), (context, flags, size, alignment), \
	      if (result) went_on(); else FAIL(name, 0, put_buffer(context, size)))
#define SVM_FREE(name) VOID(name, (cl_context context, void *pointer), (context, pointer), )
SVM_ALLOC(clSVMAlloc)
SVM_FREE(clSVMFree)

OBJECT(cl_sampler, clCreateSampler, (cl_context context, cl_uint normalized, cl_uint addressing, cl_uint filter), (context, normalized, addressing, filter), , )
OBJECT(cl_sampler, clCreateSamplerWithProperties, (cl_context context, const void *properties), (context, properties), , )
RETAIN(clRetainSampler, cl_sampler)
RELEASE(clReleaseSampler, cl_sampler)
INFO(clGetSamplerInfo, cl_sampler)

/* Programs */

OBJECT(cl_program, clCreateProgramWithSource, (cl_context context, cl_uint count, const char **texts, const size_t *sizes), (context, count, texts, sizes), , )
#define FROM_IL(name) OBJECT(cl_program, name, (cl_context context, const void *il, size_t size), (context, il, size), , put_module(context, il, size))
FROM_IL(clCreateProgramWithIL)
OBJECT(cl_program, clCreateProgramWithBinary,
       (cl_context context, cl_uint count, const cl_device *devices, const size_t *sizes, const char **binaries, cl_int *each),
       (context, count, devices, sizes, FIRST(loading(count, sizes, binaries), binaries), each), , put_load(count, devices, sizes, binaries))
OBJECT(cl_program, clCreateProgramWithBuiltInKernels, (cl_context context, cl_uint count, const cl_device *devices, const char *names),
       (context, count, devices, names), , )
STATUS(clBuildProgram, (cl_program program, cl_uint count, const cl_device *devices, const char *options, void *notify, void *data),
       (program, count, devices, options, notify, data), went_on(), put_build(program, count, devices, options))
STATUS(clCompileProgram,
       (cl_program program, cl_uint count, const cl_device *devices, const char *options, cl_uint n, const cl_program *headers, const char **names,
        void *notify, void *data),
       (program, count, devices, options, n, headers, names, notify, data), went_on(), put_build(program, count, devices, options))
OBJECT(cl_program, clLinkProgram,
       (cl_context context, cl_uint count, const cl_device *devices, const char *options, cl_uint n, const cl_program *programs, void *notify, void *data),
       (context, count, devices, options, n, programs, notify, data), , put_build(result, count, devices, options))
RETAIN(clRetainProgram, cl_program)
RELEASE(clReleaseProgram, cl_program)
INFO(clGetProgramInfo, cl_program)
STATUS(clGetProgramBuildInfo, (cl_program program, cl_device device, ANSWER), (program, device, ASKED), , )
CALLBACK(clSetProgramReleaseCallback, cl_program)
STATUS(clSetProgramSpecializationConstant, (cl_program program, cl_uint id, size_t size, const void *value), (program, id, size, value), , )

/* Kernels */

OBJECT(cl_kernel, clCreateKernel, (cl_program program, const char *name), (program, name), remember(result),
       put_text("kernel", name); if (status == -46) put_kernel_names(program))
OBJECT(cl_kernel, clCloneKernel, (cl_kernel kernel), (kernel), forget(result), )
STATUS(clCreateKernelsInProgram, (cl_program program, cl_uint room, cl_kernel *all, cl_uint *count), (program, room, all, count),
       went_on(); remember_all(all, room, count), )
RETAIN(clRetainKernel, cl_kernel)
RELEASE(clReleaseKernel, cl_kernel)
STATUS(clSetKernelArg, (cl_kernel kernel, cl_uint index, size_t size, const void *value), (kernel, index, size, FIRST(setting(kernel, index, size, value), value)),
       mark_set(kernel, index), put_argument(kernel, index, size))
#define POINTER_ARGUMENT(name) \
	STATUS(name, (cl_kernel kernel, cl_uint index, const void *pointer), (kernel, index, pointer), \
	       mark_set(kernel, index); setting(kernel, index, 0, NULL), put_argument(kernel, index, sizeof pointer))
#define EXEC_INFO(name) STATUS(name, (cl_kernel kernel, cl_uint what, size_t size, const void *value), (kernel, what, size, value), , )
#define SUB_GROUP_INFO(name) \
	STATUS(name, (cl_kernel kernel, cl_device device, cl_uint what, size_t input_size, const void *input, size_t size, void *value, size_t *needed), \
	       (kernel, device, what, input_size, input, size, value, needed), , )
POINTER_ARGUMENT(clSetKernelArgSVMPointer)
EXEC_INFO(clSetKernelExecInfo)
INFO(clGetKernelInfo, cl_kernel)
STATUS(clGetKernelArgInfo, (cl_kernel kernel, cl_uint index, ANSWER), (kernel, index, ASKED), , )
STATUS(clGetKernelWorkGroupInfo, (cl_kernel kernel, cl_device device, ANSWER), (kernel, device, ASKED), , )
SUB_GROUP_INFO(clGetKernelSubGroupInfo)

LAUNCH(clEnqueueNDRangeKernel, (cl_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local, EVENTS),
       (queue, kernel, dimensions, offset, global, FIRST(launching(queue, kernel, dimensions, offset, global, local), local), THEN),
       launched(queue, kernel), put_launch(queue, kernel, dimensions, global, local))
LAUNCH(clEnqueueTask, (cl_queue queue, cl_kernel kernel, EVENTS), (queue, kernel, FIRST(launching(queue, kernel, 1, NULL, NULL, NULL), n), after, event),
       launched(queue, kernel), put_launch(queue, kernel, 1, NULL, NULL))
STATUS(clEnqueueNativeKernel, (cl_queue queue, void *function, void *block, size_t size, cl_uint count, const cl_mem *memory, const void **places, EVENTS),
       (queue, function, block, size, count, memory, places, THEN), launched(queue, NULL), )

/* Events */

OBJECT(cl_event, clCreateUserEvent, (cl_context context), (context), has_user_events = 1, )
RETAIN(clRetainEvent, cl_event)
RELEASE(clReleaseEvent, cl_event)
STATUS(clGetEventInfo, (cl_event event, ANSWER), (event, ASKED),
       if (what == 0x11D3 && value && *(cl_int *)value < 0) FAIL(clGetEventInfo, *(cl_int *)value, put_number("event", 1)); answered(size, value), )
STATUS(clGetEventProfilingInfo, (cl_event event, ANSWER), (event, ASKED), , put_profiling(event, status))
STATUS(clSetUserEventStatus, (cl_event event, cl_int outcome), (event, outcome), , )
STATUS(clSetEventCallback, (cl_event event, cl_int when, void *notify, void *data), (event, when, notify, FIRST(lent(EVENT, event), data)), , )
STATUS(clWaitForEvents, (cl_uint n, const cl_event *after), (n, after), , )
STATUS(clEnqueueWaitForEvents, (cl_queue queue, cl_uint n, const cl_event *after), (queue, n, after), , )
STATUS(clEnqueueMarker, (cl_queue queue, cl_event *event), (queue, event), , )
STATUS(clEnqueueMarkerWithWaitList, (cl_queue queue, EVENTS), (queue, THEN), , )
STATUS(clEnqueueBarrier, (cl_queue queue), (queue), , )
STATUS(clEnqueueBarrierWithWaitList, (cl_queue queue, EVENTS), (queue, THEN), , )

/* Transfers */

STATUS(clEnqueueReadBuffer, (cl_queue queue, cl_mem buffer, cl_uint blocking, size_t offset, size_t size, void *to, EVENTS),
       (queue, buffer, blocking, offset, size, to, THEN), transferred(); waited(blocking), )
STATUS(clEnqueueWriteBuffer, (cl_queue queue, cl_mem buffer, cl_uint blocking, size_t offset, size_t size, const void *from, EVENTS),
       (queue, buffer, blocking, offset, FIRST(wrote(buffer, offset + size), size), from, THEN), transferred(), )
STATUS(clEnqueueCopyBuffer, (cl_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size, EVENTS),
       (queue, from, to, from_offset, to_offset, size, THEN), , )
STATUS(clEnqueueFillBuffer, (cl_queue queue, cl_mem buffer, const void *pattern, size_t length, size_t offset, size_t size, EVENTS),
       (queue, buffer, pattern, length, offset, size, THEN), , )
#define RECTANGLE(name) \
	STATUS(name, \
	       (cl_queue queue, cl_mem buffer, cl_uint blocking, const size_t *origin, const size_t *host_origin, const size_t *region, \
	        size_t row, size_t slice, size_t host_row, size_t host_slice, void *host, EVENTS), \
	       (queue, buffer, blocking, origin, host_origin, region, row, slice, host_row, host_slice, host, THEN), , )
RECTANGLE(clEnqueueReadBufferRect)
RECTANGLE(clEnqueueWriteBufferRect)
STATUS(clEnqueueCopyBufferRect,
       (cl_queue queue, cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin, const size_t *region,
        size_t from_row, size_t from_slice, size_t to_row, size_t to_slice, EVENTS),
       (queue, from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice, THEN), , )
#define IMAGE(name) \
	STATUS(name, (cl_queue queue, cl_mem image, cl_uint blocking, const size_t *origin, const size_t *region, size_t row, size_t slice, void *host, EVENTS), \
	       (queue, image, blocking, origin, region, row, slice, host, THEN), , )
IMAGE(clEnqueueReadImage)
IMAGE(clEnqueueWriteImage)
STATUS(clEnqueueFillImage, (cl_queue queue, cl_mem image, const void *colour, const size_t *origin, const size_t *region, EVENTS),
       (queue, image, colour, origin, region, THEN), , )
STATUS(clEnqueueCopyImage, (cl_queue queue, cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin, const size_t *region, EVENTS),
       (queue, from, to, from_origin, to_origin, region, THEN), , )
STATUS(clEnqueueCopyImageToBuffer, (cl_queue queue, cl_mem image, cl_mem buffer, const size_t *origin, const size_t *region, size_t offset, EVENTS),
       (queue, image, buffer, origin, region, offset, THEN), , )
STATUS(clEnqueueCopyBufferToImage, (cl_queue queue, cl_mem buffer, cl_mem image, size_t offset, const size_t *origin, const size_t *region, EVENTS),
       (queue, buffer, image, offset, origin, region, THEN), , )
OBJECT(void *, clEnqueueMapBuffer, (cl_queue queue, cl_mem buffer, cl_uint blocking, cl_flags flags, size_t offset, size_t size, EVENTS),
       (queue, buffer, blocking, flags, offset, size, THEN), waited(blocking), )
OBJECT(void *, clEnqueueMapImage,
       (cl_queue queue, cl_mem image, cl_uint blocking, cl_flags flags, const size_t *origin, const size_t *region, size_t *row, size_t *slice, EVENTS),
       (queue, image, blocking, flags, origin, region, row, slice, THEN), waited(blocking), )
STATUS(clEnqueueUnmapMemObject, (cl_queue queue, cl_mem memory, void *mapped, EVENTS), (queue, memory, mapped, THEN), , )
#define MIGRATE(name) \
	STATUS(name, (cl_queue queue, cl_uint count, const cl_mem *memory, cl_flags flags, EVENTS), (queue, count, memory, flags, THEN), , )
MIGRATE(clEnqueueMigrateMemObjects)

/* Shared virtual memory */

#define SVM_RELEASE(name) \
	STATUS(name, (cl_queue queue, cl_uint count, void **pointers, void *function, void *data, EVENTS), (queue, count, pointers, function, data, THEN), , )
#define SVM_COPY(name) \
	STATUS(name, (cl_queue queue, cl_uint blocking, void *to, const void *from, size_t size, EVENTS), (queue, blocking, to, from, size, THEN), , )
#define SVM_FILL(name) \
	STATUS(name, (cl_queue queue, void *pointer, const void *pattern, size_t length, size_t size, EVENTS), (queue, pointer, pattern, length, size, THEN), , )
#define SVM_MAP(name) \
	STATUS(name, (cl_queue queue, cl_uint blocking, cl_flags flags, void *pointer, size_t size, EVENTS), (queue, blocking, flags, pointer, size, THEN), \
	       waited(blocking), )
#define SVM_UNMAP(name) STATUS(name, (cl_queue queue, void *pointer, EVENTS), (queue, pointer, THEN), , )
SVM_RELEASE(clEnqueueSVMFree)
SVM_COPY(clEnqueueSVMMemcpy)
SVM_FILL(clEnqueueSVMMemFill)
SVM_MAP(clEnqueueSVMMap)
SVM_UNMAP(clEnqueueSVMUnmap)
STATUS(clEnqueueSVMMigrateMem, (cl_queue queue, cl_uint count, const void **pointers, const size_t *sizes, cl_flags flags, EVENTS),
       (queue, count, pointers, sizes, flags, THEN), , )

/* Sharing with OpenGL */

#define GL_OBJECT(name) OBJECT(cl_mem, name, (cl_context context, cl_flags flags, cl_uint object), (context, flags, object), , )
#define GL_TEXTURE(name) \
	OBJECT(cl_mem, name, (cl_context context, cl_flags flags, cl_uint target, cl_int level, cl_uint texture), (context, flags, target, level, texture), , )
GL_OBJECT(clCreateFromGLBuffer)
GL_OBJECT(clCreateFromGLRenderbuffer)
GL_TEXTURE(clCreateFromGLTexture)
GL_TEXTURE(clCreateFromGLTexture2D)
GL_TEXTURE(clCreateFromGLTexture3D)
STATUS(clGetGLObjectInfo, (cl_mem memory, cl_uint *type, cl_uint *object), (memory, type, object), , )
INFO(clGetGLTextureInfo, cl_mem)
SHARE(clEnqueueAcquireGLObjects)
SHARE(clEnqueueReleaseGLObjects)
