package intel

import "cldoctor/probe/host"

// generation says which runtime a GPU needs. Older ones compare as less.
type generation int

const (
	noOpenCL generation = iota
	beignetOnly
	legacy
	current
)

// chips are ranges of PCI device IDs. The first that fits counts.
var chips = []struct {
	first, last uint64
	generation  generation
}{
	// These lie within or among the ranges of much older chips.
	{0x0A84, 0x0A84, legacy},  // Broxton
	{0x0BD0, 0x0BDB, current}, // Ponte Vecchio
	{0x0B69, 0x0B6E, current}, // Ponte Vecchio

	{0x0152, 0x016A, beignetOnly}, // Ivy Bridge
	{0x0F30, 0x0F33, beignetOnly}, // Bay Trail
	{0x0402, 0x042E, beignetOnly}, // Haswell
	{0x0A02, 0x0A2E, beignetOnly}, // Haswell
	{0x0C02, 0x0C2E, beignetOnly}, // Haswell
	{0x0D02, 0x0D2E, beignetOnly}, // Haswell
	{0x22B0, 0x22B3, beignetOnly}, // Cherry View

	{0x1602, 0x162E, legacy}, // Broadwell
	{0x1902, 0x193D, legacy}, // Skylake
	{0x1A84, 0x1A85, legacy}, // Broxton
	{0x5A84, 0x5A85, legacy}, // Apollo Lake
	{0x3184, 0x3185, legacy}, // Gemini Lake
	{0x5902, 0x593D, legacy}, // Kaby Lake
	{0x87C0, 0x87CA, legacy}, // Amber Lake
	{0x3E90, 0x3EA9, legacy}, // Coffee Lake and Whiskey Lake
	{0x9B21, 0x9BF6, legacy}, // Comet Lake
	{0x8A50, 0x8A5C, legacy}, // Ice Lake
	{0x9840, 0x9840, legacy}, // Lakefield
	{0x4500, 0x4571, legacy}, // Elkhart Lake
	{0x4E51, 0x4E71, legacy}, // Jasper Lake

	// Before Ivy Bridge.
	{0x0000, 0x0126, noOpenCL},
	{0x2500, 0x2EFF, noOpenCL},
	{0xA001, 0xA012, noOpenCL},
}

// generationOf takes a chip that it does not know for a new one.
func generationOf(h host.Hardware) generation {
	for _, chip := range chips {
		if chip.first <= h.Device && h.Device <= chip.last {
			return chip.generation
		}
	}
	return current
}

// moduleFor is the kernel driver for a GPU. The high byte of a device ID gives the family.
func moduleFor(h host.Hardware) string {
	const battlemage, lunarLake, pantherLake = 0xE2, 0x64, 0xB0
	switch h.Device >> 8 {
	case battlemage, lunarLake, pantherLake:
		return "xe"
	}
	return "i915"
}
