package xilinx

import (
	"cmp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

var (
	// managementIDs are the first functions of the cards; the next ID is the user function's.
	managementIDs = []uint64{
		0x5000, 0x5004, 0x500C, 0x5020, 0x5050, 0x505C, 0x506C, 0x503C, 0x513C, 0x6987, 0x5034, 0x5074, 0x5028, 0x5044, 0x5048, 0x5078, 0x5094, 0x50B0, 0x50B4, 0x6098,
		0x4A47, 0x4A87, 0x4B47, 0x4B87, 0x684F, 0x688F, 0x694F, 0x698F, 0x6A4F, 0x6A8F, 0x6E4F, 0x6E8F, 0x6B0F, 0x788F, 0x798F, 0x888F, 0x898F,
	}
	factoryIDs = []uint64{0xD000, 0xD004, 0xD00C, 0xD020, 0xD03C, 0xD04C, 0xD030, 0xE987, 0xF987, 0xE098, 0xEB10}
	awsIDs     = []uint64{0x1042, 0xF010, 0xF011, 0x9048, 0x9248}
)

// 0x10ee is also the default of any home-made design, so an ID must be known, or a known driver bound.
func isCard(h host.Hardware) bool {
	return h.Vendor == 0x10EE || h.Vendor == 0x1D0F && slices.Contains(awsIDs, h.Device) ||
		h.Vendor == 0x13FE && slices.Contains([]uint64{0x65, 0x6C, 0x77, 0x78}, h.Device) || h.Is("xlnx,zocl*")
}

func isFactory(h host.Hardware) bool {
	return h.Vendor == 0x10EE && slices.Contains(factoryIDs, h.Device)
}

func isManagement(h host.Hardware) bool { return isCard(h) && !isUser(h) }

// isUser recognises the function that OpenCL uses.
func isUser(h host.Hardware) bool {
	switch {
	case !isCard(h) || h.Driver == "xclmgmt":
		return false
	case h.Vendor == 0x10EE:
		return slices.Contains(managementIDs, h.Device-1) || slices.Contains([]string{"xocl", "xcldma"}, h.Driver) ||
			h.Driver == "xdma" && slices.Contains([]uint64{0x7138, 0x8138, 0x8238}, h.Device) // SDAccel's boards
	case h.Vendor == 0x13FE:
		return h.Device == 0x65 || h.Device == 0x77
	}
	return true
}

func cards(m *checks.Machine) []host.Hardware { return checks.Filter(m.Hardware, isUser) }

func support(_ *checks.Machine, h host.Hardware) checks.Support {
	s := checks.Support{
		Name: "Xilinx FPGA card", NoRoute: !isUser(h), Module: "xocl", Nodes: rusticl.Nodes(h),
		Advice: "Install XRT and the card's deployment package, from AMD's download page for the card.",
	}
	if h.Bus == host.Platform {
		s.Name, s.Module = "Zynq's programmable logic", "zocl"
	}
	return s
}

// shellOf is the name of the fixed design on a card, or "".
func shellOf(m *checks.Machine, card host.Hardware) string {
	if card.Bus == host.Platform {
		return m.Read("/etc/xocl.txt").Line()
	}
	return m.First(card.Folder() + "/rom.*/VBNV")
}

var factory = rules.Add(checks.Rule{
	ID: "xilinx.factory-image", Severity: checks.Warning, Summary: "the card runs its factory image",
	Why:    "That image has no user function, so OpenCL cannot see the card. A new shell takes effect only after the power has been off.",
	Advice: "Install the card's deployment package, write its shell to the card, and then switch the machine off and on.", Codes: []cl.Status{cl.DeviceNotFound},
})

var notReady = rules.Add(checks.Rule{
	ID: "xilinx.not-ready", Severity: checks.Warning, Summary: "the card's management side does not answer",
	Why:    "XRT leaves out a card that is not ready. xclmgmt is not loaded or, in a virtual machine, the mpd service has stopped.",
	Advice: "Load the management driver.", Commands: []string{"sudo modprobe xclmgmt"}, Codes: []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Sure("Can't reach out to mgmt"), checks.Sure("Is xclmgmt driver loaded?")},
})

func cardStates(m *checks.Machine) (found []checks.Finding) {
	for _, h := range m.HardwareOf(m.Vendor) {
		switch {
		case isFactory(h):
			found = append(found, factory.Found("the card at %s runs its factory image", h.Address).Seen(h.String()).
				Run(checks.Sudo("xbmgmt program --base --device", h.Address)).Explaining(m.Blocks(h)...))
		case isUser(h) && m.Read(h.Folder()+"/ready").Line() == "0x0":
			f := notReady.Found("the card at %s is not ready", h.Address).Seen(h.String(), h.Folder()+"/ready is 0x0").Explaining(m.Blocks(h)...)
			// A virtual machine is given only the user function.
			if !slices.ContainsFunc(m.Hardware, isManagement) {
				f = f.Seen("the card's management function is not here, as in a virtual machine").Fix("Start the service that stands in for the management side.", "sudo systemctl start mpd")
			}
			found = append(found, f)
		}
	}
	return found
}

var noZocl = rules.Add(checks.Rule{
	ID: "xilinx.no-zocl", Severity: checks.Warning, Summary: "the device tree has no node for zocl",
	Why:    "On Zynq and Kria, XRT reaches the programmable logic through zocl, which binds only to a node that is compatible with xlnx,zocl.",
	Advice: "Load the design's device-tree overlay (on Kria, xmutil loadapp), or add the zyxclmm_drm node to the device tree.", Codes: []cl.Status{cl.DeviceNotFound},
})

func isZynq(h host.Hardware) bool { return h.Bus == host.Board && h.Is("xlnx,zynq*", "xlnx,versal*") }

func zocl(m *checks.Machine) []checks.Finding {
	board, found := checks.First(m.Hardware, isZynq)
	if !found || len(cards(m)) > 0 || len(m.DriversOf(xrt)) == 0 || len(m.DevicesFrom(xrt)) > 0 {
		return nil
	}
	return []checks.Finding{noZocl.Holds().Seen(board.String()).Explaining(m.Stack()...)}
}

// sameShell compares names across their spellings. A header cuts a name at 63 characters.
func sameShell(file, card string) bool {
	spelling := strings.NewReplacer(":", "_", ".", "_")
	file, card = spelling.Replace(file), spelling.Replace(card)
	return file == card || len(file) == 63 && strings.HasPrefix(card, file)
}

func describe(m *checks.Machine, card host.Hardware) string {
	return card.Address + " runs " + cmp.Or(shellOf(m, card), "a shell that does not tell its name")
}
