/* Refuses launches that cldoctor has vetoed. A wrapper can give a process other
 * variables or drivers than cldoctor saw, so each process is judged by itself. */
#include "shim.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Parts of the names of the forbidden platforms, one a line. */
static char forbidden[1024];
static struct state *judged; /* a forked child has a state of its own */

static int read_verdict(const char *path)
{
	FILE *file = fopen(path, "re");
	if (!file)
		return 0;
	forbidden[fread(forbidden, 1, sizeof forbidden - 1, file)] = 0;
	fclose(file);
	return 1;
}

/* cldoctor answers while its marker is there. Its verdict on its own variables serves where it cannot. */
static void await_verdict(void)
{
	enum { PAUSE_US = 10000, MOST_PAUSES = 500 };
	char marker[PATH_MAX], own[PATH_MAX], general[PATH_MAX];
	shared_file(marker, "judging");
	shared_file(general, "verdict");
	int has_own = own_file(own, "verdict");
	for (int i = 0; has_own && i < MOST_PAUSES && access(marker, F_OK) == 0; i++, usleep(PAUSE_US))
		if (read_verdict(own))
			return;
	read_verdict(general);
}

static int any_forbidden(void)
{
	if (judged != state()) {
		await_verdict();
		judged = state();
	}
	return forbidden[0] != 0;
}

static int is_forbidden(const char *platform)
{
	for (const char *line = forbidden, *end; (end = strchr(line, '\n')); line = end + 1)
		if (memmem(platform, strlen(platform), line, end - line))
			return 1;
	return 0;
}

int vetoed(handle queue)
{
	if (!any_forbidden())
		return 0;
	char platform[LONG_NAME] = "", device[LONG_NAME] = "";
	name_device(queue_device(queue), platform, device);
	if (!is_forbidden(platform))
		return 0;
	state()->refusals++;
	return 1;
}
