package xilinx

import (
	"cmp"
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

// The PCI vendor IDs of the cards' makers.
const (
	pciXilinx    = 0x10EE
	pciAmazon    = 0x1D0F
	pciAdvantech = 0x13FE
)

// The PCI device IDs.
var (
	// managementIDs are the first functions of Xilinx's cards; the next ID is the user function's.
	managementIDs = []uint64{
		0x5000, 0x5004, 0x500C, 0x5020, 0x5050, 0x505C, 0x506C, 0x503C, 0x513C, 0x6987,
		0x5034, 0x5074, 0x5028, 0x5044, 0x5048, 0x5078, 0x5094, 0x50B0, 0x50B4, 0x6098,
		0x4A47, 0x4A87, 0x4B47, 0x4B87, 0x684F, 0x688F, 0x694F, 0x698F, 0x6A4F, 0x6A8F,
		0x6E4F, 0x6E8F, 0x6B0F, 0x788F, 0x798F, 0x888F, 0x898F,
	}
	factoryIDs = []uint64{0xD000, 0xD004, 0xD00C, 0xD020, 0xD03C, 0xD04C, 0xD030, 0xE987, 0xF987, 0xE098, 0xEB10}
	// sdaccelIDs are the boards from before XRT.
	sdaccelIDs = []uint64{0x7138, 0x8138, 0x8238}

	amazonIDs              = []uint64{0x1042, 0xF010, 0xF011, 0x9048, 0x9248}
	advantechUserIDs       = []uint64{0x65, 0x77}
	advantechManagementIDs = []uint64{0x6C, 0x78}
)

// isCard recognises any function of a card, and a Zynq's programmable logic.
func isCard(h host.Hardware) bool {
	switch h.Vendor {
	case pciXilinx:
		return true
	case pciAmazon:
		return slices.Contains(amazonIDs, h.Device)
	case pciAdvantech:
		return slices.Contains(advantechUserIDs, h.Device) || slices.Contains(advantechManagementIDs, h.Device)
	}
	return h.Is("xlnx,zocl*")
}

// isUserFunction recognises the function that OpenCL uses.
func isUserFunction(h host.Hardware) bool {
	if !isCard(h) || h.Driver == "xclmgmt" {
		return false
	}
	switch h.Vendor {
	case pciXilinx:
		// Any home-made design has this vendor too, so the ID must be known, or a known driver bound.
		knownDriver := h.Driver == "xocl" || h.Driver == "xcldma"
		sdaccelBoard := h.Driver == "xdma" && slices.Contains(sdaccelIDs, h.Device)
		return slices.Contains(managementIDs, h.Device-1) || knownDriver || sdaccelBoard
	case pciAdvantech:
		return slices.Contains(advantechUserIDs, h.Device)
	}
	return true
}

func isManagementFunction(h host.Hardware) bool { return isCard(h) && !isUserFunction(h) }

func runsFactoryImage(h host.Hardware) bool {
	return h.Vendor == pciXilinx && slices.Contains(factoryIDs, h.Device)
}

func isZynq(h host.Hardware) bool { return h.Bus == host.Board && h.Is("xlnx,zynq*", "xlnx,versal*") }

// cards lists the user function of each card.
func cards(m *checks.Machine) []host.Hardware { return checks.Filter(m.Hardware, isUserFunction) }

func support(_ *checks.Machine, h host.Hardware) checks.Support {
	s := checks.Support{
		Name:    "Xilinx FPGA card",
		NoRoute: !isUserFunction(h),
		Module:  "xocl",
		Nodes:   rusticl.Nodes(h),
		Advice:  "Install XRT and the card's deployment package, from AMD's download page for the card.",
	}
	if h.Bus == host.Platform {
		s.Name, s.Module = "Zynq's programmable logic", "zocl"
	}
	return s
}

// shellOf is the name of a card's shell, or "". XRT gives the card's device the same name.
func shellOf(m *checks.Machine, card host.Hardware) string {
	if card.Bus == host.Platform {
		return m.Read("/etc/xocl.txt").Line()
	}
	return m.FirstLine(card.Folder() + "/rom.*/VBNV")
}

func describe(m *checks.Machine, card host.Hardware) string {
	return card.Address + " runs " + cmp.Or(shellOf(m, card), "a shell that does not tell its name")
}
