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

void *next_function(const char *name) { return real_dlsym()(RTLD_NEXT, name); }

static void *global(const struct function *function) { return next_function(function->name); }

int is_interposed(const struct function *function)
{
	return real_dlsym()(RTLD_DEFAULT, function->name) == function->wrapper;
}

/* The function that an object would have got without us. A plug-in such as
 * PyOpenCL's has its libOpenCL in a scope of its own, out of RTLD_NEXT's sight. */
void *function_for(const struct function *function, const char *object)
{
	void *found = global(function), *scope;
	if (!found && *object && (scope = dlopen(object, RTLD_LAZY | RTLD_NOLOAD))) {
		found = real_dlsym()(scope, function->name);
		dlclose(scope);
	}
	return found == function->wrapper ? NULL : found;
}

/* Has the wrapper forward to real if it can, and returns whether it does. A
 * second library keeps its own functions, unseen. */
int claim(struct function *function, void *real)
{
	if (!function->real && (!library || real == global(function) || real == sibling(function->name)))
		function->real = adopt(real);
	return function->real == real;
}

/* Says that the program has a function of a second library. */
void note_unseen(void *function)
{
	static void *noted;
	Dl_info found;
	if (dladdr(function, &found) && found.dli_fbase != noted) {
		noted = found.dli_fbase;
		note("unseen_library", found.dli_fname);
	}
}

/* What the program gets for an extension's function. One whose parameters are not
 * known goes unseen, and so does a second platform's, since a wrapper forwards to one. */
void *wrap_extension(const char *name, void *real)
{
	if (!real || is_nested())
		return real;
	struct function *function = function_named(name);
	if (function && function->is_extension && !function->real)
		function->real = real;
	if (function && (real == function->wrapper || claim(function, real)))
		return function->wrapper;
	note("unseen_function", name);
	return real;
}

/* For a call from an object that correct_slots has not seen. */
void *find_real(const char *name, void *caller)
{
	Dl_info found;
	void *real = function_for(function_named(name), dladdr(caller, &found) ? found.dli_fname : "");
	if (!real)
		real = sibling(name);
	if (!real) /* after a tail call */
		real = function_for(function_named(name), "libOpenCL.so.1");
	return adopt(real);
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

static int asked_for_library;

/* RTLD_NOLOAD searches for a library and loads nothing. The caller's own RUNPATH
 * may still find it, and then a function that is taken from it says so. */
static __attribute__((noinline)) void note_attempt(const char *name)
{
	void *loaded = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
	const char *error = loaded ? NULL : dlerror();
	note("dlopen", name);
	note("dlerror", error ? error : "");
	if (loaded)
		dlclose(loaded);
	asked_for_library = 1;
}

/* It ends in a tail call, because the real dlopen searches its caller's RUNPATH. */
EXPORT void *dlopen(const char *name, int flags)
{
	static void *(*real)(const char *, int);
	if (!real)
		real = next_function("dlopen");
	if (name && !(flags & RTLD_NOLOAD) && !inside_call() && strncmp(last_part(name), "libOpenCL.", 10) == 0)
		note_attempt(name);
	return real(name, flags);
}

static __attribute__((noinline)) void *wrap(struct function *function, void *scope, void *caller)
{
	int foreign = !function->real && is_opencl_itself(caller);
	void *found = real_dlsym()(scope, function->name);
	if (foreign)
		return found;
	if (found == function->wrapper || (found && getenv("CLDOCTOR_SIMULATE") && global(function)))
		found = global(function);
	if (!found)
		return NULL;
	if (asked_for_library) {
		asked_for_library = 0;
		note("opened", "");
	}
	if (claim(function, found))
		return function->wrapper;
	note_unseen(found);
	return found;
}

/* Programs that dlopen OpenCL get the wrappers too. Every other lookup must be a
 * tail call, because the real dlsym decides what RTLD_NEXT means by its caller. */
EXPORT void *dlsym(void *scope, const char *name)
{
	if (scope != RTLD_NEXT && !inside_call()) {
		if (scope != RTLD_DEFAULT) /* a plug-in may just have been opened */
			correct_slots();
		struct function *function = function_named(name);
		if (function)
			return wrap(function, scope, __builtin_return_address(0));
	}
	return real_dlsym()(scope, name);
}
#endif
