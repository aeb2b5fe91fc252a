/* A correct OpenCL program, which makes the mistake that its first argument names.
 * A second one is a file that it caches its binary in, or that holds an FPGA's design. */
#define CL_TARGET_OPENCL_VERSION 210
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *source =
	"typedef float real;\n"
	"__kernel void blur_rows(__global int *p) { p[0] = 1; }\n"
	"__kernel void scale(__global int *values, /* a, b */ const real factor, __local int *tile) {\n"
	"  tile[0] = 3; barrier(CLK_LOCAL_MEM_FENCE); values[0] = tile[0] * factor; }\n";

static const char *mistake;
static cl_device_id device;
static cl_context context;
static cl_int status;

static int makes(const char *name) { return strcmp(mistake, name) == 0; }

static void must(cl_int result)
{
	if (result) {
		printf("error %d\n", result);
		exit(3);
	}
}

static unsigned char data[1 << 22];

/* The binary is NULL if there is no such file. */
static cl_program load(const char *path)
{
	FILE *file = path ? fopen(path, "r") : NULL;
	if (!file)
		return NULL;
	size_t size = fread(data, 1, sizeof data, file);
	fclose(file);
	cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &(const unsigned char *){data}, NULL, &status);
	must(status);
	must(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
	return program;
}

static cl_program compile(const char *cache)
{
	static const cl_uint module[] = {0x07230203, 0x10600, 0, 1, 0};
	size_t size;
	cl_program program = makes("spirv") ? clCreateProgramWithIL(context, module, sizeof module, &status)
	                                    : clCreateProgramWithSource(context, 1, &source, NULL, &status);
	must(status);
	must(clBuildProgram(program, 1, &device, "-w", NULL, NULL));
	if (cache) {
		FILE *file = fopen(cache, "w");
		must(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
		must(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(void *), &(unsigned char *){data}, NULL));
		fwrite(data, 1, size, file);
		fclose(file);
	}
	return program;
}

static cl_mem buffer_of(size_t size)
{
	cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
	must(status);
	return buffer;
}

static void use_fpga(cl_command_queue queue, char **designs)
{
	cl_program first = makes("fpga-buffer-first") ? NULL : load(designs[0]);
	clEnqueueMapBuffer(queue, buffer_of(64), CL_TRUE, CL_MAP_WRITE, 0, 64, 0, NULL, NULL, &status);
	must(status);
	if (!makes("fpga-holds-first"))
		must(clReleaseProgram(first));
	load(designs[1]);
}

int main(int count, char **arguments)
{
	mistake = arguments[1];
	cl_platform_id platform;
	must(clGetPlatformIDs(1, &platform, NULL));
	must(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
	cl_command_queue queue = clCreateCommandQueue(context, device, makes("no-profiling") ? 0 : CL_QUEUE_PROFILING_ENABLE, &status);
	must(status);
	if (strncmp(mistake, "fpga", 4) == 0) {
		use_fpga(queue, arguments + 2);
		return 0;
	}

	cl_program program = load(arguments[2]);
	cl_kernel kernel = clCreateKernel(program ? program : compile(arguments[2]), makes("kernel-name") ? "scael" : "scale", &status);
	must(status);
	if (makes("image-format") || makes("image-size")) {
		cl_image_format format = {makes("image-size") ? CL_RGBA : CL_RG, CL_FLOAT};
		cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, makes("image-size") ? 1 << 20 : 4, 4};
		clCreateImage(context, CL_MEM_READ_ONLY, &format, &shape, NULL, &status);
		must(status);
	}

	cl_mem buffer = buffer_of(makes("huge") ? (size_t)200 << 30 : 64);
	float factor = 3;
	if (makes("set-released"))
		clReleaseMemObject(buffer);
	must(clSetKernelArg(kernel, 0, sizeof buffer, makes("no-ampersand") ? (void *)buffer : &buffer));
	must(clSetKernelArg(kernel, 1, makes("argument-size") ? sizeof(double) : sizeof factor, makes("number") ? (void *)3 : &factor));
	must(clSetKernelArg(kernel, 2, makes("local") ? 64 << 20 : 64, NULL));
	if (makes("launch-released"))
		clReleaseMemObject(buffer);
	if (makes("kernel-released"))
		clReleaseKernel(kernel);

	cl_event event, gate = makes("unfinished") ? clCreateUserEvent(context, NULL) : NULL;
	must(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, gate != NULL, gate ? &gate : NULL, &event));
	if (makes("event-released")) {
		clFinish(queue);
		clReleaseEvent(event);
	}
	if (!gate)
		must(clWaitForEvents(1, &event));
	must(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(cl_ulong), &(cl_ulong){0}, NULL));

	/* The queue keeps its context, so this is no mistake. */
	must(clReleaseContext(context));
	must(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
	buffer_of(4);

	int value;
	must(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
	must(clFinish(queue));
	must(clRetainMemObject(buffer));
	for (int i = 0; i < 2 + makes("double-release"); i++)
		must(clReleaseMemObject(buffer));
	printf("result %d\n", value);
	if (makes("own-crash"))
		*(volatile int *)NULL = 0;
	return 0;
}
