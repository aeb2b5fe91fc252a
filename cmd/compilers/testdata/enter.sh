#!/usr/bin/env bash
# enter.sh TREE FIXTURES [VARIABLE=VALUE]... COMMAND...
# Runs a command in a tree, which stays as it is, with FIXTURES at /opt. It needs a
# user and a mount namespace of its own. With RADEON set to a target such as 100300,
# the machine has such a GPU, for kfd.c to serve. HIDE is a folder to show as empty.
set -euo pipefail
root=$1 fixtures=$2
shift 2

mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
for folder in /dev /sys /tmp /root ${HIDE:-}; do mount -t tmpfs none "$root$folder"; done
mount --bind "$fixtures" "$root/opt"
mount --rbind /proc "$root/proc"
mkdir -p "$root/sys/devices/system/cpu" "$root/dev/dri" "$root/dev/shm"
mount --rbind /sys/devices/system/cpu "$root/sys/devices/system/cpu"

# node PATH REAL
node() {
	touch "$root$1"
	mount --bind "$2" "$root$1"
}
for name in null zero urandom; do node /dev/$name /dev/$name; done

# put PATH LINE...
put() {
	mkdir -p "$(dirname "$root$1")"
	printf '%s\n' "${@:2}" >"$root$1"
}

# properties FOLDER KEY=VALUE...
topology=/sys/devices/virtual/kfd/kfd/topology
properties() {
	local pairs=("${@:2}")
	put "$topology/nodes/$1/properties" "${pairs[@]/=/ }"
}

if [ -n "${RADEON:-}" ]; then
	card=/sys/bus/pci/devices/0000:04:00.0
	put $card/vendor 0x1002
	put $card/device 0x73bf
	put $card/class 0x030000
	mkdir -p "$root$card/drm/renderD128"
	ln -s ../../drivers/amdgpu "$root$card/driver"
	node /dev/kfd /dev/zero
	node /dev/dri/renderD128 /dev/zero

	put $topology/generation_id 1
	put $topology/system_properties 'platform_oem 0' 'platform_id 0' 'platform_rev 0'
	put $topology/nodes/0/gpu_id 0
	put $topology/nodes/1/gpu_id 4242
	properties 0 cpu_cores_count=1 simd_count=0 mem_banks_count=1 io_links_count=1
	properties 0/mem_banks/0 heap_type=0 size_in_bytes=$((16 << 30))
	properties 0/io_links/0 type=2 node_from=0 node_to=1 weight=20 flags=1
	properties 1 simd_count=128 mem_banks_count=1 caches_count=1 io_links_count=1 simd_id_base=4096 \
		max_waves_per_simd=16 lds_size_in_kb=64 wave_front_size=32 array_count=8 simd_arrays_per_engine=2 \
		cu_per_simd_array=8 simd_per_cu=2 max_slots_scratch_cu=32 gfx_target_version="$RADEON" \
		vendor_id=$((0x1002)) device_id=$((0x73bf)) domain=0 location_id=$((4 << 8)) drm_render_minor=128 \
		num_cp_queues=24 max_engine_clk_fcompute=2000 fw_version=730 capability=8832 num_xcc=1
	properties 1/mem_banks/0 heap_type=2 size_in_bytes=$((8 << 30)) width=256 mem_clk_max=1000
	properties 1/caches/0 processor_id_low=4096 level=1 size=16 cache_line_size=64 type=9
	properties 1/io_links/0 type=2 node_from=1 node_to=0 weight=20 flags=1
	mkdir -p "$root$topology"/nodes/{0,1}/{caches,p2p_links}
fi

exec env -i HOME=/root PATH=/usr/bin /usr/sbin/chroot "$root" /usr/bin/env "$@"
