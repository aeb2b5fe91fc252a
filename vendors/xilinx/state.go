package xilinx

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

// These are the states in which XRT cannot see a card, or a Zynq's programmable logic.

var factoryImage = rules.Add(checks.Rule{
	ID: "xilinx.factory-image", Severity: checks.Warning,
	Summary: "the card runs its factory image",
	Why: "That image has no user function, so OpenCL cannot see the card. " +
		"A new shell takes effect only after the power has been off.",
	Advice: "Install the card's deployment package, write its shell to the card, " +
		"and then switch the machine off and on.",
	Codes: []cl.Status{cl.DeviceNotFound},
})

var notReady = rules.Add(checks.Rule{
	ID: "xilinx.not-ready", Severity: checks.Warning,
	Summary: "the card's management side does not answer",
	Why: "XRT leaves out a card that is not ready. " +
		"xclmgmt is not loaded or, in a virtual machine, the mpd service has stopped.",
	Advice:   "Load the management driver.",
	Actions:  []checks.Action{checks.Manual("sudo modprobe xclmgmt")},
	Codes:    []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Sure("Can't reach out to mgmt"), checks.Sure("Is xclmgmt driver loaded?")},
})

var cardStateCheck = &checks.Check{
	Name: "card-state", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{factoryImage, notReady}, Run: cardStates,
}

func cardStates(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.OwnHardware(), func(h host.Hardware) []checks.Finding {
		switch {
		case runsFactoryImage(h):
			return []checks.Finding{inFactoryState(h)}
		case isUserFunction(h) && m.Read(h.Folder()+"/ready").Line() == "0x0":
			return []checks.Finding{cardNotReady(m, h)}
		}
		return nil
	})
}

func inFactoryState(card host.Hardware) checks.Finding {
	f := factoryImage.Found("the card at %s runs its factory image", card.Address).Seen(card.String())
	f = f.FixBy(checks.Manual("sudo xbmgmt program --base --device %s", card.Address))
	return f.At(checks.KernelDriver.OfHardware(card))
}

func cardNotReady(m *checks.Machine, card host.Hardware) checks.Finding {
	f := notReady.Found("the card at %s is not ready", card.Address)
	f = f.Seen(card.String(), card.Folder()+"/ready is 0x0").At(checks.KernelDriver.OfHardware(card))
	management := checks.Filter(m.Hardware, isManagementFunction)
	if slices.ContainsFunc(management, func(h host.Hardware) bool { return h.Driver == "" }) {
		return f
	}
	if len(management) > 0 {
		return f.Seen(management[0].String()).Fix("The management driver is loaded already. Its messages may say why:",
			checks.Manual("sudo dmesg | grep -E 'xclmgmt|xocl'"))
	}
	f = f.Seen("the card's management function is not here, as in a virtual machine")
	return f.Fix("Start the service that stands in for the management side.", checks.Manual("sudo systemctl start mpd"))
}

var noZocl = rules.Add(checks.Rule{
	ID: "xilinx.no-zocl", Severity: checks.Warning,
	Summary: "the device tree has no node for zocl",
	Why: "On Zynq and Kria, XRT reaches the programmable logic through zocl, " +
		"which binds only to a node that is compatible with xlnx,zocl.",
	Advice: "Load the design's device-tree overlay (on Kria, xmutil loadapp), " +
		"or add the zyxclmm_drm node to the device tree.",
	Codes: []cl.Status{cl.DeviceNotFound},
})

var zoclCheck = &checks.Check{
	Name: "zocl", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{noZocl}, Run: missingZocl,
}

func missingZocl(m *checks.Machine) []checks.Finding {
	board, onZynq := checks.First(m.Hardware, isZynq)
	if !onZynq || len(cards(m)) > 0 || len(m.DriversOf(xrt)) == 0 || len(m.DevicesFrom(xrt)) > 0 {
		return nil
	}
	return []checks.Finding{noZocl.Finding().Seen(board.String()).At(m.Own(checks.KernelDriver)...)}
}
