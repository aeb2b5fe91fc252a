/* What must happen in cldoctor itself before the Go runtime starts. */
#define _GNU_SOURCE
#include "keeper.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

struct signals inherited_signals;

static void note_signals(void)
{
	sigset_t blocked;
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number <= SIGNALS; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			inherited_signals.ignored |= SIGNAL_BIT(number);
		if (sigismember(&blocked, number) == 1)
			inherited_signals.blocked |= SIGNAL_BIT(number);
	}
}

/* The Go runtime reserves most of this address space and data, and never touches them. */
enum { NEEDED_MIB = sizeof(void *) == 8 ? 900 : 600, NEEDED_DATA_MIB = 200, NEEDED_THREADS = 8, NEEDED_FILES = 16 };
enum { LARGE_STACK_MIB = 256 };

static struct rlimit limit_of(int resource)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
	getrlimit(resource, &limit);
	return limit;
}

static pthread_mutex_t counting = PTHREAD_MUTEX_INITIALIZER;

static void *be_counted(void *unused)
{
	pthread_mutex_lock(&counting);
	pthread_mutex_unlock(&counting);
	return NULL;
}

/* Only trying tells, because the limit covers the user's other processes too. */
static int has_threads(void)
{
	pthread_t threads[NEEDED_THREADS];
	int started = 0;
	pthread_mutex_lock(&counting);
	while (started < NEEDED_THREADS && pthread_create(&threads[started], NULL, be_counted, NULL) == 0)
		started++;
	pthread_mutex_unlock(&counting);
	for (int i = 0; i < started; i++)
		pthread_join(threads[i], NULL);
	return started == NEEDED_THREADS;
}

static int is_short(const char *limit, const char *unit, rlim_t has, int needed)
{
	if (has < (rlim_t)needed)
		fprintf(stderr, "cldoctor: the limit on %s is below the %d%s that cldoctor itself needs.\n", limit, needed, unit);
	return has < (rlim_t)needed;
}

/* Short of any of these, Go would end in a traceback. It raises its own limit on files to the hard one. */
__attribute__((constructor)) static void start_up(int count, char **arguments)
{
	int trouble = 2;
#ifdef __GLIBC__ /* no other C library passes a constructor the arguments */
	if (count > 1 && strcmp(arguments[1], "run") == 0)
		trouble = 125;
	mallopt(M_ARENA_MAX, 1); /* or each thread would reserve 64 MiB */
#endif
	note_signals();
	int lacking = is_short("address space (ulimit -v)", " MiB", limit_of(RLIMIT_AS).rlim_cur >> 20, NEEDED_MIB) ||
		is_short("data (ulimit -d)", " MiB", limit_of(RLIMIT_DATA).rlim_cur >> 20, NEEDED_DATA_MIB) ||
		is_short("open files (ulimit -n)", "", limit_of(RLIMIT_NOFILE).rlim_max, NEEDED_FILES);
	if (!lacking && has_threads())
		return;
	rlim_t stack = limit_of(RLIMIT_STACK).rlim_cur;
	if (!lacking && stack != RLIM_INFINITY && stack >> 20 > LARGE_STACK_MIB) {
		fprintf(stderr, "cldoctor: each thread gets a stack of the size that ulimit -s gives, and that is too large to start one.\n"
				"Drivers need threads too. Set the usual size, and try again: ulimit -s 8192\n");
		_exit(trouble);
	}
	if (!lacking)
		fprintf(stderr, "cldoctor: the limit on processes (ulimit -u, or a cgroup's pids.max) does not leave the %d that "
				"cldoctor itself needs.\n", NEEDED_THREADS);
	fprintf(stderr, "That says nothing about OpenCL. Raise the limit, and try again.\n");
	_exit(trouble);
}
