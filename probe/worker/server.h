/* What cldoctor and a worker say to each other. */
#include <stdint.h>

#define WORKER_VARIABLE "CLDOCTOR_WORKER"

/* Standard output belongs to the driver. A note ends in a NUL, and is a
 * temporary file's path, or VARIABLE_MARK and a variable's name. */
enum { CALLS_FD = 3, NOTES_FD = 4, VARIABLE_MARK = '$', MOST_ARGUMENTS = 11 };

/* It is followed by the memory of each argument that has a size. The answer is
 * the function's result, and then the memory of those whose bit is set in outputs. */
struct request {
	uintptr_t function, bitfield, outputs;
	uintptr_t value[MOST_ARGUMENTS], size[MOST_ARGUMENTS];
};

extern int reports_temporaries;
uintptr_t report_variables(void);
