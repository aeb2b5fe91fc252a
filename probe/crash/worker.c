/* Turns the handler on in a worker that repeats a crash. Unlike a person's program, such a worker
 * also gives each thread a stack for signals, without which a stack that overflows cannot be seen. */
#define _GNU_SOURCE
#include "handler.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

static int catching;

static void add_signal_stack(void)
{
	enum { SIZE = 128 << 10 };
	stack_t stack = {.ss_sp = malloc(SIZE), .ss_size = SIZE}; /* never freed: a worker does one job */
	if (stack.ss_sp)
		sigaltstack(&stack, NULL);
}

/* It runs before the worker's server, which never returns. */
__attribute__((constructor(199))) static void start(void)
{
	const char *prefix = getenv("CLDOCTOR_CRASH");
	if (!prefix || !getenv("CLDOCTOR_WORKER"))
		return;
	catching = 1;
	add_signal_stack();
	catch_crashes(prefix);
	unsetenv("CLDOCTOR_CRASH");
}

struct thread {
	void *(*function)(void *);
	void *argument;
};

static void *begin_thread(void *memory)
{
	struct thread thread = *(struct thread *)memory;
	free(memory);
	add_signal_stack();
	return thread.function(thread.argument);
}

int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*function)(void *), void *argument)
{
	static __typeof__(&pthread_create) real;
	if (!real)
		real = dlsym(RTLD_NEXT, "pthread_create");
	struct thread *thread = catching ? malloc(sizeof *thread) : NULL;
	if (!thread)
		return real(id, attributes, function, argument);
	*thread = (struct thread){function, argument};
	return real(id, attributes, begin_thread, thread);
}
