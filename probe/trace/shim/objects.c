/* The objects that the program holds, and those that it has released. */
#include "history.h"

#include <string.h>

/* Events come and go with each launch, so they have places of their own. */
enum { LASTING = 4093, FLEETING = 509, TRIES = 4 };
static struct object objects[LASTING + FLEETING + 2 * TRIES];
static unsigned loaded;

static struct object *places_of(enum kind kind, const void *id)
{
	uint32_t hash = (uintptr_t)id / 8;
	return objects + (kind == EVENT ? LASTING + TRIES + hash % FLEETING : hash % LASTING);
}

struct object *find(enum kind kind, const void *id)
{
	struct object *places = places_of(kind, id);
	for (struct object *o = places; o < places + TRIES && o->id; o++)
		if (o->id == id && o->kind == kind)
			return o;
	return NULL;
}

/* The place stays taken, since a search ends at an empty one. */
static void drop(struct object *o)
{
	o->kind = NO_OBJECT;
	o->references = 0;
}

void made(enum kind kind, handle id)
{
	struct object *places = places_of(kind, id), *o = places;
	for (struct object *next = places + 1; next < places + TRIES && o->id && o->id != id; next++)
		if (next->id == id || !next->id || o->references > 0)
			o = next;
	handle before = o->id;
	if (!id || (before != id && !__atomic_compare_exchange_n(&o->id, &before, id, 0, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)))
		return;
	o->kind = kind;
	o->references = 1;
	o->size = o->written = 0;
	o->load = kind == PROGRAM || kind == KERNEL ? this_thread()->load : 0;
	if (kind == PROGRAM && o->load)
		loaded++;
	if (kind == KERNEL)
		forget_arguments(id);
}

/* A mistake is recorded before the driver sees it, since the driver may crash. */
int begin_mistake(enum mistake mistake, const struct object *o)
{
	enum { MOST_OF_A_KIND = 8 };
	static unsigned counts[MISTAKES];
	if (counts[mistake] >= MOST_OF_A_KIND || !begin_record("mistake", counts[mistake]++ * MISTAKES + mistake))
		return 0;
	put_number("mistake", mistake);
	if (o) {
		put_number("object", o->kind);
		put_number("bytes", o->size);
	}
	return 1;
}

#define CALL_IS(start) (memcmp(this_thread()->function, start, sizeof start - 1) == 0)

/* This comes before the call: after a release, another thread can get the same address. */
void passed(enum kind kind, handle id)
{
	struct object *o = find(kind, id);
	if (!o)
		return;
	if (is_nested()) { /* a callback or the driver, whose references are not counted */
		if (o->references <= 0)
			drop(o);
		return;
	}
	if (kind == PROGRAM)
		this_thread()->load = o->load;
	if (o->references <= 0) {
		if (begin_mistake(RELEASED, o))
			end_failure();
	} else if (CALL_IS("clRelease")) {
		__atomic_fetch_sub(&o->references, 1, __ATOMIC_RELAXED);
	} else if (CALL_IS("clRetain")) {
		__atomic_fetch_add(&o->references, 1, __ATOMIC_RELAXED);
	} else if (kind == MEMORY && !CALL_IS("clGet") && !CALL_IS("clSetKernelArg") && !CALL_IS("clEnqueueWriteBuffer\0")) {
		o->written = o->size;
	}
}

void passed_events(cl_uint count, const cl_event *events)
{
	for (cl_uint i = 0; events && i < count; i++)
		passed(EVENT, events[i]);
}

/* The driver hands the object out, so it can be in use with no reference of the program's. */
void lent(enum kind kind, handle id)
{
	struct object *o = find(kind, id);
	if (o && (o->references <= 0 || kind == EVENT))
		drop(o);
}

void answered(size_t size, const void *value)
{
	handle id;
	if (!value || size != sizeof id)
		return;
	memcpy(&id, value, sizeof id);
	for (enum kind kind = CONTEXT; kind <= PROGRAM; kind++)
		lent(kind, id);
}

void allocated(handle buffer, size_t size, const void *host)
{
	struct object *o = find(MEMORY, buffer);
	if (o) {
		o->size = size;
		o->written = host ? size : 0;
	}
}

void allocated_image(handle image)
{
	size_t size;
	handle buffer;
	ask("clGetMemObjectInfo", image, 0x1107, sizeof buffer, &buffer);
	if (!buffer && ask("clGetMemObjectInfo", image, 0x1102, sizeof size, &size))
		allocated(image, size, image);
}

void wrote(handle buffer, size_t end)
{
	struct object *o = find(MEMORY, buffer);
	if (o && o->written < end)
		o->written = end;
}

void put_holdings(cl_int status)
{
	enum { ALLOCATION_FAILURE = -4, OUT_OF_HOST_MEMORY = -6 };
	uint64_t buffers = 0, bytes = 0, largest = 0, programs = 0, kernels = 0;
	put_number("load", this_thread()->load);
	put_number("loaded", loaded);
	if (status > ALLOCATION_FAILURE || status < OUT_OF_HOST_MEMORY)
		return;
	for (const struct object *o = objects; o < objects + LASTING + TRIES; o++) {
		if (o->references <= 0)
			continue;
		buffers += o->size > 0;
		bytes += o->size;
		largest = o->size > largest ? o->size : largest;
		programs += o->load && o->kind == PROGRAM;
		kernels += o->load && o->kind == KERNEL;
	}
	put_number("held_buffers", buffers);
	put_number("held_bytes", bytes);
	put_number("held_largest", largest);
	put_number("held_programs", programs);
	put_number("held_kernels", kernels);
}
