#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

/* What the faults at one point ask of the call. */
struct effect {
	cl_int status, late;
	int skip, corrupt;
	const char *log;
};

void read_configuration(void);
const char *setting(const char *key, const char *otherwise);
size_t number(const char *key, size_t otherwise);
struct effect fault(const char *point, const char *subject);
