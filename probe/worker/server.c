/* A worker. It is cldoctor's own file, taken over before the Go runtime starts,
 * so that a driver finds itself in a plain C program: one thread, no signal
 * handlers, and destructors that run at the end. It knows nothing of OpenCL, and
 * only calls the functions that its parent names. worker.go is the other end. */
#define _GNU_SOURCE
#include "server.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

typedef uintptr_t word;

static void *open_library(const char *name, word lazy, word global)
{
	return dlopen(name, (lazy ? RTLD_LAZY : RTLD_NOW) | (global ? RTLD_GLOBAL : RTLD_LOCAL));
}

static const char *path_of(void *library)
{
	struct link_map *map;
	return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

/* It spares a copy of a binary that can be large. */
static void *map_file(const char *path, size_t *size)
{
	struct stat info;
	int file = open(path, O_RDONLY | O_CLOEXEC);
	if (file < 0 || fstat(file, &info) != 0)
		return NULL;
	*size = info.st_size;
	void *start = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
	close(file);
	return start == MAP_FAILED ? NULL : start;
}

/* cl/remote.go numbers them. */
static void *const helpers[] = {NULL, open_library, dlsym, dlerror, path_of, strlen, memcpy, strdup, map_file, chdir, exit,
	report_variables};

/* Every argument fits a register, and a callee ignores extra ones. Only a
 * cl_bitfield is 64 bits wide on 32-bit machines too, which moves what follows it. */
static word invoke(void *function, word bitfield, const word *a)
{
	switch (bitfield) {
	case 1:
		return ((word (*)(word, uint64_t, word, word, word, word, word, word))function)(
			a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
	case 2:
		return ((word (*)(word, word, uint64_t, word))function)(a[0], a[1], a[2], a[3]);
	case 3:
		return ((word (*)(word, word, word, uint64_t, word, word, word, word, word, word))function)(
			a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
	}
	return ((word (*)(word, word, word, word, word, word, word, word, word, word, word))function)(
		a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

static void transfer(char *data, size_t size, int sending)
{
	while (size > 0) {
		ssize_t n = sending ? send(CALLS_FD, data, size, MSG_NOSIGNAL) : recv(CALLS_FD, data, size, 0);
		if (n < 0 && errno == EINTR)
			continue;
		if (n <= 0)
			exit(1); /* the parent has gone */
		data += n;
		size -= n;
	}
}

static void serve_one(void)
{
	struct request request;
	transfer((char *)&request, sizeof request, 0);
	for (int i = 0; i < MOST_ARGUMENTS; i++) {
		if (request.size[i] == 0)
			continue;
		char *memory = malloc(request.size[i]);
		if (!memory) {
			perror("the worker of cldoctor");
			exit(1);
		}
		transfer(memory, request.size[i], 0);
		request.value[i] = (word)memory;
	}

	int is_helper = request.function < sizeof helpers / sizeof *helpers;
	void *function = is_helper ? helpers[request.function] : (void *)request.function;
	word result = invoke(function, request.bitfield, request.value);

	transfer((char *)&result, sizeof result, 1);
	for (int i = 0; i < MOST_ARGUMENTS; i++) {
		if (request.outputs >> i & 1)
			transfer((char *)request.value[i], request.size[i], 1);
		if (request.size[i] > 0)
			free((void *)request.value[i]);
	}
}

__attribute__((constructor(200))) static void serve(void)
{
	if (!getenv(WORKER_VARIABLE))
		return;
	unsetenv(WORKER_VARIABLE);
	fcntl(CALLS_FD, F_SETFD, FD_CLOEXEC);
	fcntl(NOTES_FD, F_SETFD, FD_CLOEXEC);
	reports_temporaries = 1;
	setvbuf(stdout, NULL, _IONBF, 0); /* or a crash would lose the driver's last words */
	for (;;)
		serve_one();
}
