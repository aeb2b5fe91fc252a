/* A keeper is the parent of one process that cldoctor starts. It is cldoctor's
 * own file, taken over before the Go runtime starts, because it does what Go
 * cannot: hand down signals untouched, collect the orphans of just that process,
 * and clean up after cldoctor itself was killed. process.go is the other end. */
#define _GNU_SOURCE
#include "keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int control;
static struct order order;
static pid_t child; /* 0 once it has been reaped */

static int receive(void *data, size_t size)
{
	return recv(control, data, size, MSG_WAITALL) == (ssize_t)size;
}

static void tell(struct ending ending)
{
	send(control, &ending, sizeof ending, MSG_NOSIGNAL);
}

/* Takes count strings off the front of *text. */
static char **take(char **text, uint32_t count)
{
	char **list = calloc(count + 1, sizeof *list);
	for (uint32_t i = 0; i < count; i++) {
		list[i] = *text;
		*text += strlen(*text) + 1;
	}
	return list;
}

static void restore_signals(void)
{
	sigset_t blocked;
	sigemptyset(&blocked);
	for (int number = 1; number <= SIGNALS; number++) {
		signal(number, (order.inherited.ignored & SIGNAL_BIT(number)) ? SIG_IGN : SIG_DFL);
		if (order.inherited.blocked & SIGNAL_BIT(number))
			sigaddset(&blocked, number);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static void become(char **arguments, char **variables)
{
	if (order.isolated) {
		setpgid(0, 0);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* a driver's crash is expected here */
	}
	restore_signals();
	environ = variables;
	execvp(arguments[0], arguments);
	tell((struct ending){.start_error = errno});
	_exit(127);
}

/* Reaps what has ended, and returns whether any child is left. */
static int reap(void)
{
	int status, child_status = 0, child_ended = 0;
	pid_t pid;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == child) {
			child_ended = 1;
			child_status = status;
		}
	}
	if (child_ended) {
		if (order.isolated)
			kill(-child, SIGKILL); /* all that reaches orphans before Linux 3.4 */
		tell((struct ending){.pid = child, .status = child_status, .survivors = pid == 0});
		child = 0;
	}
	return pid == 0;
}

/* Their own children then become ours, and are next. Asking waitid keeps to our
 * own, even if /proc is that of another PID namespace. */
static void kill_children(void)
{
	if (child)
		kill(child, SIGKILL);
	DIR *processes = opendir("/proc/self/..");
	if (!processes)
		return;
	for (struct dirent *entry; (entry = readdir(processes));) {
		siginfo_t unused;
		pid_t pid = atoi(entry->d_name);
		if (pid > 0 && waitid(P_PID, pid, &unused, WEXITED | WNOHANG | WNOWAIT) == 0)
			kill(pid, SIGKILL);
	}
	closedir(processes);
}

/* A signal that is pending here too went to the whole group, as Ctrl-C does, so
 * the child has had it already. */
static void pass_on(int number)
{
	sigset_t one;
	sigemptyset(&one);
	sigaddset(&one, number);
	int to_group = sigtimedwait(&one, NULL, &(struct timespec){0, 0}) == number;
	if (child && !(to_group && getpgid(child) == getpgrp()))
		kill(child, number);
}

/* Returns when cldoctor has let go and no descendant is left. */
static void keep(void)
{
	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGCHLD);
	struct pollfd watched[] = {{control, POLLIN, 0}, {signalfd(-1, &endings, SFD_NONBLOCK), POLLIN, 0}};
	int killing = 0;
	for (;;) {
		int any_left = reap(), released = watched[0].fd < 0;
		if (!any_left && released)
			return;
		if (any_left && (killing || (order.isolated && (released || !child))))
			kill_children();

		poll(watched, 2, -1);
		struct signalfd_siginfo ended;
		while (read(watched[1].fd, &ended, sizeof ended) > 0)
			continue;
		int32_t number;
		if (!watched[0].revents)
			continue;
		if (!receive(&number, sizeof number))
			watched[0].fd = -1;
		else if (number == SIGKILL)
			killing = 1;
		else
			pass_on(number);
	}
}

/* It goes by descriptors, so that another user cannot lead it astray by swapping a folder for a link. */
static void remove_tree(int parent, const char *name, dev_t device, int depth)
{
	struct stat info;
	if (unlinkat(parent, name, 0) == 0 || depth == 0)
		return;
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return;
	int is_mount = fstat(fd, &info) != 0 || (parent != AT_FDCWD && info.st_dev != device);
	for (struct dirent *entry; !is_mount && (entry = readdir(folder));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			remove_tree(fd, entry->d_name, info.st_dev, depth - 1);
	closedir(folder);
	unlinkat(parent, name, AT_REMOVEDIR);
}

__attribute__((constructor(200))) static void serve_as_keeper(void)
{
	const char *descriptor = getenv(KEEPER_VARIABLE);
	if (!descriptor)
		return;
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	control = atoi(descriptor);
	fcntl(control, F_SETFD, FD_CLOEXEC);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_NAME, "keeper"); /* so that `pkill cldoctor` is not taken for a signal to the group */

	char *text;
	if (!receive(&order, sizeof order) || !(text = malloc(order.bytes)) || !receive(text, order.bytes))
		_exit(1);
	const char *folder = *take(&text, 1);
	char **arguments = take(&text, order.arguments);
	char **variables = take(&text, order.variables);

	child = fork();
	if (child == 0)
		become(arguments, variables);
	if (child < 0) {
		child = 0;
		tell((struct ending){.start_error = errno});
	}
	/* A pipe's reader must see its end when the child closes it. */
	for (int fd = 0; fd < control; fd++)
		close(fd);

	keep();
	if (*folder)
		remove_tree(AT_FDCWD, folder, 0, 64);
	_exit(0);
}
