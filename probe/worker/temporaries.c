/* Tells the parent the name of each temporary file that a driver makes, so that
 * it can remove what is left of them, and nothing of any other process. */
#define _GNU_SOURCE
#include "server.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

int reports_temporaries;

static int reported(const char *name, int file)
{
	if (file >= 0 && reports_temporaries && write(NOTES_FD, name, strlen(name) + 1) < 0)
		reports_temporaries = 0;
	return file;
}

#define WRAP(function, parameters, ...) \
	int function parameters \
	{ \
		return reported(name, ((int (*) parameters)dlsym(RTLD_NEXT, #function))(__VA_ARGS__)); \
	}
#define WRAP_BOTH(function, ...) WRAP(function, __VA_ARGS__) WRAP(function##64, __VA_ARGS__)

WRAP_BOTH(mkstemp, (char *name), name)
WRAP_BOTH(mkostemp, (char *name, int flags), name, flags)
WRAP_BOTH(mkstemps, (char *name, int suffix), name, suffix)
WRAP_BOTH(mkostemps, (char *name, int suffix, int flags), name, suffix, flags)
