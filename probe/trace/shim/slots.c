/* A preloaded function stands in for every function of its name. That is wrong
 * where a program would have got none (a weak symbol) or another one (a plug-in
 * with a second OpenCL library), so those references are put right here. */
#include "shim.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#if UINTPTR_MAX > UINT32_MAX
#define SYMBOL_OF ELF64_R_SYM
#else
#define SYMBOL_OF ELF32_R_SYM
#endif

/* A loaded file, with what its dynamic section says. */
struct object {
	struct dl_phdr_info info;
	char path[PATH_MAX];
	ElfW(Addr) tag[DT_NUM];
};

/* A place in an object that holds the address of one of our functions. */
struct slot {
	void **place;
	struct function *function;
	const ElfW(Sym) *symbol;
	int is_call; /* and so may not be bound yet */
};

/* glibc has relocated these addresses, and musl has not. */
static char *address(const struct object *o, int tag)
{
	return (char *)(o->tag[tag] < o->info.dlpi_addr ? o->tag[tag] + o->info.dlpi_addr : o->tag[tag]);
}

static void read_tags(struct object *o)
{
	for (int i = 0; i < o->info.dlpi_phnum; i++) {
		if (o->info.dlpi_phdr[i].p_type != PT_DYNAMIC)
			continue;
		for (const ElfW(Dyn) *d = (void *)(o->info.dlpi_addr + o->info.dlpi_phdr[i].p_vaddr); d->d_tag != DT_NULL; d++)
			if (d->d_tag > 0 && d->d_tag < DT_NUM)
				o->tag[d->d_tag] = d->d_un.d_ptr;
	}
}

/* Counts an object's slots, and hands each to visit if there is one. */
static int each_slot(const struct object *o, void (*visit)(const struct object *, struct slot))
{
	const struct { int start, size; size_t step; } tables[] = {
		{DT_RELA, DT_RELASZ, sizeof(ElfW(Rela))},
		{DT_REL, DT_RELSZ, sizeof(ElfW(Rel))},
		{DT_JMPREL, DT_PLTRELSZ, o->tag[DT_PLTREL] == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel))},
	};
	const ElfW(Sym) *symbols = (void *)address(o, DT_SYMTAB);
	int count = 0;
	for (size_t t = 0; t < sizeof tables / sizeof *tables; t++) {
		for (size_t at = 0; at < o->tag[tables[t].size]; at += tables[t].step) {
			const ElfW(Rel) *entry = (void *)(address(o, tables[t].start) + at);
			const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(entry->r_info)];
			struct function *function = function_named(address(o, DT_STRTAB) + symbol->st_name);
			if (!function)
				continue;
			count++;
			void **place = (void **)(o->info.dlpi_addr + entry->r_offset);
			if (visit)
				visit(o, (struct slot){place, function, symbol, tables[t].start == DT_JMPREL});
		}
	}
	return count;
}

static void store(const struct object *o, void **place, void *value)
{
	uintptr_t size = getpagesize(), page = (uintptr_t)place & -size;
	int writable = 0, sealed = 0;
	for (int i = 0; i < o->info.dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &o->info.dlpi_phdr[i];
		uintptr_t start = o->info.dlpi_addr + header->p_vaddr, end = start + header->p_memsz;
		if (header->p_type == PT_LOAD && start <= (uintptr_t)place && (uintptr_t)place < end)
			writable = header->p_flags & PF_W;
		if (header->p_type == PT_GNU_RELRO)
			sealed = (start & -size) <= page && page < (end & -size);
	}
	if (!writable || (sealed && mprotect((void *)page, size, PROT_READ | PROT_WRITE) != 0))
		return;
	*place = value;
	if (sealed)
		mprotect((void *)page, size, PROT_READ);
}

static void correct(const struct object *o, struct slot slot)
{
	if (slot.is_call ? !is_interposed(slot.function) : *slot.place != slot.function->wrapper)
		return;
	void *right = function_for(slot.function, o->path);
	if (!right) {
		if (ELF32_ST_BIND(slot.symbol->st_info) == STB_WEAK && !slot.is_call)
			store(o, slot.place, NULL);
		return;
	}
	/* A loader's or driver's references to its own functions are none of the program's calls. */
	int imported = slot.symbol->st_shndx == SHN_UNDEF;
	if (imported ? claim(slot.function, right) : slot.function->real == right)
		return;
	store(o, slot.place, right);
	if (imported)
		note_unseen(right);
}

/* How far the list of loaded objects has been gone through, and how often one had been removed by then. */
static unsigned done;
static unsigned long long removals;

struct search {
	unsigned index;
	struct object found;
};

static int next_with_slots(struct dl_phdr_info *info, size_t size, void *data)
{
	struct search *search = data;
	(void)size;
	if (info->dlpi_subs != removals) {
		removals = info->dlpi_subs;
		done = 0;
	}
	if (search->index++ < done)
		return 0;
	done++;
	search->found = (struct object){.info = *info};
	snprintf(search->found.path, sizeof search->found.path, "%s", info->dlpi_name);
	read_tags(&search->found);
	return each_slot(&search->found, NULL) > 0;
}

/* Looks at the objects that were loaded since the last time. The linker's lock,
 * which dl_iterate_phdr holds, guards `done`, and forbids lookups meanwhile. */
void correct_slots(void)
{
	for (struct search search = {0}; dl_iterate_phdr(next_with_slots, &search); search.index = 0) {
		void *hold = *search.found.path ? dlopen(search.found.path, RTLD_LAZY | RTLD_NOLOAD) : dlopen(NULL, RTLD_LAZY);
		if (hold) {
			each_slot(&search.found, correct);
			dlclose(hold);
		}
	}
	dlerror(); /* ours are not the program's errors */
}
