/* The handler stands only where the default action would, and the wrappers at the end
 * hide it: runtimes such as Java's and Rust's behave otherwise if they find one. */
#define _GNU_SOURCE
#include "handler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#if defined __x86_64__
#define PC gregs[REG_RIP]
#define SP gregs[REG_RSP]
#elif defined __i386__
#define PC gregs[REG_EIP]
#define SP gregs[REG_ESP]
#elif defined __aarch64__
#define PC pc
#define SP sp
#elif defined __arm__
#define PC arm_pc
#define SP arm_sp
#endif

enum { UNWIND_SECONDS = 2 };

static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

static char path[PATH_MAX];
static size_t prefix_length;
static pid_t owner;                 /* a child of vfork shares this memory, and must not change it */
static struct sigaction kept[NSIG]; /* what the program believes is installed */
static int file;                    /* the record */

static void *next(void **cache, const char *name) { return *cache ? *cache : (*cache = dlsym(RTLD_NEXT, name)); }

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	static void *real;
	return ((__typeof__(&sigaction))next(&real, "sigaction"))(number, action, old);
}

static void set_handler(int number, void (*handler)(int))
{
	real_sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

/* printf is not safe in a handler. */
static char *append_number(char *end, uintptr_t number)
{
	if (number >= 10)
		end = append_number(end, number / 10);
	*end = '0' + number % 10;
	return end + 1;
}

static void put(const char *key, uintptr_t value)
{
	char line[48], *end = append_number(stpcpy(line, key), value);
	*end++ = '\n';
	syscall(SYS_write, file, line, end - line); /* write() would be a point of cancellation */
}

static void put_mappings(void)
{
	static char buffer[4096];
	int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	for (ssize_t n; (n = read(maps, buffer, sizeof buffer)) > 0;)
		syscall(SYS_write, file, buffer, n);
	close(maps);
}

static void put_preloaded(void)
{
	const char *parts[] = {"preloaded=", getenv("LD_PRELOAD"), "\n"};
	for (int i = 0; i < 3 && parts[1]; i++)
		syscall(SYS_write, file, parts[i], strlen(parts[i]));
}

static void put_frame(uintptr_t address, int interrupted) { put(interrupted ? "interrupted=" : "frame=", address); }

/* Unwinding takes locks and follows pointers that the crash may have spoilt. So it
 * happens in a copy of the process, whose own crash or hang costs only the frames. */
static void put_stack(void)
{
	long copy = syscall(SYS_clone, 0, 0, 0, 0, 0); /* the program gets no SIGCHLD for this one */
	if (copy < 0 && errno == EINVAL)               /* which qemu cannot do */
		copy = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (copy != 0) {
		while (copy > 0 && waitpid(copy, NULL, __WALL) < 0 && errno == EINTR)
			continue;
		return;
	}
	prctl(PR_SET_DUMPABLE, 0);
	close(STDERR_FILENO);
	sigset_t endings;
	sigemptyset(&endings);
	for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++) {
		set_handler(crashes[i], _exit);
		sigaddset(&endings, crashes[i]);
	}
	set_handler(SIGALRM, SIG_DFL);
	sigaddset(&endings, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &endings, NULL);
	alarm(UNWIND_SECONDS);

	put_preloaded();
	walk_stack(put_frame);
	_exit(0);
}

static void record(int number, const siginfo_t *info, const ucontext_t *context)
{
	strcpy(append_number(path + prefix_length, getpid()), "-0.crash");
	file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (file < 0)
		return;
	put("signal=", number);
	put("raised=", info->si_code <= 0);
	put("address=", (uintptr_t)info->si_addr);
#ifdef PC
	put("pc=", context->uc_mcontext.PC);
	put("sp=", context->uc_mcontext.SP);
#endif
	put_mappings();
	put_stack();
	close(file);
}

enum { IDLE, WRITING, WRITTEN };
static int recording;

/* A kernel crashes on all its threads at once. The others must not end the process under the first. */
static void record_once(int number, const siginfo_t *info, const ucontext_t *context)
{
	enum { PAUSE_MS = 10, MOST_PAUSES = (UNWIND_SECONDS + 1) * 1000 / PAUSE_MS };
	static const struct timespec at_once;
	sigset_t all, before, too_large;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	if (__sync_bool_compare_and_swap(&recording, IDLE, WRITING)) {
		record(number, info, context);
		sigemptyset(&too_large);
		sigaddset(&too_large, SIGXFSZ); /* which the record raises under ulimit -f */
		sigtimedwait(&too_large, NULL, &at_once);
		__atomic_store_n(&recording, WRITTEN, __ATOMIC_RELEASE);
	}
	for (int i = 0; i < MOST_PAUSES && __atomic_load_n(&recording, __ATOMIC_ACQUIRE) == WRITING; i++)
		poll(NULL, 0, PAUSE_MS);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

static void on_crash(int number, siginfo_t *info, void *context)
{
	int saved = errno, is_fault = info->si_code > 0;
	if (is_fault || info->si_pid == getpid()) /* another's signal says nothing about the place that it met */
		record_once(number, info, context);
	errno = saved;

	const struct sigaction *theirs = &kept[number];
	if (theirs->sa_handler != SIG_DFL) {
#ifndef __arm__ /* where a second record could not see past their handler */
		__sync_bool_compare_and_swap(&recording, WRITTEN, IDLE); /* the program may live on */
#endif
		theirs->sa_sigaction(number, info, context); /* a plain handler ignores the other arguments */
		return;
	}
	/* A fault happens again on return, which gives the same core file and line in the kernel's log. */
	set_handler(number, SIG_DFL);
	if (!is_fault || (number == SIGBUS && info->si_code == BUS_MCEERR_AO))
		raise(number);
}

/* A program's own handler is left alone, since some take faults all the time. One that gives up
 * restores the default action, and so ours. Only abort() does that unseen, so there ours goes first. */
static void stand_in(int number)
{
	struct sigaction now;
	int is_crash = 0;
	for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
		is_crash |= crashes[i] == number;
	if (!is_crash || !owner || owner != getpid() || real_sigaction(number, NULL, &now) != 0)
		return;
	int is_default = now.sa_handler == SIG_DFL;
	if (!is_default && (number != SIGABRT || now.sa_handler == SIG_IGN || now.sa_sigaction == on_crash))
		return;
	kept[number] = now;
	now.sa_sigaction = on_crash;
	now.sa_flags = SA_SIGINFO | (is_default ? SA_ONSTACK : now.sa_flags);
	real_sigaction(number, &now, NULL);
}

static void after_fork(void)
{
	owner = getpid();
	recording = IDLE;
}

void catch_crashes(const char *prefix)
{
	if (strlen(prefix) > sizeof path - 32)
		return;
	prefix_length = strlen(strcpy(path, prefix));
	owner = getpid();
	pthread_atfork(NULL, NULL, after_fork);
	for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
		stand_in(crashes[i]);
}

int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	int result = real_sigaction(number, action, old);
	if (result == 0 && old && old->sa_sigaction == on_crash)
		*old = kept[number];
	if (result == 0 && action)
		stand_in(number);
	return result;
}

typedef void (*handler)(int);

static handler replace(void *real, int number, handler new)
{
	handler old = ((handler (*)(int, handler))real)(number, new);
	if ((void *)old == (void *)on_crash)
		old = kept[number].sa_handler;
	if (old != SIG_ERR)
		stand_in(number);
	return old;
}

handler signal(int number, handler new)
{
	static void *real;
	return replace(next(&real, "signal"), number, new);
}

#ifdef __GLIBC__
/* What signal() is in strict ISO C. */
handler __sysv_signal(int number, handler new)
{
	static void *real;
	return replace(next(&real, "__sysv_signal"), number, new);
}
#endif
