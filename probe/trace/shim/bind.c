#include "shim.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* The program's OpenCL library: the first one that it took a function from. */
static void *library;
static const char *path = "";

typedef void *lookup(void *, const char *);

static lookup *real_dlsym(void)
{
#ifdef __GLIBC__
	static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.4", "GLIBC_2.0", "GLIBC_2.27", "GLIBC_2.36"};
	static lookup *real;
	for (size_t i = 0; !real && i < sizeof versions / sizeof *versions; i++)
		real = (lookup *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
	return real;
#else
	return dlsym;
#endif
}

static void *adopt(void *function)
{
	Dl_info found;
	if (function && !library && dladdr(function, &found)) {
		library = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD); /* which also keeps it loaded */
		path = strdup(found.dli_fname);
	}
	return function;
}

const char *library_path(void) { return path; }

void *sibling(const char *name) { return library ? real_dlsym()(library, name) : NULL; }

/* Finds the function that a linked call would have reached. A plug-in such as
 * PyOpenCL's has its libOpenCL in a scope of its own, out of RTLD_NEXT's sight. */
void *find_real(const char *name, void *caller)
{
	void *function = real_dlsym()(RTLD_NEXT, name), *plugin;
	Dl_info found;
	if (!function && dladdr(caller, &found) && (plugin = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD)))
		function = real_dlsym()(plugin, name);
	if (!function || function == function_named(name)->wrapper)
		function = sibling(name);
	if (!function && (plugin = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_NOLOAD))) /* after a tail call */
		function = real_dlsym()(plugin, name);
	return adopt(function);
}

#ifdef __GLIBC__
/* A loader looks up its drivers' functions, and that is none of the program's doing. */
static int is_opencl_itself(void *code)
{
	Dl_info caller, entry;
	void *object = dladdr(code, &caller) ? dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	int is = object && dladdr(real_dlsym()(object, "clGetPlatformIDs"), &entry) && entry.dli_fbase == caller.dli_fbase;
	if (object)
		dlclose(object);
	dlerror(); /* ours are not the program's errors */
	return is;
}

static __attribute__((noinline)) void *wrap(struct function *function, void *scope, void *caller)
{
	int foreign = !function->real && is_opencl_itself(caller);
	void *found = real_dlsym()(scope, function->name);
	if (foreign)
		return found;
	if (found == function->wrapper || (found && getenv("CLDOCTOR_SIMULATE")))
		found = real_dlsym()(RTLD_NEXT, function->name);
	if (found && !function->real)
		function->real = adopt(found);
	/* A second library keeps its own functions, unseen. */
	return found && found == function->real ? function->wrapper : found;
}

/* Programs that dlopen OpenCL get the wrappers too. Every other lookup must be a
 * tail call, because the real dlsym decides what RTLD_NEXT means by its caller. */
EXPORT void *dlsym(void *scope, const char *name)
{
	struct function *function;
	if (name[0] == 'c' && name[1] == 'l' && scope != RTLD_NEXT && !inside_call() && (function = function_named(name)))
		return wrap(function, scope, __builtin_return_address(0));
	return real_dlsym()(scope, name);
}
#endif
