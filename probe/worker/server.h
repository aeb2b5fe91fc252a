/* What cldoctor and a worker say to each other. */
#include <stdint.h>

#define WORKER_VARIABLE "CLDOCTOR_WORKER"

/* Standard output belongs to the driver. */
enum { CALLS_FD = 3, TEMPORARIES_FD = 4, MOST_ARGUMENTS = 11 };

/* It is followed by the memory of each argument that has a size. The answer is
 * the function's result, and then the memory of those whose bit is set in outputs. */
struct request {
	uintptr_t function, bitfield, outputs;
	uintptr_t value[MOST_ARGUMENTS], size[MOST_ARGUMENTS];
};

extern int reports_temporaries;
