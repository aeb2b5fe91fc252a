package oclgrind_test

import (
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/facts"
	"cldoctor/vendors"
)

func simulated(complaints ...facts.Complaint) func(*checktest.Fake) {
	return func(f *checktest.Fake) {
		f.Library("/usr/lib/oclgrind/liboclgrind-rt.so", checktest.Library{})
		f.Program = facts.Run{Contexts: 1, Launches: 1, Simulation: &facts.Simulation{Lines: complaints}}
	}
}

func notInstalledOn(distro string) func(*checktest.Fake) {
	return func(f *checktest.Fake) {
		f.Write("/etc/os-release", "ID="+distro+"\n")
		f.Program.Simulation = &facts.Simulation{}
	}
}

func TestSimulation(t *testing.T) {
	cases := []checktest.Case{{
		Name:  "a sound program",
		Build: simulated(),
	}, {
		Name:  "not installed on Debian",
		Build: notInstalledOn("debian"),
		Want:  []string{"simulate.missing"},
		Then:  checktest.Mentions("simulate.missing", "apt install oclgrind"),
	}, {
		Name:  "not installed where there is no package",
		Build: notInstalledOn("fedora"),
		Want:  []string{"simulate.missing"},
		Then:  checktest.Mentions("simulate.missing", "conda install -c conda-forge oclgrind"),
	}, {
		Name: "an index that is multiplied by the vector width",
		Build: simulated(facts.Complaint{
			Kernel: "scale", Line: 3, Text: "p[4 * i] = 0;", WorkItems: 48, Writes: 48, From: 1024, To: 4048, Lanes: 4,
		}),
		Want: []string{"simulate.out-of-bounds"},
		Then: checktest.Mentions("simulate.out-of-bounds", "<source>:3", "3 | p[4 * i] = 0;", "A factor of 4"),
	}, {
		Name: "two lines are two findings",
		Build: simulated(
			facts.Complaint{Kernel: "sum", Line: 4, WorkItems: 1, Reads: 1, From: -4},
			facts.Complaint{Kernel: "sum", Line: 9, WorkItems: 8, Message: "Work-group divergence detected (barrier)"},
		),
		Want: []string{"simulate.error", "simulate.out-of-bounds"},
		Then: checktest.Mentions("simulate.out-of-bounds", "from offset -4 to 0"),
	}}
	for i := range cases {
		cases[i].Request = checks.Request{Command: checks.RunCommand}
	}
	checktest.Run(t, vendors.All, cases)
}
