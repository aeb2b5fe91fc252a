/* Preloaded, it prints the name of each variable that a program asks for. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

char *getenv(const char *name)
{
	dprintf(2, "\ngetenv %s\n", name);
	return ((char *(*)(const char *))dlsym(RTLD_NEXT, "getenv"))(name);
}
