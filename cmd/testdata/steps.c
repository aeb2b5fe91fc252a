/* An OpenCL program that takes the steps named in its arguments and ignores their
 * failures, as real ones do. A number ends it with that status. */
#define CL_TARGET_OPENCL_VERSION 110
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;

/* Takes the first device of a type, or the first with images, but none from a platform with that name. */
static void find(cl_device_type type, int needs_images, const char *shunned)
{
	cl_platform_id platforms[8];
	cl_uint count = 0;
	clGetPlatformIDs(8, platforms, &count);
	for (cl_uint i = 0; i < count; i++) {
		char name[256];
		cl_device_id found;
		cl_bool images;
		clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
		if ((shunned && strstr(name, shunned)) || clGetDeviceIDs(platforms[i], type, 1, &found, NULL))
			continue;
		clGetDeviceInfo(found, CL_DEVICE_NAME, sizeof name, name, NULL);
		clGetDeviceInfo(found, CL_DEVICE_IMAGE_SUPPORT, sizeof images, &images, NULL);
		if (!device && (images || !needs_images))
			device = found;
	}
}

static void build(const char *options)
{
	const char *text = "__kernel void square(__global int *p) { int i = get_global_id(0); p[i] = i * i; }";
	cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
	cl_int failed = clBuildProgram(program, 1, &device, options, NULL, NULL);
	if (!failed || getenv("CARELESS"))
		kernel = clCreateKernel(program, "square", NULL);
}

static void launch(size_t local)
{
	size_t global = 8192;
	clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
	clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
	clFinish(queue);
}

static void step(const char *name, const char *value)
{
	int first;
	if (!strcmp(name, "find")) {
		find(value ? atoi(value) : CL_DEVICE_TYPE_ALL, 0, NULL);
	} else if (!strcmp(name, "find-images")) {
		find(CL_DEVICE_TYPE_ALL, 1, NULL);
	} else if (!strcmp(name, "find-except")) {
		find(CL_DEVICE_TYPE_ALL, 0, value);
	} else if (!device) {
		printf("no OpenCL for %s\n", name);
	} else if (!strcmp(name, "open")) {
		context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
		queue = clCreateCommandQueue(context, device, 0, NULL);
		buffer = clCreateBuffer(context, 0, 8192 * sizeof(int), NULL, NULL);
	} else if (!strcmp(name, "build")) {
		build(value);
	} else if (!strcmp(name, "launch")) {
		launch(value ? atoi(value) : 16);
	} else if (!strcmp(name, "tune")) {
		for (size_t local = 1; local <= 20; local++)
			launch(local % 10 ? 3 * local : 16);
	} else if (!strcmp(name, "huge")) {
		clCreateBuffer(context, 0, (size_t)-1 / 2, NULL, NULL);
	} else if (!strcmp(name, "read")) {
		clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof first, &first, 0, NULL, NULL);
	} else {
		abort();
	}
}

int main(int count, char **words)
{
	for (int i = 1; i < count; i++) {
		if (atoi(words[i]))
			return atoi(words[i]);
		char *name = strtok(words[i], "=");
		step(name, strtok(NULL, ""));
	}
	return 0;
}
