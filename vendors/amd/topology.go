package amd

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

// The topology is KFD's list of processors and GPUs. ROCm sees no others.
const topologyNodes = "/sys/devices/virtual/kfd/kfd/topology/nodes/*/properties"

// topologyKeys are the only lines that go into a report. Others hold a card's serial number.
var topologyKeys = regexp.MustCompile(`^(simd_count|device_id|domain|location_id|gfx_target_version) `)

// topologyNode is a GPU in the topology.
type topologyNode struct {
	// number counts the nodes that ROCm can read, and ordinal only the GPUs among them.
	number, ordinal int
	target          target
}

// topologyOf finds a GPU in the topology.
func topologyOf(m *checks.Machine, h host.Hardware) (node topologyNode, listed bool) {
	files := m.Glob(topologyNodes)
	slices.SortFunc(files, func(a, b string) int { return slices.Compare(checks.Release(a), checks.Release(b)) })
	for _, file := range files {
		properties := readProperties(m, file)
		computes := properties["simd_count"] > 0
		if computes && strings.HasPrefix(h.Address, slotOf(properties)) {
			node.target = target(properties["gfx_target_version"])
			return node, true
		}
		if len(properties) > 0 {
			node.number++
		}
		if computes {
			node.ordinal++
		}
	}
	return topologyNode{}, false
}

func readProperties(m *checks.Machine, file string) map[string]uint64 {
	properties := map[string]uint64{}
	for _, line := range m.Lines(file, topologyKeys) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		properties[key], _ = strconv.ParseUint(value, 10, 64)
	}
	return properties
}

// slotOf is a node's PCI address without the function, in which the partitions of one card differ.
func slotOf(properties map[string]uint64) string {
	location := properties["location_id"] // 8 bits of bus, 5 of device and 3 of function
	bus, device := location>>8, (location>>3)&0x1F
	return fmt.Sprintf("%04x:%02x:%02x.", properties["domain"], bus, device)
}

// topologyHidden reports whether a node cannot be read, as for a GPU that a container or cgroup is denied.
func topologyHidden(m *checks.Machine) bool {
	unreadable := func(file string) bool { return len(m.Lines(file, topologyKeys)) == 0 }
	if slices.ContainsFunc(m.Glob(topologyNodes), unreadable) {
		return true
	}
	return m.Host.Container != "" && !m.Exists(kfdNode)
}
