/* What cldoctor and a keeper say to each other, over one socket. */
#include <stdint.h>

/* Its value is the socket's descriptor, which is above all that the child gets. */
#define KEEPER_VARIABLE "CLDOCTOR_KEEPER"

#define SIGNALS 64
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number) - 1))

struct signals {
	uint64_t ignored, blocked;
};

/* It is followed by `bytes` of strings: the folder, the arguments, the variables.
 * After that, each int32_t is a signal for the child, or SIGKILL for all descendants. */
struct order {
	struct signals inherited;
	uint32_t isolated, arguments, variables, bytes;
};

struct ending {
	int32_t start_error, pid, status;
	int32_t survivors; /* whether descendants of the child live on */
};

/* As cldoctor's parent left them. */
extern struct signals inherited_signals;
