/* Asks the driver, unrecorded. */
#include "shim.h"

#include <stdlib.h>
#include <string.h>

int ask(const char *function, handle object, cl_uint what, size_t size, void *value)
{
	cl_int (*query)(handle, cl_uint, size_t, void *, size_t *) = sibling(function);
	memset(value, 0, size);
	return object && query && query(object, what, size, value, NULL) == 0;
}

/* A text of any length, for the caller to free, or NULL. */
char *ask_all(const char *function, handle object, cl_uint what)
{
	cl_int (*query)(handle, cl_uint, size_t, void *, size_t *) = sibling(function);
	size_t size = 0;
	char *text = object && query && query(object, what, 0, NULL, &size) == 0 ? calloc(size + 1, 1) : NULL;
	if (text)
		query(object, what, size, text, NULL);
	return text;
}

int ask_on(const char *function, handle object, handle device, cl_uint what, size_t size, void *value, size_t *needed)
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

handle queue_device(handle queue) { return device_of("clGetCommandQueueInfo", queue, 0x1091); }
handle context_device(handle context) { return device_of("clGetContextInfo", context, 0x1081); }

void name_device(handle device, char *platform_name, char *device_name)
{
	handle platform;
	ask("clGetDeviceInfo", device, 0x102B, LONG_NAME - 1, device_name);
	ask("clGetDeviceInfo", device, 0x1031, sizeof platform, &platform);
	ask("clGetPlatformInfo", platform, 0x0902, LONG_NAME - 1, platform_name);
}
