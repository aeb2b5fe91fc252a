#include "shim.h"
#include "handler.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char stem[PATH_MAX - 32]; /* the folder, and later this process's name in it */
static size_t folder_length;
struct state *current;
static struct state unrecorded;
static int was_forked, is_named;
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

THREAD_LOCAL struct thread *mine;
THREAD_LOCAL int depth;

static void after_fork(void)
{
	was_forked |= current != NULL;
	current = NULL;
	is_named = 0;
	mine = NULL;
	pthread_mutex_init(&opening, NULL);
}

void stop_recording(void) { folder_length = 0; }

void record_path(char path[PATH_MAX], const char *suffix, unsigned number)
{
	snprintf(path, PATH_MAX, "%s.%u.%s", stem, number, suffix);
}

int create(const char *suffix, unsigned number)
{
	char path[PATH_MAX];
	record_path(path, suffix, number);
	return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

void shared_file(char path[PATH_MAX], const char *name)
{
	snprintf(path, PATH_MAX, "%.*s/%s", (int)folder_length, stem, name);
}

int has_folder(void) { return folder_length > 0; }

int is_recorded(void) { return state() != &unrecorded; }

/* Returns whether this process has files at all. */
int own_file(char path[PATH_MAX], const char *suffix)
{
	int recorded = is_recorded();
	snprintf(path, PATH_MAX, "%s.0.%s", stem, suffix);
	return recorded;
}

#ifdef __GLIBC__
/* A script can hide how one of its processes ended. */
static void record_exit(int status, void *unused)
{
	(void)unused;
	recognise(); /* an application that is told to do without OpenCL makes no call */
	if (current) {
		current->exit_status = status & 0xFF;
		current->exited = 1;
	}
}
#endif

/* Writes enough to tell whether two processes have the same files and groups. */
static void save_position(int created)
{
	char namespace[64] = "";
	struct stat root = {0};
	if (created < 0)
		return;
	if (readlink("/proc/self/ns/mnt", namespace, sizeof namespace - 1) < 0)
		namespace[0] = 0;
	stat("/", &root);
	int count = getgroups(0, NULL);
	gid_t groups[count + 1];
	char text[128 + 20 * (count + 1)], *end = text;
	end += sprintf(end, "files=%s%cfiles=%llu%cgroup=%u%c", namespace, 0, (unsigned long long)root.st_ino, 0, getegid(), 0);
	for (int i = count ? getgroups(count, groups) : 0; i-- > 0;)
		end += sprintf(end, "group=%u%c", groups[i], 0);
	ssize_t written = write(created, text, end - text);
	(void)written; /* one that is cut differs from all others */
	close(created);
}

/* The environment is read now, because a program may clear it. */
__attribute__((constructor)) static void start(void)
{
	const char *folder = getenv("CLDOCTOR_TRACE");
	if (!folder || strlen(folder) > sizeof stem - NAME_MAX)
		return;
	int saved = errno;
	folder_length = strlen(strcpy(stem, folder));
	catch_crashes(strcat(stem, "/"));
	/* It tells "made no call" from "could not be seen". */
	const char *program = (const char *)getauxval(AT_EXECFN) ?: "", *slash = strrchr(program, '/');
	snprintf(stem + strlen(stem), NAME_MAX - 16, "loaded-%s", slash ? slash + 1 : program);
	save_position(create("mark", 0));
	pthread_atfork(NULL, NULL, after_fork);
#ifdef __GLIBC__
	on_exit(record_exit, NULL);
#endif
	start_following(folder);
	correct_slots();
	errno = saved;
}

uint64_t now(void)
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
	snprintf(path, sizeof path, "%s.0.environment", stem);
	unlink(path); /* the one at the first call counts */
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

void *map_new(int file, size_t size)
{
	if (file < 0 || posix_fallocate(file, 0, size) != 0) /* or a full disk would be a SIGBUS */
		return NULL;
	void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	return mapped == MAP_FAILED ? NULL : mapped;
}

/* Needs the lock. */
static void introduce(void)
{
	if (!is_named)
		sprintf(stem + folder_length, "/%d-%llu", (int)getpid(), (unsigned long long)now());
	is_named = 1;
	save_position(create("position", 0));
	save_environment();
}

/* Adds a key=value field to this process's notes, which are for rare events and can come before any call. */
void note(const char *key, const char *text)
{
	enum { MOST_NOTES = 256 };
	static unsigned notes;
	char path[PATH_MAX];
	int saved = errno;
	pthread_mutex_lock(&opening);
	if (folder_length && notes++ < MOST_NOTES) {
		if (!is_named)
			introduce();
		snprintf(path, sizeof path, "%s.0.notes", stem);
		int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
		if (file >= 0) {
			dprintf(file, "%s=%s%c", key, text, 0);
			close(file);
		}
	}
	pthread_mutex_unlock(&opening);
	errno = saved;
}

static struct state *open_state(void)
{
	if (!folder_length)
		return &unrecorded;
	introduce(); /* first, because cldoctor reads it once the state is there */
	int file = create("state", 0);
	if (file < 0)
		return &unrecorded;
	struct state *mapped = map_new(file, sizeof *mapped);
	hold_lock(file);
	return mapped ? mapped : &unrecorded;
}

struct state *first_state(void)
{
	pthread_mutex_lock(&opening);
	if (!current) {
		struct state *opened = open_state();
		opened->forked = was_forked;
		__atomic_store_n(&current, opened, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&opening);
	return current;
}

/* Apart from enter, to keep that short. */
static __attribute__((noinline)) void prepare(struct function *function, void *caller)
{
	if (!function->real)
		function->real = find_real(function->name, caller);
	if (!function->real) { /* what the dynamic linker would have done */
		fprintf(stderr, "%s: symbol lookup error: undefined symbol: %s\n", program_invocation_name, function->name);
		_exit(127);
	}
	if (!mine) {
		struct state *s = state();
		mine = &s->thread[__atomic_fetch_add(&s->threads, 1, __ATOMIC_RELAXED) % THREADS];
		if (!s->library[0]) {
			snprintf(s->library, sizeof s->library, "%s", library_path());
			recognise();
		}
	}
}

void enter(struct function *function, void *caller)
{
	if (!function->real || !mine)
		prepare(function, caller);
	if (depth++ == 0) {
		mine->calls++;
		mine->load = 0;
		memcpy(mine->function, function->name, sizeof mine->function);
	}
}

void leave(void)
{
	if (--depth == 0 && mine)
		mine->function[0] = 0;
}

/* Only for use inside a call. */
struct thread *this_thread(void) { return mine ? mine : unrecorded.thread; }

int inside_call(void) { return depth > 0; }

/* A driver's own calls are not the program's. */
int is_nested(void) { return depth > 1; }
