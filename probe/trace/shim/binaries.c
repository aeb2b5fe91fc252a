/* The binaries that the program loads, and the files that it can have read them from. */
#include "history.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FILES = 64, LOADS = 256, SAMPLE = 128 };

/* The last files that were opened for reading. They are written down only when a binary is loaded. */
static char files[FILES][512];
static unsigned file_count;

static void remember_file(const char *path)
{
	size_t length = strlen(path);
	if (length < sizeof *files && !inside_call())
		memcpy(files[__atomic_fetch_add(&file_count, 1, __ATOMIC_RELAXED) % FILES], path, length + 1);
}

/* The labels keep the headers from renaming these for large files. Each looks its real function
 * up at the start, since a later dlsym would clear the program's dlerror or run in a signal handler. */
#define WRAP(type, name, parameters) \
	EXPORT type wrapped_##name parameters __asm__(#name); \
	static type(*real_##name) parameters; \
	__attribute__((constructor)) static void find_##name(void) \
	{ \
		if (!real_##name) \
			real_##name = next_function(#name); \
	} \
	type wrapped_##name parameters

#define OPEN(name, parameters, ...) \
	WRAP(int, name, parameters) \
	{ \
		va_list more; \
		va_start(more, flags); \
		int mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(more, int) : 0; \
		va_end(more); \
		find_##name(); \
		int file = real_##name(__VA_ARGS__, mode); \
		if (file >= 0 && !(flags & (O_WRONLY | O_DIRECTORY))) \
			remember_file(path); \
		return file; \
	}
#define FOPEN(name) \
	WRAP(FILE *, name, (const char *path, const char *mode)) \
	{ \
		find_##name(); \
		FILE *file = real_##name(path, mode); \
		if (file && *mode != 'w') \
			remember_file(path); \
		return file; \
	}

OPEN(open, (const char *path, int flags, ...), path, flags)
OPEN(openat, (int folder, const char *path, int flags, ...), folder, path, flags)
FOPEN(fopen)
#ifdef __GLIBC__
OPEN(open64, (const char *path, int flags, ...), path, flags)
OPEN(openat64, (int folder, const char *path, int flags, ...), folder, path, flags)
FOPEN(fopen64)
#endif

static void put_sample(const char *key, const char *bytes, size_t size)
{
	char digits[2 * SAMPLE + 1] = "";
	for (size_t i = 0; i < size; i++)
		sprintf(digits + 2 * i, "%02x", (unsigned char)bytes[i]);
	put_text(key, digits);
}

/* A binary is known by its size and its two ends. */
void loading(cl_uint count, const size_t *sizes, const char **binaries)
{
	static unsigned loads;
	if (!count || !sizes || !binaries || is_nested())
		return;
	unsigned number = this_thread()->load = __atomic_add_fetch(&loads, 1, __ATOMIC_RELAXED);
	if (!begin_record("load", number % LOADS))
		return;
	size_t size = binaries[0] ? sizes[0] : 0, sample = size < SAMPLE ? size : SAMPLE;
	char *folder = getcwd(NULL, 0);
	put_number("load", number);
	put_number("size", size);
	put_sample("head", binaries[0], sample);
	put_sample("tail", binaries[0] + size - sample, sample);
	put_text("folder", folder);
	for (unsigned back = 1; back <= FILES && back <= file_count; back++)
		put_text("file", files[(file_count - back) % FILES]);
	free(folder);
	end_failure();
}
