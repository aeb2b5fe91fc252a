/* What process.go tells the helper in enter.c, over its standard input. */
#include <stdint.h>

#define ENTER_VARIABLE "CLDOCTOR_ENTER"

/* The process's root and working folder, and then its namespaces in the order to join them. */
enum { ROOT_FD = 3, FOLDER_FD, FIRST_NAMESPACE_FD };

/* It is followed by `groups` of uint32_t. The numbers are those of cldoctor's own user namespace. */
struct rights {
	uint64_t inheritable, permitted, bounding, ambient;
	uint32_t uid, gid, groups, no_new_privileges, namespaces, changes_root;
};
