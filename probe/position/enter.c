/* Joins a process's namespaces, takes on its rights, and becomes the visitor. It is cldoctor's
 * own file, taken over before the Go runtime starts, because only a process with one thread can
 * join a user namespace. It has no variable of the other process, and loads nothing from there. */
#define _GNU_SOURCE
#include "enter.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef PR_CAP_AMBIENT
#define PR_CAP_AMBIENT 47
#define PR_CAP_AMBIENT_RAISE 2
#endif

static void must(int succeeded, const char *step)
{
	if (succeeded)
		return;
	fprintf(stderr, "cannot %s: %s\n", step, strerror(errno));
	_exit(1);
}

static void receive(void *data, size_t size)
{
	must(size == 0 || recv(STDIN_FILENO, data, size, MSG_WAITALL) == (ssize_t)size, "read the order");
}

/* Keeps those of our capabilities that are in the mask, and puts them into effect. */
static void keep_capabilities(uint64_t permitted, uint64_t inheritable)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
	struct __user_cap_data_struct halves[2];
	must(syscall(SYS_capget, &header, halves) == 0, "read capabilities");
	for (int i = 0; i < 2; i++) {
		halves[i].effective = halves[i].permitted &= permitted >> 32 * i;
		halves[i].inheritable = halves[i].permitted & inheritable >> 32 * i;
	}
	must(syscall(SYS_capset, &header, halves) == 0, "set capabilities");
}

/* Root's capabilities are still needed afterwards, to join the namespaces. */
static void change_user(const struct rights *rights, const gid_t *groups)
{
	prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0);
	must(setgroups(rights->groups, groups) == 0, "take on its groups");
	must(setresgid(rights->gid, rights->gid, rights->gid) == 0, "take on its group");
	must(setresuid(rights->uid, rights->uid, rights->uid) == 0, "become its user");
	keep_capabilities(UINT64_MAX, 0);
}

static void give_up_rights(const struct rights *rights, int was_root)
{
	/* On exec, root would get back all that the bounding set has. */
	uint64_t bounding = geteuid() == 0 ? rights->bounding & rights->permitted : rights->bounding;
	for (int i = 0; i < 64; i++)
		if (!(bounding >> i & 1) && prctl(PR_CAPBSET_READ, i, 0, 0, 0) == 1)
			must(prctl(PR_CAPBSET_DROP, i, 0, 0, 0) == 0 || !was_root, "drop a capability");
	keep_capabilities(rights->permitted, rights->inheritable & bounding);
	for (int i = 0; i < 64; i++)
		if (rights->ambient >> i & 1)
			prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, i, 0, 0);
	if (rights->no_new_privileges)
		must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "set no_new_privs");
}

__attribute__((constructor(200))) static void enter(void)
{
	char *command = getenv(ENTER_VARIABLE);
	if (!command)
		return;
	struct rights rights;
	receive(&rights, sizeof rights);
	gid_t *groups = calloc(rights.groups + 1, sizeof *groups);
	must(groups != NULL, "hold its groups");
	receive(groups, rights.groups * sizeof *groups);

	int was_root = geteuid() == 0, end = FIRST_NAMESPACE_FD + rights.namespaces;
	if (was_root)
		change_user(&rights, groups);
	prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); /* so that nothing there can trace us while we have more rights than it */
	for (int fd = FIRST_NAMESPACE_FD; fd < end; fd++)
		must(setns(fd, 0) == 0, "join its namespaces");
	if (rights.changes_root)
		must(fchdir(ROOT_FD) == 0 && chroot(".") == 0, "change to its root");
	give_up_rights(&rights, was_root);
	must(fchdir(FOLDER_FD) == 0 || chdir("/") == 0, "change to its folder");
	for (int fd = ROOT_FD; fd < end; fd++)
		close(fd);

	pid_t visitor = fork(); /* only children are in the new PID namespace */
	must(visitor >= 0, "start a process there");
	if (visitor == 0) {
		execve("/proc/self/fd/1", (char *[]){"cldoctor", command, NULL}, (char *[]){NULL});
		must(errno != ENOENT, "run cldoctor there, which needs /proc and the C library that it was built for");
		must(0, "run cldoctor there");
	}
	int status;
	must(waitpid(visitor, &status, 0) == visitor, "wait");
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}
