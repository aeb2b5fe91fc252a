/* While a worker is watched, tells the parent the name of each variable that a driver asks for. */
#define _GNU_SOURCE
#include "server.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int reports_left;

uintptr_t report_variables(void)
{
	reports_left = 4096; /* a driver can ask without end */
	return getpid();
}

char *getenv(const char *name)
{
	size_t length = strlen(name);
	char note[128];
	if (reports_left > 0 && length + 2 <= sizeof note) {
		reports_left--;
		if (write(NOTES_FD, note, sprintf(note, "%c%s", VARIABLE_MARK, name) + 1) < 0)
			reports_left = 0;
	}
	for (char **entry = environ; entry && *entry; entry++)
		if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}
