package position

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var differs = Rules.Add(checks.Rule{
	ID: "position.differs", Severity: checks.Warning, Certainty: checks.Inferred, Generic: true,
	Summary: "a device works in the shell, and not in the application's position",
	Why: "The machine is in order, so the cause is among what the application has otherwise: its user, variables, " +
		"mounts, limits or confinement. This finding stands alone only where cldoctor could not tell which.",
	Advice: "Take the differences away one at a time, and check from there again.",
})

var lacksVariable = Rules.Add(checks.Rule{
	ID: "position.variable", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "the application has other variables than the shell, and loses a device by that",
	Why:     "Services, sandboxes and other users do not read your profile.",
	Advice:  "Give the application what the shell has.",
})

var lacksFile = Rules.Add(checks.Rule{
	ID: "position.file", Severity: checks.Warning,
	Summary: "the application cannot reach a file of the driver",
	Why: "A container has the files of its image, a sandbox or service those that are mounted for it, and a user " +
		"those that they may read.",
	Advice: "Install the driver in the container, or mount its files into the sandbox.",
})

var differenceCheck = &checks.Check{
	Name: "difference", Needs: checks.NeedsDrivers, Run: difference,
	Rules: []*checks.Rule{differs, lacksVariable, lacksFile, obstacle, created},
}

// difference says why a position goes without devices that the shell has. What the other checks find there comes first.
func difference(m *checks.Machine) []checks.Finding {
	if m.Position == nil {
		return nil
	}
	lost := checks.Filter(m.Position.Shell.Gains, func(g facts.Gain) bool { return !meantForOthers(m, g) })
	if len(lost) == 0 {
		return nil
	}
	f := differs.Found("this shell can use %s, and %s cannot", namesOf(lost), m.Whom()).Seen(differences(m)...)
	found := one(f.At(partsOf(m, lost...)...))

	switch {
	case len(m.Position.Shell.Created) > 0:
		return append(found, createdByShell(m))
	case len(m.Position.Obstacles) > 0:
		return append(found, obstacles(m, namesOf(lost)).At(beforeDriver(m, lost)...))
	}
	if f, cures := shellVariables(m, lost); cures {
		found = append(found, f)
	}
	return append(found, checks.Each(m, lost, func(g facts.Gain) []checks.Finding { return missingFile(m, g) })...)
}

func hardwareOf(m *checks.Machine, g facts.Gain) (host.Hardware, bool) {
	return checks.First(m.Hardware, func(h host.Hardware) bool { return h.Address == g.Address })
}

// meantForOthers reports whether a position was given other GPUs than this one.
func meantForOthers(m *checks.Machine, g facts.Gain) bool {
	h, seen := hardwareOf(m, g)
	return seen && len(working(m)) > 0 && (m.Reserved(h) || m.Assigned(h))
}

func namesOf(gains []facts.Gain) string {
	return checks.Some(checks.Map(gains, func(g facts.Gain) string { return g.Name }), 2)
}

// partsOf is where the loss of devices shows.
func partsOf(m *checks.Machine, gains ...facts.Gain) []checks.Part {
	return checks.Map(gains, func(g facts.Gain) checks.Part {
		if d, listed := checks.First(m.Listed(), func(d facts.Device) bool { return d.Key == g.Key }); listed {
			return checks.Device.OfDevice(d)
		}
		if h, seen := hardwareOf(m, g); seen {
			return checks.Coverage.OfHardware(h)
		}
		return checks.AnyDevice.Whole()
	})
}

// beforeDriver is the parts that keep the drivers of these devices from working, registered or not.
func beforeDriver(m *checks.Machine, lost []facts.Gain) (parts []checks.Part) {
	for _, g := range lost {
		parts = append(parts, m.RegistrationOf(g.Library))
		for _, d := range m.Drivers {
			if d.Source == g.Source || d.File() == g.Library {
				parts = append(parts, checks.Library.OfDriver(d), checks.Setup.OfDriver(d))
			}
		}
		parts = append(parts, partsOf(m, g)...)
	}
	return parts
}

func differences(m *checks.Machine) (lines []string) {
	p := m.Position
	add := func(holds bool, line string) {
		if holds {
			lines = append(lines, line)
		}
	}
	add(p.Shell.Host.Root && !m.Host.Root, "the shell is root's, and the application is not root")
	add(p.Shell.Host.OS != m.Host.OS && m.Host.OS != "", "its system is "+m.Host.OS)
	add(p.OwnMounts, "it has mounts of its own")
	add(p.NoNewPrivileges, "setuid helpers gain no rights there")
	add(p.Shell.Host.Limits != m.Host.Limits, "it has other resource limits")
	add(len(p.Settings) > 0, "the unit has "+strings.Join(p.Settings, ", "))
	for _, name := range otherVariables(m) {
		lines = append(lines, describeVariable(m, name))
	}
	return lines
}

// otherVariables names those that bear on OpenCL, and that the position and the shell do not share.
func otherVariables(m *checks.Machine) []string {
	here, there := m.Position.Shell.Host.Env, m.Host.Env
	names := distinct(slices.AppendSeq(slices.Collect(maps.Keys(here)), maps.Keys(there)))
	return checks.Filter(names, func(name string) bool {
		ours, setHere := here[name]
		theirs, setThere := there[name]
		// One that a check asked for there was not looked at here.
		compared := host.Matches(name, m.Position.Shell.Variables...)
		return compared && (ours != theirs || setHere != setThere) && !host.Matches(name, "HOME", "*CACHE*")
	})
}

func describeVariable(m *checks.Machine, name string) string {
	state := func(env map[string]string) string {
		if value, set := env[name]; set {
			return name + "=" + value
		}
		return "no " + name
	}
	return "it has " + state(m.Host.Env) + "; the shell has " + state(m.Position.Shell.Host.Env)
}

// shellVariables tries the shell's variables in the position: each alone, and then all.
func shellVariables(m *checks.Machine, lost []facts.Gain) (f checks.Finding, cures bool) {
	all := otherVariables(m)
	choices := checks.Map(all, func(name string) []string { return []string{name} })
	if len(all) > 1 {
		choices = append(choices, all)
	}
	// The vetoes were for the position's own variables, so nothing is launched.
	goal := m.NewDevice().ListOnly()
	regained := func(t *facts.Trial) []facts.Gain {
		return checks.Filter(lost, func(g facts.Gain) bool {
			return slices.ContainsFunc(m.Gained(t), func(d facts.Device) bool { return d.Key == g.Key })
		})
	}
	goal.Met = func(t *facts.Trial) bool { return len(regained(t)) > 0 }
	for _, names := range choices {
		f = lacksVariable.Finding()
		for _, name := range names {
			var action checks.Action = checks.Unset{name}
			if value, set := m.Position.Shell.Host.Env[name]; set {
				action = checks.Set{name: value}
			}
			f = f.Seen(describeVariable(m, name)).AlsoBy(action)
		}
		if f, cures = m.Confirm(f, goal); cures {
			back := regained(m.TrialOf(f, goal))
			f = f.Titled("%s loses %s by %s", m.Whom(), namesOf(back), strings.Join(names, " and "))
			return f.At(partsOf(m, back...)...), true
		}
	}
	return f, false
}

// missingFile finds a file of a device's driver that the position cannot reach.
func missingFile(m *checks.Machine, g facts.Gain) []checks.Finding {
	name := filepath.Base(g.Library)
	hasOwn := slices.ContainsFunc(m.Drivers, func(d *facts.Driver) bool { return filepath.Base(d.Path) == name })
	// Where the system is another, so are its paths, and the other checks say what to install.
	if hasOwn || m.InFlatpak() || m.Host.OS != m.Position.Shell.Host.OS {
		return nil
	}
	paths := checks.Filter([]string{g.Library, g.Source}, func(path string) bool {
		return filepath.IsAbs(path) && !m.Exists(path)
	})
	if len(paths) == 0 {
		return nil
	}
	f := lacksFile.Found("%s cannot reach %s", m.Whom(), checks.Some(paths, 2)).At(beforeDriver(m, []facts.Gain{g})...)
	for _, path := range paths {
		f = f.Seenf("%s is there for the shell, and gives %s there", path, m.Stat(path).Error)
	}
	switch {
	case m.Unit() != "" && len(m.Position.Settings) > 0:
		f = f.Seen("the unit has " + strings.Join(m.Position.Settings, ", "))
		f = f.Fix("Lift the setting that hides it, or install the driver where the service can read it.",
			checks.OnHost{Action: checks.Manual("sudo systemctl edit %s", m.Unit())})
	case m.Stat(paths[0]).Error == host.Denied || !m.Position.OwnMounts:
		f = f.Fix("Install the driver where every user can read it, or open the folders above it.")
	}
	return one(f)
}
