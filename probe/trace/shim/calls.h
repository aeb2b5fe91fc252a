/* The functions that are recorded; calls.c explains the columns and includes this more than once. */

#define INFO(name) STATUS(name, (handle o, cl_uint what, size_t size, void *value, size_t *needed), (o, what, size, value, needed), , )
#define EVENTS cl_uint n, const handle *after, handle *event
#define THEN n, after, event

STATUS(clGetPlatformIDs, (cl_uint room, handle *platforms, cl_uint *count), (room, platforms, count),
       if (count && *count == 0 && begin_failure(&the_clGetPlatformIDs, -1001)) end_failure(), )
STATUS(clGetDeviceIDs, (handle platform, cl_flags type, cl_uint room, handle *devices, cl_uint *count),
       (platform, type, room, devices, count), , put_number("device_type", type))
INFO(clGetPlatformInfo)
INFO(clGetDeviceInfo)

OBJECT(clCreateContext, (const void *properties, cl_uint count, const handle *devices, void *notify, void *data),
       (properties, count, devices, notify, data), opened(devices[0]), if (count && devices) put_device(devices[0]))
OBJECT(clCreateContextFromType, (const void *properties, cl_flags type, void *notify, void *data),
       (properties, type, notify, data), opened(context_device(result)), put_number("device_type", type))
OBJECT(clCreateCommandQueue, (handle context, handle device, cl_flags flags), (context, device, flags), opened(device), put_device(device))
OBJECT(clCreateCommandQueueWithProperties, (handle context, handle device, const void *properties),
       (context, device, properties), opened(device), put_device(device))

OBJECT(clCreateBuffer, (handle context, cl_flags flags, size_t size, void *host), (context, flags, size, host), , put_buffer(context, size))
OBJECT(clCreateBufferWithProperties, (handle context, const void *properties, cl_flags flags, size_t size, void *host),
       (context, properties, flags, size, host), , put_buffer(context, size))
OBJECT(clCreateSubBuffer, (handle buffer, cl_flags flags, cl_uint type, const void *region), (buffer, flags, type, region), , )
OBJECT(clCreateImage, (handle context, cl_flags flags, const void *format, const void *shape, void *host), (context, flags, format, shape, host), , )
OBJECT(clCreateImage2D, (handle context, cl_flags flags, const void *format, size_t width, size_t height, size_t pitch, void *host),
       (context, flags, format, width, height, pitch, host), , )
OBJECT(clCreateImage3D, (handle context, cl_flags flags, const void *format, size_t w, size_t h, size_t d, size_t row, size_t slice, void *host),
       (context, flags, format, w, h, d, row, slice, host), , )
OBJECT(clCreateSampler, (handle context, cl_uint normalized, cl_uint addressing, cl_uint filter), (context, normalized, addressing, filter), , )

OBJECT(clCreateProgramWithSource, (handle context, cl_uint count, const char **texts, const size_t *sizes), (context, count, texts, sizes), , )
OBJECT(clCreateProgramWithIL, (handle context, const void *il, size_t size), (context, il, size), , )
OBJECT(clCreateProgramWithBinary, (handle context, cl_uint count, const handle *devices, const size_t *sizes, const char **binaries, cl_int *each),
       (context, count, devices, sizes, binaries, each), , put_load(count, devices, sizes, binaries))
STATUS(clBuildProgram, (handle program, cl_uint count, const handle *devices, const char *options, void *notify, void *data),
       (program, count, devices, options, notify, data), , put_build(program, count, devices, options))
STATUS(clCompileProgram,
       (handle program, cl_uint count, const handle *devices, const char *options, cl_uint n, const handle *headers, const char **names, void *notify, void *data),
       (program, count, devices, options, n, headers, names, notify, data), , put_build(program, count, devices, options))
OBJECT(clLinkProgram, (handle context, cl_uint count, const handle *devices, const char *options, cl_uint n, const handle *programs, void *notify, void *data),
       (context, count, devices, options, n, programs, notify, data), , put_build(result, count, devices, options))

OBJECT(clCreateKernel, (handle program, const char *name), (program, name), remember(result), put_text("kernel", name))
OBJECT(clCloneKernel, (handle kernel), (kernel), place_of(result)->id = NULL, )
STATUS(clCreateKernelsInProgram, (handle program, cl_uint room, handle *made, cl_uint *count), (program, room, made, count),
       for (cl_uint i = 0; made && i < room; i++) count && i < *count ? remember(made[i]) : (void)(place_of(made[i])->id = NULL), )
STATUS(clSetKernelArg, (handle kernel, cl_uint index, size_t size, const void *value), (kernel, index, size, value),
       mark_set(kernel, index), put_argument(kernel, index, size))
STATUS(clSetKernelArgSVMPointer, (handle kernel, cl_uint index, const void *pointer), (kernel, index, pointer),
       mark_set(kernel, index), put_argument(kernel, index, sizeof pointer))
LAUNCH(clEnqueueNDRangeKernel, (handle queue, handle kernel, cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local, EVENTS),
       (queue, kernel, dimensions, offset, global, local, THEN), launched(kernel), put_launch(queue, kernel, dimensions, global, local))
LAUNCH(clEnqueueTask, (handle queue, handle kernel, EVENTS), (queue, kernel, THEN), launched(kernel), put_launch(queue, kernel, 1, NULL, NULL))

STATUS(clEnqueueReadBuffer, (handle queue, handle buffer, cl_uint blocking, size_t offset, size_t size, void *to, EVENTS),
       (queue, buffer, blocking, offset, size, to, THEN), waited(blocking), )
STATUS(clEnqueueWriteBuffer, (handle queue, handle buffer, cl_uint blocking, size_t offset, size_t size, const void *from, EVENTS),
       (queue, buffer, blocking, offset, size, from, THEN), , )
STATUS(clEnqueueCopyBuffer, (handle queue, handle from, handle to, size_t from_offset, size_t to_offset, size_t size, EVENTS),
       (queue, from, to, from_offset, to_offset, size, THEN), , )
STATUS(clEnqueueFillBuffer, (handle queue, handle buffer, const void *pattern, size_t length, size_t offset, size_t size, EVENTS),
       (queue, buffer, pattern, length, offset, size, THEN), , )
#define RECTANGLE(name) \
	STATUS(name, (handle queue, handle buffer, cl_uint blocking, void *a, void *b, void *c, size_t d, size_t e, size_t f, size_t g, void *host, EVENTS), \
	       (queue, buffer, blocking, a, b, c, d, e, f, g, host, THEN), , )
RECTANGLE(clEnqueueReadBufferRect)
RECTANGLE(clEnqueueWriteBufferRect)
#define IMAGE(name) \
	STATUS(name, (handle queue, handle image, cl_uint blocking, void *origin, void *region, size_t row, size_t slice, void *host, EVENTS), \
	       (queue, image, blocking, origin, region, row, slice, host, THEN), , )
IMAGE(clEnqueueReadImage)
IMAGE(clEnqueueWriteImage)
OBJECT(clEnqueueMapBuffer, (handle queue, handle buffer, cl_uint blocking, cl_flags flags, size_t offset, size_t size, EVENTS),
       (queue, buffer, blocking, flags, offset, size, THEN), waited(blocking), )
STATUS(clEnqueueUnmapMemObject, (handle queue, handle memory, void *mapped, EVENTS), (queue, memory, mapped, THEN), , )
STATUS(clEnqueueMigrateMemObjects, (handle queue, cl_uint count, const handle *memory, cl_flags flags, EVENTS), (queue, count, memory, flags, THEN), , )

STATUS(clFlush, (handle queue), (queue), , )
STATUS(clFinish, (handle queue), (queue), waited(1), )
STATUS(clWaitForEvents, (cl_uint count, const handle *events), (count, events), , )
STATUS(clGetEventInfo, (handle event, cl_uint what, size_t size, cl_int *value, size_t *needed), (event, what, size, value, needed),
       if (what == 0x11D3 && value && *value < 0 && begin_failure(&the_clGetEventInfo, *value)) (put_number("event", 1), end_failure()), )
STATUS(clReleaseCommandQueue, (handle queue), (queue), , )
STATUS(clReleaseContext, (handle context), (context), , )
STATUS(clReleaseMemObject, (handle memory), (memory), , )
