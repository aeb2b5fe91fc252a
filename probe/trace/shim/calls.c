/* Makes a wrapper of each row of calls.h. A row is
 *   KIND(name, (parameters), (arguments), on success, on failure)
 * where the last two are statements that see the parameters and `status`, and KIND is
 *   STATUS           for a function that returns its status,
 *   LAUNCH           for a STATUS that runs a kernel on `queue`,
 *   OBJECT(type, ..) for one that returns `result`, and gives its status through one more parameter,
 *   VALUE(type, ..)  for one that returns `result` and has no status, so that one statement follows it,
 *   VOID             for one that returns nothing, likewise.
 * "On failure" adds fields to the failure's record. FIRST(statement, argument) among the arguments
 * does something before the call. The history follows each object by its parameter's type. */
#include "history.h"

#include <string.h>

enum { INVALID_OPERATION = -59, PLATFORM_NOT_FOUND = -1001 };

#define SPREAD(...) __VA_ARGS__

/* Declarations. A loader exports no extension's function, so neither do we. */

#define DECLARE(type, name, parameters) \
	VISIBILITY type name parameters; \
	static struct function the_##name = {#name, name, 0, 0, IS_EXTENSION};
#define STATUS(name, parameters, ...) DECLARE(cl_int, name, parameters)
#define LAUNCH STATUS
#define OBJECT(type, name, parameters, ...) DECLARE(type, name, (SPREAD parameters, cl_int *))
#define VALUE(type, name, parameters, ...) DECLARE(type, name, parameters)
#define VOID(name, parameters, ...) DECLARE(void, name, parameters)

#define VISIBILITY EXPORT
#define IS_EXTENSION 0
#include "calls.h"
#undef VISIBILITY
#undef IS_EXTENSION
#define VISIBILITY static
#define IS_EXTENSION 1
#include "extensions.h"

#undef STATUS
#undef LAUNCH
#undef OBJECT
#undef VALUE
#undef VOID

/* Definitions. */

static void went_on(void) { __atomic_fetch_add(&state()->progress, 1, __ATOMIC_RELAXED); }
static void transferred(void) { state()->transfers++; }

/* For a call that succeeds and still has bad news. */
#define FAIL(name, status, details) \
	if (begin_failure(&the_##name, status)) { \
		details; \
		end_failure(); \
	}

#define FIRST(statement, argument) (statement, argument)

#define KIND(x) \
	_Generic(x, cl_context: CONTEXT, cl_queue: QUEUE, cl_mem: MEMORY, cl_sampler: SAMPLER, cl_program: PROGRAM, cl_kernel: KERNEL, \
	         cl_event: EVENT, default: NO_OBJECT)
#define FOLLOW(function, x) \
	if (KIND(x)) \
		function(KIND(x), (handle)(uintptr_t)x);
#define SECOND(a, b, ...) b
#define OR_NONE(...) SECOND(0, ##__VA_ARGS__, 0, 0)
/* Objects are among the first three arguments. */
#define PASSED(a, b, c, ...) FOLLOW(passed, OR_NONE(a)) FOLLOW(passed, b) FOLLOW(passed, c)
#define APPLY(macro, ...) macro(__VA_ARGS__)

/* The parameters of EVENTS hide these, in the functions that have them. */
static const cl_uint n = 0;
static const cl_event *const after = NULL;
static cl_event *const event = NULL;
static inline void made_event(cl_event *place)
{
	if (place)
		made(EVENT, *place);
}

#define ENTER(name, arguments) \
	enter(&the_##name, __builtin_return_address(0)); \
	APPLY(PASSED, SPREAD arguments, 0, 0, 0) \
	if (after) \
		passed_events(n, after)
#define REAL(name) ((__typeof__(&name))the_##name.real)
#define LEAVE(name, success, failure) \
	if (status == 0) { \
		made_event(_Generic(event, cl_event *: event, default: NULL)); \
		success; \
	} else { \
		FAIL(name, status, failure) \
	} \
	leave();

#define STATUS(name, parameters, arguments, success, failure) \
	cl_int name parameters \
	{ \
		ENTER(name, arguments); \
		cl_int status = REAL(name) arguments; \
		LEAVE(name, success, failure) \
		return status; \
	}
#define LAUNCH(name, parameters, arguments, success, failure) \
	cl_int name parameters \
	{ \
		ENTER(name, arguments); \
		cl_int status = vetoed(queue) ? INVALID_OPERATION : REAL(name) arguments; \
		LEAVE(name, success, failure) \
		return status; \
	}
#define OBJECT(type, name, parameters, arguments, success, failure) \
	type name(SPREAD parameters, cl_int *status_out) \
	{ \
		cl_int ours = 0, *where = status_out ? status_out : &ours; \
		ENTER(name, arguments); \
		type result = REAL(name)(SPREAD arguments, where); \
		cl_int status = *where; \
		LEAVE(name, went_on(); FOLLOW(made, result) success, failure) \
		return result; \
	}
#define VALUE(type, name, parameters, arguments, afterwards) \
	type name parameters \
	{ \
		ENTER(name, arguments); \
		type result = REAL(name) arguments; \
		afterwards; \
		leave(); \
		return result; \
	}
#define VOID(name, parameters, arguments, afterwards) \
	void name parameters \
	{ \
		ENTER(name, arguments); \
		REAL(name) arguments; \
		afterwards; \
		leave(); \
	}
#include "calls.h"
#include "extensions.h"

#undef STATUS
#undef LAUNCH
#undef OBJECT
#undef VALUE
#undef VOID

struct function *function_named(const char *name)
{
#define STATUS(name, ...) &the_##name,
#define LAUNCH STATUS
#define VOID STATUS
#define OBJECT(type, name, ...) &the_##name,
#define VALUE OBJECT
	static struct function *const all[] = {
#include "calls.h"
#include "extensions.h"
	};
	if (!name || name[0] != 'c' || name[1] != 'l' || name[2] < 'A' || name[2] > 'Z')
		return NULL;
	for (size_t i = 0; i < sizeof all / sizeof *all; i++)
		if (strcmp(all[i]->name, name) == 0)
			return all[i];
	return NULL;
}
