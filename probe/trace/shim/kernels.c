/* Kernels, in a table of fixed size: a newcomer takes the place of an older one. */
#include "history.h"

#include <string.h>

enum { KERNELS = 4093, ARGUMENTS = 256 };

static struct kernel {
	handle id;
	char name[NAME];
	char is_set[ARGUMENTS];
} kernels[KERNELS];

static struct kernel *place_of(handle kernel) { return &kernels[(uintptr_t)kernel / 8 % KERNELS]; }

void remember(handle kernel)
{
	char name[LONG_NAME * 4] = "";
	struct kernel *entry = memset(place_of(kernel), 0, sizeof *entry);
	ask("clGetKernelInfo", kernel, 0x1190, sizeof name - 1, name);
	memcpy(entry->name, name, NAME - 1);
	entry->id = kernel;
}

void mark_set(handle kernel, cl_uint index)
{
	if (place_of(kernel)->id == kernel && index < ARGUMENTS)
		place_of(kernel)->is_set[index] = 1;
}

/* A clone has arguments that were not seen to be set. */
void forget(handle kernel) { place_of(kernel)->id = NULL; }

void remember_all(const cl_kernel *all, cl_uint room, const cl_uint *count)
{
	for (cl_uint i = 0; all && i < room; i++) {
		if (count && i < *count) {
			made(KERNEL, all[i]);
			remember(all[i]);
		} else {
			lent(KERNEL, all[i]);
			forget(all[i]);
		}
	}
}

int is_unset(handle kernel, cl_uint index)
{
	return place_of(kernel)->id == kernel && index < ARGUMENTS && !place_of(kernel)->is_set[index];
}

void launched(handle queue, handle kernel)
{
	struct state *s = state();
	char *slot = s->recent[__atomic_fetch_add(&s->launches, 1, __ATOMIC_RELAXED) % RECENT];
	if (!kernel)
		strcpy(slot, "a native kernel");
	else if (place_of(kernel)->id == kernel)
		memcpy(slot, place_of(kernel)->name, NAME);
	else
		ask("clGetKernelInfo", kernel, 0x1190, NAME - 1, slot);
	count_launch(queue);
}

void waited(int blocking)
{
	if (blocking)
		state()->finished = state()->launches;
}
