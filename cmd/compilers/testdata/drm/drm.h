/* linux/kfd_ioctl.h includes this, which Debian 12 lacks, and needs only these from it. */
#include <linux/ioctl.h>
#include <linux/types.h>
