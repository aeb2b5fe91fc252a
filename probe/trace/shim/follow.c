/* Follows a program through exec. A launcher such as `env -i` or sudo drops our variables, so they are
 * put back for the dynamic linker, and taken out again before the new program looks. Where our file is
 * out of reach, as in a sandbox, it is taken off the list instead, or the linker would complain.
 *
 * No rights come of this: the linker ignores the list for a setuid program.
 * It can run in a child of vfork, so it allocates only on the stack. */
#include "shim.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="
#define TRACE "CLDOCTOR_TRACE="
#define SANITIZER "ASAN_OPTIONS="
#define ANY_ORDER "verify_asan_link_order=0:" /* as in run.go */
#define PUT_BACK "CLDOCTOR_PUT_BACK=1"

static char shim[PATH_MAX], trace[sizeof TRACE + PATH_MAX];
static const char *libc_path;
static struct stat libc;
static struct {
	int (*execve)(const char *, char *const *, char *const *);
	int (*execvpe)(const char *, char *const *, char *const *);
	int (*fexecve)(int, char *const *, char *const *);
	__typeof__(&posix_spawn) posix_spawn, posix_spawnp;
} real;

static void resolve(void)
{
	if (real.posix_spawnp)
		return;
	real.execve = next_function("execve");
	real.execvpe = next_function("execvpe");
	real.fexecve = next_function("fexecve");
	real.posix_spawn = next_function("posix_spawn");
	real.posix_spawnp = next_function("posix_spawnp");
}

static int starts(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static const char *value_of(char *const *env, const char *name)
{
	for (; env && *env; env++)
		if (starts(*env, name))
			return *env + strlen(name);
	return NULL;
}

/* Cuts text out of a variable, with a blank after it, and returns whether any value is left. */
static int cut(char *entry, const char *text)
{
	char *found = strstr(entry, text);
	if (found) {
		size_t length = strlen(text) + (found[strlen(text)] == ' '), rest = strlen(found + length);
		memset(memmove(found, found + length, rest) + rest, 0, length);
	}
	return strchr(entry, '=')[1] != 0;
}

/* In place, since main's third argument is this array, and bash has an unsetenv of its own. */
static void hide(void)
{
	char **kept = environ;
	for (char **entry = environ; *entry; entry++) {
		int is_ours = starts(*entry, TRACE) || starts(*entry, PUT_BACK) || (starts(*entry, PRELOAD) && !cut(*entry, shim)) ||
			      (starts(*entry, SANITIZER) && !cut(*entry, ANY_ORDER));
		char *text = *entry;
		*entry = NULL;
		if (!is_ours)
			*kept++ = text;
	}
}

void start_following(const char *folder)
{
	Dl_info found;
	resolve();
	strcat(strcpy(trace, TRACE), folder);
	if (dladdr(start_following, &found) && strlen(found.dli_fname) < sizeof shim)
		strcpy(shim, found.dli_fname);
	if (dladdr(next_function("gnu_get_libc_version"), &found) && stat(found.dli_fname, &libc) == 0)
		libc_path = found.dli_fname;
	if (value_of(environ, PUT_BACK))
		hide();
}

/* A sandbox's own C library can be too old for us, and then nothing would start. */
static int has_same_libc(void)
{
	struct stat now;
	return !libc_path || (stat(libc_path, &now) == 0 && now.st_dev == libc.st_dev && now.st_ino == libc.st_ino);
}

struct start {
	const char *path;
	int file;
	char *const *words;
	pid_t *child;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
	enum { EXEC, EXEC_ON_PATH, EXEC_FILE, SPAWN, SPAWN_ON_PATH } how;
};

static int go(const struct start *s, char *const *env)
{
	resolve();
	switch (s->how) {
	case EXEC: return real.execve(s->path, s->words, env);
	case EXEC_ON_PATH: return real.execvpe(s->path, s->words, env);
	case EXEC_FILE: return real.fexecve(s->file, s->words, env);
	case SPAWN: return real.posix_spawn(s->child, s->path, s->actions, s->attributes, s->words, env);
	default: return real.posix_spawnp(s->child, s->path, s->actions, s->attributes, s->words, env);
	}
}

static int go_changed(const struct start *s, char *const *env, int follows)
{
	const char *old_preload = value_of(env, PRELOAD) ?: "", *old_options = value_of(env, SANITIZER) ?: "";
	size_t count = 0;
	while (env && env[count])
		count++;
	char *changed[count + 5], **end = changed;
	char preload[sizeof PRELOAD + strlen(shim) + 1 + strlen(old_preload)], options[sizeof SANITIZER ANY_ORDER + strlen(old_options)];

	for (size_t i = 0; i < count; i++)
		if (!starts(env[i], PRELOAD) && !starts(env[i], SANITIZER) && !starts(env[i], TRACE))
			*end++ = env[i];
	strcpy(preload, PRELOAD);
	strcpy(options, SANITIZER);
	if (follows) {
		*end++ = trace;
		*end++ = PUT_BACK;
		if (!strstr(old_preload, shim))
			strcat(strcat(preload, shim), *old_preload ? " " : "");
		if (!strstr(old_options, ANY_ORDER))
			strcat(options, ANY_ORDER);
	}
	strcat(preload, old_preload);
	strcat(options, old_options);
	if (follows || cut(preload, shim))
		*end++ = preload;
	if (follows || cut(options, ANY_ORDER))
		*end++ = options;
	*end = NULL;
	return go(s, changed);
}

static int follow(struct start s, char *const *env)
{
	if (!shim[0])
		return go(&s, env);
	int is_listed = strstr(value_of(env, PRELOAD) ?: "", shim) != NULL, is_reachable = access(shim, R_OK) == 0;
	if (is_listed && !is_reachable)
		return go_changed(&s, env, 0);
	/* A driver's own helpers make no calls of the program's. */
	if (is_reachable && !(is_listed && value_of(env, TRACE)) && !inside_call() && has_same_libc())
		return go_changed(&s, env, 1);
	return go(&s, env);
}

EXPORT int execve(const char *path, char *const words[], char *const env[]) { return follow((struct start){.how = EXEC, .path = path, .words = words}, env); }
EXPORT int execvpe(const char *path, char *const words[], char *const env[]) { return follow((struct start){.how = EXEC_ON_PATH, .path = path, .words = words}, env); }
EXPORT int fexecve(int file, char *const words[], char *const env[]) { return follow((struct start){.how = EXEC_FILE, .file = file, .words = words}, env); }
EXPORT int execv(const char *path, char *const words[]) { return execve(path, words, environ); }
EXPORT int execvp(const char *path, char *const words[]) { return execvpe(path, words, environ); }

#define SPAWNER(name, how) \
	EXPORT int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes, \
			char *const words[], char *const env[]) \
	{ \
		return follow((struct start){path, -1, words, child, actions, attributes, how}, env); \
	}
SPAWNER(posix_spawn, SPAWN)
SPAWNER(posix_spawnp, SPAWN_ON_PATH)

/* The C library's own would call its execve, not ours. env can take one more argument from `rest`. */
#define LISTED(name, exec, env) \
	EXPORT int name(const char *path, const char *first, ...) \
	{ \
		va_list rest; \
		size_t count = 1; \
		va_start(rest, first); \
		while (va_arg(rest, char *)) \
			count++; \
		va_end(rest); \
		char *words[count + 1]; \
		words[0] = (char *)first; \
		va_start(rest, first); \
		for (size_t i = 1; i <= count; i++) \
			words[i] = va_arg(rest, char *); \
		char *const *given = env; \
		va_end(rest); \
		return exec(path, words, given); \
	}
LISTED(execl, execve, environ)
LISTED(execlp, execvpe, environ)
LISTED(execle, execve, va_arg(rest, char *const *))
