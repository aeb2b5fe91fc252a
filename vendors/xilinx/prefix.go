package xilinx

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// The prefix is the folder that XRT is installed under. These variables tell it to XRT, and to SDx before it.
const (
	prefixVariable = "XILINX_XRT"
	sdxVariable    = "XILINX_SDX"
)

// sdxLibraries is where SDx keeps its runtime, below its prefix.
const sdxLibraries = "/runtime/lib/"

var noPrefix = rules.Add(checks.Rule{
	ID: "xilinx.xrt-variable", Severity: checks.Error,
	Summary: "XILINX_XRT is unset or wrong",
	Why: "On x86, up to release 2.19, XRT needs the variable to find its own libraries. Without it a registered XRT " +
		"loses its platform, or aborts every OpenCL program on the machine. sudo and services drop it.",
	Advice:  "Set it, as XRT's setup.sh does, in every shell and service that uses OpenCL.",
	Actions: []checks.Action{checks.Manual("source /opt/xilinx/xrt/setup.sh")},
	Codes:   []cl.Status{cl.PlatformNotFound, cl.OutOfHostMemory},
	Messages: []checks.Message{
		checks.Sure("XILINX_XRT must be set"),
		checks.Sure("XILINX_XRT not set"),
		checks.Sure("XILINX_OPENCL or XILINX_SDX must be set"),
		checks.Sure("No such library '").Where(`libxrt_`),
		checks.Sure("No such directory '").Where(`XRT|xrt|runtime_error|what\(\)`),
	},
})

var prefixCheck = &checks.Check{
	Name: "prefix", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{noPrefix}, Run: wrongPrefixes,
}

func wrongPrefixes(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.DriversOf(xrt), func(d *facts.Driver) []checks.Finding { return wrongPrefix(m, d) })
}

func wrongPrefix(m *checks.Machine, d *facts.Driver) []checks.Finding {
	signs := noPrefix.Signs(m.OutputOf(d)...)
	noPlatform := d.Loaded != "" && len(m.PlatformsOf(d)) == 0
	failsSilently := len(signs) == 0 && noPlatform && len(missingPrefix(m, d.File())) > 0
	if len(signs) == 0 && !failsSilently {
		return nil
	}

	f := noPrefix.Found("XRT does not work without %s", prefixVariable)
	if value := m.Getenv(prefixVariable); value != "" {
		f = f.Titled("%s=%s is no whole XRT installation", prefixVariable, value)
	}
	f = f.Seen(signs...).FixBy(setPrefix(m, d.File())).At(checks.Setup.OfDriver(d))

	goal := checks.Goal{Met: stopsComplaining}.Through(d)
	if failsSilently {
		// Without a card XRT has no platform either way, so only a new device shows that the variable is the cause.
		goal = m.NewDevice().Through(d)
		if !goal.Met(m.TrialOf(f, goal)) {
			return nil
		}
	}
	f = m.Prove(f, goal)
	if f.Remedy.Proof == checks.ProofInsufficient {
		output := m.TrialOf(f, goal).Output
		f = f.Seen("with the variable set it still fails:", checks.Indent(output))
		f = f.Fix("A part of XRT may be missing: install all of it. "+
			"Until then, take it out of use, so that other drivers work.",
			checks.UnregisterDriver(d))
		if named := missingLibrary.FindStringSubmatch(output); named != nil {
			f, _ = m.Restoring(f, filepath.Join(folderOf(m, d.File()), filepath.Base(named[1])))
		}
	}
	return []checks.Finding{f}
}

var missingLibrary = regexp.MustCompile(`No such library '([^']+)'`)

func stopsComplaining(trial *facts.Trial) bool {
	return trial.Loaded != "" && len(noPrefix.Signs(trial.Output)) == 0
}

// missingPrefix sets the variable without which XRT up to 2.19 aborts. It is empty if that is not needed.
func missingPrefix(m *checks.Machine, library string) []checks.Action {
	isSet := cmp.Or(m.Getenv(prefixVariable), m.Getenv("XILINX_OPENCL"), m.Getenv(sdxVariable)) != ""
	if isSet || findsItself(m, library) {
		return nil
	}
	return []checks.Action{setPrefix(m, library)}
}

// findsItself reports whether an XRT does without the variable: on Arm it looks in /usr, and from 2.20 beside itself.
func findsItself(m *checks.Machine, library string) bool {
	release := releaseInName(m, library)
	recent := len(checks.Release(release)) > 1 && !checks.Before(release, 2, 20)
	onPC := strings.Contains(m.Host.Arch, "x86") || strings.Contains(m.Host.Arch, "ppc")
	return recent || !onPC
}

// setPrefix points the right variable at the installation that a library belongs to.
func setPrefix(m *checks.Machine, library string) checks.Action {
	if sdx, _, isSDx := strings.Cut(library, sdxLibraries); isSDx {
		return checks.Set{sdxVariable: sdx}
	}
	prefix, folder := prefixOf(m, library), folderOf(m, library)
	if filepath.Dir(folder) == prefix {
		return checks.Set{prefixVariable: prefix}
	}
	// XRT looks only in PREFIX/lib, and Debian's libraries are one folder further down.
	return checks.LinkedFolder{Variable: prefixVariable, Folder: "/opt/xilinx/debian-xrt", Link: "lib", To: folder}
}

// folderOf is the folder that a library really lies in.
func folderOf(m *checks.Machine, library string) string {
	return filepath.Dir(cmp.Or(m.Stat(library).Real, library))
}

// prefixOf is the part of a library's folder before lib or lib64.
func prefixOf(m *checks.Machine, library string) string {
	folder := folderOf(m, library)
	if i := strings.LastIndex(folder, "/lib"); i > 0 {
		return folder[:i]
	}
	return folder
}
