package cl

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// form is how a property's bytes become a Value, and a number words for people.
type form struct {
	size   uintptr // to offer without asking first; 0 to ask
	decode func([]byte) Value
	show   func(uint64) string
}

func decoded[T any](decode func([]byte) T) form {
	return form{decode: func(data []byte) Value {
		value, _ := json.Marshal(decode(data)) // strings, numbers and lists of them cannot fail
		return value
	}}
}

func (f form) shown(show func(uint64) string) form {
	f.show = show
	return f
}

func (f form) offering(size int) form {
	f.size = uintptr(size)
	return f
}

// unsigned reads a number of whatever width the driver gave.
func unsigned(data []byte) uint64 {
	switch {
	case len(data) >= 8:
		return binary.NativeEndian.Uint64(data)
	case len(data) >= 4:
		return uint64(binary.NativeEndian.Uint32(data))
	}
	return 0
}

func text(data []byte) string {
	data, _, _ = bytes.Cut(data, []byte{0})
	return strings.TrimSpace(strings.ToValidUTF8(string(data), "\uFFFD"))
}

// version unpacks a cl_version: 10 bits of major, 10 of minor and 12 of patch.
func version(data []byte) string {
	v := unsigned(data)
	return fmt.Sprintf("%d.%d.%d", v>>22, (v>>12)&0x3FF, v&0xFFF)
}

func listOf[T any](size int, decode func([]byte) T) form {
	return decoded(func(data []byte) []T {
		list := []T{}
		for item := range slices.Chunk(data, size) {
			if len(item) == size {
				list = append(list, decode(item))
			}
		}
		return list
	})
}

// names maps the values of an enumeration, or the positions of bits, to constants.
type names map[uint64]string

// numbered counts constants upwards from first. A * in pattern stands for each word, and the word - is a gap.
func numbered(first uint64, pattern, words string) names {
	n := names{}
	for i, word := range strings.Fields(words) {
		if word != "-" {
			n[first+uint64(i)] = strings.Replace(pattern, "*", word, 1)
		}
	}
	return n
}

func (n names) of(data []byte) string {
	if name, ok := n[unsigned(data)]; ok {
		return name
	}
	return fmt.Sprintf("%#x", unsigned(data))
}

func (n names) with(value uint64, name string) names {
	n[value] = name
	return n
}

func (n names) setBits(data []byte) []string {
	set := []string{}
	for _, bit := range bitPositions(data) {
		name, ok := n[bit]
		if !ok {
			name = fmt.Sprintf("%#x", uint64(1)<<bit)
		}
		set = append(set, name)
	}
	return set
}

func bitPositions(data []byte) []uint64 {
	positions := []uint64{}
	for bit := range uint64(64) {
		if unsigned(data)&(1<<bit) != 0 {
			positions = append(positions, bit)
		}
	}
	return positions
}

func flags(pattern, words string) form { return decoded(numbered(0, pattern, words).setBits) }

func countOf(unit string) form {
	return number.shown(func(n uint64) string { return fmt.Sprintf("%d %s", n, unit) })
}

func memorySize(n uint64) string {
	if n < 1024 {
		return fmt.Sprintf("%d bytes", n)
	}
	return fmt.Sprintf("%d bytes (%s)", n, humanize.IBytes(n))
}

// pciInfo reads a cl_device_pci_bus_info_khr.
func pciInfo(data []byte) string {
	if len(data) < 16 {
		return ""
	}
	return pciAddress(unsigned(data[:4]), unsigned(data[4:8]), unsigned(data[8:12]), unsigned(data[12:16]))
}

// amdTopology reads a cl_device_topology_amd, which ends in the bus, the device and the function.
func amdTopology(data []byte) string {
	const pcie = 1
	if len(data) < 24 || unsigned(data[:4]) != pcie {
		return ""
	}
	return fmt.Sprintf("%02x:%02x.%x", data[21], data[22], data[23])
}

func uuidText(data []byte) string {
	if len(data) != 16 {
		return hex.EncodeToString(data)
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", data[:4], data[4:6], data[6:8], data[8:10], data[10:])
}

var (
	str        = decoded(text)
	number     = decoded(unsigned)
	boolean    = decoded(func(data []byte) bool { return unsigned(data) != 0 })
	identifier = number.shown(func(n uint64) string { return fmt.Sprintf("%#x", n) })
	memory     = number.shown(memorySize)
	numeric    = decoded(version)
	bitSet     = decoded(bitPositions)
	uuid       = decoded(uuidText).offering(16)
	luid       = decoded(uuidText).offering(8)
	sizes      = listOf(WordSize, unsigned)
	integers   = listOf(4, unsigned)
	versioned  = listOf(68, func(item []byte) Versioned { return Versioned{text(item[4:]), version(item[:4])} })
	// ROCm answers these two by the room offered, and has no size query for the second.
	freeMemory = sizes.offering(2 * WordSize).shown(func(kib uint64) string { return memorySize(kib << 10) })
	peers      = listOf(WordSize, names{}.of).offering(64 * WordSize)

	queueFamilies = listOf(88, func(item []byte) string {
		capabilities, count, name := unsigned(item[8:16]), unsigned(item[16:20]), text(item[20:])
		return fmt.Sprintf("%s: %d queues, capabilities %#x", name, count, capabilities)
	})
)

// The bit fields.
var (
	deviceType  = flags("CL_DEVICE_TYPE_*", "DEFAULT CPU GPU ACCELERATOR CUSTOM")
	floatConfig = flags("CL_FP_*",
		"DENORM INF_NAN ROUND_TO_NEAREST ROUND_TO_ZERO ROUND_TO_INF FMA SOFT_FLOAT CORRECTLY_ROUNDED_DIVIDE_SQRT")
	floatAtomics = flags("CL_DEVICE_*_EXT",
		"GLOBAL_FP_ATOMIC_LOAD_STORE GLOBAL_FP_ATOMIC_ADD GLOBAL_FP_ATOMIC_MIN_MAX"+strings.Repeat(" -", 13)+
			" LOCAL_FP_ATOMIC_LOAD_STORE LOCAL_FP_ATOMIC_ADD LOCAL_FP_ATOMIC_MIN_MAX")
	queueFlags = flags("CL_QUEUE_*", "OUT_OF_ORDER_EXEC_MODE_ENABLE PROFILING_ENABLE ON_DEVICE ON_DEVICE_DEFAULT")
	svmFlags   = flags("CL_DEVICE_SVM_*", "COARSE_GRAIN_BUFFER FINE_GRAIN_BUFFER FINE_GRAIN_SYSTEM ATOMICS")
	usmFlags   = flags("CL_UNIFIED_SHARED_MEMORY_*_INTEL",
		"ACCESS ATOMIC_ACCESS CONCURRENT_ACCESS CONCURRENT_ATOMIC_ACCESS")
	atomicFlags = flags("CL_DEVICE_ATOMIC_*",
		"ORDER_RELAXED ORDER_ACQ_REL ORDER_SEQ_CST SCOPE_WORK_ITEM SCOPE_WORK_GROUP SCOPE_DEVICE SCOPE_ALL_DEVICES")
	affinityFlags = flags("CL_DEVICE_AFFINITY_DOMAIN_*",
		"NUMA L4_CACHE L3_CACHE L2_CACHE L1_CACHE NEXT_PARTITIONABLE")
	terminateFlags = flags("CL_DEVICE_TERMINATE_CAPABILITY_*_KHR", "CONTEXT")
	schedulerFlags = flags("CL_DEVICE_SCHEDULING_*_ARM",
		"KERNEL_BATCHING WORKGROUP_BATCH_SIZE WORKGROUP_BATCH_SIZE_MODIFIER DEFERRED_FLUSH REGISTER_ALLOCATION "+
			"WARP_THROTTLING COMPUTE_UNIT_BATCH_QUEUE_SIZE COMPUTE_UNIT_LIMIT")
	armTerminationFlags = flags("CL_DEVICE_CONTROLLED_TERMINATION_*_ARM", "SUCCESS FAILURE QUERY")
	enqueueFlags        = flags("CL_DEVICE_QUEUE_*", "SUPPORTED REPLACEABLE_DEFAULT")
	dotProductFlags     = flags("CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_*_KHR", "4x8BIT_PACKED 4x8BIT")
	clockFlags          = flags("CL_DEVICE_KERNEL_CLOCK_SCOPE_*_KHR", "DEVICE WORK_GROUP SUB_GROUP")

	platformBufferFlags = flags("CL_COMMAND_BUFFER_PLATFORM_*_KHR", "UNIVERSAL_SYNC REMAP_QUEUES AUTOMATIC_REMAP")
	commandBufferFlags  = flags("CL_COMMAND_BUFFER_CAPABILITY_*_KHR",
		"KERNEL_PRINTF DEVICE_SIDE_ENQUEUE SIMULTANEOUS_USE OUT_OF_ORDER MULTIPLE_QUEUE")
	dispatchFlags = flags("CL_MUTABLE_DISPATCH_*_KHR", "GLOBAL_OFFSET GLOBAL_SIZE LOCAL_SIZE ARGUMENTS EXEC_INFO")
)

// The enumerations, and lists of them.
var (
	cacheType = decoded(numbered(0, "CL_*", "NONE READ_ONLY_CACHE READ_WRITE_CACHE").of)
	localType = decoded(numbered(0, "CL_*", "NONE LOCAL GLOBAL").of)

	partitions = listOf(WordSize, numbered(0x1086, "CL_DEVICE_PARTITION_*", "EQUALLY BY_COUNTS BY_AFFINITY_DOMAIN").
			with(0, "CL_NONE").with(0x4052, "CL_DEVICE_PARTITION_BY_NAMES_INTEL").of)
	partitionsEXT = listOf(8, numbered(0x4050, "CL_DEVICE_PARTITION_*_EXT",
		"EQUALLY BY_COUNTS BY_NAMES BY_AFFINITY_DOMAIN").of)
	affinitiesEXT = listOf(8, numbered(1, "CL_AFFINITY_DOMAIN_*_EXT", "L1_CACHE L2_CACHE L3_CACHE L4_CACHE").
			with(0x10, "CL_AFFINITY_DOMAIN_NUMA_EXT").with(0x100, "CL_AFFINITY_DOMAIN_NEXT_FISSIONABLE_EXT").of)

	memoryHandles = listOf(4, numbered(0x2060, "CL_EXTERNAL_MEMORY_HANDLE_*_KHR",
		"OPAQUE_FD OPAQUE_WIN32 OPAQUE_WIN32_KMT D3D11_TEXTURE D3D11_TEXTURE_KMT D3D12_HEAP D3D12_RESOURCE DMA_BUF").of)
	semaphoreHandles = listOf(4, numbered(0x2055, "CL_SEMAPHORE_HANDLE_*_KHR",
		"OPAQUE_FD OPAQUE_WIN32 OPAQUE_WIN32_KMT SYNC_FD D3D12_FENCE").of)
	semaphoreTypes = listOf(4, numbered(1, "CL_SEMAPHORE_TYPE_*_KHR", "BINARY").of)
)

// Describe words a value for people.
func (p Property) Describe(value Value) string {
	if n, ok := as[uint64](value); ok {
		return p.describeNumber(n)
	}
	if yes, ok := as[bool](value); ok {
		if yes {
			return "yes"
		}
		return "no"
	}
	if s, ok := as[string](value); ok {
		return strings.Join(strings.Fields(s), " ")
	}
	if words := p.describeList(value); len(words) > 0 {
		return strings.Join(words, ", ")
	}
	return "none"
}

func (p Property) describeNumber(n uint64) string {
	if p.form.show == nil {
		return strconv.FormatUint(n, 10)
	}
	return p.form.show(n)
}

func (p Property) describeList(value Value) (words []string) {
	if list, ok := as[[]uint64](value); ok {
		for _, n := range list {
			words = append(words, p.describeNumber(n))
		}
		return words
	}
	if list, ok := as[[]Versioned](value); ok {
		for _, item := range list {
			words = append(words, item.Name+" "+item.Version)
		}
		return words
	}
	words, _ = as[[]string](value)
	return words
}
