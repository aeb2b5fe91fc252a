/* A failure is a list of key=value fields, each ended by a NUL.
 *
 * A function's first few get a file each. A program that fails in a loop must neither
 * fill the disk nor be slowed, so each later one replaces the one before it in a mapped file. */
#include "history.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FILES_PER_FUNCTION = 8, LATEST_SIZE = 1 << 18 };

THREAD_LOCAL FILE *file;
THREAD_LOCAL unsigned number;

static struct {
	struct state *owner; /* a forked child needs its own */
	char *text;
	size_t length;
	char busy;
} latest;

static int begin_latest(void)
{
	if (__atomic_test_and_set(&latest.busy, __ATOMIC_ACQUIRE))
		return 0;
	if (latest.owner != state()) {
		int created = create("failure", number);
		latest.owner = state();
		latest.text = map_new(created, LATEST_SIZE);
		latest.length = 0;
		if (created >= 0)
			close(created);
	}
	if (!latest.text) {
		__atomic_clear(&latest.busy, __ATOMIC_RELEASE);
		return 0;
	}
	memset(latest.text, 0, latest.length);
	latest.length = 0;
	return 1;
}

int begin_failure(struct function *function, cl_int status)
{
	struct state *s = state();
	char code[16];
	if (is_nested() || !is_recorded())
		return 0;
	number = __atomic_fetch_add(&s->failures, 1, __ATOMIC_RELAXED);
	int has_file = __atomic_fetch_add(&function->failures, 1, __ATOMIC_RELAXED) < FILES_PER_FUNCTION;
	if (has_file ? !(file = fdopen(create("failure", number), "w")) : !begin_latest())
		return 0;
	snprintf(code, sizeof code, "%d", status);
	put_number("time", now());
	put_text("function", function->name);
	put_text("status", code);
	put_number("forked", s->forked);
	put_number("launches", s->launches);
	put_number("finished", s->finished);
	put_number("progress", s->progress);
	put_number("transfers", s->transfers);
	put_holdings(status);
	for (int i = 0; i < RECENT; i++)
		put_text("recent", s->recent[i]);
	if (file)
		fflush(file); /* asking the driver for more can crash */
	return 1;
}

/* A record in the same form of something that has not failed yet. It replaces one of the same name. */
int begin_record(const char *suffix, unsigned index)
{
	char path[PATH_MAX];
	if (!is_recorded())
		return 0;
	record_path(path, suffix, index);
	unlink(path);
	if (!(file = fdopen(create(suffix, index), "w")))
		return 0;
	put_number("time", now());
	put_text("function", this_thread()->function);
	return 1;
}

void put_text(const char *key, const char *text)
{
	if (text && file)
		fprintf(file, "%s=%s%c", key, text, 0);
	else if (text && latest.length + strlen(key) + strlen(text) + 2 <= LATEST_SIZE)
		latest.length += sprintf(latest.text + latest.length, "%s=%s", key, text) + 1;
}

void put_number(const char *key, uint64_t value)
{
	char digits[24];
	snprintf(digits, sizeof digits, "%llu", (unsigned long long)value);
	put_text(key, digits);
}

void put_sizes(const char *key, const size_t *sizes, cl_uint count)
{
	for (cl_uint i = 0; sizes && i < count && i < 3; i++)
		put_number(key, sizes[i]);
}

void put_binary(const void *data, size_t size)
{
	FILE *binary = file ? fdopen(create("binary", number), "w") : NULL;
	if (binary) {
		fwrite(data, 1, size, binary);
		fclose(binary);
	}
}

void end_failure(void)
{
	if (file)
		fclose(file);
	else
		__atomic_clear(&latest.busy, __ATOMIC_RELEASE);
	file = NULL;
}
