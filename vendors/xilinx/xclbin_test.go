package xilinx_test

import (
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/xclbin"
	"cldoctor/vendors"
)

var (
	compare = checks.Request{Command: checks.XclbinCommand}
	load    = checks.Request{Command: checks.XclbinCommand, Load: true}
	run     = checks.Request{Command: checks.RunCommand}
)

// file is an xclbin that suits the U200, unless it is changed.
func file(changes ...func(*xclbin.File)) *xclbin.File {
	file := &xclbin.File{
		Path: "/work/a.xclbin", Format: "xclbin2", Target: xclbin.Hardware, Version: "2.13.466",
		UUID: "01020304-0506-0708-090a-0b0c0d0e0f10", Shell: u200, ShellTimestamp: 1561465320,
		Sections: []xclbin.Section{{Kind: "BITSTREAM"}},
	}
	for _, change := range changes {
		change(file)
	}
	return file
}

func otherTimestamp(file *xclbin.File) { file.ShellTimestamp = 1542252769 }

func healthy(f *checktest.Fake) { machine(f, works) }

func addOtherCard(f *checktest.Fake) { addCard(f, "0000:02:00.1", "xilinx_u250_xdma_201830_2", "1") }

func failsAt(step, output string) behaviour {
	outcome := checktest.Refusal("clCreateProgramWithBinary", cl.OutOfHostMemory, "")
	outcome.Probe, outcome.Output = step, output
	return checktest.Always(checktest.Behaviour{Program: &facts.ProgramResult{Outcome: outcome}})
}

func refusing(output string) func(*checktest.Fake) {
	return func(f *checktest.Fake) { machine(f, failsAt(facts.Loading, output)) }
}

func TestComparisons(t *testing.T) {
	cases := []checktest.Case{{
		Name: "no card", Build: func(*checktest.Fake) {}, Xclbin: file(),
		Want: []string{"xclbin.fits"},
	}, {
		Name: "fits", Build: healthy, Xclbin: file(),
		Want: []string{"xclbin.fits"},
		Then: checktest.Mentions("xclbin.fits", "cldoctor xclbin --load /work/a.xclbin"),
	}, {
		Name: "a name is not compared", Build: healthy,
		Xclbin: file(func(file *xclbin.File) { file.Shell = "another_name" }),
		Want:   []string{"xclbin.fits"},
	}, {
		Name: "another timestamp", Build: healthy, Xclbin: file(otherTimestamp),
		Want: []string{"xclbin.wrong-shell"},
	}, {
		Name: "another interface", Build: healthy,
		Xclbin: file(func(file *xclbin.File) { file.InterfaceUUIDs = []string{"9999"} }),
		Want:   []string{"xclbin.wrong-shell"},
	}, {
		Name: "only the names differ",
		Build: func(f *checktest.Fake) {
			healthy(f)
			f.Remove(pciDevices + user + "/rom.u.0/timestamp")
		},
		Xclbin: file(func(file *xclbin.File) { file.Shell, file.ShellTimestamp = "another_name", 0 }),
		Want:   []string{"xclbin.wrong-shell?"},
	}, {
		Name: "an old format", Build: healthy,
		Xclbin: file(func(file *xclbin.File) { file.Format = "xclbin0" }),
		Want:   []string{"xclbin.format"},
	}, {
		Name: "built for emulation", Build: healthy,
		Xclbin: file(func(file *xclbin.File) { file.Target = xclbin.SoftwareEmulation }),
		Want:   []string{"xclbin.wrong-target"},
		Then:   checktest.Mentions("xclbin.wrong-target", "export XCL_EMULATION_MODE=sw_emu"),
	}, {
		Name: "built for a card, under emulation",
		Build: func(f *checktest.Fake) {
			healthy(f)
			f.Env["XCL_EMULATION_MODE"] = "hw_emu"
		},
		Xclbin: file(),
		Want:   []string{"xclbin.wrong-target"},
		Then:   checktest.Mentions("xclbin.wrong-target", "unset XCL_EMULATION_MODE"),
	}, {
		Name: "another card is for other work",
		Build: func(f *checktest.Fake) {
			healthy(f)
			addOtherCard(f)
		},
		Xclbin: file(),
	}}
	for i := range cases {
		cases[i].Request = compare
	}
	checktest.Run(t, vendors.All, cases)
}

func TestLoad(t *testing.T) {
	const (
		inUse    = "[XRT] ERROR: Xclbin on card is in use, can't change."
		mismatch = "[XRT] ERROR: Xclbin does not match shell on card."
	)
	cases := []checktest.Case{{
		Name: "loads", Build: healthy, Xclbin: file(),
		Want: []string{"!xclbin.fits"},
	}, {
		Name: "refused without a reason", Build: refusing(""), Xclbin: file(),
		Want: []string{"xclbin.refused"},
	}, {
		Name: "a busy card", Build: refusing(inUse), Xclbin: file(),
		Want: []string{"xclbin.card-state"},
	}, {
		Name: "the driver confirms a comparison", Build: refusing(mismatch), Xclbin: file(otherTimestamp),
		Want: []string{"xclbin.wrong-shell"},
		Then: checktest.Mentions("xclbin.wrong-shell", "timestamp is 1561465320"),
	}, {
		Name: "a busy card and another shell are two faults", Build: refusing(inUse), Xclbin: file(otherTimestamp),
		Want: []string{"xclbin.card-state", "xclbin.wrong-shell"},
	}, {
		Name: "a card that was not tried is not blamed",
		Build: func(f *checktest.Fake) {
			refusing("")(f)
			addOtherCard(f)
		},
		Xclbin: file(),
		Want:   []string{"xclbin.refused"},
	}, {
		Name: "an older kernel driver is a guess",
		Build: func(f *checktest.Fake) {
			refusing("")(f)
			f.Write("/sys/module/xocl/version", "2.11.634,abcdef\n")
		},
		Xclbin: file(),
		Want:   []string{"xilinx.version-mismatch?"},
	}, {
		Name: "that guess gives way to the driver's reason",
		Build: func(f *checktest.Fake) {
			refusing(inUse)(f)
			f.Write("/sys/module/xocl/version", "2.11.634,abcdef\n")
		},
		Xclbin: file(),
		Want:   []string{"xclbin.card-state"},
	}, {
		Name:   "a wrong answer",
		Build:  func(f *checktest.Fake) { machine(f, failsAt(facts.Answering, "")) },
		Xclbin: file(),
		Want:   []string{"xclbin.kernel-failed"},
	}, {
		Name: "no card and no XRT", Build: func(*checktest.Fake) {}, Xclbin: file(),
		Want: []string{"opencl.no-device", "xclbin.no-device"},
	}, {
		Name: "no device because the card is not ready",
		Build: func(f *checktest.Fake) {
			machine(f, noDevice)
			f.Write(pciDevices+user+"/ready", "0x0\n")
		},
		Xclbin: file(),
		Want:   []string{"xilinx.not-ready"},
	}}
	for i := range cases {
		cases[i].Request = load
	}
	checktest.Run(t, vendors.All, cases)
}

func TestProgram(t *testing.T) {
	refusedIn := func(binary facts.RefusedBinary) func(*checktest.Fake) {
		return func(f *checktest.Fake) {
			healthy(f)
			f.Program = facts.Run{Library: checktest.Loader, Contexts: 1, ExitStatus: 1, Failures: []facts.Failure{
				{
					Function: "clCreateProgramWithBinary", Status: cl.OutOfHostMemory,
					Platform: "Xilinx", Device: u200, Binary: &binary,
				},
				{Function: "clBuildProgram", Status: cl.InvalidProgram},
			}}
		}
	}
	checktest.Run(t, vendors.All, []checktest.Case{{
		Name: "a file that should fit", Request: run,
		Build: refusedIn(facts.RefusedBinary{Xclbin: file()}),
		Want:  []string{"xclbin.refused"},
	}, {
		Name: "another shell", Request: run,
		Build: refusedIn(facts.RefusedBinary{Xclbin: file(otherTimestamp)}),
		Want:  []string{"xclbin.wrong-shell"},
	}, {
		Name: "no xclbin at all", Request: run,
		Build: refusedIn(facts.RefusedBinary{NotXclbin: "it is a Git LFS pointer"}),
		Want:  []string{"xclbin.format"},
		Then:  checktest.Mentions("xclbin.format", "Git LFS"),
	}})
}
