/* A plain OpenCL program that prints only a number when a call fails. Its
 * arguments are key=value: source, options, binary, kernel, type, global, local,
 * bytes, fill, unset, argument_size, launches, threads and fork. Its kernel takes one
 * buffer. With -DDLOPEN it opens OpenCL at run time. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 110
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef DLOPEN
#define CL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))
#else
#define CL(name) name
#endif

static char **arguments;
static cl_context context;
static cl_device_id device;
static cl_program program;

static const char *option(const char *key, const char *otherwise)
{
	for (char **argument = arguments; *argument; argument++)
		if (!strncmp(*argument, key, strlen(key)) && (*argument)[strlen(key)] == '=')
			return *argument + strlen(key) + 1;
	return otherwise;
}

static size_t number(const char *key, size_t otherwise) { return option(key, NULL) ? strtoull(option(key, NULL), NULL, 0) : otherwise; }

static void must(cl_int status)
{
	if (status) {
		printf("error %d\n", status);
		exit(3);
	}
}

static const char *slurp(const char *path, size_t *size)
{
	static char data[1 << 20];
	*size = fread(data, 1, sizeof data - 1, fopen(path, "r"));
	return data;
}

static void *work(void *unused)
{
	cl_int status;
	size_t global = number("global", 16), local = number("local", 0);
	cl_command_queue queue = CL(clCreateCommandQueue)(context, device, 0, &status);
	must(status);
	cl_mem buffer = CL(clCreateBuffer)(context, CL_MEM_READ_WRITE, number("bytes", global * sizeof(int)), NULL, &status);
	must(status);
	if (number("fill", 0))
		must(CL(clEnqueueWriteBuffer)(queue, buffer, CL_TRUE, 0, number("fill", 0), (char[4096]){0}, 0, NULL, NULL));
	cl_kernel kernel = CL(clCreateKernel)(program, option("kernel", "square"), &status);
	must(status);
	for (size_t left = number("launches", 1); left > 0; left--) {
		if (!number("unset", 0))
			must(CL(clSetKernelArg)(kernel, 0, number("argument_size", sizeof buffer), &buffer));
		must(CL(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &global, local ? &local : NULL, 0, NULL, NULL));
		if (left % 100 == 1)
			must(CL(clFinish)(queue));
	}
	int values[4];
	must(CL(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
	printf("result %d\n", values[3]);
	return NULL;
}

int main(int count, char **given)
{
	arguments = given;
	cl_int status;
	cl_platform_id platform;
	cl_uint found;
	must(CL(clGetPlatformIDs)(1, &platform, &found));
	CL(clGetDeviceIDs)(platform, 1 << 4, 1, &device, NULL); /* a look for a type that is absent */
	must(CL(clGetDeviceIDs)(platform, number("type", CL_DEVICE_TYPE_ALL), 1, &device, NULL));
	context = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, &status);
	must(status);

	size_t size = 0;
	const char *text = "__kernel void square(__global int *p) { int i = get_global_id(0); p[i] = i * i; }";
	if (option("binary", NULL)) {
		text = slurp(option("binary", NULL), &size);
		program = CL(clCreateProgramWithBinary)(context, 1, &device, &size, (const unsigned char **)&text, NULL, &status);
		CL(clBuildProgram)(program, 1, &device, NULL, NULL, NULL); /* without looking at the status first */
	} else {
		text = option("source", NULL) ? slurp(option("source", NULL), &size) : text;
		program = CL(clCreateProgramWithSource)(context, 1, &text, NULL, &status);
		status = CL(clBuildProgram)(program, 1, &device, option("options", NULL), NULL, NULL);
	}
	must(status);

	if (number("fork", 0) && fork() > 0) {
		wait(&status);
		return WEXITSTATUS(status);
	}
	pthread_t threads[16];
	for (size_t i = 1; i < number("threads", 1); i++)
		pthread_create(&threads[i], NULL, work, NULL);
	work(NULL);
	for (size_t i = 1; i < number("threads", 1); i++)
		pthread_join(threads[i], NULL);
	return 0;
}
