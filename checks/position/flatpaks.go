package position

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/apps"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var noFlatpakDriver = Rules.Add(checks.Rule{
	ID: "flatpak.no-driver", Severity: checks.Warning,
	Summary: "a Flatpak has no OpenCL driver for the GPU",
	Why: "The system's drivers do not reach into a Flatpak. It has those of its runtime's GL extensions, and NVIDIA's " +
		"must be of exactly the version of the kernel module, so each upgrade of the driver needs a new one.",
	Advice: "Update the runtime and its extensions. If they have no driver for this GPU, use the distribution's own " +
		"build of the application.",
	Actions: []checks.Action{checks.OnHost{Action: checks.Manual("flatpak update")}},
})

var noFlatpakDevice = Rules.Add(checks.Rule{
	ID: "flatpak.no-gpu", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "the permissions of a Flatpak keep it from the GPU",
	Why: "A sandbox gets the GPU's nodes with --device=dri or --device=all. This is read from its files; " +
		"cldoctor check --flatpak tries it.",
	Advice: "Give it the GPU.",
})

func installing(f checks.Finding, extension string) checks.Finding {
	install := checks.OnHost{Action: checks.Manual("flatpak install %s", extension)}
	return f.Fix("On the host, install the extension for the driver that is running. flatpak update does that too.", install)
}

var flatpakDriverCheck = &checks.Check{
	Name: "flatpak-driver", Needs: checks.NeedsDrivers, Run: insideFlatpak, Rules: []*checks.Rule{noFlatpakDriver},
}

// insideFlatpak finds the hardware for which the sandbox holds no driver.
func insideFlatpak(m *checks.Machine) []checks.Finding {
	if !m.InFlatpak() {
		return nil
	}
	return checks.Each(m, m.NotWorking(), func(h host.Hardware) []checks.Finding {
		support := m.SupportFor(h)
		extension := support.Extension
		if m.Position != nil && extension == "" {
			extension = m.Position.Shell.Extensions[h.Address]
		}
		// Hardware with an extension of its own has no use for the runtime's other drivers.
		kinds := checks.Filter(m.Kinds, func(kind *checks.DriverKind) bool {
			return kind.Drives(h) && (extension == "" || kind.Vendor().Made(h))
		})
		present := slices.ContainsFunc(m.DriversOf(kinds...), func(d *facts.Driver) bool { return d.Path != "" })
		if support.NoRoute || h.Driver == "" || present || !m.Unused(h) {
			return nil
		}
		f := noFlatpakDriver.Found("the Flatpak has no OpenCL driver for the %s", support.Name).Seen(h.String())
		if extension != "" {
			f = installing(f, extension)
		}
		f = f.At(checks.Map(kinds, checks.Registration.OfKind)...).At(checks.Coverage.OfHardware(h))
		return one(f.At(checks.Map(m.DriversOf(kinds...), checks.Library.OfDriver)...))
	})
}

// flatpak is a known application that is installed as one.
type flatpak struct{ id, metadata string }

// installations are Flatpak's, the one that wins last.
func installations(m *checks.Machine) []string {
	folders := []string{"/var/lib/flatpak"}
	if home := m.Getenv("HOME"); filepath.IsAbs(home) {
		folders = append(folders, filepath.Join(home, ".local/share/flatpak"))
	}
	return checks.Filter(folders, m.Exists)
}

func flatpaks(m *checks.Machine) (all []flatpak) {
	for _, app := range apps.All {
		for _, id := range app.Flatpaks {
			for _, folder := range slices.Backward(installations(m)) {
				if path := folder + "/app/" + id + "/current/active/metadata"; m.Exists(path) {
					all = append(all, flatpak{id, path})
					break
				}
			}
		}
	}
	return all
}

var devicesLine = regexp.MustCompile(`^devices=`)

// hasGPU applies the overrides to the application's own permissions.
func (app flatpak) hasGPU(m *checks.Machine) bool {
	files := []string{app.metadata}
	for _, folder := range installations(m) {
		files = append(files, folder+"/overrides/global", folder+"/overrides/"+app.id)
	}
	granted := map[string]bool{}
	for _, file := range files {
		for _, line := range m.Lines(file, devicesLine) {
			for word := range strings.SplitSeq(strings.TrimPrefix(line, "devices="), ";") {
				device, denied := strings.CutPrefix(word, "!")
				granted[device] = !denied
			}
		}
	}
	return granted["dri"] || granted["all"]
}

var flatpakCheck = &checks.Check{
	Name: "flatpaks", Needs: checks.NeedsDrivers, Run: inShell(installedFlatpaks),
	Rules: []*checks.Rule{noFlatpakDevice, noFlatpakDriver},
}

func installedFlatpaks(m *checks.Machine) (found []checks.Finding) {
	if len(working(m)) == 0 || m.InFlatpak() {
		return nil
	}
	for _, app := range flatpaks(m) {
		try := "to try it: cldoctor check --flatpak " + app.id
		if !app.hasGPU(m) {
			f := noFlatpakDevice.Found("the Flatpak %s may not use the GPU", app.id)
			f = f.Seen("it has neither --device=dri nor --device=all", try)
			found = append(found, f.FixBy(checks.Override{ID: app.id, Options: []string{"--device=dri"}}))
		}
		for _, h := range working(m) {
			support := m.SupportFor(h)
			if support.Extension == "" || hasExtension(m, support.Extension) {
				continue
			}
			f := noFlatpakDriver.Found("the Flatpak %s has no OpenCL driver for the %s", app.id, support.Name)
			f = f.Known(checks.Inferred).Seenf("%s is not installed", support.Extension).Seen(try)
			found = append(found, installing(f, support.Extension))
		}
	}
	return found
}

// hasExtension also takes one that the distribution or the administrator has put there by hand, under any name.
func hasExtension(m *checks.Machine, name string) bool {
	family := name[:strings.LastIndexByte(name, '.')+1]
	return slices.ContainsFunc(installations(m), func(folder string) bool {
		return m.Exists(folder+"/runtime/"+name) || len(m.Glob(folder+"/extension/"+family+"*")) > 0
	})
}
