/* The library that `cldoctor run` preloads into a program. It forwards OpenCL
 * calls and records them; all judgement is in Go.
 *
 * record.c writes what Go reads, calls.c wraps the OpenCL functions, bind.c and
 * slots.c put the wrappers in the program's way, and guard.c keeps the vetoes.
 * It is built with the handler of probe/crash, which records where the program crashes. */
#define _GNU_SOURCE
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL static __thread __attribute__((tls_model("initial-exec")))

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_flags;
typedef void *handle;

enum { NAME = 64, LONG_NAME = 256, THREADS = 256, RECENT = 16 };

/* One file a process, mapped so that recording costs no system call and
 * survives a crash. record.go mirrors the layout. */
struct state {
	uint32_t forked; /* from a process that had used OpenCL */
	uint32_t contexts, launches;
	uint32_t finished; /* launches that a blocking call has waited for */
	uint32_t failures, threads;
	uint32_t refusals; /* launches that a veto stopped */
	char library[1024];
	char platform[LONG_NAME], device[LONG_NAME];
	char recent[RECENT][NAME];
	struct thread {
		uint32_t calls;
		char function[NAME - 4]; /* the one in progress, or empty */
	} thread[THREADS];
};

struct function {
	char name[NAME - 4];
	void *wrapper, *real;
	unsigned failures;
};

/* record.c */
struct state *state(void);
void shared_file(char path[PATH_MAX], const char *name);
int own_file(char path[PATH_MAX], const char *suffix);
void enter(struct function *, void *caller);
void leave(void);
int inside_call(void);
int begin_failure(struct function *, cl_int status);
void put_text(const char *key, const char *text);
void put_number(const char *key, uint64_t number);
void put_sizes(const char *key, const size_t *sizes, cl_uint count);
void put_binary(const void *data, size_t size);
void end_failure(void);

/* bind.c */
void *find_real(const char *name, void *caller);
void *sibling(const char *name);
const char *library_path(void);
int is_interposed(const struct function *);
void *function_for(const struct function *, const char *object);
int claim(struct function *, void *real);

/* slots.c */
void correct_slots(void);

/* guard.c */
int any_forbidden(void);
int is_forbidden(const char *platform);

/* calls.c */
struct function *function_named(const char *name);

#pragma GCC visibility pop
