/* Points:     load platforms devices query:CODE context release buffer binary
 *             build:TEXT argument:<SIZE> launch:TEXT finish
 * Conditions: env:NAME env:NAME=VALUE open:PATH lib:NAME
 * Actions:    crash abort illegal hang fork | exit N | say TEXT | setenv NAME | note FILE
 *             exclusive FILE | fail CODE | late CODE | log TEXT | skip | corrupt */
#include "standin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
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

static int holds(char *condition)
{
	char *kind = strsep(&condition, ":");
	if (!strcmp(kind, "open"))
		return close(open(condition, O_RDWR)) == 0;
	if (!strcmp(kind, "lib"))
		return dlopen(condition, RTLD_NOW) != NULL;
	char *value = getenv(strsep(&condition, "="));
	return value && (!condition || !strcmp(value, condition));
}

static void act(const char *action, const char *argument, const char *point, struct effect *effect)
{
#define IS(name) !strcmp(action, name)
	if (IS("crash"))
		*(volatile int *)NULL = 0; /* PoCL's LLVM swallows raise(SIGSEGV) */
	if (IS("abort"))
		abort();
	if (IS("illegal"))
		__builtin_trap();
	if (IS("hang") || (IS("fork") && fork() == 0))
		for (;;)
			pause();
	if (IS("exit"))
		exit(atoi(argument));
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
	effect->skip |= IS("skip");
	effect->corrupt |= IS("corrupt");
}

struct effect fault(const char *point, const char *subject)
{
	struct effect effect = {0};
	for (int i = 0; i < count; i++) {
		char *rest = strdupa(lines[i]);
		if (strcmp(strsep(&rest, " "), "on"))
			continue;
		char *needle = strsep(&rest, " "), *action = strsep(&rest, " ");
		if (strcmp(strsep(&needle, ":"), point) || (needle && !strstr(subject, needle)))
			continue;
		if (IS("if") || IS("unless")) {
			if (holds(strsep(&rest, " ")) != IS("if"))
				continue;
			action = strsep(&rest, " ");
		}
		act(action, rest ? rest : "", point, &effect);
	}
	return effect;
}
