/* The extensions' functions whose parameters are settled, in the form of calls.h. Those of
 * provisional ones, such as command buffers, have changed between versions under one name. */

/* Khronos */
QUEUE(clCreateCommandQueueWithPropertiesKHR)
FROM_IL(clCreateProgramWithILKHR)
SUB_GROUP_INFO(clGetKernelSubGroupInfoKHR)
STATUS(clGetKernelSuggestedLocalWorkSizeKHR, (cl_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global, size_t *local),
       (queue, kernel, dimensions, offset, global, local), , )
STATUS(clTerminateContextKHR, (cl_context context), (context), , )
INFO(clGetGLContextInfoKHR, const void *)
OBJECT(cl_event, clCreateEventFromGLsyncKHR, (cl_context context, void *sync), (context, sync), , )
OBJECT(cl_event, clCreateEventFromEGLSyncKHR, (cl_context context, void *sync, void *display), (context, sync, display), , )
OBJECT(cl_mem, clCreateFromEGLImageKHR, (cl_context context, void *display, void *image, cl_flags flags, const void *properties),
       (context, display, image, flags, properties), , )
SHARE(clEnqueueAcquireEGLObjectsKHR)
SHARE(clEnqueueReleaseEGLObjectsKHR)
SHARE(clEnqueueAcquireExternalMemObjectsKHR)
SHARE(clEnqueueReleaseExternalMemObjectsKHR)
SUB_DEVICES(clCreateSubDevicesEXT)
RETAIN(clRetainDeviceEXT, cl_device)
RELEASE(clReleaseDeviceEXT, cl_device)
MIGRATE(clEnqueueMigrateMemObjectEXT)

/* Arm */
OBJECT(cl_mem, clImportMemoryARM, (cl_context context, cl_flags flags, const void *properties, void *memory, size_t size),
       (context, flags, properties, memory, size), , )
SVM_ALLOC(clSVMAllocARM)
SVM_FREE(clSVMFreeARM)
SVM_RELEASE(clEnqueueSVMFreeARM)
SVM_COPY(clEnqueueSVMMemcpyARM)
SVM_FILL(clEnqueueSVMMemFillARM)
SVM_MAP(clEnqueueSVMMapARM)
SVM_UNMAP(clEnqueueSVMUnmapARM)
POINTER_ARGUMENT(clSetKernelArgSVMPointerARM)
EXEC_INFO(clSetKernelExecInfoARM)

/* Intel */
BUFFER(clCreateBufferWithPropertiesINTEL)
OBJECT(void *, clHostMemAllocINTEL, (cl_context context, const void *properties, size_t size, cl_uint alignment),
       (context, properties, size, alignment), , put_buffer(context, size))
#define UNIFIED_ALLOC(name) \
	OBJECT(void *, name, (cl_context context, cl_device device, const void *properties, size_t size, cl_uint alignment), \
	       (context, device, properties, size, alignment), , put_buffer(context, size))
UNIFIED_ALLOC(clDeviceMemAllocINTEL)
UNIFIED_ALLOC(clSharedMemAllocINTEL)
STATUS(clMemFreeINTEL, (cl_context context, void *pointer), (context, pointer), , )
STATUS(clMemBlockingFreeINTEL, (cl_context context, void *pointer), (context, pointer), , )
STATUS(clGetMemAllocInfoINTEL, (cl_context context, const void *pointer, ANSWER), (context, pointer, ASKED), , )
POINTER_ARGUMENT(clSetKernelArgMemPointerINTEL)
SVM_FILL(clEnqueueMemFillINTEL)
SVM_COPY(clEnqueueMemcpyINTEL)
STATUS(clEnqueueMemAdviseINTEL, (cl_queue queue, const void *pointer, size_t size, cl_uint advice, EVENTS), (queue, pointer, size, advice, THEN), , )
STATUS(clEnqueueMigrateMemINTEL, (cl_queue queue, const void *pointer, size_t size, cl_flags flags, EVENTS), (queue, pointer, size, flags, THEN), , )
STATUS(clGetDeviceIDsFromVA_APIMediaAdapterINTEL,
       (cl_platform platform, cl_uint source, void *adapter, cl_uint set, cl_uint room, cl_device *devices, cl_uint *count),
       (platform, source, adapter, set, room, devices, count), , )
OBJECT(cl_mem, clCreateFromVA_APIMediaSurfaceINTEL, (cl_context context, cl_flags flags, void *surface, cl_uint plane), (context, flags, surface, plane), , )
SHARE(clEnqueueAcquireVA_APIMediaSurfacesINTEL)
SHARE(clEnqueueReleaseVA_APIMediaSurfacesINTEL)

/* ocl-icd */
STATUS(clGetICDLoaderInfoOCLICD, (ANSWER), (ASKED), , )
