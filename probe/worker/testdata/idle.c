/* A driver that accepts every call, computes nothing, and prints the calls that a veto can forbid. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PLATFORM_NAME = 0x0902, DEVICE_NAME = 0x102B, INVALID_VALUE = -30 };

static int object;

static void note(const char *call)
{
	FILE *log = fopen(getenv("IDLE_LOG"), "a");
	fprintf(log, "%s\n", call);
	fclose(log);
}

static int list(void **out, unsigned *count)
{
	if (out)
		*out = &object;
	if (count)
		*count = 1;
	return 0;
}

static int name(int asked, size_t size, void *out, size_t *needed)
{
	if (!asked)
		return INVALID_VALUE;
	if (out)
		snprintf(out, size, "Idle");
	if (needed)
		*needed = sizeof "Idle";
	return 0;
}

static void *made(int *status)
{
	*status = 0;
	return &object;
}

int clGetPlatformIDs(unsigned room, void **out, unsigned *count) { return list(out, count); }
int clGetDeviceIDs(void *platform, uint64_t type, unsigned room, void **out, unsigned *count) { return list(out, count); }

int clGetPlatformInfo(void *platform, int what, size_t size, void *out, size_t *needed)
{
	return name(what == PLATFORM_NAME, size, out, needed);
}

int clGetDeviceInfo(void *device, int what, size_t size, void *out, size_t *needed)
{
	enum { MAX_WORK_GROUP_SIZE = 0x1004 };
	if (what == MAX_WORK_GROUP_SIZE)
		note("hardware");
	return name(what == DEVICE_NAME, size, out, needed);
}

void *clCreateContext(void *a, unsigned b, void *c, void *d, void *e, int *status) { return made(status); }
void *clCreateCommandQueue(void *a, void *b, uint64_t c, int *status) { return made(status); }
void *clCreateBuffer(void *a, uint64_t b, size_t c, void *d, int *status) { return made(status); }
void *clCreateProgramWithSource(void *a, unsigned b, void *c, void *d, int *status) { return made(status); }
void *clCreateKernel(void *a, const char *b, int *status) { return made(status); }
int clBuildProgram(void) { return note("compile"), 0; }
int clEnqueueNDRangeKernel(void) { return note("launch"), 0; }

#define ACCEPT(function) int function(void) { return 0; }
ACCEPT(clSetKernelArg) ACCEPT(clFinish) ACCEPT(clGetEventInfo) ACCEPT(clEnqueueReadBuffer) ACCEPT(clEnqueueWriteBuffer)
ACCEPT(clReleaseEvent) ACCEPT(clReleaseMemObject) ACCEPT(clReleaseKernel) ACCEPT(clReleaseProgram)
ACCEPT(clReleaseCommandQueue) ACCEPT(clReleaseContext)
