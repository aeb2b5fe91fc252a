package xilinx

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/xclbin"
)

// These are the comparisons that a card's kernel driver makes before it takes an xclbin.

// loadCodes are what XRT returns for a refused xclbin, from release 2.11 on and before it.
var loadCodes = []cl.Status{cl.OutOfHostMemory, cl.InvalidProgram}

var wrongShell = rules.Add(checks.Rule{
	ID: "xclbin.wrong-shell", Severity: checks.Error,
	Summary: "the xclbin was built for another shell than the card runs",
	Why: "An xclbin fits exactly one build of one shell. " +
		"The driver compares interface UUIDs, or on older shells a timestamp; it never compares the names. " +
		"XRT reports the refusal as -44 or as CL_OUT_OF_HOST_MEMORY.",
	Advice: "Link the xclbin again for the card's shell with v++ --platform, or have the shell changed with xbmgmt.",
	Codes:  loadCodes,
	Messages: []checks.Message{
		checks.Sure("Xclbin does not match").Where(`(?i)shell on card`),
		checks.Sure("TimeStamp of ROM did not match"),
		checks.Sure("interface uuids do not match"),
	},
})

var wrongTarget = rules.Add(checks.Rule{
	ID: "xclbin.wrong-target", Severity: checks.Error,
	Summary: "the xclbin's target does not go with XCL_EMULATION_MODE",
	Why:     "XRT chooses between a card and emulation by the variable, not by the file.",
	Advice: "Set XCL_EMULATION_MODE to the file's target, hw_emu or sw_emu, " +
		"or link the file with v++ -t hw for a card.",
	Codes:    loadCodes,
	Messages: []checks.Message{checks.Sure("no HwEm HAL handle")},
})

var wrongFormat = rules.Add(checks.Rule{
	ID: "xclbin.format", Severity: checks.Error,
	Summary: "the driver does not take an xclbin of this age or kind",
	Why: "xocl wants the xclbin2 format, a UUID, and its own major version. " +
		"Drivers from before 2017.1 know only xclbin0.",
	Advice: "Build the file with the tools of the installed runtime's release.",
	Codes:  slices.Concat(loadCodes, []cl.Status{cl.InvalidBinary}),
	Messages: []checks.Message{
		checks.Sure("invalid xclbin magic string"),
		checks.Sure("invalid xclbin uuid"),
		checks.Sure("Xclbin isn't supported by current XRT"),
		checks.Sure("bad binary version"),
		checks.Sure("bad axlf file"),
		checks.Sure("axlf length mismatch"),
		checks.Sure("Invalid xclbin").Where(`Invalid xclbin\s*$`),
	},
})

// objection is why a card's driver would refuse a file, in the driver's own order.
// The rule is nil if nothing is known against the file.
func objection(m *checks.Machine, file *xclbin.File, card host.Hardware) (rule *checks.Rule, reason string) {
	if file.Target != xclbin.Hardware {
		return wrongTarget, fmt.Sprintf("the file is for %s, not for a card", file.Target)
	}
	if reason := formatObjection(m, file, card); reason != "" {
		return wrongFormat, reason
	}
	if reason := shellObjection(m, file, card); reason != "" {
		return wrongShell, reason
	}
	return nil, ""
}

func formatObjection(m *checks.Machine, file *xclbin.File, card host.Hardware) string {
	major := func(version string) int { return append(checks.Release(version), 0)[0] }
	version := moduleVersion(m, card.Driver)
	xoclOfXRT := card.Driver == "xocl" && major(version) < firstYear
	onZynq := card.Bus == host.Platform
	switch {
	case file.Format != "xclbin2" && (xoclOfXRT || onZynq):
		return fmt.Sprintf("the file is %s, and %s takes only xclbin2", file.Format, card.Driver)
	case !xoclOfXRT:
		return ""
	case file.UUID == "":
		return "the file has no UUID"
	case version != "" && major(file.Version) != 0 && major(file.Version) != major(version):
		return fmt.Sprintf("the file was packed by XRT %s, and the driver is %s", file.Version, version)
	}
	return ""
}

func shellObjection(m *checks.Machine, file *xclbin.File, card host.Hardware) string {
	if card.Bus == host.Platform { // zocl does not compare shells
		return ""
	}
	// Only a shell without a UUID goes by its timestamp, and Amazon's never does.
	timestamp := m.FirstLine(card.Folder() + "/rom.*/timestamp")
	byTimestamp := card.Vendor != pciAmazon && timestamp != "" && m.FirstLine(card.Folder()+"/rom.*/uuid") == ""
	if byTimestamp && timestamp != strconv.FormatUint(file.ShellTimestamp, 10) {
		return fmt.Sprintf("the shell's timestamp is %s, and the file's %d", timestamp, file.ShellTimestamp)
	}

	if card.Driver != "xocl" || !file.Has("BITSTREAM") {
		return ""
	}
	interfaces := strings.Fields(m.Read(card.Folder() + "/interface_uuids").Text)
	for _, uuid := range file.InterfaceUUIDs {
		if !slices.Contains(interfaces, uuid) {
			return "the shell has no interface " + uuid
		}
	}
	return ""
}

// namesAnotherShell reports whether the names differ, and the file has nothing better to go by.
// A name proves nothing where the driver has something else to compare.
func namesAnotherShell(m *checks.Machine, file *xclbin.File, card host.Hardware) bool {
	shell := shellOf(m, card)
	onlyName := len(file.InterfaceUUIDs) == 0 && file.ShellTimestamp == 0
	return onlyName && shell != "" && file.Shell != "" && !sameShell(file.Shell, shell)
}

// sameShell compares names across their spellings.
func sameShell(inFile, onCard string) bool {
	const longestInHeader = 63
	spelling := strings.NewReplacer(":", "_", ".", "_")
	inFile, onCard = spelling.Replace(inFile), spelling.Replace(onCard)
	return inFile == onCard || (len(inFile) == longestInHeader && strings.HasPrefix(onCard, inFile))
}
