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

/* The Go runtime reserves most of this address space and never touches it. */
enum { NEEDED_MIB = sizeof(void *) == 8 ? 900 : 600, NEEDED_THREADS = 8, NEEDED_FILES = 16 };

static int has_address_space(void)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur >> 20 >= NEEDED_MIB;
}

/* Go raises its own limit to the hard one. */
static int has_files(void)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_max >= NEEDED_FILES;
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

/* Short of any of these, Go would end in a traceback. */
__attribute__((constructor)) static void start_up(int count, char **arguments)
{
	int trouble = 2;
#ifdef __GLIBC__ /* no other C library passes a constructor the arguments */
	if (count > 1 && strcmp(arguments[1], "run") == 0)
		trouble = 125;
	mallopt(M_ARENA_MAX, 1); /* or each thread would reserve 64 MiB */
#endif
	note_signals();
	if (!has_address_space())
		fprintf(stderr, "cldoctor: the limit on address space (ulimit -v) is below the %d MiB that cldoctor itself needs.\n",
			NEEDED_MIB);
	else if (!has_files())
		fprintf(stderr, "cldoctor: the limit on open files (ulimit -n) is below the %d that cldoctor itself needs.\n",
			NEEDED_FILES);
	else if (!has_threads())
		fprintf(stderr, "cldoctor: the limit on processes (ulimit -u, or a cgroup's pids.max) does not leave the %d that "
				"cldoctor itself needs.\n", NEEDED_THREADS);
	else
		return;
	fprintf(stderr, "That says nothing about OpenCL. Raise the limit, and try again.\n");
	_exit(trouble);
}
