/* Finds reads of unwritten buffers under --simulate.
 *
 * Oclgrind's own check cannot be switched on for the program: it misses that fills, maps and host
 * pointers write a buffer, and it stops any kernel that calls sincos. So a child runs the launch on
 * copies with that check, twice. In the control every byte is written. rehearsal.go compares the logs. */
#include "history.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int is_simulated, has_user_events;

__attribute__((constructor)) static void start(void) { is_simulated = getenv("CLDOCTOR_SIMULATE") != NULL; }

#define CALL(name, ...) ((__typeof__(&name))sibling(#name))(__VA_ARGS__)
handle clCreateContext(const void *, cl_uint, const handle *, void *, void *, cl_int *);
handle clCreateCommandQueue(handle, handle, cl_flags, cl_int *);
handle clCreateProgramWithBinary(handle, cl_uint, const handle *, const size_t *, char **, cl_int *, cl_int *);
cl_int clBuildProgram(handle, cl_uint, const handle *, const char *, void *, void *);
cl_int clGetProgramInfo(handle, cl_uint, size_t, void *, size_t *);
handle clCreateKernel(handle, const char *, cl_int *);
handle clCreateBuffer(handle, cl_flags, size_t, void *, cl_int *);
cl_int clEnqueueReadBuffer(handle, handle, cl_uint, size_t, size_t, void *, cl_uint, void *, void *);
cl_int clEnqueueWriteBuffer(handle, handle, cl_uint, size_t, size_t, const void *, cl_uint, void *, void *);
cl_int clSetKernelArg(handle, cl_uint, size_t, const void *);
cl_int clEnqueueNDRangeKernel(handle, handle, cl_uint, const size_t *, const size_t *, const size_t *, cl_uint, void *, void *);
cl_int clFinish(handle);

struct rehearsal {
	handle queue, program;
	const struct arguments *arguments;
	cl_uint dimensions;
	const size_t *offset, *global, *local;
};

static void must(int holds)
{
	if (!holds)
		_exit(0);
}

static handle copy_of(const struct rehearsal *r, handle buffer, handle context, handle queue, int is_control)
{
	const struct object *o = find(MEMORY, buffer);
	must(o && o->size);
	size_t written = is_control ? o->size : o->written;
	void *bytes = malloc(o->size);
	handle copy = CALL(clCreateBuffer, context, 1, o->size, NULL, NULL);
	must(bytes && copy && CALL(clEnqueueReadBuffer, r->queue, buffer, 1, 0, o->size, bytes, 0, NULL, NULL) == 0);
	must(!written || CALL(clEnqueueWriteBuffer, queue, copy, 1, 0, written, bytes, 0, NULL, NULL) == 0);
	free(bytes);
	return copy;
}

static void play(const struct rehearsal *r, const char *log, int is_control)
{
	const struct arguments *all = r->arguments;
	handle device = queue_device(r->queue), copies[TRACKED_ARGUMENTS];
	size_t size;
	ask("clGetProgramInfo", r->program, 0x1165, sizeof size, &size);
	char *binary = malloc(size);
	must(binary && CALL(clGetProgramInfo, r->program, 0x1166, sizeof binary, &binary, NULL) == 0);

	setenv("OCLGRIND_LOG", log, 1);
	handle context = CALL(clCreateContext, NULL, 1, &device, NULL, NULL, NULL);
	handle queue = CALL(clCreateCommandQueue, context, device, 0, NULL);
	handle program = CALL(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL, NULL);
	must(CALL(clBuildProgram, program, 0, NULL, NULL, NULL, NULL) == 0);
	handle kernel = CALL(clCreateKernel, program, ask_all("clGetKernelInfo", all->kernel, 0x1190), NULL);
	for (cl_uint i = 0; i < all->count; i++) {
		const struct argument *a = &all->argument[i];
		const void *value = a->is_local ? NULL : a->value;
		must(a->is_local || a->size <= sizeof a->value);
		if (a->buffer) {
			cl_uint first = 0;
			while (all->argument[first].buffer != a->buffer)
				first++;
			if (first == i)
				copies[i] = copy_of(r, a->buffer, context, queue, is_control);
			value = &copies[first];
		}
		must(CALL(clSetKernelArg, kernel, i, a->size, value) == 0);
	}
	must(CALL(clEnqueueNDRangeKernel, queue, kernel, r->dimensions, r->offset, r->global, r->local, 0, NULL, NULL) == 0);
	must(CALL(clFinish, queue) == 0);
}

/* Nothing that the child does may reach the program: no output, no handler of its own and no core file. */
static void withdraw(void)
{
	enum { MOST_SECONDS = 60 };
	stop_recording();
	int nowhere = open("/dev/null", O_WRONLY);
	must(dup2(nowhere, 1) == 1 && dup2(nowhere, 2) == 2);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int number = 1; number < 32; number++)
		signal(number, SIG_DFL);
	prctl(PR_SET_DUMPABLE, 0);
	alarm(MOST_SECONDS);
	setenv("OCLGRIND_UNINITIALIZED", "1", 1);
	setenv("OCLGRIND_DATA_RACES", "0", 1);
	setenv("OCLGRIND_MAX_ERRORS", "10000", 1);
}

static int is_unwritten(handle buffer)
{
	const struct object *o = find(MEMORY, buffer);
	return o && o->references > 0 && o->written < o->size;
}

/* Oclgrind quotes single lines, and judging a race takes those between two. */
static void save_source(handle kernel, handle program)
{
	enum { MOST = 256 };
	static unsigned count;
	if (count >= MOST || !begin_record("source", count++))
		return;
	put_kernel(kernel);
	put_source(program);
	end_failure();
}

void rehearse(handle queue, const struct arguments *all, cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local)
{
	enum { MOST = 64 };
	static unsigned count;
	struct rehearsal r = {queue, NULL, all, dimensions, offset, global, local};
	char platform[LONG_NAME] = "", device[LONG_NAME] = "", control[PATH_MAX], trial[PATH_MAX];
	ask("clGetKernelInfo", all->kernel, 0x1194, sizeof r.program, &r.program);
	save_source(all->kernel, r.program);
	int any = 0;
	for (cl_uint i = 0; i < all->count; i++)
		any |= is_unwritten(all->argument[i].buffer);
	name_device(queue_device(queue), platform, device);
	/* The copies need the queue to be finished, which a user event can hold up for ever. */
	if (!any || has_user_events || count >= MOST || strcmp(platform, "Oclgrind") != 0)
		return;
	unsigned number = __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
	if (CALL(clFinish, queue) != 0 || !begin_record("rehearsal", number))
		return;
	for (cl_uint i = 0; i < all->count; i++) {
		if (is_unwritten(all->argument[i].buffer)) {
			put_number("unwritten", i);
			put_number("written", find(MEMORY, all->argument[i].buffer)->written);
			put_number("bytes", find(MEMORY, all->argument[i].buffer)->size);
		}
	}
	put_kernel(all->kernel);
	put_source(r.program);
	end_failure();

	record_path(control, "control", number);
	record_path(trial, "trial", number);
	pid_t child = fork();
	if (child == 0) {
		withdraw();
		play(&r, control, 1);
		play(&r, trial, 0);
		_exit(0);
	}
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
}
