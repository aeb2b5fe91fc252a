/* Makes the stand-in a vendor's own libOpenCL, with only OpenCL 1.0 functions.
 * Each passes its arguments on to its slot in the dispatch table. */
#include <stdint.h>

typedef intptr_t word;
extern word (*ours[])(word, word, word, word, word, word, word, word, word, word, word);

#define EXPORT(name, slot) \
	__attribute__((visibility("default"))) word name(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k) \
	{ \
		return ours[slot](a, b, c, d, e, f, g, h, i, j, k); \
	}

EXPORT(clGetPlatformIDs, 0) EXPORT(clGetPlatformInfo, 1) EXPORT(clGetDeviceIDs, 2) EXPORT(clGetDeviceInfo, 3)
EXPORT(clCreateContext, 4) EXPORT(clReleaseContext, 7) EXPORT(clGetContextInfo, 8)
EXPORT(clCreateCommandQueue, 9) EXPORT(clReleaseCommandQueue, 11) EXPORT(clGetCommandQueueInfo, 12)
EXPORT(clCreateBuffer, 14) EXPORT(clCreateImage2D, 15) EXPORT(clReleaseMemObject, 18)
EXPORT(clCreateProgramWithSource, 26) EXPORT(clCreateProgramWithBinary, 27) EXPORT(clReleaseProgram, 29) EXPORT(clBuildProgram, 30)
EXPORT(clGetProgramInfo, 32) EXPORT(clGetProgramBuildInfo, 33)
EXPORT(clCreateKernel, 34) EXPORT(clCreateKernelsInProgram, 35) EXPORT(clReleaseKernel, 37) EXPORT(clSetKernelArg, 38)
EXPORT(clGetKernelInfo, 39) EXPORT(clGetKernelWorkGroupInfo, 40) EXPORT(clGetEventInfo, 42) EXPORT(clReleaseEvent, 44) EXPORT(clFinish, 47)
EXPORT(clEnqueueReadBuffer, 48) EXPORT(clEnqueueWriteBuffer, 49) EXPORT(clEnqueueCopyBuffer, 50) EXPORT(clEnqueueReadImage, 51)
EXPORT(clEnqueueMapBuffer, 56) EXPORT(clEnqueueUnmapMemObject, 58) EXPORT(clEnqueueNDRangeKernel, 59)

#ifdef UNDERLINKED /* as Vivante's is */
void gcoCL_DestroyTexture(void), gcKERNEL_FUNCTION_GetName(void);
__attribute__((visibility("default"))) void clUnloadCompiler(void)
{
	gcoCL_DestroyTexture();
	gcKERNEL_FUNCTION_GetName();
}
#endif
