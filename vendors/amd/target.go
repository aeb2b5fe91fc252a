package amd

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/host"
)

// target is a chip's instruction set as KFD writes it: 80003 is gfx803, and 0 is unknown.
type target uint64

func (t target) major() uint64 { return uint64(t) / 10000 }

func (t target) String() string {
	if t == 0 {
		return ""
	}
	return fmt.Sprintf("gfx%d%x%x", t.major(), uint64(t)/100%100, uint64(t)%100)
}

var topologyKeys = regexp.MustCompile(`^(simd_count|device_id|domain|location_id|gfx_target_version) `)

const topologyNodes = "/sys/devices/virtual/kfd/kfd/topology/nodes/*/properties"

// topologyHidden reports whether a node cannot be read, as for a GPU that a container or cgroup is denied.
func topologyHidden(m *checks.Machine) bool {
	return slices.ContainsFunc(m.Glob(topologyNodes), func(file string) bool { return len(m.Lines(file, topologyKeys)) == 0 }) ||
		m.Host.Container != "" && !m.Exists("/dev/kfd")
}

// node is a GPU in the KFD topology.
type node struct {
	// number counts the nodes that ROCm can read, and ordinal only the GPUs among them.
	number, ordinal int
	target          target
}

func topologyOf(m *checks.Machine, h host.Hardware) (node, bool) {
	var n node
	byNumber := func(a, b string) int { return slices.Compare(checks.Release(a), checks.Release(b)) }
	for _, file := range slices.SortedFunc(slices.Values(m.Glob(topologyNodes)), byNumber) {
		values := map[string]uint64{}
		for _, line := range m.Lines(file, topologyKeys) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			values[key], _ = strconv.ParseUint(value, 10, 64)
		}
		// The partitions of one card differ in the function's bits.
		slot := fmt.Sprintf("%04x:%02x:%02x.", values["domain"], values["location_id"]>>8, values["location_id"]>>3&0x1F)
		isGPU := values["simd_count"] > 0
		if isGPU && strings.HasPrefix(h.Address, slot) {
			n.target = target(values["gfx_target_version"])
			return n, true
		}
		if len(values) > 0 {
			n.number++
		}
		if isGPU {
			n.ordinal++
		}
	}
	return node{}, false
}

// oldChips covers the kernels whose topology names no target.
var oldChips = []struct {
	first, last uint64
	target      target
}{
	{0x1304, 0x131D, 70000}, {0x67A0, 0x67BE, 70001}, {0x9870, 0x9877, 80001}, {0x6920, 0x6939, 80002},
	{0x7300, 0x730F, 80003}, {0x67C0, 0x67FF, 80003}, {0x6FDF, 0x6FDF, 80003}, {0x6980, 0x699F, 80003}, {0x694C, 0x694F, 80003},
	{0x6860, 0x687F, 90000}, {0x69A0, 0x69AF, 90004}, {0x66A0, 0x66AF, 90006}, {0x15D8, 0x15D8, 90002}, {0x15DD, 0x15DD, 90002},
	{0x15E7, 0x15E7, 90012}, {0x1636, 0x1638, 90012}, {0x164C, 0x164C, 90012}, {0x7388, 0x7390, 90008}, {0x7408, 0x7410, 90010},
	{0x7310, 0x731F, 100100}, {0x7360, 0x7362, 100101}, {0x7340, 0x7347, 100102}, {0x73A0, 0x73BF, 100300},
}

func targetOf(m *checks.Machine, h host.Hardware) target {
	if node, _ := topologyOf(m, h); node.target != 0 {
		return node.target
	}
	for _, chips := range oldChips {
		if chips.first <= h.Device && h.Device <= chips.last {
			return chips.target
		}
	}
	return 0
}

var rocmPrefix = regexp.MustCompile(`^/opt/rocm(?:-([\d.]+))?`)

// rocmVersion is the release that a driver belongs to, or "": distributions' builds do not say.
func rocmVersion(m *checks.Machine, d *probe.Driver) string {
	prefix := rocmPrefix.FindStringSubmatch(m.Stat(d.File()).Real)
	if prefix == nil {
		return ""
	}
	version, _, _ := strings.Cut(m.Read(prefix[0]+"/.info/version").Line(), "-")
	return cmp.Or(version, prefix[1])
}

// isEarlyGCN recognises the Southern and Sea Islands chips, which the radeon driver also serves.
func isEarlyGCN(h host.Hardware) bool {
	return slices.ContainsFunc([][2]uint64{{0x6600, 0x666F}, {0x6780, 0x67BF}, {0x6800, 0x683F}, {0x1304, 0x131D}, {0x9830, 0x985F}}, func(ids [2]uint64) bool {
		return ids[0] <= h.Device && h.Device <= ids[1]
	})
}
