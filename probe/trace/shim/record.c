#include "shim.h"
#include "handler.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* Enough to explain a run; a program that fails in a loop must not fill the disk. */
enum { FAILURES_PER_FUNCTION = 8 };

static char stem[PATH_MAX - 32]; /* the folder, and later this process's name in it */
static size_t folder_length;
static struct state *current, unrecorded;
static int was_forked;
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

THREAD_LOCAL struct thread *mine;
THREAD_LOCAL int depth;
THREAD_LOCAL FILE *failure;
THREAD_LOCAL unsigned failure_number;

static void after_fork(void)
{
	was_forked |= current != NULL;
	current = NULL;
	mine = NULL;
	pthread_mutex_init(&opening, NULL);
}

static int create(const char *suffix, unsigned number)
{
	char path[PATH_MAX];
	snprintf(path, sizeof path, "%s.%u.%s", stem, number, suffix);
	return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

void shared_file(char path[PATH_MAX], const char *name)
{
	snprintf(path, PATH_MAX, "%.*s/%s", (int)folder_length, stem, name);
}

/* Returns whether this process has files at all. */
int own_file(char path[PATH_MAX], const char *suffix)
{
	int recorded = state() != &unrecorded;
	snprintf(path, PATH_MAX, "%s.0.%s", stem, suffix);
	return recorded;
}

/* The environment is read now, because a program may clear it. */
__attribute__((constructor)) static void start(void)
{
	const char *folder = getenv("CLDOCTOR_TRACE");
	if (!folder || strlen(folder) > sizeof stem - 64)
		return;
	int saved = errno;
	folder_length = strlen(strcpy(stem, folder));
	catch_crashes(strcat(stem, "/"));
	strcat(stem, "loaded"); /* tells "made no call" from "could not be seen" */
	int marker = create("mark", 0);
	if (marker >= 0)
		close(marker);
	pthread_atfork(NULL, NULL, after_fork);
	correct_slots();
	errno = saved;
}

static uint64_t now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * UINT64_C(1000000000) + t.tv_nsec;
}

/* A wrapper script can give the program another environment than ours. Only the
 * variables that cldoctor lists are saved: the others can hold secrets. */
static void save_environment(void)
{
	char path[PATH_MAX], pattern[128];
	shared_file(path, "variables");
	FILE *wanted = fopen(path, "re"), *file = fdopen(create("environment", 0), "w");
	while (wanted && file && fscanf(wanted, "%127s", pattern) == 1)
		for (char **entry = environ; entry && *entry; entry++)
			if (fnmatch(pattern, *entry, 0) == 0)
				fwrite(*entry, 1, strlen(*entry) + 1, file);
	if (wanted)
		fclose(wanted);
	if (file)
		fclose(file);
}

/* A lock shows that this process lives, where its number can be of another PID
 * namespace. The descriptor stays open, above those that the program counts on. */
static void hold_lock(int file)
{
	struct rlimit limit = {0, 0};
	getrlimit(RLIMIT_NOFILE, &limit);
	int high = fcntl(file, F_DUPFD_CLOEXEC, limit.rlim_cur < 1024 ? (int)limit.rlim_cur / 2 : 512);
	if (high >= 0) {
		close(file);
		file = high;
	}
	fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK});
}

static struct state *open_state(void)
{
	if (!folder_length)
		return &unrecorded;
	sprintf(stem + folder_length, "/%d-%llu", (int)getpid(), (unsigned long long)now());
	save_environment(); /* first, because cldoctor reads it once the state is there */
	int file = create("state", 0);
	if (file < 0)
		return &unrecorded;
	void *mapped = MAP_FAILED;
	if (posix_fallocate(file, 0, sizeof(struct state)) == 0) /* or a full disk would be a SIGBUS */
		mapped = mmap(NULL, sizeof(struct state), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	hold_lock(file);
	return mapped == MAP_FAILED ? &unrecorded : mapped;
}

struct state *state(void)
{
	if (!__atomic_load_n(&current, __ATOMIC_ACQUIRE)) {
		pthread_mutex_lock(&opening);
		if (!current) {
			struct state *opened = open_state();
			opened->forked = was_forked;
			snprintf(opened->library, sizeof opened->library, "%s", library_path());
			__atomic_store_n(&current, opened, __ATOMIC_RELEASE);
		}
		pthread_mutex_unlock(&opening);
	}
	return current;
}

void enter(struct function *function, void *caller)
{
	if (!function->real)
		function->real = find_real(function->name, caller);
	if (!function->real) { /* what the dynamic linker would have done */
		fprintf(stderr, "%s: symbol lookup error: undefined symbol: %s\n", program_invocation_name, function->name);
		_exit(127);
	}
	if (!mine)
		mine = &state()->thread[__atomic_fetch_add(&state()->threads, 1, __ATOMIC_RELAXED) % THREADS];
	if (depth++ == 0) {
		mine->calls++;
		memcpy(mine->function, function->name, sizeof mine->function);
	}
}

void leave(void)
{
	if (--depth == 0 && mine)
		mine->function[0] = 0;
}

int inside_call(void) { return depth > 0; }

/* A failure is a file of key=value fields, each ended by a NUL. */
int begin_failure(struct function *function, cl_int status)
{
	struct state *s = state();
	if (depth > 1 || s == &unrecorded) /* a driver's own calls are not the program's */
		return 0;
	failure_number = __atomic_fetch_add(&s->failures, 1, __ATOMIC_RELAXED);
	if (__atomic_fetch_add(&function->failures, 1, __ATOMIC_RELAXED) >= FAILURES_PER_FUNCTION)
		return 0;
	int file = create("failure", failure_number);
	if (file < 0 || !(failure = fdopen(file, "w")))
		return 0;
	put_number("time", now());
	put_text("function", function->name);
	fprintf(failure, "status=%d%c", status, 0);
	put_number("forked", s->forked);
	put_number("launches", s->launches);
	put_number("finished", s->finished);
	for (int i = 0; i < RECENT; i++)
		put_text("recent", s->recent[i]);
	fflush(failure); /* asking the driver for more can crash */
	return 1;
}

void put_text(const char *key, const char *text)
{
	if (text)
		fprintf(failure, "%s=%s%c", key, text, 0);
}

void put_number(const char *key, uint64_t number)
{
	fprintf(failure, "%s=%llu%c", key, (unsigned long long)number, 0);
}

void put_sizes(const char *key, const size_t *sizes, cl_uint count)
{
	for (cl_uint i = 0; sizes && i < count && i < 3; i++)
		put_number(key, sizes[i]);
}

void put_binary(const void *data, size_t size)
{
	FILE *file = fdopen(create("binary", failure_number), "w");
	if (file) {
		fwrite(data, 1, size, file);
		fclose(file);
	}
}

void end_failure(void) { fclose(failure); }
