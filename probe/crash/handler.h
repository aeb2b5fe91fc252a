/* Records where a process crashes, and then lets it end as it would have. */
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* From now on a crash leaves a file named prefix, the process's number, and "-0.crash". record.go reads it. */
void catch_crashes(const char *prefix);

/* Visits the caller's frames, the innermost first. It can crash or hang. interrupted marks one that a signal met. */
typedef void (*visitor)(uintptr_t address, int interrupted);
void walk_stack(visitor);

#pragma GCC visibility pop
