package checks

import (
	"slices"
	"strings"
	"testing"

	"cldoctor/probe"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// oneGPU is a machine with a card and its driver, which shows no device.
func oneGPU() *Machine {
	vendor := &Vendor{
		Name: "Acme", Owns: func(host.Hardware) bool { return true },
		Drivers: []*DriverKind{{Name: "Acme", Libraries: []string{"libacme.so"}, Platform: "Acme"}},
	}
	return NewMachine(probe.Replay(&facts.Facts{
		Hardware: []host.Hardware{{Bus: host.PCI, Address: "0000:01:00.0"}},
		Drivers:  []*facts.Driver{{Name: "libacme.so"}, {Name: "libother.so"}},
	}), []*Vendor{vendor})
}

func TestFold(t *testing.T) {
	m := oneGPU()
	card, driver, other := m.Hardware[0], m.Drivers[0], m.Drivers[1]
	finding := func(id string, certainty Certainty, part Part) Finding {
		return (&Rule{ID: id, Severity: Warning}).Found("%s", id).Known(certainty).At(part)
	}
	var (
		module   = finding("module", Observed, KernelDriver.OfHardware(card))
		guess    = finding("guess", Guessed, KernelDriver.OfHardware(card))
		locked   = finding("locked", Observed, DeviceNode.OfHardware(card))
		absent   = finding("absent", Inferred, DeviceNode.OfHardware(card))
		library  = finding("library", Observed, Library.OfDriver(driver))
		version  = finding("version", Observed, Library.OfDriver(driver))
		vague    = (&Rule{ID: "vague", Severity: Warning, Generic: true}).Finding().At(Library.OfDriver(driver))
		stale    = finding("stale", Observed, Library.OfDriver(other))
		crash    = finding("crash", Inferred, Driver.OfDriver(driver)).As(Error)
		unused   = finding("unused", Unexplained, Coverage.OfHardware(card))
		noDevice = finding("none", Unexplained, AnyDevice.Whole()).As(Error)
		remark   = (&Rule{ID: "remark", Severity: Info}).Finding().RemarkOn(Library.OfDriver(driver))
	)
	// An error has a !, and its consequences follow it in brackets.
	for want, findings := range map[string][]Finding{
		"module!(absent crash unused none)": {module, absent, crash, unused, noDevice},
		"module locked":                     {module, locked},
		"module! library":                   {module.As(Error), library},
		"library version":                   {library, version},
		"library(vague remark)":             {library, vague, remark},
		"crash! guess":                      {guess, crash},
		"guess!(unused none)":               {guess, unused, noDevice},
		"crash! stale":                      {stale, crash},
		"locked!(none) stale":               {stale, locked, noDevice},
		"stale!(none)":                      {stale, noDevice},
		"none! remark":                      {remark, noDevice},
	} {
		for range 2 {
			if got := sketch(m.Fold(findings)); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			slices.Reverse(findings)
		}
	}
}

func sketch(findings []Finding) string {
	return strings.Join(Map(findings, func(f Finding) string {
		text := f.ID
		if f.Severity == Error {
			text += "!"
		}
		ids := Map(f.Consequences, func(c Consequence) string { return c.ID })
		if len(ids) == 0 {
			return text
		}
		return text + "(" + strings.Join(ids, " ") + ")"
	}), " ")
}
