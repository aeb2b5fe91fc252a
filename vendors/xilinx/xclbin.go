package xilinx

import (
	"cmp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/probe/xclbin"
)

var fits = rules.Add(checks.Rule{
	ID: "xclbin.fits", Severity: checks.Info,
	Summary: "what can be told of an xclbin without loading it",
	Why:     "cldoctor makes the comparisons that the driver makes. A card can still be busy, or demand a signature.",
	Advice:  "To be sure, load it. That replaces the design on the card.",
})

var xclbinCheck = &checks.Check{
	Name: "xclbin", Needs: checks.NeedsBinary, Run: judgeXclbin,
	Rules: []*checks.Rule{
		fits, wrongShell, wrongTarget, wrongFormat, refused, cardSaysNo, wrongAnswer, notLoaded, notReady, mismatch,
		stillHeld,
	},
}

// judgeXclbin says what speaks against a file, and then explains how loading it went, if that was tried.
func judgeXclbin(m *checks.Machine) []checks.Finding {
	var found []checks.Finding
	if file := xclbinOf(m); file != nil {
		found = holdAgainstMachine(m, file)
	}
	return slices.Concat(found, explainLoad(m, found))
}

// xclbinOf is the file that a person's program was refused, or else the one that they named. It can be nil.
func xclbinOf(m *checks.Machine) *xclbin.File {
	if failure := refusedInProgram(m); failure != nil {
		return failure.Binary.Xclbin
	}
	return m.Xclbin
}

func holdAgainstMachine(m *checks.Machine, file *xclbin.File) []checks.Finding {
	mode := xclbin.Target(m.Getenv(modeVariable))
	if mode != xclbin.SoftwareEmulation && mode != xclbin.HardwareEmulation {
		return holdAgainstCards(m, file)
	}
	if file.Target == mode {
		return nil
	}
	f := wrongTarget.Found("the xclbin is for %s, and %s is %s", file.Target, modeVariable, mode)
	return []checks.Finding{f.FixBy(setMode(file)).At(checks.Binary.Whole())}
}

func holdAgainstCards(m *checks.Machine, file *xclbin.File) (found []checks.Finding) {
	bound := checks.Filter(cards(m), func(h host.Hardware) bool { return h.Driver != "" })
	if len(bound) == 0 && (file.Target == xclbin.SoftwareEmulation || file.Target == xclbin.HardwareEmulation) {
		f := wrongTarget.Found("the xclbin is for %s, and %s is not set to that", file.Target, modeVariable)
		return []checks.Finding{f.FixBy(setMode(file)).At(checks.Binary.Whole())}
	}
	_, failed := failedLoadOf(m)
	if len(bound) == 0 && !failed && !m.Request.Load && len(m.Programmed()) == 0 {
		f := fits.Found("there is no card here to hold the xclbin against")
		return []checks.Finding{f.Fix("Run this again on the machine with the card.")}
	}

	intended := intendedCards(m, file, bound)
	for _, card := range bound {
		f := holdAgainstCard(m, file, card)
		isIntended := slices.ContainsFunc(intended, func(h host.Hardware) bool { return h.Address == card.Address })
		switch {
		case f.Is(fits) && (failed || m.Request.Load): // the load has said more than a comparison can
		case f.Is(fits):
			found = append(found, f)
		case isIntended:
			found = append(found, f.At(checks.Binary.Whole()))
		default:
			found = append(found, f.As(checks.Info))
		}
	}
	return found
}

// intendedCards keeps the cards that a file is meant for: those that a failed load can have gone to,
// or else those that would take it. The others are there for other work. If none stands out, all count.
func intendedCards(m *checks.Machine, file *xclbin.File, all []host.Hardware) []host.Hardware {
	load, failed := failedLoadOf(m)
	intended := checks.Filter(all, func(card host.Hardware) bool {
		if failed {
			shell := shellOf(m, card)
			return shell == "" || shell == load.device
		}
		rule, _ := objection(m, file, card)
		return rule == nil
	})
	if len(intended) == 0 {
		return all
	}
	return intended
}

func holdAgainstCard(m *checks.Machine, file *xclbin.File, card host.Hardware) checks.Finding {
	builtFor := "the file is for " + cmp.Or(file.Shell, "a shell that it does not name")
	rule, reason := objection(m, file, card)
	if rule != nil {
		f := rule.Found("the card at %s would refuse the xclbin", card.Address)
		if rule == wrongTarget {
			f = f.FixBy(setMode(file))
		}
		return f.Seen(reason, describe(m, card), builtFor)
	}
	if namesAnotherShell(m, file, card) {
		f := wrongShell.Found("the xclbin names another shell than the card at %s", card.Address)
		return f.Seen(describe(m, card), builtFor).Guess().As(checks.Warning)
	}

	f := fits.Found("nothing speaks against the xclbin on the card at %s", card.Address).Seen(describe(m, card))
	if file.UUID != "" && strings.Contains(m.Read(card.Folder()+"/xclbinuuid").Text, file.UUID) {
		f = f.Seen("this xclbin is loaded on it now")
	}
	return f.FixBy(checks.Manual("cldoctor xclbin --load %s", file.Path))
}
