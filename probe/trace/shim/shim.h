/* The library that `cldoctor run` preloads into a program. It forwards OpenCL
 * calls and records them; all judgement is in Go.
 *
 * calls.h lists the OpenCL functions and calls.c wraps them; bind.c and slots.c put
 * the wrappers in the program's way. The other files each keep one thing, and
 * history.h declares those that remember what the program did.
 * It is built with the handler of probe/crash, which records where the program crashes. */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64 /* or a 32-bit stat fails on a large inode number */
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#pragma GCC visibility push(hidden)

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL static __thread __attribute__((tls_model("initial-exec")))

/* musl has no basename that leaves its argument alone. */
static inline const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_flags;
typedef void *handle; /* any of the following */
typedef struct platform *cl_platform;
typedef struct device *cl_device;
typedef struct context *cl_context;
typedef struct queue *cl_queue;
typedef struct memory *cl_mem;
typedef struct sampler *cl_sampler;
typedef struct program *cl_program;
typedef struct kernel_object *cl_kernel;
typedef struct event *cl_event;

enum { NAME = 64, LONG_NAME = 256, THREADS = 256, RECENT = 16, SUBJECTS = 24, QUESTIONS = 40 };

/* A platform, or all its devices of one name, with what the program did with it. */
struct subject {
	char platform[LONG_NAME], device[LONG_NAME];
	uint32_t type; /* 0 for a platform */
	uint32_t searches, contexts, launches;
	uint32_t used; /* devices that were launched on */
	struct question {
		uint32_t what, order; /* a higher order was asked later, and 0 never */
		cl_int status;
		uint32_t size;
		char answer[48];
	} question[QUESTIONS];
};

/* One file a process, mapped so that recording costs no system call and
 * survives a crash. record.go mirrors the layout. */
struct state {
	uint32_t forked; /* from a process that had used OpenCL */
	uint32_t contexts, launches;
	uint32_t finished; /* launches that a blocking call has waited for */
	uint32_t failures, threads;
	uint32_t refusals; /* launches that a veto stopped */
	uint32_t progress; /* objects made and programs built */
	uint32_t transfers;
	uint32_t exited, exit_status;
	uint32_t subjects;
	uint32_t types_sought, types_found; /* of devices */
	char library[1024];
	char platform[LONG_NAME], device[LONG_NAME];
	char recent[RECENT][NAME];
	struct thread {
		uint32_t calls;
		char function[NAME - 4]; /* the one in progress, or empty */
		uint32_t load;           /* the number of the binary that it deals with, or 0 */
	} thread[THREADS];
	struct subject subject[SUBJECTS];
};

struct function {
	char name[NAME - 4];
	void *wrapper, *real;
	unsigned failures;
	int is_extension; /* and so not exported */
};

/* record.c */
int has_folder(void);
extern struct state *current;
struct state *first_state(void);
static inline struct state *state(void) { return __atomic_load_n(&current, __ATOMIC_ACQUIRE) ?: first_state(); }
int is_recorded(void);
uint64_t now(void);
void record_path(char path[PATH_MAX], const char *suffix, unsigned number);
int create(const char *suffix, unsigned number);
void *map_new(int file, size_t size);
void shared_file(char path[PATH_MAX], const char *name);
int own_file(char path[PATH_MAX], const char *suffix);
void note(const char *key, const char *text);
void enter(struct function *, void *caller);
void leave(void);
struct thread *this_thread(void);
void stop_recording(void);
int inside_call(void);
int is_nested(void);

/* failure.c */
int begin_failure(struct function *, cl_int status);
int begin_record(const char *suffix, unsigned number);
void put_text(const char *key, const char *text);
void put_number(const char *key, uint64_t number);
void put_sizes(const char *key, const size_t *sizes, cl_uint count);
void put_binary(const void *data, size_t size);
void end_failure(void);

/* details.c */
void put_device(handle device);
void put_kernel(handle kernel);
void put_argument(handle kernel, cl_uint index, size_t size);
void put_launch(handle queue, handle kernel, cl_uint dimensions, const size_t *global, const size_t *local);
void put_build(handle program, cl_uint count, const cl_device *devices, const char *options);
void put_buffer(handle context, size_t size);
void put_load(cl_uint count, const cl_device *devices, const size_t *sizes, const char **binaries);

/* ask.c */
int ask(const char *function, handle object, cl_uint what, size_t size, void *value);
char *ask_all(const char *function, handle object, cl_uint what);
int ask_on(const char *function, handle object, handle device, cl_uint what, size_t size, void *value, size_t *needed);
handle queue_device(handle queue);
handle context_device(handle context);
void name_device(handle device, char *platform_name, char *device_name);

/* kernels.c */
void remember(handle kernel);
void remember_all(const cl_kernel *all, cl_uint room, const cl_uint *count);
void forget(handle kernel);
void mark_set(handle kernel, cl_uint index);
int is_unset(handle kernel, cl_uint index);
void launched(handle queue, handle kernel);
void waited(int blocking);

/* devices.c */
void searched(handle platform, cl_flags type, cl_int status);
void asked_platform(handle platform, cl_uint what, cl_int status, size_t size, const void *value, const size_t *needed);
void asked_device(handle device, cl_uint what, cl_int status, size_t size, const void *value, const size_t *needed);
void opened(handle device);
void count_launch(handle queue);

/* bind.c */
void *find_real(const char *name, void *caller);
void *next_function(const char *name);
void *sibling(const char *name);
const char *library_path(void);
int is_interposed(const struct function *);
void *function_for(const struct function *, const char *object);
int claim(struct function *, void *real);
void note_unseen(void *function);
void *wrap_extension(const char *name, void *real);

/* follow.c */
void start_following(const char *folder);

/* slots.c */
void correct_slots(void);

/* recognise.c */
void recognise(void);

/* guard.c */
int vetoed(handle queue);

/* calls.c */
struct function *function_named(const char *name);

#pragma GCC visibility pop
