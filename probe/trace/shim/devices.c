/* What the program asks of each platform and device, and where its kernels run. */
#include "shim.h"

#include <string.h>

/* The handles that have been named. Entries are only added, so reading needs no lock. */
enum { HANDLES = 256 };
static struct known {
	handle id;
	struct state *owner; /* a forked child starts anew */
	struct subject *subject;
	char is_used;
} known[HANDLES];
static unsigned known_count, questions;

/* A new queue can have the address of a released one. */
static unsigned queues_made;

static struct known *entry_of(handle id)
{
	for (unsigned i = 0; i < known_count && i < HANDLES; i++)
		if (__atomic_load_n(&known[i].id, __ATOMIC_ACQUIRE) == id && known[i].owner == state())
			return &known[i];
	return NULL;
}

static struct subject *look_up(handle id)
{
	struct known *entry = entry_of(id);
	return entry ? entry->subject : NULL;
}

/* Two threads can both add one name, and Go adds them up. */
static struct subject *add(handle id, const char *platform, const char *device, uint32_t type)
{
	struct state *s = state();
	struct subject *found = NULL;
	for (unsigned i = 0; !found && i < s->subjects && i < SUBJECTS; i++)
		if (s->subject[i].type == type && !strcmp(s->subject[i].platform, platform) && !strcmp(s->subject[i].device, device))
			found = &s->subject[i];
	if (!found) {
		unsigned place = __atomic_fetch_add(&s->subjects, 1, __ATOMIC_RELAXED);
		if (place >= SUBJECTS)
			return NULL;
		found = &s->subject[place];
		strcpy(found->platform, platform);
		strcpy(found->device, device);
		found->type = type;
	}
	unsigned place = known_count < HANDLES ? __atomic_fetch_add(&known_count, 1, __ATOMIC_RELAXED) : HANDLES;
	if (place < HANDLES) {
		known[place].owner = s;
		known[place].subject = found;
		__atomic_store_n(&known[place].id, id, __ATOMIC_RELEASE);
	}
	return found;
}

/* Only a handle that the driver has just accepted is safe to ask about. */
static struct subject *platform_subject(handle platform, int accepted)
{
	char name[LONG_NAME] = "";
	struct subject *found = platform ? look_up(platform) : NULL;
	if (found || !accepted || !ask("clGetPlatformInfo", platform, 0x0902, sizeof name - 1, name))
		return found;
	return add(platform, name, "", 0);
}

static struct subject *device_subject(handle device, int accepted)
{
	char platform[LONG_NAME] = "", name[LONG_NAME] = "";
	cl_flags type;
	struct subject *found = device ? look_up(device) : NULL;
	if (found || !accepted || !ask("clGetDeviceInfo", device, 0x1000, sizeof type, &type))
		return found;
	name_device(device, platform, name);
	return add(device, platform, name, type);
}

void searched(handle platform, cl_flags type, cl_int status)
{
	enum { DEVICE_NOT_FOUND = -1 };
	if (is_nested())
		return;
	__atomic_fetch_or(&state()->types_sought, type, __ATOMIC_RELAXED);
	if (status == 0)
		__atomic_fetch_or(&state()->types_found, type, __ATOMIC_RELAXED);
	struct subject *subject = platform_subject(platform, status == 0 || status == DEVICE_NOT_FOUND);
	if (subject)
		subject->searches++;
}

/* A question takes the place of the same one, or else of the oldest. */
static void asked(struct subject *subject, cl_uint what, cl_int status, size_t size, const void *value, const size_t *needed)
{
	struct question *place = subject->question;
	for (struct question *q = place; q < subject->question + QUESTIONS && place->what != what; q++)
		if (q->what == what || q->order < place->order)
			place = q;
	if (status != 0)
		size = 0;
	else if (needed && *needed < size)
		size = *needed;
	*place = (struct question){what, __atomic_add_fetch(&questions, 1, __ATOMIC_RELAXED), status, size, ""};
	memcpy(place->answer, value, size < sizeof place->answer ? size : sizeof place->answer);
}

void asked_platform(handle platform, cl_uint what, cl_int status, size_t size, const void *value, const size_t *needed)
{
	struct subject *subject = value && !is_nested() ? platform_subject(platform, status == 0) : NULL;
	if (subject)
		asked(subject, what, status, size, value, needed);
}

void asked_device(handle device, cl_uint what, cl_int status, size_t size, const void *value, const size_t *needed)
{
	struct subject *subject = value && !is_nested() ? device_subject(device, status == 0) : NULL;
	if (subject)
		asked(subject, what, status, size, value, needed);
}

/* The program has made a context or a queue. */
void opened(handle device)
{
	struct subject *subject = device_subject(device, 1);
	if (subject)
		subject->contexts++;
	__atomic_fetch_add(&queues_made, 1, __ATOMIC_RELAXED);
	state()->contexts++;
	name_device(device, state()->platform, state()->device);
}

static struct subject *use(handle device)
{
	struct subject *subject = device_subject(device, 1);
	struct known *entry = subject ? entry_of(device) : NULL;
	if (entry && !__atomic_test_and_set(&entry->is_used, __ATOMIC_RELAXED))
		__atomic_fetch_add(&subject->used, 1, __ATOMIC_RELAXED);
	return subject;
}

/* A thread asks the driver for a queue's device only when it is none of its last few. */
void count_launch(handle queue)
{
	enum { REMEMBERED = 4 };
	THREAD_LOCAL struct remembered {
		handle queue;
		unsigned queues_made;
		struct state *owner;
		struct subject *subject;
	} last[REMEMBERED];
	THREAD_LOCAL unsigned next;
	struct remembered *r = last;
	while (r < last + REMEMBERED && (r->queue != queue || r->queues_made != queues_made || r->owner != state()))
		r++;
	if (r == last + REMEMBERED) {
		r = &last[next++ % REMEMBERED];
		*r = (struct remembered){queue, queues_made, state(), use(queue_device(queue))};
	}
	if (r->subject)
		__atomic_fetch_add(&r->subject->launches, 1, __ATOMIC_RELAXED);
}
