/* What to record about each kind of failure. */
#include "history.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void put_device(handle device)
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

void put_kernel(handle kernel)
{
	char name[LONG_NAME * 4] = "";
	cl_uint count;
	ask("clGetKernelInfo", kernel, 0x1190, sizeof name - 1, name);
	put_text("kernel", name);
	ask("clGetKernelInfo", kernel, 0x1191, sizeof count, &count);
	put_number("arguments", count);
	for (cl_uint i = 0; i < count; i++)
		if (is_unset(kernel, i))
			put_number("unset", i);
}

void put_argument(handle kernel, cl_uint index, size_t size)
{
	cl_int (*query)(handle, cl_uint, cl_uint, size_t, void *, size_t *) = sibling("clGetKernelArgInfo");
	char type[LONG_NAME] = "", version[LONG_NAME] = "", options[4096] = "";
	handle context, program;
	put_kernel(kernel);
	put_number("index", index);
	put_number("size", size);
	ask("clGetKernelInfo", kernel, 0x1193, sizeof context, &context);
	put_device(context_device(context));
	/* Drivers from before OpenCL 1.2 have no entry for this query. */
	ask("clGetDeviceInfo", context_device(context), 0x102F, sizeof version - 1, version);
	if (query && strcmp(version, "OpenCL 1.2") >= 0 && query(kernel, index, 0x1198, sizeof type - 1, type, NULL) == 0) {
		put_text("type", type);
		if (query(kernel, index, 0x119A, sizeof type - 1, type, NULL) == 0)
			put_text("name", type);
	}
	/* Most drivers answer that only after -cl-kernel-arg-info, so the declaration is read too. */
	ask("clGetKernelInfo", kernel, 0x1194, sizeof program, &program);
	if (ask_on("clGetProgramBuildInfo", program, context_device(context), 0x1182, sizeof options - 1, options, NULL))
		put_text("options", options);
	put_source(program);
}

void put_launch(handle queue, handle kernel, cl_uint dimensions, const size_t *global, const size_t *local)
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

void put_build(handle program, cl_uint count, const cl_device *devices, const char *options)
{
	cl_device all[64] = {0};
	size_t size = 0;
	char *text = getcwd(NULL, 0);
	put_text("folder", text);
	free(text);
	put_text("options", options);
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
	put_source(program);
}

void put_buffer(handle context, size_t size)
{
	put_device(context_device(context));
	put_number("size", size);
	put_device_figure("allocation_limit", context_device(context), 0x1010);
}

void put_load(cl_uint count, const cl_device *devices, const size_t *sizes, const char **binaries)
{
	if (!count || !devices || !sizes || !binaries || !binaries[0])
		return;
	put_device(devices[0]);
	put_binary(binaries[0], sizes[0]);
}
