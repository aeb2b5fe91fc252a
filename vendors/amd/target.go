package amd

import (
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

// target is a chip's instruction set as KFD writes it: the generation, and then
// two decimal digits each for the minor version and the stepping. 80003 is gfx803.
type target uint64

const unknownTarget target = 0

// The generations that ROCm treats apart.
const (
	gfx8 = 8 // Polaris, Fiji and Tonga
	vega = 9
)

func (t target) generation() uint64 { return uint64(t) / 10000 }

func (t target) String() string {
	if t == unknownTarget {
		return ""
	}
	minor, stepping := uint64(t)/100%100, uint64(t)%100
	return fmt.Sprintf("gfx%d%x%x", t.generation(), minor, stepping)
}

// parseTarget reads a version such as 10.3.0. One that ROCm refuses is unknown.
func parseTarget(version string) target {
	parts := checks.Release(version)
	if len(parts) != 3 || strings.Count(version, ".") != 2 {
		return unknownTarget
	}
	return target(parts[0]*10000 + parts[1]*100 + parts[2])
}

// idRange is a range of PCI device IDs, with both ends.
type idRange struct{ first, last uint64 }

func (r idRange) has(h host.Hardware) bool { return r.first <= h.Device && h.Device <= r.last }

// oldChips serves the kernels whose topology names no target.
var oldChips = []struct {
	ids    idRange
	target target
}{
	{idRange{0x1304, 0x131D}, 70000},  // Kaveri
	{idRange{0x67A0, 0x67BE}, 70001},  // Hawaii
	{idRange{0x9870, 0x9877}, 80001},  // Carrizo
	{idRange{0x6920, 0x6939}, 80002},  // Tonga
	{idRange{0x7300, 0x730F}, 80003},  // Fiji
	{idRange{0x67C0, 0x67FF}, 80003},  // Polaris 10 and 11
	{idRange{0x6FDF, 0x6FDF}, 80003},  // Polaris 10
	{idRange{0x6980, 0x699F}, 80003},  // Polaris 12
	{idRange{0x694C, 0x694F}, 80003},  // Vega M
	{idRange{0x6860, 0x687F}, 90000},  // Vega 10
	{idRange{0x69A0, 0x69AF}, 90004},  // Vega 12
	{idRange{0x66A0, 0x66AF}, 90006},  // Vega 20
	{idRange{0x15D8, 0x15D8}, 90002},  // Picasso
	{idRange{0x15DD, 0x15DD}, 90002},  // Raven
	{idRange{0x15E7, 0x15E7}, 90012},  // Barcelo
	{idRange{0x1636, 0x1638}, 90012},  // Renoir and Cezanne
	{idRange{0x164C, 0x164C}, 90012},  // Lucienne
	{idRange{0x7388, 0x7390}, 90008},  // Arcturus
	{idRange{0x7408, 0x7410}, 90010},  // Aldebaran
	{idRange{0x7310, 0x731F}, 100100}, // Navi 10
	{idRange{0x7360, 0x7362}, 100101}, // Navi 12
	{idRange{0x7340, 0x7347}, 100102}, // Navi 14
	{idRange{0x73A0, 0x73BF}, 100300}, // Navi 21
}

func targetOf(m *checks.Machine, h host.Hardware) target {
	node, _ := topologyOf(m, h)
	if node.target != unknownTarget {
		return node.target
	}
	for _, chips := range oldChips {
		if chips.ids.has(h) {
			return chips.target
		}
	}
	return unknownTarget
}

// earlyGCN is the Southern and Sea Islands chips, which the radeon driver also serves.
var earlyGCN = []idRange{{0x6600, 0x666F}, {0x6780, 0x67BF}, {0x6800, 0x683F}, {0x1304, 0x131D}, {0x9830, 0x985F}}

func isEarlyGCN(h host.Hardware) bool {
	return slices.ContainsFunc(earlyGCN, func(ids idRange) bool { return ids.has(h) })
}
