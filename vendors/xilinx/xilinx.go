// Package xilinx knows Xilinx's FPGA cards, their runtime XRT, and xclbin files.
package xilinx

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
)

var rules checks.Rules

var xrt = &checks.Kind{
	Name: "XRT", Libraries: []string{"libxilinxopencl.so.[0-9]", "libxilinxopencl.so*"}, Platform: "Xilinx", ICDFile: "xilinx.icd",
	Folders: []string{"/opt/xilinx/xrt/lib", "/opt/xilinx/xrt/lib64", "/opt/Xilinx/SD*/*/runtime/lib/x86_64", "/tools/Xilinx/*/*/runtime/lib/x86_64"},
	Needs:   needs,
}

// Vendor is Xilinx, now part of AMD.
var Vendor = &checks.Vendor{
	Name: "Xilinx", Rules: &rules, Kinds: []*checks.Kind{xrt}, Owns: func(h host.Hardware) bool { return isCard(h) || isZynq(h) }, Support: support,
	Present: func(m *checks.Machine) bool {
		return binaryOf(m) != nil || m.Host.Env[modeVariable] != "" || refusedLoad(m) != nil
	},
	Variables:   []string{prefixVariable, "XILINX_OPENCL", "XILINX_SDX", "XILINX_VITIS", modeVariable, "EMCONFIG_PATH", "XRT_INI_PATH", "SDACCEL_INI_PATH"},
	KernelWords: []string{"xocl", "xclmgmt", "zocl", "xclbin", "Xclbin"},
	Vetoes: func(*checks.Machine) []worker.Veto {
		// SDx 2017.1 claims a compiler that it does not have.
		return []worker.Veto{{Platform: xrt.Platform, Forbids: worker.Compile, Reason: "an FPGA has no compiler"}}
	},
	Checks:       []checks.Check{prefix, emulation, cardStates, zocl, driverVersion},
	BinaryChecks: []checks.Check{holdAgainstCards},
	Load:         load,
}

const (
	prefixVariable = "XILINX_XRT"
	modeVariable   = "XCL_EMULATION_MODE"
)

// needs is the variable without which XRT up to 2.19 aborts, if it is not set.
func needs(m *checks.Machine, library string) (probe.Change, []string) {
	if m.Host.Env[prefixVariable]+m.Host.Env["XILINX_OPENCL"]+m.Host.Env["XILINX_SDX"] != "" || findsItself(m, library) {
		return probe.Change{Driver: library}, nil
	}
	return setPrefix(m, library)
}

// findsItself reports whether an XRT does without the variable: on Arm it looks in /usr, and from 2.20 on beside itself.
func findsItself(m *checks.Machine, library string) bool {
	_, release, _ := strings.Cut(filepath.Base(m.Stat(library).Real), ".so.")
	onPC := strings.Contains(m.Host.Arch, "x86") || strings.Contains(m.Host.Arch, "ppc")
	return !onPC || (len(checks.Release(release)) > 1 && !checks.Before(release, 2, 20))
}

func setPrefix(m *checks.Machine, library string) (probe.Change, []string) {
	change, name, value := probe.Change{Driver: library}, prefixVariable, prefixOf(m, library)
	folder := filepath.Dir(cmp.Or(m.Stat(library).Real, library))
	if sdx, _, old := strings.Cut(library, "/runtime/lib/"); old {
		name, value = "XILINX_SDX", sdx
	} else if filepath.Dir(folder) != value { // XRT looks only in PREFIX/lib, and Debian's is one folder further down
		const made = "/opt/xilinx/debian-xrt"
		change.Scratch, change.Links = []string{name}, map[string]string{"lib": folder}
		return change, []string{checks.Sudo("mkdir -p", made), checks.Sudo("ln -sfn", folder, made+"/lib"), checks.Export(name, made)}
	}
	return change.Setting(name, value), []string{checks.Export(name, value)}
}

func prefixOf(m *checks.Machine, library string) string {
	path := cmp.Or(m.Stat(library).Real, library)
	if i := strings.LastIndex(filepath.Dir(path)+"/", "/lib"); i > 0 {
		return path[:i]
	}
	return filepath.Dir(path)
}

var noPrefix = rules.Add(checks.Rule{
	ID: "xilinx.xrt-variable", Severity: checks.Error, Summary: "XILINX_XRT is unset or wrong",
	Why: "On x86, up to release 2.19, XRT needs the variable to find its own libraries. Without it a registered XRT loses its platform, or aborts " +
		"every OpenCL program on the machine. sudo and services drop it.",
	Advice: "Set it, as XRT's setup.sh does, in every shell and service that uses OpenCL.", Commands: []string{"source /opt/xilinx/xrt/setup.sh"},
	Codes: []cl.Status{cl.PlatformNotFound, cl.OutOfHostMemory},
	Messages: []checks.Message{
		checks.Sure("XILINX_XRT must be set"), checks.Sure("XILINX_XRT not set"), checks.Sure("XILINX_OPENCL or XILINX_SDX must be set"),
		checks.Sure("No such library '").Where(`libxrt_`), checks.Sure("No such directory '").Where(`XRT|xrt|runtime_error|what\(\)`),
	},
})

func prefix(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.DriversOf(xrt) {
		said := noPrefix.Heard(m.Said(d)...)
		if _, unset := needs(m, d.File()); len(said) == 0 && (unset == nil || d.Loaded == "" || len(m.PlatformsOf(d)) > 0) {
			continue
		}
		f := noPrefix.Found("XRT does not work without %s", prefixVariable).Seen(said...)
		if value := m.Host.Env[prefixVariable]; value != "" {
			f.Title = prefixVariable + "=" + value + " is no whole XRT installation"
		}
		change, commands := setPrefix(m, d.File())
		trial := m.Try(change)
		if len(said) == 0 && len(m.Gained(trial)) == 0 { // without a card it has no platform either way
			continue
		}
		f = f.Run(commands...).Proved(checks.ProofOf(trial, len(noPrefix.Heard(trial.Output)) == 0 && trial.Loaded != ""))
		if f.Remedy.Proof == checks.Insufficient {
			f = f.Seen("with the variable set it still fails:", checks.Indent(trial.Output)).
				Fix("Reinstall XRT. Until then, take it out of use, so that other drivers work.", m.Unregister(d)...)
		}
		found = append(found, f.Explaining(m.Stack()...))
	}
	return found
}

var emulating = rules.Add(checks.Rule{
	ID: "xilinx.emulation", Severity: checks.Warning, Summary: "XCL_EMULATION_MODE hides the real cards, or has a wrong value",
	Why: "While it is set, XRT shows only an emulated device. It takes sw_emu or hw_emu; \"true\", which SDAccel accepted, leaves no device. " +
		"Emulation also needs the Vitis tools, and an emconfig.json from emconfigutil.",
	Advice: "For a card, unset it. For emulation, set it to the xclbin's target, sw_emu or hw_emu.", Commands: []string{checks.Unset(modeVariable)},
	Codes: []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{
		checks.Sure("Please set XCL_EMULATION_MODE to"), checks.Sure("Unable to find emconfig.json"), checks.Sure("incompatible version of emconfig.json"),
	},
})

func emulation(m *checks.Machine) []checks.Finding {
	mode := m.Host.Env[modeVariable]
	f := emulating.Found("%s=%s hides the real cards", modeVariable, mode).Explaining(m.Stack()...)
	switch {
	case mode == "" || len(m.DriversOf(xrt)) == 0:
		return nil
	case !slices.Contains([]string{"sw_emu", "hw_emu", "noop"}, mode) && len(m.DevicesFrom(xrt)) == 0:
		f.Title = modeVariable + "=" + mode + " is no emulation mode"
	case len(cards(m)) == 0:
		return nil
	}
	return []checks.Finding{f.Seen(checks.Map(cards(m), host.Hardware.String)...)}
}

var mismatch = rules.Add(checks.Rule{
	ID: "xilinx.version-mismatch", Severity: checks.Warning, Summary: "the kernel driver and the runtime are of different releases",
	Why:      "Devices are still listed, and only XRT's own tools warn. An older driver can refuse xclbins of a newer format.",
	Advice:   "Reinstall the runtime's package, which builds its driver, and reboot.",
	Messages: []checks.Message{checks.Sure("Unexpected xocl version"), checks.Hint("ERROR: Failed to load xclbin")},
})

// releases is those of the kernel driver and the runtime, where both can be told.
func releases(m *checks.Machine) (driver, runtime string, differ bool) {
	// zocl is left out: its version is not XRT's release.
	for _, module := range []string{"xocl", "xclmgmt", "xdma", "xcldma"} {
		version, _, _ := strings.Cut(m.Read("/sys/module/"+module+"/version").Line(), ",")
		driver = cmp.Or(driver, strings.TrimPrefix(version, "v"))
	}
	library, found := checks.First(m.FilesOf(xrt), m.Exists)
	if driver == "" || !found {
		return driver, "", false
	}
	if sdx, _, old := strings.Cut(m.Stat(library).Real, "/runtime/lib/"); old { // SDAccel numbered both by year
		runtime = filepath.Base(sdx)
		return driver, runtime, !checks.Before(driver, 2000) && !strings.HasPrefix(driver, runtime)
	}
	var version struct {
		Build string `json:"BUILD_VERSION"`
	}
	_ = json.Unmarshal([]byte(m.Read(prefixOf(m, library)+"/version.json").Text), &version) // distributions ship none
	_, suffix, _ := strings.Cut(filepath.Base(m.Stat(library).Real), ".so.")
	runtime = cmp.Or(version.Build, suffix)
	series := func(version string) []int { return append(checks.Release(version), 0, 0)[:2] }
	return driver, runtime, len(checks.Release(runtime)) > 1 && !slices.Equal(series(driver), series(runtime)) || version.Build != "" && version.Build != driver
}

func driverVersion(m *checks.Machine) []checks.Finding {
	driver, runtime, differ := releases(m)
	if !differ || len(cards(m)) == 0 {
		return nil
	}
	return []checks.Finding{mismatch.Found("the kernel driver is %s, and the runtime %s", driver, runtime).Explaining(refusal)}
}

var _ = rules.Add(checks.Rule{
	ID: "xilinx.dkms", Severity: checks.Error, Summary: "XRT's kernel driver does not build for this kernel",
	Why:      "Each XRT release knows only the kernels of its time, and needs that kernel's headers.",
	Advice:   "Install the kernel's headers and reinstall XRT. If the compiler still fails, use a newer XRT or a kernel that this one supports.",
	Messages: []checks.Message{checks.Sure("DKMS failed to install XRT drivers"), checks.Sure("xocl").Where(`xocl\w*\.[ch]:\d+:\d+: error`)},
})
