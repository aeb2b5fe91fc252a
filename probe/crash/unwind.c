/* Walks the stack with the unwinder of C++ exceptions. It is found only after a crash,
 * because loading it beforehand could give a program another copy than its own. */
#define _GNU_SOURCE
#include "handler.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#define UNWINDER "libgcc_s.so.1" /* musl has no backtrace() */

enum { MOST_FRAMES = 128 };

struct search {
	const char *name;
	void *found;
};

/* Looks a name up in the unwinder's GNU hash table. */
static int search_unwinder(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;
	const ElfW(Dyn) *entry = NULL;
	const uint32_t *table = NULL;
	const ElfW(Sym) *symbols = NULL;
	const char *names = NULL;
	(void)size;
	for (int i = 0; strstr(object->dlpi_name, UNWINDER) && i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entry = (void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
	for (; entry && entry->d_tag != DT_NULL; entry++) {
		uintptr_t at = entry->d_un.d_ptr; /* which glibc has relocated, and musl has not */
		void *place = (void *)(at < object->dlpi_addr ? at + object->dlpi_addr : at);
		table = entry->d_tag == DT_GNU_HASH ? place : table;
		symbols = entry->d_tag == DT_SYMTAB ? place : symbols;
		names = entry->d_tag == DT_STRTAB ? place : names;
	}
	if (!table)
		return 0;
	uint32_t hash = 5381, bucket_count = table[0], first = table[1], filter_words = table[2];
	for (const char *c = search->name; *c; c++)
		hash = hash * 33 + *c;
	const uint32_t *buckets = (const uint32_t *)((const uintptr_t *)(table + 4) + filter_words);
	const uint32_t *chains = buckets + bucket_count;
	for (uint32_t i = buckets[hash % bucket_count]; i != 0; i = chains[i - first] & 1 ? 0 : i + 1)
		if (strcmp(names + symbols[i].st_name, search->name) == 0)
			search->found = (void *)(object->dlpi_addr + symbols[i].st_value);
	return 1;
}

/* dlopen is the last resort, because it waits for the locks of malloc and of the linker, which a crash often holds. */
static void *unwinder_function(const char *name)
{
	struct search search = {name, NULL};
	dl_iterate_phdr(search_unwinder, &search);
	void *unwinder = search.found ? NULL : dlopen(UNWINDER, RTLD_LAZY);
	return unwinder ? dlsym(unwinder, name) : search.found;
}

/* Returning other than 0 ends the walk. */
static int step(void *frame, void *visit)
{
	static int count;
	int interrupted = 0;
	uintptr_t address = 0;
#ifdef __arm__
	int (*get)(void *, int, int, int, void *) = unwinder_function("_Unwind_VRS_Get");
	get(frame, 0, 15, 0, &address);
	address &= ~1; /* the mark of Thumb code */
#else
	uintptr_t (*get)(void *, int *) = unwinder_function("_Unwind_GetIPInfo");
	address = get(frame, &interrupted);
#endif
	((visitor)visit)(address, interrupted);
	return ++count > MOST_FRAMES;
}

void walk_stack(visitor visit)
{
	int (*walk)(__typeof__(&step), void *) = unwinder_function("_Unwind_Backtrace");
	if (walk)
		walk(step, visit);
}
