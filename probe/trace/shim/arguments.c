/* The arguments that each kernel has been given, and the mistakes that show in them. */
#include "history.h"

#include <string.h>

enum { KERNELS = 509, LOWEST_ADDRESS = 4096 };
static struct arguments kernels[KERNELS];

static struct arguments *place_of(handle kernel) { return &kernels[(uint32_t)((uintptr_t)kernel / 8) % KERNELS]; }

void forget_arguments(handle kernel)
{
	struct arguments *all = place_of(kernel);
	all->kernel = kernel;
	all->count = all->is_checked = 0;
}

static int is_released(enum kind kind, handle id)
{
	const struct object *o = find(kind, id);
	return o && o->references <= 0;
}

static void argument_mistake(enum mistake mistake, const struct object *o, handle kernel, cl_uint index, size_t size)
{
	if (!find(KERNEL, kernel) || is_released(KERNEL, kernel) || is_nested() || !begin_mistake(mistake, o))
		return;
	put_argument(kernel, index, size);
	end_failure();
}

/* Returns the live buffer that a value is, if it is one. */
static handle examine(handle kernel, cl_uint index, size_t size, const void *value)
{
	handle buffer;
	const struct object *o = find(MEMORY, value);
	if (o && o->references > 0) {
		argument_mistake(HANDLE_AS_ADDRESS, o, kernel, index, size);
	} else if ((uintptr_t)value < LOWEST_ADDRESS) {
		argument_mistake(NUMBER_AS_ADDRESS, NULL, kernel, index, size);
	} else if (size == sizeof buffer) {
		memcpy(&buffer, value, sizeof buffer);
		o = find(MEMORY, buffer);
		if (o && o->references > 0)
			return buffer;
		if (o)
			argument_mistake(RELEASED, o, kernel, index, size);
	}
	return NULL;
}

void setting(handle kernel, cl_uint index, size_t size, const void *value)
{
	handle buffer = value ? examine(kernel, index, size, value) : NULL;
	struct arguments *all = place_of(kernel);
	if (all->kernel != kernel || index >= TRACKED_ARGUMENTS)
		return;
	while (all->count <= index)
		all->argument[all->count++] = (struct argument){0};
	struct argument *a = &all->argument[index];
	if (!value && size > a->most_local) {
		a->most_local = size;
		all->is_checked = 0;
	}
	a->size = size;
	a->buffer = buffer;
	a->is_local = !value;
	if (is_simulated && (uintptr_t)value >= LOWEST_ADDRESS && size <= sizeof a->value)
		memcpy(a->value, value, size);
}

static int exceeds_local_memory(handle queue, handle kernel)
{
	uint64_t needed, limit;
	handle device = queue_device(queue);
	return ask("clGetDeviceInfo", device, 0x1023, sizeof limit, &limit) &&
	       ask_on("clGetKernelWorkGroupInfo", kernel, device, 0x11B2, sizeof needed, &needed, NULL) && limit && needed > limit;
}

void launching(handle queue, handle kernel, cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local)
{
	struct arguments *all = place_of(kernel);
	if (!kernel || all->kernel != kernel)
		return;
	if (!all->is_checked && !is_nested() && !is_released(KERNEL, kernel) && !is_released(QUEUE, queue)) {
		all->is_checked = 1;
		if (exceeds_local_memory(queue, kernel) && begin_mistake(LOCAL_MEMORY, NULL)) {
			put_launch(queue, kernel, dimensions, global, local);
			end_failure();
		}
		if (is_simulated)
			rehearse(queue, all, dimensions, offset, global, local);
	}
	for (cl_uint i = 0; i < all->count && i < TRACKED_ARGUMENTS; i++) {
		struct object *o = all->argument[i].buffer ? find(MEMORY, all->argument[i].buffer) : NULL;
		if (o && o->references <= 0)
			argument_mistake(RELEASED_ARGUMENT, o, kernel, i, sizeof(handle));
		else if (o)
			o->written = o->size;
	}
}
