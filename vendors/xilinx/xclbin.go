package xilinx

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/trace"
	"cldoctor/probe/xclbin"
)

var loadCodes = []cl.Status{cl.OutOfHostMemory, -44}

var wrongShell = rules.Add(checks.Rule{
	ID: "xclbin.wrong-shell", Severity: checks.Error, Summary: "the xclbin was built for another shell than the card runs",
	Why: "An xclbin fits exactly one build of one shell. The driver compares interface UUIDs, or on older shells a timestamp; " +
		"it never compares the names. XRT reports the refusal as -44 or as CL_OUT_OF_HOST_MEMORY.",
	Advice: "Link the xclbin again for the card's shell with v++ --platform, or have the shell changed with xbmgmt.", Codes: loadCodes,
	Messages: []checks.Message{
		checks.Sure("Xclbin does not match").Where(`(?i)shell on card`), checks.Sure("TimeStamp of ROM did not match"), checks.Sure("interface uuids do not match"),
	},
})

var wrongTarget = rules.Add(checks.Rule{
	ID: "xclbin.wrong-target", Severity: checks.Error, Summary: "the xclbin's target does not go with XCL_EMULATION_MODE",
	Why:    "XRT chooses between a card and emulation by the variable, not by the file.",
	Advice: "Set the variable to the file's target, or link the file with v++ -t hw for a card.", Codes: loadCodes,
})

var wrongFormat = rules.Add(checks.Rule{
	ID: "xclbin.format", Severity: checks.Error, Summary: "the driver does not take an xclbin of this age or kind",
	Why:    "xocl wants the xclbin2 format, a UUID, and its own major version. Drivers from before 2017.1 know only xclbin0.",
	Advice: "Build the file with the tools of the installed runtime's release.", Codes: append(loadCodes, -42),
	Messages: []checks.Message{
		checks.Sure("invalid xclbin magic string"), checks.Sure("invalid xclbin uuid"), checks.Sure("Xclbin isn't supported by current XRT"),
		checks.Sure("bad binary version"), checks.Sure("bad axlf file"), checks.Sure("axlf length mismatch"), checks.Sure("Invalid xclbin").Where(`Invalid xclbin\s*$`),
	},
})

var fits = rules.Add(checks.Rule{
	ID: "xclbin.fits", Severity: checks.Info, Summary: "what can be told of an xclbin without loading it",
	Why:    "cldoctor makes the comparisons that the driver makes. A card can still be busy, or demand a signature.",
	Advice: "To be sure, load it. That replaces the design on the card.",
})

// refusal is a load that failed.
const refusal checks.Subject = "refused xclbin"

func refusedLoad(m *checks.Machine) *trace.Failure {
	if m.Run == nil {
		return nil
	}
	i := slices.IndexFunc(m.Run.Failures, func(f trace.Failure) bool {
		return f.Binary != nil && (f.Binary.Xclbin != nil || strings.Contains(f.Platform, "Xilinx"))
	})
	if i < 0 {
		return nil
	}
	return &m.Run.Failures[i]
}

// binaryOf is the xclbin that a person named, or that their program was refused.
func binaryOf(m *checks.Machine) *xclbin.File {
	if failure := refusedLoad(m); failure != nil {
		return failure.Binary.Xclbin
	}
	return m.Xclbin
}

// objection is why a card's driver would refuse a file, in the driver's own order. Its rule is nil if nothing is known against it.
func objection(m *checks.Machine, file *xclbin.File, card host.Hardware) (*checks.Rule, string) {
	version, _, _ := strings.Cut(m.Read("/sys/module/"+card.Driver+"/version").Line(), ",")
	major := func(version string) int { return append(checks.Release(version), 0)[0] }
	modern := card.Driver == "xocl" && major(version) < 2000
	timestamp, interfaces := m.First(card.Folder()+"/rom.*/timestamp"), strings.Fields(m.Read(card.Folder()+"/interface_uuids").Text)
	switch {
	case file.Target != xclbin.Hardware:
		return wrongTarget, fmt.Sprintf("the file is for %s, not for a card", file.Target)
	case file.Format != "xclbin2" && (modern || card.Bus == host.Platform):
		return wrongFormat, fmt.Sprintf("the file is %s, and %s takes only xclbin2", file.Format, card.Driver)
	case card.Bus == host.Platform: // zocl compares nothing more
		return nil, ""
	case modern && file.UUID == "":
		return wrongFormat, "the file has no UUID"
	case modern && version != "" && major(file.Version) != 0 && major(file.Version) != major(version):
		return wrongFormat, fmt.Sprintf("the file was packed by XRT %s, and the driver is %s", file.Version, version)
	case card.Vendor != 0x1D0F && timestamp != "" && m.First(card.Folder()+"/rom.*/uuid") == "" && timestamp != fmt.Sprint(file.ShellTimestamp):
		return wrongShell, fmt.Sprintf("the shell's timestamp is %s, and the file's %d", timestamp, file.ShellTimestamp)
	}
	for _, uuid := range file.InterfaceUUIDs {
		if card.Driver == "xocl" && file.Has("BITSTREAM") && !slices.Contains(interfaces, uuid) {
			return wrongShell, "the shell has no interface " + uuid
		}
	}
	return nil, ""
}

func holdAgainstCards(m *checks.Machine) []checks.Finding {
	file := binaryOf(m)
	if file == nil {
		return explainRefusal(m, nil)
	}
	mode := m.Host.Env[modeVariable]
	if mode == "sw_emu" || mode == "hw_emu" {
		if string(file.Target) == mode {
			return explainRefusal(m, file)
		}
		f := wrongTarget.Found("the xclbin is for %s, and %s is %s", file.Target, modeVariable, mode).Run(setMode(file))
		return append([]checks.Finding{f.Explaining(refusal)}, explainRefusal(m, file)...)
	}

	var found, against []checks.Finding
	taker := false
	for _, card := range checks.Filter(cards(m), func(h host.Hardware) bool { return h.Driver != "" }) {
		rule, reason := objection(m, file, card)
		if taker = taker || rule == nil; rule == nil {
			found = append(found, nothingAgainst(m, file, card))
			continue
		}
		f := rule.Found("the card at %s would refuse the xclbin", card.Address).Seen(reason, describe(m, card), "the file is for "+cmp.Or(file.Shell, "a shell that it does not name"))
		if rule == wrongTarget {
			f = f.Run(setMode(file))
		}
		against = append(against, f.Explaining(refusal))
	}
	_, refused := refusalOf(m)
	switch {
	case taker && !refused: // the other cards are for other work
		against = checks.Map(against, func(f checks.Finding) checks.Finding { return f.As(checks.Info) })
	case len(found)+len(against) == 0 && !refused && len(m.Programmed()) == 0:
		found = append(found, fits.Found("there is no card here to hold the xclbin against").Fix("Run this again on the machine with the card."))
	}
	if refused || m.Loads {
		found = checks.Filter(found, func(f checks.Finding) bool { return f.Suspected })
	}
	return slices.Concat(against, found, explainRefusal(m, file))
}

func setMode(file *xclbin.File) string {
	if file.Target == xclbin.Hardware {
		return checks.Unset(modeVariable)
	}
	return checks.Export(modeVariable, string(file.Target))
}

func nothingAgainst(m *checks.Machine, file *xclbin.File, card host.Hardware) checks.Finding {
	f := fits.Found("nothing speaks against the xclbin on the card at %s", card.Address).Seen(describe(m, card))
	if m.Xclbin != nil {
		f = f.Run("cldoctor xclbin --load " + checks.Quote(file.Path))
	}
	if file.UUID != "" && strings.Contains(m.Read(card.Folder()+"/xclbinuuid").Text, file.UUID) {
		f = f.Seen("this xclbin is loaded on it now")
	}
	// A name proves nothing where the driver has something else to compare.
	if shell := shellOf(m, card); shell != "" && file.Shell != "" && len(file.InterfaceUUIDs) == 0 && file.ShellTimestamp == 0 && !sameShell(file.Shell, shell) {
		return wrongShell.Found("the xclbin names another shell than the card at %s", card.Address).Guess().As(checks.Warning).
			Seen(describe(m, card), "the file is for "+file.Shell).Explaining(refusal)
	}
	return f
}
