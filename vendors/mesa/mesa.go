// Package mesa knows Mesa's two OpenCL drivers, Rusticl and the older Clover.
package mesa

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	route "cldoctor/vendors/rusticl"
)

var rules checks.Rules

var (
	rusticl = &checks.Kind{
		Name: "Rusticl", Emulates: onProcessor, Libraries: []string{"libRusticlOpenCL.so.1", "libRusticlOpenCL.so*"}, Platform: "rusticl", ICDFile: "rusticl.icd",
		Serves: func(h host.Hardware) bool { return route.Drivers[h.Driver] != "" },
	}
	// Clover is not worth registering where it is not.
	clover = &checks.Kind{Name: "Clover", Libraries: []string{"libMesaOpenCL.so*"}, Platform: "Clover", Vestigial: true}
)

// Vendor is Mesa.
var Vendor = &checks.Vendor{
	Name: "Mesa", Rules: &rules, Kinds: []*checks.Kind{rusticl, clover},
	Variables:      []string{enable, "RUSTICL_FEATURES", "RUSTICL_DEVICE_TYPE", "RUSTICL_CL_VERSION", "RUSTICL_DEBUG", "LP_CL", "MESA_LOADER_DRIVER_OVERRIDE"},
	CacheVariables: []string{"MESA_SHADER_CACHE_DIR"},
	Checks:         []checks.Check{notEnabled, cloverBitcode, doubles},
}

// onProcessor recognises llvmpipe, which RUSTICL_DEVICE_TYPE can pass off as a GPU.
func onProcessor(_ *checks.Machine, d probe.Device) bool {
	return strings.HasPrefix(d.Name(), "llvmpipe") && !d.Properties.OnHost()
}

const enable = "RUSTICL_ENABLE"

// experimental are the kernel drivers on which Mesa does not vouch for Rusticl. A trial runs no kernel there.
var experimental = []string{"radeon", "powervr", "v3d"}

var disabled = rules.Add(checks.Rule{
	ID: "mesa.rusticl-disabled", Severity: checks.Warning, Summary: "Rusticl shows a device only when RUSTICL_ENABLE names its driver",
	Why: "The value is a list of Mesa's names for drivers, such as radeonsi, iris, panfrost or llvmpipe, in lower case and without blanks. " +
		"1 and all enable nothing, and any value replaces the distribution's default.",
	Advice: "Set the variable: for every login in /etc/environment, and for a service in its unit.", Codes: []cl.Status{cl.DeviceNotFound},
})

var noLibclc = rules.Add(checks.Rule{
	ID: "mesa.libclc", Severity: checks.Warning, Summary: "Rusticl cannot load libclc",
	Why:    "It needs libclc's SPIR-V files, spirv64-mesa3d-.spv among them. They are missing, or a libclc that is newer than Mesa keeps them elsewhere.",
	Advice: "Install the libclc that belongs to Mesa's LLVM.", Codes: []cl.Status{cl.DeviceNotFound},
	Messages: []checks.Message{checks.Sure("Libclc failed to load")},
})

var cannotDrive = rules.Add(checks.Rule{
	ID: "mesa.too-old", Severity: checks.Warning, Summary: "this Mesa's Rusticl does not drive the GPU",
	Why:    "Rusticl gained its drivers one by one: radeonsi in Mesa 23.1, and v3d and freedreno from about 24.2. Debian 12 has 22.3.",
	Advice: "Install a newer Mesa, or the GPU maker's own driver.", Codes: []cl.Status{cl.DeviceNotFound},
})

// valueWith is RUSTICL_ENABLE with more drivers, keeping those that work now.
func valueWith(m *checks.Machine, d *probe.Driver, more ...string) string {
	var names []string
	for name := range strings.SplitSeq(strings.ToLower(m.Host.Env[enable]), ",") {
		base, _, _ := strings.Cut(strings.TrimSpace(name), ":")
		if slices.Contains(slices.Collect(maps.Values(route.Drivers)), base) || slices.Contains([]string{"llvmpipe", "lp", "swrast", "r600"}, base) {
			names = append(names, base)
		}
	}
	for _, h := range m.Hardware {
		if rusticl.Drives(h) && slices.ContainsFunc(m.DevicesOf(d), func(device probe.Device) bool { return m.StandsFor(device, h) }) {
			names = append(names, route.Drivers[h.Driver])
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(append(names, more...)))), ",")
}

func waitsForRusticl(m *checks.Machine, h host.Hardware) bool {
	if !rusticl.Drives(h) || !m.Idle(h) || m.Reserved(h) || m.SupportFor(h).NoRoute {
		return false
	}
	// Another driver may have it, or hide it from this job on purpose.
	taken := slices.ContainsFunc(m.Devices(), func(d probe.Device) bool { return m.KindOfDevice(d) != rusticl && m.StandsFor(d, h) })
	denied := slices.ContainsFunc(m.SupportFor(h).Nodes, func(node string) bool { return strings.HasPrefix(node, "/dev/dri/") && m.Node(node).Error != "" })
	return !taken && !denied
}

func notEnabled(m *checks.Machine) (found []checks.Finding) {
	for _, d := range checks.Filter(m.DriversOf(rusticl), func(d *probe.Driver) bool { return d.Loaded != "" && len(d.Faults) == 0 }) {
		gpus := checks.Filter(m.Hardware, func(h host.Hardware) bool { return waitsForRusticl(m, h) })
		current, set := m.Env(enable)
		wanted := checks.Map(gpus, func(h host.Hardware) string { return route.Drivers[h.Driver] })
		switch {
		case len(gpus) > 0:
		case len(m.DevicesOf(d)) > 0:
			continue
		case len(m.Listed()) == 0 && !slices.ContainsFunc(m.Hardware, func(h host.Hardware) bool { return !m.SupportFor(h).NoRoute }):
			wanted = []string{"llvmpipe"} // the processor is better than nothing
		case !set || valueWith(m, d) == "":
			continue
		}
		value := valueWith(m, d, wanted...)
		explains := append(checks.Map(gpus, checks.OfHardware), checks.OfDriver(d), checks.NoDevice)
		change := checks.About(d).Setting(enable, value)
		change.ListOnly = slices.ContainsFunc(gpus, func(h host.Hardware) bool { return slices.Contains(experimental, h.Driver) || m.Assigned(h) })
		switch trial := m.Try(change); {
		case m.Reveals(change) == checks.Proven:
			f := disabled.Found("Rusticl shows %s only with %s=%s", m.Gained(trial)[0].Name(), enable, value).Run(checks.Export(enable, value)).Proved(checks.Proven)
			if set {
				f = f.Seenf("%s=%s", enable, current)
			} else if len(gpus) == 0 {
				f = f.As(checks.Info) // a last resort, which must not take the blame for another driver
			}
			found = append(found, f.Seen(checks.Map(gpus, host.Hardware.String)...).Explaining(explains...))
		case len(noLibclc.Heard(trial.Output)) > 0:
			found = append(found, missingLibclc(m, d).Seen(noLibclc.Heard(trial.Output)...).Explaining(explains...))
		case len(gpus) > 0 && trial.Refused == "" && !ownDriverExists(m, gpus[0]):
			found = append(found, cannotDrive.Holds().Guess().Seen(gpus[0].String()).Seenf("it shows no device with %s=%s either", enable, value).
				About(checks.OfHardware(gpus[0])).Explaining(explains...))
		}
	}
	return found
}

func missingLibclc(m *checks.Machine, d *probe.Driver) checks.Finding {
	packages := checks.Packages{checks.Fedora: "libclc", checks.Arch: "libclc", checks.SUSE: "libclc", checks.Alpine: "libclc"}
	for _, path := range m.Library(d.Name).Dependencies {
		if release := checks.Release(filepath.Base(path)); strings.HasPrefix(filepath.Base(path), "libLLVM") && len(release) > 0 {
			packages[checks.Debian] = fmt.Sprint("--reinstall libclc-", release[0])
		}
	}
	return noLibclc.Holds().Run(m.Install(packages)...)
}

// ownDriverExists reports whether the GPU's maker has a driver for it, which is then the better advice.
func ownDriverExists(m *checks.Machine, h host.Hardware) bool {
	return m.SupportFor(h).Install[checks.Fedora] != route.Packages[checks.Fedora]
}

var noBitcode = rules.Add(checks.Rule{
	ID: "mesa.clover-bitcode", Severity: checks.Error, Summary: "Clover lists this GPU, and has no library to build for it",
	Why:    "Clover was abandoned before newer AMD chips came out, so libclc has no bitcode for them.",
	Advice: "Take Clover out of use, and use ROCm, or Rusticl with RUSTICL_ENABLE=radeonsi.", Codes: []cl.Status{cl.BuildProgramFailure},
	Messages: []checks.Message{checks.Sure("-amdgcn-mesa-mesa3d.bc").Where(`cannot open|No such file`)},
})

func cloverBitcode(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.DriversOf(clover) {
		if lines := noBitcode.Heard(m.Said(d)...); len(lines) > 0 {
			found = append(found, noBitcode.Holds().Seen(lines...).Run(m.Unregister(d)...).Explaining(m.Behind(d)...))
		}
	}
	return found
}

var doublesOff = rules.Add(checks.Rule{
	ID: "mesa.fp64", Severity: checks.Info, Summary: "Rusticl offers double precision only on request",
	Why:    "Mesa calls it experimental, and keeps it off by default.",
	Advice: "If a program needs double, set the variable for it.", Commands: []string{"export RUSTICL_FEATURES=fp64"},
})

// doubles goes by the release: trying it would cost every healthy machine a worker.
func doubles(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.DevicesFrom(rusticl) {
		if d.Passed() && !d.Properties.Has("cl_khr_fp64") && !checks.Before(d.Properties.Text("CL_DRIVER_VERSION"), 23, 2) && !strings.Contains(m.Host.Env["RUSTICL_FEATURES"], "fp64") {
			found = append(found, doublesOff.Found("%s has no double precision unless Rusticl is asked for it", d.Name()).Guess().Explaining(checks.OfDouble(d)))
		}
	}
	return found
}
