/* Points:     load platforms devices query:CODE context release buffer write binary exit
 *             build:TEXT kernel:TEXT argument:<SIZE> launch:TEXT finish
 * Conditions: env:NAME env:NAME=VALUE open:PATH lib:NAME
 *             read:PATH     the file can be read, and is not empty
 *             ioctl:PATH connect:PATH store:FOLDER run:COMMAND map:MIB
 *             pieces:N      the text has more than N of the battery's pieces
 *             after:N       this process has come to the point more than N times
 *             once:FILE     no process has come to it before
 *             every:N:FILE  all processes together have come to it a multiple of N times
 * Actions:    crash abort illegal hang killed | exit N | sleep SECONDS | fork | daemon | say TEXT
 *             setenv NAME | note FILE | exclusive FILE | temporary FOLDER | tidy | await-child
 *             fail CODE | late CODE | log TEXT | log-file FILE | skip | corrupt */
#include "standin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static char *lines[128];
static int count;

void read_configuration(void)
{
	Dl_info self;
	char path[4200];
	dladdr(read_configuration, &self);
	FILE *file = fopen(strcat(realpath(self.dli_fname, path), ".conf"), "r");
	for (size_t size = 0; file && getline(&lines[count], &size, file) > 0; size = 0, count++)
		lines[count][strcspn(lines[count], "\n")] = 0;
}

const char *setting(const char *key, const char *otherwise)
{
	for (int i = count - 1; i >= 0; i--)
		if (!strncmp(lines[i], key, strlen(key)) && lines[i][strlen(key)] == '=')
			return lines[i] + strlen(key) + 1;
	return otherwise;
}

size_t number(const char *key, size_t otherwise)
{
	return setting(key, NULL) ? strtoull(setting(key, NULL), NULL, 0) : otherwise;
}

static int count_pieces(const char *text)
{
	int pieces = 0;
	for (; (text = strstr(text, "    probe_")); text++)
		pieces++;
	return pieces;
}

/* The file's size counts the calls. */
static long count_in(const char *path)
{
	int file = open(path, O_WRONLY | O_APPEND | O_CREAT, 0666);
	long size = write(file, ".", 1) == 1 ? lseek(file, 0, SEEK_CUR) : 0;
	close(file);
	return size;
}

static int connects(const char *path)
{
	struct sockaddr_un address = {AF_UNIX};
	strcpy(address.sun_path, path);
	return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address) == 0;
}

static int stores(const char *folder)
{
	char path[256];
	sprintf(path, "%s/driver-XXXXXX", folder);
	return mkdtemp(path) && rmdir(path) == 0;
}

static int holds(char *condition, const char *subject, int visits)
{
	char *kind = strsep(&condition, ":");
	if (!strcmp(kind, "pieces"))
		return count_pieces(subject) > atoi(condition);
	if (!strcmp(kind, "after"))
		return visits > atoi(condition);
	if (!strcmp(kind, "once"))
		return count_in(condition) == 1;
	if (!strcmp(kind, "every"))
		return count_in(strchr(condition, ':') + 1) % atoi(condition) == 0;
	if (!strcmp(kind, "open"))
		return close(open(condition, O_RDWR)) == 0;
	if (!strcmp(kind, "read"))
		return read(open(condition, O_RDONLY), &(char){0}, 1) == 1;
	if (!strcmp(kind, "ioctl"))
		return ioctl(open(condition, O_RDWR), 0xc0086400, &(long){0}) == 0;
	if (!strcmp(kind, "connect"))
		return connects(condition);
	if (!strcmp(kind, "store"))
		return stores(*condition == '$' ? getenv(condition + 1) ?: "/tmp" : condition);
	if (!strcmp(kind, "run"))
		return system(condition) == 0;
	if (!strcmp(kind, "map"))
		return mmap(NULL, atol(condition) << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
	if (!strcmp(kind, "lib"))
		return dlopen(condition, RTLD_NOW) != NULL;
	char *value = getenv(strsep(&condition, "="));
	return value && (!condition || !strcmp(value, condition));
}

/* As VC4C waits for clang: it takes an interrupted select for a failure. A
 * grandchild holds the pipe, so that the child's SIGCHLD comes first. */
static int await_child(void)
{
	int ends[2];
	if (pipe(ends) != 0)
		return 0;
	pid_t child = fork();
	if (child == 0) {
		usleep(fork() ? 20000 : 60000);
		_exit(0);
	}
	close(ends[1]);
	fd_set readable;
	FD_ZERO(&readable);
	FD_SET(ends[0], &readable);
	int ready = select(ends[0] + 1, &readable, NULL, NULL, NULL);
	close(ends[0]);
	return ready == 1 && waitpid(child, NULL, 0) == child;
}

static void make_temporary(char *path, const char *folder)
{
	sprintf(path, "%s/driver-XXXXXX", folder);
	dprintf(mkstemp(path), "a precompiled header\n");
}

static char *read_file(const char *path)
{
	char *text = NULL;
	return getdelim(&text, &(size_t){0}, 0, fopen(path, "r")) > 0 ? text : NULL;
}

static void act(const char *action, const char *argument, const char *point, struct effect *effect)
{
#define IS(name) !strcmp(action, name)
	static char temporary[256];
	if (IS("crash"))
		*(volatile int *)NULL = 0; /* PoCL's LLVM swallows raise(SIGSEGV) */
	if (IS("abort"))
		abort();
	if (IS("illegal"))
		__builtin_trap();
	if (IS("killed"))
		raise(SIGKILL);
	if (IS("hang") || (IS("fork") && fork() == 0) || (IS("daemon") && fork() == 0 && setsid() > 0))
		for (;;)
			pause();
	if (IS("exit"))
		exit(atoi(argument));
	for (int left = IS("sleep") ? atoi(argument) : 0; left > 0;)
		left -= usleep(999999) == 0;
	if (IS("temporary") && !*temporary)
		make_temporary(temporary, argument);
	if (IS("tidy"))
		unlink(temporary);
	if (IS("await-child") && !await_child())
		*effect = (struct effect){.status = CL_BUILD_PROGRAM_FAILURE, .log = "Error waiting on child's output streams"};
	if (IS("say"))
		printf("%s\n", argument);
	if (IS("setenv"))
		setenv(argument, "1", 1);
	if (IS("note"))
		dprintf(open(argument, O_WRONLY | O_APPEND | O_CREAT, 0666), "%s\n", point);
	if (IS("exclusive") && flock(open(argument, O_RDWR | O_CREAT | O_CLOEXEC, 0666), LOCK_EX | LOCK_NB))
		abort();
	if (IS("fail"))
		effect->status = atoi(argument);
	if (IS("late"))
		effect->late = atoi(argument);
	if (IS("log"))
		effect->log = strdup(argument);
	if (IS("log-file"))
		effect->log = read_file(argument);
	effect->skip |= IS("skip");
	effect->corrupt |= IS("corrupt");
}

struct effect fault(const char *point, const char *subject)
{
	static int visits[sizeof lines / sizeof *lines];
	struct effect effect = {0};
	for (int i = 0; i < count; i++) {
		char *rest = strdupa(lines[i]);
		if (strcmp(strsep(&rest, " "), "on"))
			continue;
		char *needle = strsep(&rest, " "), *action = strsep(&rest, " ");
		if (strcmp(strsep(&needle, ":"), point) || (needle && !strstr(subject, needle)))
			continue;
		if (IS("if") || IS("unless")) {
			if (holds(strsep(&rest, " "), subject, ++visits[i]) != IS("if"))
				continue;
			action = strsep(&rest, " ");
		}
		act(action, rest ? rest : "", point, &effect);
	}
	return effect;
}
