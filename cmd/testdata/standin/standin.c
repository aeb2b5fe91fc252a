/* A driver with another identity, other limits and chosen faults, whose kernels
 * really run: it wraps PoCL. It reads LIBRARY.conf, beside itself, in which the
 * last `key=value` line for a key counts, and each line
 *
 *     on POINT[:NEEDLE] [if|unless CONDITION] ACTION [ARGUMENT]
 *
 * is a fault. faults.c lists the points, conditions and actions. */
#include "standin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct _cl_platform_id { cl_icd_dispatch *dispatch; };
struct _cl_device_id { cl_icd_dispatch *dispatch; };

cl_icd_dispatch ours;
static cl_icd_dispatch pocl;
static struct _cl_platform_id platform = {&ours};
static struct _cl_device_id devices[] = {{&ours}, {&ours}, {&ours}, {&ours}};
static cl_device_id real, used = devices;
static cl_int late_error;

static cl_int answer(const void *value, size_t length, size_t size, void *out, size_t *needed)
{
	if (out && size < length)
		return CL_INVALID_VALUE;
	if (out)
		memcpy(out, value, length);
	if (needed)
		*needed = length;
	return CL_SUCCESS;
}

#define TEXT(text) answer(text, strlen(text) + 1, size, out, needed)
#define VALUE(type, value) answer(&(type){value}, sizeof(type), size, out, needed)
#define QUERY size_t size, void *out, size_t *needed

static int has(const char *extension) { return strstr(setting("extensions", "cl_khr_fp64"), extension) != NULL; }
static int embedded(void) { return strcmp(setting("profile", "FULL_PROFILE"), "FULL_PROFILE"); }
static size_t group_limit(void) { return number("group", 256); }

static cl_int platform_info(cl_platform_id id, cl_platform_info what, QUERY)
{
	switch (what) {
	case CL_PLATFORM_NAME: return TEXT(setting("platform", "Stand-in"));
	case CL_PLATFORM_VENDOR: return TEXT(setting("vendor", "Nobody"));
	case CL_PLATFORM_VERSION: return TEXT(setting("version", "OpenCL 1.2 "));
	case CL_PLATFORM_PROFILE: return TEXT(setting("profile", "FULL_PROFILE"));
	case CL_PLATFORM_EXTENSIONS: return TEXT(setting("platform_extensions", "cl_khr_icd"));
	case CL_PLATFORM_ICD_SUFFIX_KHR: return number("suffix", 1) ? TEXT("SI") : CL_INVALID_VALUE;
	}
	return CL_INVALID_VALUE;
}

static cl_device_type type(void)
{
	const char *name = setting("type", "gpu");
	if (!strcmp(name, "custom"))
		return CL_DEVICE_TYPE_CUSTOM;
	return name[0] == 'g' ? CL_DEVICE_TYPE_GPU : name[0] == 'c' ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_ACCELERATOR;
}

static cl_int device_ids(cl_platform_id id, cl_device_type wanted, cl_uint room, cl_device_id *out, cl_uint *count)
{
	struct effect effect = fault("devices", "");
	cl_uint n = number("devices", 1) - effect.skip;
	if (type() == CL_DEVICE_TYPE_CUSTOM && wanted != CL_DEVICE_TYPE_CUSTOM) /* which "all" leaves out */
		n = 0;
	if (effect.status || n == 0 || !(wanted & (type() | CL_DEVICE_TYPE_DEFAULT)))
		return effect.status ? effect.status : CL_DEVICE_NOT_FOUND;
	for (cl_uint i = 0; out && i < n && i < room; i++)
		out[i] = &devices[i];
	if (count)
		*count = n;
	return CL_SUCCESS;
}

static cl_int device_info(cl_device_id id, cl_device_info what, QUERY)
{
	char code[16];
	sprintf(code, "%#x", what);
	struct effect effect = fault("query", code);
	if (effect.status)
		return effect.status;
	size_t sizes[] = {group_limit(), group_limit(), group_limit()};
	cl_uint address[] = {0, number("bus", 1) + (id - devices), 0, 0};
	switch (what) {
	case CL_DEVICE_NAME: return TEXT(setting("name", "Stand-in GPU"));
	case CL_DEVICE_VENDOR: return TEXT(setting("vendor", "Nobody"));
	case CL_DEVICE_VERSION: return TEXT(setting("version", "OpenCL 1.2 "));
	case CL_DEVICE_OPENCL_C_VERSION: return TEXT(setting("c_version", "OpenCL C 1.2 "));
	case CL_DRIVER_VERSION: return TEXT(setting("driver_version", "1.0"));
	case CL_DEVICE_PROFILE: return TEXT(setting("profile", "FULL_PROFILE"));
	case CL_DEVICE_EXTENSIONS: return TEXT(setting("extensions", "cl_khr_fp64"));
	case CL_DEVICE_TYPE: return VALUE(cl_device_type, type());
	case CL_DEVICE_PLATFORM: return VALUE(cl_platform_id, &platform);
	case CL_DEVICE_VENDOR_ID: return VALUE(cl_uint, number("vendor_id", 0));
	case CL_DEVICE_MAX_WORK_GROUP_SIZE: return VALUE(size_t, group_limit());
	case CL_DEVICE_MAX_WORK_ITEM_SIZES: return answer(sizes, sizeof sizes, size, out, needed);
	case CL_DEVICE_MAX_PARAMETER_SIZE: return VALUE(size_t, number("parameters", 1024));
	case CL_DEVICE_GLOBAL_MEM_SIZE:
	case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return VALUE(cl_ulong, number("memory", 1 << 30));
	case CL_DEVICE_LOCAL_MEM_SIZE: return VALUE(cl_ulong, 32768);
	case CL_DEVICE_IMAGE_SUPPORT: return VALUE(cl_bool, number("images", 0));
	case CL_DEVICE_COMPILER_AVAILABLE: return VALUE(cl_bool, number("compiler", 1));
	case CL_DEVICE_AVAILABLE: return VALUE(cl_bool, number("available", 1));
	case CL_DEVICE_ENDIAN_LITTLE: return VALUE(cl_bool, !number("big_endian", 0));
	case CL_DEVICE_UUID_KHR: return answer(setting("uuid", "0123456789abcdef"), 16, size, out, needed);
	case CL_DEVICE_PCI_BUS_INFO_KHR: return answer(address, sizeof address, size, out, needed);
	}
	return pocl.clGetDeviceInfo(real, what, size, out, needed);
}

static void *refuse(cl_int status, cl_int *out)
{
	if (out)
		*out = status;
	return NULL;
}

/* A loader finds an object's functions through its first word. */
static void *adopt(void *object)
{
	if (object)
		*(cl_icd_dispatch **)object = &ours;
	return object;
}

static cl_program create_program(cl_context context, cl_uint count, const char **texts, const size_t *sizes, cl_int *status)
{
	return adopt(pocl.clCreateProgramWithSource(context, count, texts, sizes, status));
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,
				 void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status)
{
	struct effect effect = fault("context", "");
	if (effect.status)
		return refuse(effect.status, status);
	used = ids[0];
	return adopt(pocl.clCreateContext(NULL, 1, &real, NULL, NULL, status));
}

static cl_int release_context(cl_context context)
{
	fault("release", "");
	return pocl.clReleaseContext(context);
}

static cl_command_queue create_queue(cl_context context, cl_device_id id, cl_command_queue_properties flags, cl_int *status)
{
	return adopt(pocl.clCreateCommandQueue(context, real, flags, status));
}

static cl_int context_info(cl_context context, cl_context_info what, QUERY)
{
	return what == CL_CONTEXT_DEVICES ? VALUE(cl_device_id, used) : pocl.clGetContextInfo(context, what, size, out, needed);
}

static cl_int queue_info(cl_command_queue queue, cl_command_queue_info what, QUERY)
{
	return what == CL_QUEUE_DEVICE ? VALUE(cl_device_id, used) : pocl.clGetCommandQueueInfo(queue, what, size, out, needed);
}

static cl_int program_info(cl_program program, cl_program_info what, QUERY)
{
	return what == CL_PROGRAM_DEVICES ? VALUE(cl_device_id, used) : pocl.clGetProgramInfo(program, what, size, out, needed);
}

/* Makes the device big-endian for kernels whose buffers hold only 32-bit values. */
static void *in_other_order(void *data, size_t size)
{
	for (uint32_t *word = data; number("big_endian", 0) && size >= sizeof *word; word++, size -= sizeof *word)
		*word = __builtin_bswap32(*word);
	return data;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
	cl_int error = size > number("memory", 1 << 30) ? CL_INVALID_BUFFER_SIZE : fault("buffer", "").status;
	if (host && number("big_endian", 0))
		host = in_other_order(memcpy(malloc(size), host, size), size);
	return error ? refuse(error, status) : pocl.clCreateBuffer(context, flags, size, host, status);
}

static cl_program load_binary(cl_context context, cl_uint count, const cl_device_id *ids, const size_t *sizes,
			      const unsigned char **binaries, cl_int *each, cl_int *status)
{
	const char *source = setting("design", "");
	cl_int error = fault("binary", "").status;
	return error ? refuse(error, status) : create_program(context, 1, &source, NULL, status);
}

static const char *source_of(cl_program program)
{
	static char source[1 << 20];
	pocl.clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL);
	return source;
}

static const char *build_log;

static cl_int build(cl_program program, cl_uint count, const cl_device_id *ids, const char *options, void (*notify)(cl_program, void *), void *data)
{
	const char *source = source_of(program);
	struct effect effect = fault("build", source);
	int lacking = (!has("cl_khr_fp64") && strstr(source, "double")) || (embedded() && strstr(source, "long")) ||
		      (!number("images", 0) && strstr(source, "image2d_t"));
	if (lacking && !effect.log)
		effect = (struct effect){.status = CL_BUILD_PROGRAM_FAILURE, .log = "<kernel>:1:1: error: use of type 'double' requires cl_khr_fp64, or long or images"};
	if ((build_log = effect.log) || effect.status)
		return effect.status;
	char all[4096];
	snprintf(all, sizeof all, "%s %s %s", strstr(setting("c_version", ""), "1.1") ? "-cl-std=CL1.1" : "",
		 number("packed_vectors", 0) ? "-cl-kernel-arg-info" : "", options ? options : "");
	return pocl.clBuildProgram(program, 1, &real, all, NULL, NULL);
}

static cl_int build_info(cl_program program, cl_device_id id, cl_program_build_info what, QUERY)
{
	return what == CL_PROGRAM_BUILD_LOG && build_log ? TEXT(build_log) : pocl.clGetProgramBuildInfo(program, real, what, size, out, needed);
}

static cl_int group_info(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info what, QUERY)
{
	if (what == CL_KERNEL_WORK_GROUP_SIZE)
		return VALUE(size_t, number("kernel_group", group_limit()));
	return pocl.clGetKernelWorkGroupInfo(kernel, real, what, size, out, needed);
}

static size_t parameter_bytes; /* of the kernel whose arguments were set last */

static int is_three_wide(cl_kernel kernel, cl_uint index)
{
	char name[64] = "";
	pocl.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof name, name, NULL);
	return *name && name[strlen(name) - 1] == '3';
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
	char copy[128], digits[24];
	sprintf(digits, "<%zu>", size);
	parameter_bytes = (index ? parameter_bytes : 0) + (value ? size : sizeof(cl_mem));
	struct effect effect = fault("argument", digits);
	if (effect.status)
		return effect.status;
	if (number("packed_vectors", 0) && is_three_wide(kernel, index))
		return CL_INVALID_ARG_SIZE;
	if (value && size <= sizeof copy && effect.corrupt) {
		value = memcpy(copy, value, size);
		copy[size / 2] ^= 0x10;
	}
	return pocl.clSetKernelArg(kernel, index, size, value);
}

/* A launch's needle is looked for in the text of its kernel. */
static const char *text_of(cl_kernel kernel)
{
	char name[128] = "void ";
	cl_program program;
	pocl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 100, name + 5, NULL);
	pocl.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
	char *start = strstr(source_of(program), strcat(name, "(")), *end = start ? strstr(start, "\n}") : NULL;
	if (end)
		*end = 0;
	return start ? start : "";
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status)
{
	cl_kernel kernel = pocl.clCreateKernel(program, name, status);
	cl_int refusal = kernel ? fault("kernel", text_of(kernel)).status : 0;
	if (refusal && status)
		*status = refusal;
	if (refusal)
		return NULL;
	return adopt(kernel);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
		     const size_t *local, cl_uint count, const cl_event *after, cl_event *event)
{
	size_t items = 1, grid = 1;
	for (cl_uint i = 0; i < dimensions; i++) {
		items *= local ? local[i] : 1;
		grid *= global[i];
	}
	if (items > number("real_group", number("kernel_group", group_limit())))
		return CL_INVALID_WORK_GROUP_SIZE;
	if (parameter_bytes > number("parameters", 1024))
		abort(); /* an error would only make cldoctor split the kernel, unnoticed */
	struct effect effect = fault("launch", text_of(kernel));
	if (effect.status)
		return effect.status;
	if ((late_error = effect.late) || effect.skip || grid > number("real_grid", SIZE_MAX))
		return pocl.clEnqueueMarkerWithWaitList(queue, count, after, event);
	return pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, after, event);
}

static cl_int finish(cl_command_queue queue)
{
	fault("finish", "");
	return pocl.clFinish(queue);
}

static cl_int event_info(cl_event event, cl_event_info what, QUERY)
{
	return late_error && what == CL_EVENT_COMMAND_EXECUTION_STATUS ? VALUE(cl_int, late_error) : pocl.clGetEventInfo(event, what, size, out, needed);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, void *to,
			  cl_uint count, const cl_event *after, cl_event *event)
{
	cl_int status = late_error ? late_error : pocl.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, to, count, after, event);
	in_other_order(to, size);
	return status;
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, const void *from,
			   cl_uint count, const cl_event *after, cl_event *event)
{
	struct effect effect = fault("write", "");
	if (effect.status)
		return effect.status;
	if (number("big_endian", 0))
		from = in_other_order(memcpy(malloc(size), from, size), size);
	return pocl.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, from, count, after, event);
}

cl_int list_platforms(cl_uint room, cl_platform_id *out, cl_uint *count)
{
	cl_int error = fault("platforms", "").status;
	if (out && room && !error)
		*out = &platform;
	if (count)
		*count = !error;
	return error;
}

#ifndef DIRECT
__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *name)
{
	return !strcmp(name, "clIcdGetPlatformIDsKHR") ? (void *)list_platforms : !strcmp(name, "clGetPlatformInfo") ? (void *)platform_info : NULL;
}
#endif

/* backend.so is PoCL under another name, for machines that are without PoCL. */
static void open_backend(void)
{
	char name[64]; /* put together, because a direct library must not have it in its file */
	snprintf(name, sizeof name, "clIcdGet%sKHR", setting("no such key", "PlatformIDs"));
	void *(*lookup)(const char *) = dlsym(dlopen("libpocl.so.2", RTLD_NOW) ?: dlopen("backend.so", RTLD_NOW), "clGetExtensionFunctionAddress");
	cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) = lookup(name);
	cl_platform_id backend;
	list(1, &backend, NULL);
	ours = pocl = *backend->dispatch;
	pocl.clGetDeviceIDs(backend, CL_DEVICE_TYPE_ALL, 1, &real, NULL);
}

__attribute__((constructor)) static void start(void)
{
	read_configuration();
	fault("load", "");
	open_backend();
	ours.clGetPlatformIDs = list_platforms;
	ours.clGetPlatformInfo = platform_info;
	ours.clGetDeviceIDs = device_ids;
	ours.clGetDeviceInfo = device_info;
	ours.clCreateContext = create_context;
	ours.clReleaseContext = release_context;
	ours.clGetContextInfo = context_info;
	ours.clCreateCommandQueue = create_queue;
	ours.clGetCommandQueueInfo = queue_info;
	ours.clCreateBuffer = create_buffer;
	ours.clCreateProgramWithBinary = load_binary;
	ours.clCreateProgramWithSource = create_program;
	ours.clCreateKernel = create_kernel;
	ours.clBuildProgram = build;
	ours.clGetProgramInfo = program_info;
	ours.clGetProgramBuildInfo = build_info;
	ours.clGetKernelWorkGroupInfo = group_info;
	ours.clSetKernelArg = set_argument;
	ours.clEnqueueNDRangeKernel = launch;
	ours.clFinish = finish;
	ours.clGetEventInfo = event_info;
	ours.clEnqueueReadBuffer = read_buffer;
	ours.clEnqueueWriteBuffer = write_buffer;
}

__attribute__((destructor)) static void stop(void) { fault("exit", ""); }
