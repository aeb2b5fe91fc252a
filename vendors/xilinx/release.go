package xilinx

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
)

// firstYear tells the two numberings apart: SDAccel's releases are years, such as 2017.1, and XRT's are 2.x.
const firstYear = 2000

var mismatch = rules.Add(checks.Rule{
	ID: "xilinx.version-mismatch", Severity: checks.Warning,
	Summary: "the kernel driver and the runtime are of different releases",
	Why: "Devices are still listed, and only XRT's own tools warn. " +
		"An older driver can refuse xclbins of a newer format.",
	Advice:   "If XRT was changed since the last boot, reboot. Otherwise reinstall its package, which builds the driver.",
	Messages: []checks.Message{checks.Sure("Unexpected xocl version"), checks.Hint("ERROR: Failed to load xclbin")},
})

var _ = rules.Add(checks.Rule{
	ID: "xilinx.dkms", Severity: checks.Error,
	Summary: "XRT's kernel driver does not build for this kernel",
	Why:     "Each XRT release knows only the kernels of its time, and needs that kernel's headers.",
	Advice: "Install the kernel's headers and reinstall XRT. " +
		"If the compiler still fails, use a newer XRT or a kernel that this one supports.",
	Messages: []checks.Message{
		checks.Sure("DKMS failed to install XRT drivers"),
		checks.Sure("xocl").Where(`xocl\w*\.[ch]:\d+:\d+: error`),
	},
})

var releaseCheck = &checks.Check{
	Name: "release", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{mismatch}, Run: differentReleases,
}

// differentReleases names no broken part, since a mismatch never keeps a device from being listed.
func differentReleases(m *checks.Machine) []checks.Finding {
	driver := kernelDriverRelease(m)
	library, installed := checks.First(m.FilesOf(xrt), m.Exists)
	if driver == "" || !installed {
		return nil
	}
	runtime, differs := compareRuntime(m, library, driver)
	if !differs || len(cards(m)) == 0 {
		return nil
	}
	return []checks.Finding{mismatch.Found("the kernel driver is %s, and the runtime %s", driver, runtime)}
}

// kernelDriverRelease is that of the first module that tells one, or "". zocl's version is not XRT's release.
func kernelDriverRelease(m *checks.Machine) (release string) {
	for _, module := range []string{"xocl", "xclmgmt", "xdma", "xcldma"} {
		release = cmp.Or(release, strings.TrimPrefix(moduleVersion(m, module), "v"))
	}
	return release
}

// moduleVersion is a loaded module's version, without the commit that follows it.
func moduleVersion(m *checks.Machine, module string) string {
	version, _, _ := strings.Cut(m.Read("/sys/module/"+module+"/version").Line(), ",")
	return version
}

// compareRuntime gives the release of a runtime, and whether that is known to differ from the kernel driver's.
func compareRuntime(m *checks.Machine, library, driver string) (runtime string, differs bool) {
	if sdx, _, isSDx := strings.Cut(m.Stat(library).Real, sdxLibraries); isSDx {
		runtime = filepath.Base(sdx)
		return runtime, !checks.Before(driver, firstYear) && !strings.HasPrefix(driver, runtime)
	}

	var version struct {
		Build string `json:"BUILD_VERSION"`
	}
	_ = json.Unmarshal([]byte(m.Read(prefixOf(m, library)+"/version.json").Text), &version) // distributions ship none
	if version.Build != "" {
		return version.Build, version.Build != driver
	}

	// A file's name is good only for the first two numbers.
	runtime = releaseInName(m, library)
	series := func(release string) []int { return append(checks.Release(release), 0, 0)[:2] }
	return runtime, len(checks.Release(runtime)) > 1 && !slices.Equal(series(driver), series(runtime))
}

// releaseInName is what follows .so. in the real name of a library.
func releaseInName(m *checks.Machine, library string) string {
	_, release, _ := strings.Cut(filepath.Base(m.Stat(library).Real), ".so.")
	return release
}
