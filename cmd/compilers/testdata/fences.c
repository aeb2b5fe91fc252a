/* Rusticl waits on a fence after every upload, and Mesa's shims have none. Preloaded
 * before a shim, this stands in for libdrm with fences that are always signalled. */
#include <fcntl.h>
#include <stdint.h>

int drmSyncobjCreate(int device, uint32_t flags, uint32_t *fence)
{
	static uint32_t count;
	*fence = __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
	return 0;
}

/* /dev/null is always ready, as a signalled fence's file is. */
int drmSyncobjExportSyncFile(int device, uint32_t fence, int *file)
{
	*file = open("/dev/null", O_RDWR | O_CLOEXEC);
	return *file < 0 ? -1 : 0;
}

int drmSyncobjImportSyncFile(void) { return 0; }
int drmSyncobjWait(void) { return 0; }
int drmSyncobjDestroy(void) { return 0; }
