/* The kernel's side of ROCm, for a GPU that computes nothing. Preloaded, it
 * answers the ioctls of /dev/kfd and stands in for libdrm_amdgpu; both device
 * nodes are /dev/zero, so that they can be mapped. Every packet completes at once. */
#define _GNU_SOURCE
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* As enter.sh has them in the topology. */
enum { GPU_ID = 4242, FAMILY_NAVI = 143 };

struct signal {
	int64_t kind, value;
};

/* An AQL packet, of which only these fields matter. */
struct packet {
	uint8_t type, rest[55];
	struct signal *completion;
};
enum { PACKET_INVALID = 1 };

static struct queue {
	volatile struct packet *ring;
	volatile uint64_t *read, *written;
	uint32_t length;
} queues[64];
static uint32_t queue_count, event_count;
static uint64_t allocation_count;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;

static void consume(struct queue *queue)
{
	while (queue->ring && *queue->read < *queue->written) {
		volatile struct packet *packet = &queue->ring[*queue->read % queue->length];
		if (packet->type == PACKET_INVALID) /* still being written */
			return;
		struct signal *completion = packet->completion;
		packet->type = PACKET_INVALID;
		*queue->read += 1;
		if (completion)
			__atomic_fetch_sub(&completion->value, 1, __ATOMIC_SEQ_CST);
	}
}

static void *command_processor(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&queue_lock);
		for (uint32_t i = 0; i < queue_count; i++)
			consume(&queues[i]);
		pthread_mutex_unlock(&queue_lock);
		usleep(500);
	}
	return NULL;
}

static void create_queue(struct kfd_ioctl_create_queue_args *args)
{
	pthread_t thread;
	pthread_mutex_lock(&queue_lock);
	if (queue_count == 0)
		pthread_create(&thread, NULL, command_processor, NULL);
	args->queue_id = queue_count++;
	args->doorbell_offset = 0;
	if (args->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL) {
		queues[args->queue_id] = (struct queue){
			.ring = (void *)args->ring_base_address,
			.read = (void *)args->read_pointer_address,
			.written = (void *)args->write_pointer_address,
			.length = args->ring_size / sizeof(struct packet),
		};
	}
	pthread_mutex_unlock(&queue_lock);
}

static void destroy_queue(struct kfd_ioctl_destroy_queue_args *args)
{
	pthread_mutex_lock(&queue_lock);
	queues[args->queue_id].ring = NULL;
	pthread_mutex_unlock(&queue_lock);
}

static void get_version(struct kfd_ioctl_get_version_args *args)
{
	*args = (struct kfd_ioctl_get_version_args){.major_version = 1, .minor_version = 11};
}

static void get_apertures(struct kfd_ioctl_get_process_apertures_new_args *args)
{
	const uint64_t lds = UINT64_C(1) << 48, scratch = UINT64_C(2) << 48;
	struct kfd_process_device_apertures *apertures = (void *)args->kfd_process_device_apertures_ptr;
	args->num_of_nodes = 1;
	if (!apertures)
		return;
	*apertures = (struct kfd_process_device_apertures){
		.lds_base = lds, .lds_limit = lds + UINT32_MAX,
		.scratch_base = scratch, .scratch_limit = scratch + UINT32_MAX,
		.gpuvm_base = 1 << 24, .gpuvm_limit = (UINT64_C(1) << 47) - 1,
		.gpu_id = GPU_ID,
	};
}

static void allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *args)
{
	args->handle = __atomic_add_fetch(&allocation_count, 1, __ATOMIC_RELAXED);
	args->mmap_offset = 0;
}

static void map(struct kfd_ioctl_map_memory_to_gpu_args *args) { args->n_success = args->n_devices; }

static void create_event(struct kfd_ioctl_create_event_args *args)
{
	args->event_id = __atomic_add_fetch(&event_count, 1, __ATOMIC_RELAXED) % KFD_SIGNAL_EVENT_LIMIT;
	args->event_slot_index = args->event_id;
}

/* After a time-out ROCm looks at the signal again, which is all that it needs. */
static void wait_events(struct kfd_ioctl_wait_events_args *args)
{
	usleep(1000);
	args->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
}

static void get_clocks(struct kfd_ioctl_get_clock_counters_args *args)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	args->system_clock_freq = 1000000000;
	args->system_clock_counter = now.tv_sec * args->system_clock_freq + now.tv_nsec;
	args->gpu_clock_counter = args->cpu_clock_counter = args->system_clock_counter;
}

static void get_tiling(struct kfd_ioctl_get_tile_config_args *args)
{
	const uint32_t navi_address_config = 0x444;
	args->gb_addr_config = navi_address_config;
	args->num_tile_configs = args->num_macro_tile_configs = 0;
}

static void set_xnack(struct kfd_ioctl_set_xnack_mode_args *args) { args->xnack_enabled = 0; }

int ioctl(int fd, unsigned long request, ...)
{
	enum { AVAILABLE_MEMORY = 0x23 }; /* newer than these headers */
	va_list rest;
	va_start(rest, request);
	void *args = va_arg(rest, void *);
	va_end(rest);
	if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE)
		return syscall(SYS_ioctl, fd, request, args);

	switch (_IOC_NR(request)) {
	case _IOC_NR(AMDKFD_IOC_GET_VERSION): get_version(args); break;
	case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW): get_apertures(args); break;
	case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU): allocate(args); break;
	case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU): map(args); break;
	case _IOC_NR(AMDKFD_IOC_CREATE_EVENT): create_event(args); break;
	case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS): wait_events(args); break;
	case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS): get_clocks(args); break;
	case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE): create_queue(args); break;
	case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE): destroy_queue(args); break;
	case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG): get_tiling(args); break;
	case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE): set_xnack(args); break;
	case AVAILABLE_MEMORY: *(uint64_t *)args = UINT64_C(8) << 30; break;
	}
	return 0;
}

/* libdrm_amdgpu. A device's handle points to its descriptor. */

static int render_node;

int amdgpu_device_initialize(int fd, uint32_t *major, uint32_t *minor, int **device)
{
	*major = 3;
	*minor = 54;
	render_node = dup(fd);
	*device = &render_node;
	return 0;
}

int amdgpu_device_deinitialize(int *device) { return 0; }
int amdgpu_device_get_fd(int *device) { return *device; }
const char *amdgpu_get_marketing_name(int *device) { return "AMD Radeon without hardware"; }

int amdgpu_query_gpu_info(int *device, uint32_t *info)
{
	enum { WORDS = 100, FAMILY = 3, COUNTER_KHZ = 14 }; /* of struct amdgpu_gpu_info */
	memset(info, 0, WORDS * sizeof *info);
	info[FAMILY] = FAMILY_NAVI;
	info[COUNTER_KHZ] = 100000;
	return 0;
}

int amdgpu_query_info(int *device, unsigned what, unsigned size, void *value)
{
	memset(value, 0, size);
	return 0;
}
