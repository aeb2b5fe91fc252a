#include "shim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Asking the driver, unrecorded. */

static int ask(const char *function, handle object, cl_uint what, size_t size, void *value)
{
	cl_int (*query)(handle, cl_uint, size_t, void *, size_t *) = sibling(function);
	memset(value, 0, size);
	return object && query && query(object, what, size, value, NULL) == 0;
}

static int ask_on(const char *function, handle object, handle device, cl_uint what, size_t size, void *value, size_t *needed)
{
	cl_int (*query)(handle, handle, cl_uint, size_t, void *, size_t *) = sibling(function);
	return object && query && query(object, device, what, size, value, needed) == 0;
}

static handle device_of(const char *function, handle object, cl_uint what)
{
	handle devices[64];
	ask(function, object, what, sizeof devices, devices);
	return devices[0];
}

static handle queue_device(handle queue) { return device_of("clGetCommandQueueInfo", queue, 0x1091); }
static handle context_device(handle context) { return device_of("clGetContextInfo", context, 0x1081); }

static void name_device(handle device, char *platform_name, char *device_name)
{
	handle platform;
	ask("clGetDeviceInfo", device, 0x102B, LONG_NAME - 1, device_name);
	ask("clGetDeviceInfo", device, 0x1031, sizeof platform, &platform);
	ask("clGetPlatformInfo", platform, 0x0902, LONG_NAME - 1, platform_name);
}

static void put_device(handle device)
{
	char platform[LONG_NAME] = "", name[LONG_NAME] = "";
	name_device(device, platform, name);
	put_text("platform", platform);
	put_text("device", name);
}

static void put_device_figure(const char *key, handle device, cl_uint what)
{
	uint64_t figure;
	if (ask("clGetDeviceInfo", device, what, sizeof figure, &figure))
		put_number(key, figure);
}

/* Kernels, in a table of fixed size: a newcomer takes the place of an older one. */

enum { KERNELS = 4093, ARGUMENTS = 256 };

static struct kernel {
	handle id;
	char name[NAME];
	char is_set[ARGUMENTS];
} kernels[KERNELS];

static struct kernel *place_of(handle kernel) { return &kernels[(uintptr_t)kernel / 8 % KERNELS]; }

static void remember(handle kernel)
{
	char name[LONG_NAME * 4] = "";
	struct kernel *entry = memset(place_of(kernel), 0, sizeof *entry);
	ask("clGetKernelInfo", kernel, 0x1190, sizeof name - 1, name);
	memcpy(entry->name, name, NAME - 1);
	entry->id = kernel;
}

static void mark_set(handle kernel, cl_uint index)
{
	if (place_of(kernel)->id == kernel && index < ARGUMENTS)
		place_of(kernel)->is_set[index] = 1;
}

static void launched(handle kernel)
{
	struct state *s = state();
	char *slot = s->recent[__atomic_fetch_add(&s->launches, 1, __ATOMIC_RELAXED) % RECENT];
	if (place_of(kernel)->id == kernel)
		memcpy(slot, place_of(kernel)->name, NAME);
	else
		ask("clGetKernelInfo", kernel, 0x1190, NAME - 1, slot);
}

static void waited(int blocking)
{
	if (blocking)
		state()->finished = state()->launches;
}

static void opened(handle device)
{
	state()->contexts++;
	name_device(device, state()->platform, state()->device);
}

enum { INVALID_OPERATION = -59 };

static int vetoed(handle queue)
{
	char platform[LONG_NAME] = "", device[LONG_NAME] = "";
	if (!any_forbidden())
		return 0;
	name_device(queue_device(queue), platform, device);
	if (!is_forbidden(platform))
		return 0;
	state()->refusals++;
	return 1;
}

/* What to record about each kind of failure. */

static void put_kernel(handle kernel)
{
	char name[LONG_NAME * 4] = "";
	cl_uint count;
	ask("clGetKernelInfo", kernel, 0x1190, sizeof name - 1, name);
	put_text("kernel", name);
	ask("clGetKernelInfo", kernel, 0x1191, sizeof count, &count);
	put_number("arguments", count);
	for (cl_uint i = 0; place_of(kernel)->id == kernel && i < count && i < ARGUMENTS; i++)
		if (!place_of(kernel)->is_set[i])
			put_number("unset", i);
}

static void put_argument(handle kernel, cl_uint index, size_t size)
{
	cl_int (*query)(handle, cl_uint, cl_uint, size_t, void *, size_t *) = sibling("clGetKernelArgInfo");
	char type[LONG_NAME] = "", version[LONG_NAME] = "";
	handle context;
	put_kernel(kernel);
	put_number("index", index);
	put_number("size", size);
	ask("clGetKernelInfo", kernel, 0x1193, sizeof context, &context);
	put_device(context_device(context));
	/* Drivers from before OpenCL 1.2 have no entry for this query. */
	ask("clGetDeviceInfo", context_device(context), 0x102F, sizeof version - 1, version);
	if (query && strcmp(version, "OpenCL 1.2") >= 0 && query(kernel, index, 0x1198, sizeof type - 1, type, NULL) == 0)
		put_text("type", type);
}

static void put_launch(handle queue, handle kernel, cl_uint dimensions, const size_t *global, const size_t *local)
{
	const char *query = "clGetKernelWorkGroupInfo";
	handle device = queue_device(queue);
	size_t sizes[16];
	uint64_t memory;
	put_device(device);
	put_kernel(kernel);
	put_number("dimensions", dimensions);
	put_sizes("global", global, dimensions);
	put_sizes("local", local, dimensions);
	if (ask("clGetDeviceInfo", device, 0x1004, sizeof *sizes, sizes))
		put_number("device_limit", sizes[0]);
	if (ask("clGetDeviceInfo", device, 0x1005, sizeof sizes, sizes))
		put_sizes("dimension_limit", sizes, 3);
	if (ask_on(query, kernel, device, 0x11B0, sizeof *sizes, sizes, NULL))
		put_number("kernel_limit", sizes[0]);
	if (ask_on(query, kernel, device, 0x11B1, 3 * sizeof *sizes, sizes, NULL) && sizes[0])
		put_sizes("required", sizes, 3);
	if (ask_on(query, kernel, device, 0x11B2, sizeof memory, &memory, NULL))
		put_number("local_memory", memory);
	put_device_figure("local_memory_limit", device, 0x1023);
}

static void put_build(handle program, cl_uint count, const handle *devices, const char *options)
{
	cl_int (*query)(handle, cl_uint, size_t, void *, size_t *) = sibling("clGetProgramInfo");
	handle all[64] = {0};
	size_t size = 0;
	char *text = getcwd(NULL, 0);
	put_text("folder", text);
	free(text);
	put_text("options", options);
	if (program && query && query(program, 0x1164, 0, NULL, &size) == 0 && (text = calloc(size + 1, 1))) {
		if (query(program, 0x1164, size, text, NULL) == 0)
			put_text("source", text);
		free(text);
	}
	if (!devices || !count) {
		ask("clGetProgramInfo", program, 0x1163, sizeof all, all);
		devices = all;
		count = sizeof all / sizeof *all;
	}
	for (cl_uint i = 0; i < count && devices[i]; i++) {
		cl_int built = -1;
		ask_on("clGetProgramBuildInfo", program, devices[i], 0x1181, sizeof built, &built, NULL);
		if (built == 0 && i + 1 < count && devices[i + 1])
			continue;
		put_device(devices[i]);
		if (ask_on("clGetProgramBuildInfo", program, devices[i], 0x1183, 0, NULL, &size) && (text = calloc(size + 1, 1))) {
			ask_on("clGetProgramBuildInfo", program, devices[i], 0x1183, size, text, NULL);
			put_text("log", text);
			free(text);
		}
		break;
	}
}

static void put_buffer(handle context, size_t size)
{
	put_device(context_device(context));
	put_number("size", size);
	put_device_figure("allocation_limit", context_device(context), 0x1010);
}

static void put_load(cl_uint count, const handle *devices, const size_t *sizes, const char **binaries)
{
	if (!count || !devices || !sizes || !binaries || !binaries[0])
		return;
	put_device(devices[0]);
	put_binary(binaries[0], sizes[0]);
}

/* The wrappers. calls.h lists each function as
 *   STATUS(name, (parameters), (arguments), on success, on failure), or
 *   OBJECT(...), which returns `result` and gives its status through a last parameter, or
 *   LAUNCH(...), a STATUS that runs a kernel on `queue`. */

#define SPREAD(...) __VA_ARGS__

#define STATUS(name, parameters, ...) EXPORT cl_int name parameters; static struct function the_##name = {#name, name, 0, 0};
#define LAUNCH STATUS
#define OBJECT(name, parameters, ...) EXPORT void *name(SPREAD parameters, cl_int *); static struct function the_##name = {#name, name, 0, 0};
#include "calls.h"
#undef STATUS
#undef LAUNCH
#undef OBJECT

#define RECORD(name, success, failure) \
	if (status == 0) { \
		success; \
	} else if (begin_failure(&the_##name, status)) { \
		failure; \
		end_failure(); \
	} \
	leave();

#define STATUS(name, parameters, arguments, success, failure) \
	cl_int name parameters \
	{ \
		enter(&the_##name, __builtin_return_address(0)); \
		cl_int status = ((__typeof__(&name))the_##name.real) arguments; \
		RECORD(name, success, failure) \
		return status; \
	}
#define LAUNCH(name, parameters, arguments, success, failure) \
	cl_int name parameters \
	{ \
		enter(&the_##name, __builtin_return_address(0)); \
		cl_int status = vetoed(queue) ? INVALID_OPERATION : ((__typeof__(&name))the_##name.real) arguments; \
		RECORD(name, success, failure) \
		return status; \
	}
#define OBJECT(name, parameters, arguments, success, failure) \
	void *name(SPREAD parameters, cl_int *status_out) \
	{ \
		cl_int ours = 0, *where = status_out ? status_out : &ours; \
		enter(&the_##name, __builtin_return_address(0)); \
		void *result = ((__typeof__(&name))the_##name.real)(SPREAD arguments, where); \
		cl_int status = *where; \
		RECORD(name, success, failure) \
		return result; \
	}
#include "calls.h"
#undef STATUS
#undef LAUNCH
#undef OBJECT

/* It cannot fail, but it can start a loader's search for drivers, which must count as inside a call. */
EXPORT void *clGetExtensionFunctionAddress(const char *name);
static struct function the_extension_lookup = {"clGetExtensionFunctionAddress", clGetExtensionFunctionAddress, 0, 0};

void *clGetExtensionFunctionAddress(const char *name)
{
	enter(&the_extension_lookup, __builtin_return_address(0));
	void *result = ((void *(*)(const char *))the_extension_lookup.real)(name);
	leave();
	return result;
}

struct function *function_named(const char *name)
{
#define STATUS(name, ...) &the_##name,
#define OBJECT STATUS
#define LAUNCH STATUS
	static struct function *const all[] = {
#include "calls.h"
		&the_extension_lookup,
	};
	if (name[0] != 'c' || name[1] != 'l')
		return NULL;
	for (size_t i = 0; i < sizeof all / sizeof *all; i++)
		if (strcmp(all[i]->name, name) == 0)
			return all[i];
	return NULL;
}
