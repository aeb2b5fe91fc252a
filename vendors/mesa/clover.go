package mesa

import (
	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

var bitcodeRule = rules.Add(checks.Rule{
	ID:       "mesa.clover-bitcode",
	Severity: checks.Error,
	Summary:  "Clover lists this GPU, and has no library to build for it",
	Why:      "Clover was abandoned before newer AMD chips came out, so libclc has no bitcode for them.",
	Advice:   "Take Clover out of use, and use ROCm, or Rusticl with RUSTICL_ENABLE=radeonsi.",
	Codes:    []cl.Status{cl.BuildProgramFailure},
	Messages: []checks.Message{checks.Sure("-amdgcn-mesa-mesa3d.bc").Where(`cannot open|No such file`)},
})

var bitcodeCheck = &checks.Check{
	Name: "clover-bitcode", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{bitcodeRule}, Run: bitcode,
}

// bitcode adds the command to what the message alone would give.
func bitcode(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.DriversOf(clover), func(d *facts.Driver) []checks.Finding {
		signs := bitcodeRule.Signs(m.OutputOf(d)...)
		if len(signs) == 0 {
			return nil
		}
		f := bitcodeRule.Finding().Seen(signs...).At(checks.Setup.OfDriver(d))
		return []checks.Finding{f.FixBy(checks.UnregisterDriver(d))}
	})
}
