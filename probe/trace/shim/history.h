/* What the program did earlier, which is often why a call fails. history.go reads the records.
 *
 * Every table has a fixed size, and a newcomer takes the place of an older entry. What is
 * not in a table is unknown, and is never a mistake. */
#include "shim.h"

#pragma GCC visibility push(hidden)

enum kind { NO_OBJECT, CONTEXT, QUEUE, MEMORY, SAMPLER, PROGRAM, KERNEL, EVENT };

struct object {
	handle id;
	enum kind kind;
	int references; /* the program's own */
	uint32_t load;  /* the number of the binary that a program or kernel is from, or 0 */
	size_t size;    /* of memory */
	size_t written; /* all from here on is sure to be unwritten */
};

/* mistakes in history.go lists them in this order. */
enum mistake { RELEASED, RELEASED_ARGUMENT, HANDLE_AS_ADDRESS, NUMBER_AS_ADDRESS, LOCAL_MEMORY, MISTAKES };

/* objects.c */
struct object *find(enum kind, const void *id);
void made(enum kind, handle id);
void passed(enum kind, handle id);
void passed_events(cl_uint count, const cl_event *events);
void lent(enum kind, handle id);
void answered(size_t size, const void *value);
void allocated(handle buffer, size_t size, const void *host);
void allocated_image(handle image);
void wrote(handle buffer, size_t end);
int begin_mistake(enum mistake, const struct object *);
void put_holdings(cl_int status);

/* arguments.c */
enum { TRACKED_ARGUMENTS = 32 };
struct arguments {
	handle kernel;
	char is_checked;
	uint32_t count;
	struct argument {
		size_t size, most_local;
		handle buffer;
		char is_local;
		char value[16];
	} argument[TRACKED_ARGUMENTS];
};
void forget_arguments(handle kernel);
void setting(handle kernel, cl_uint index, size_t size, const void *value);
void launching(handle queue, handle kernel, cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local);

/* binaries.c */
void loading(cl_uint count, const size_t *sizes, const char **binaries);

/* rehearsal.c */
extern int is_simulated, has_user_events;
void rehearse(handle queue, const struct arguments *, cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local);

/* offers.c */
void put_source(handle program);
void put_kernel_names(handle program);
void put_image(handle context, cl_flags flags, const cl_uint *format, cl_uint type, size_t width, size_t height, size_t depth);
void put_described_image(handle context, cl_flags flags, const void *format, const void *shape);
void put_module(handle context, const void *il, size_t size);
void put_profiling(handle event, cl_int status);

#pragma GCC visibility pop
