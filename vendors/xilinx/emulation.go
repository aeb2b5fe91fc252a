package xilinx

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/xclbin"
)

const modeVariable = "XCL_EMULATION_MODE"

// modes are the values that XRT takes. noop gives a device that accepts everything and computes nothing.
var modes = []string{string(xclbin.SoftwareEmulation), string(xclbin.HardwareEmulation), "noop"}

var emulating = rules.Add(checks.Rule{
	ID: "xilinx.emulation", Severity: checks.Warning,
	Summary: "XCL_EMULATION_MODE hides the real cards, or has a wrong value",
	Why: "While it is set, XRT shows only an emulated device. " +
		`It takes sw_emu or hw_emu; "true", which SDAccel accepted, leaves no device. ` +
		"Emulation also needs the Vitis tools, and an emconfig.json from emconfigutil.",
	Advice:  "For a card, unset it. For emulation, set it to the xclbin's target, sw_emu or hw_emu.",
	Actions: []checks.Action{checks.Unset{modeVariable}},
	Codes:   []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{
		checks.Sure("Please set XCL_EMULATION_MODE to"),
		checks.Sure("Unable to find emconfig.json"),
		checks.Sure("incompatible version of emconfig.json"),
	},
})

var emulationCheck = &checks.Check{
	Name: "emulation", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{emulating}, Run: emulation,
}

func emulation(m *checks.Machine) []checks.Finding {
	mode := m.Getenv(modeVariable)
	if mode == "" || len(m.DriversOf(xrt)) == 0 {
		return nil
	}
	var f checks.Finding
	switch {
	case !slices.Contains(modes, mode) && len(m.DevicesFrom(xrt)) == 0:
		f = emulating.Found("%s=%s is no emulation mode", modeVariable, mode)
	case len(cards(m)) > 0:
		f = emulating.Found("%s=%s hides the real cards", modeVariable, mode)
	default:
		return nil
	}
	f = f.Seen(checks.Map(cards(m), host.Hardware.String)...)
	return []checks.Finding{f.At(checks.Setup.OfKind(xrt))}
}

// setMode makes XRT choose what a file was built for.
func setMode(file *xclbin.File) checks.Action {
	if file.Target == xclbin.Hardware {
		return checks.Unset{modeVariable}
	}
	return checks.Set{modeVariable: string(file.Target)}
}
