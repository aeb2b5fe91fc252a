/* Which known application this process is. Only what fits one of cldoctor's
 * patterns is noted, since other names and arguments can be private. */
#include "shim.h"

#include <errno.h>
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct search {
	char patterns[2048]; /* each ends in a NUL, and an empty one follows the last */
	char found[16][64];
	unsigned count;
};

static int read_patterns(struct search *search, const char *name)
{
	char path[PATH_MAX];
	memset(search->patterns, 0, sizeof search->patterns);
	shared_file(path, name);
	FILE *file = has_folder() ? fopen(path, "re") : NULL;
	if (!file)
		return 0;
	size_t size = fread(search->patterns, 1, sizeof search->patterns - 2, file);
	fclose(file);
	for (size_t i = 0; i < size; i++)
		if (search->patterns[i] == '\n')
			search->patterns[i] = 0;
	return size > 0;
}

/* A pattern with a blank is for a pair of arguments, and no other is. */
static int fits(const struct search *search, const char *text, int is_pair)
{
	for (const char *pattern = search->patterns; *pattern; pattern += strlen(pattern) + 1)
		if ((strchr(pattern, ' ') != NULL) == is_pair && fnmatch(pattern, text, 0) == 0)
			return 1;
	return 0;
}

/* It takes no lock, since the dynamic linker holds its own. */
static int match_object(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;
	const char *name = object->dlpi_name && *object->dlpi_name ? last_part(object->dlpi_name) : program_invocation_short_name;
	(void)size;
	if (fits(search, name, 0))
		snprintf(search->found[search->count++], sizeof search->found[0], "%s", name);
	return search->count == sizeof search->found / sizeof search->found[0];
}

static void note_options(const struct search *search)
{
	char *word = NULL, previous[64] = "", pair[PATH_MAX];
	FILE *arguments = fopen("/proc/self/cmdline", "re");
	for (size_t room = 0; arguments && getdelim(&word, &room, 0, arguments) > 0;) {
		snprintf(pair, sizeof pair, "%s %s", previous, word);
		if (fits(search, pair, 1))
			note("option", pair);
		else if (fits(search, word, 0))
			note("option", word);
		snprintf(previous, sizeof previous, "%s", word);
	}
	free(word);
	if (arguments)
		fclose(arguments);
}

void recognise(void)
{
	static int has_options;
	int saved = errno;
	struct search search = {.count = 0};
	if (read_patterns(&search, "files"))
		dl_iterate_phdr(match_object, &search);
	for (unsigned i = 0; i < search.count; i++)
		note("file", search.found[i]);
	if (search.count > 0 && !has_options++ && read_patterns(&search, "options"))
		note_options(&search);
	errno = saved;
}
