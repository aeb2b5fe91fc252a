package mesa

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	route "cldoctor/vendors/rusticl"
)

// One trial with the right RUSTICL_ENABLE tells these three causes of a missing device apart.

const enableVariable = "RUSTICL_ENABLE"

var disabledRule = rules.Add(checks.Rule{
	ID:       "mesa.rusticl-disabled",
	Severity: checks.Warning,
	Summary:  "Rusticl shows a device only when RUSTICL_ENABLE names its driver",
	Why: "The value is a list of Mesa's names for drivers, such as radeonsi, iris, panfrost or llvmpipe, " +
		"in lower case and without blanks. " +
		"1 and all enable nothing, and any value replaces the distribution's default.",
	Advice: "Set the variable: for every login in /etc/environment, and for a service in its unit.",
	Codes:  []cl.Status{cl.DeviceNotFound},
})

var tooOldRule = rules.Add(checks.Rule{
	ID:       "mesa.too-old",
	Severity: checks.Warning,
	Summary:  "this Mesa's Rusticl does not drive the GPU",
	Why: "Rusticl gained its drivers one by one: radeonsi in Mesa 23.1, and v3d and freedreno from about 24.2. " +
		"Debian 12 has 22.3.",
	Advice: "This Mesa may be too old for the GPU. Try a newer one, or the GPU maker's own driver.",
	Codes:  []cl.Status{cl.DeviceNotFound},
})

var enableCheck = &checks.Check{
	Name:  "enable",
	Needs: checks.NeedsDrivers,
	Rules: []*checks.Rule{disabledRule, libclcRule, tooOldRule},
	Run:   enable,
}

func enable(m *checks.Machine) []checks.Finding {
	return checks.Each(m, m.DriversOf(rusticl), func(d *facts.Driver) []checks.Finding {
		if d.Loaded == "" || len(d.Faults) > 0 {
			return nil
		}
		gpus := checks.Filter(m.Hardware, func(h host.Hardware) bool { return waitsForRusticl(m, h) })
		value := valueToTry(m, d, gpus)
		if value == "" {
			return nil
		}
		return tryValue(m, d, gpus, value)
	})
}

// waitsForRusticl reports whether Rusticl is the way to a GPU that has no device.
func waitsForRusticl(m *checks.Machine, h host.Hardware) bool {
	if !rusticl.Drives(h) || !m.Unused(h) || m.Reserved(h) || m.SupportFor(h).NoRoute {
		return false
	}
	// Another driver may have it, or hide it from this job on purpose.
	taken := slices.ContainsFunc(m.Devices(), func(d facts.Device) bool {
		return m.KindOfDevice(d) != rusticl && m.StandsFor(d, h)
	})
	denied := slices.ContainsFunc(m.SupportFor(h).Nodes, func(node string) bool {
		return strings.HasPrefix(node, "/dev/dri/") && m.Node(node).Error != ""
	})
	return !taken && !denied
}

// valueToTry is the RUSTICL_ENABLE that should bring up a device, or "" if none is missed.
func valueToTry(m *checks.Machine, d *facts.Driver, gpus []host.Hardware) string {
	names := namesToKeep(m, d)
	hasRoute := func(h host.Hardware) bool { return !m.SupportFor(h).NoRoute }
	switch {
	case len(gpus) > 0:
		for _, h := range gpus {
			names = append(names, route.Drivers[h.Driver])
		}
	case len(m.DevicesOf(d)) > 0:
		return ""
	case len(m.Listed()) == 0 && !slices.ContainsFunc(m.Hardware, hasRoute):
		names = append(names, llvmpipe) // the processor is better than nothing
	}
	// Where no case fits, what is left is the person's own value, spelt properly.
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}

// namesToKeep are the drivers that the variable asks for, and those that work now.
// Any value replaces the distribution's default, and would switch the latter off.
func namesToKeep(m *checks.Machine, d *facts.Driver) (names []string) {
	known := slices.AppendSeq([]string{llvmpipe, "lp", "swrast", "r600"}, maps.Values(route.Drivers))
	for entry := range strings.SplitSeq(strings.ToLower(m.Getenv(enableVariable)), ",") {
		name, _, _ := strings.Cut(strings.TrimSpace(entry), ":") // a device's number may follow
		if slices.Contains(known, name) {
			names = append(names, name)
		}
	}
	for _, h := range checks.Filter(m.Hardware, rusticl.Drives) {
		if slices.ContainsFunc(m.DevicesOf(d), func(device facts.Device) bool { return m.StandsFor(device, h) }) {
			names = append(names, route.Drivers[h.Driver])
		}
	}
	return names
}

// experimental are the kernel drivers on which Mesa does not vouch for Rusticl. A trial runs no kernel there.
var experimental = []string{"radeon", "powervr", "v3d"}

func tryValue(m *checks.Machine, d *facts.Driver, gpus []host.Hardware, value string) []checks.Finding {
	goal := m.NewDevice().Through(d)
	mustNotRun := func(h host.Hardware) bool { return slices.Contains(experimental, h.Driver) || m.Assigned(h) }
	if slices.ContainsFunc(gpus, mustNotRun) || !m.Wants(disabledRule.ID) {
		goal = goal.ListOnly()
	}
	// This is the remedy's own trial, so it runs only once. The other two causes need it too.
	trial := m.Try(goal.Start.Setting(enableVariable, value))
	f := disabledRule.Finding().FixBy(checks.Set{enableVariable: value})
	f, cures := m.Confirm(f, goal)
	if cures {
		f = f.Titled("Rusticl shows %s only with %s=%s", m.Gained(trial)[0].Name(), enableVariable, value)
		return []checks.Finding{completeDisabled(m, f, d, gpus)}
	}

	if signs := libclcRule.Signs(trial.Output); len(signs) > 0 {
		return []checks.Finding{libclcDoesNotLoad(m, d, signs)}
	}

	stranded := checks.Filter(gpus, func(h host.Hardware) bool { return !makerHasDriver(m, h) })
	if len(stranded) == 0 || trial.Refused != "" || len(m.Gained(trial)) > 0 {
		return nil
	}
	f = tooOldRule.Finding().Guess().Seen(checks.Map(stranded, host.Hardware.String)...)
	f = f.Seenf("it shows no device with %s=%s either", enableVariable, value)
	m.Known(func() { f = withRelease(m, f, d, stranded[0]) })
	return []checks.Finding{f.At(checks.Map(stranded, checks.Coverage.OfHardware)...)}
}

// firstReleases are the Mesa releases from which Rusticl works on a kernel driver, where that is later than its own first.
var firstReleases = map[string]string{
	"amdgpu": "23.1", "radeon": "23.1", "powervr": "23.3", "v3d": "24.2", "adreno": "24.3", "msm": "24.3",
}

// releaseMark finds the release in the library, since a platform with no device tells none.
var releaseMark = regexp.MustCompile(`^%s \d\d\.\d+\.\d+\S* build`)

// withRelease says whether Mesa really is older than its driver for the GPU.
func withRelease(m *checks.Machine, f checks.Finding, d *facts.Driver, h host.Hardware) checks.Finding {
	marks := m.Strings(d.File(), releaseMark)
	if len(marks) == 0 {
		return f
	}
	release, first := strings.Fields(marks[0])[1], firstReleases[h.Driver]
	f = f.Seen("Mesa is " + release)
	switch {
	case first == "":
		return f
	case checks.Before(release, checks.Release(first)...):
		return f.Fix("Install Mesa " + first + " or newer, or the GPU maker's own driver.")
	}
	return f.Fix("Rusticl has had " + route.Drivers[h.Driver] + " since Mesa " + first + ", " +
		"so this build may leave it out, or the chip may be newer than it. " +
		"Try another build of Mesa, or the GPU maker's own driver.")
}

// completeDisabled adds the evidence, and says how much the variable is to blame for.
func completeDisabled(m *checks.Machine, f checks.Finding, d *facts.Driver, gpus []host.Hardware) checks.Finding {
	current, set := m.Variable(enableVariable)
	if set {
		f = f.Seenf("%s=%s", enableVariable, current)
	}
	f = f.Seen(checks.Map(gpus, host.Hardware.String)...)

	if len(m.DevicesOf(d)) > 0 { // what fails on those has another cause
		return f.At(checks.Map(gpus, checks.Coverage.OfHardware)...)
	}
	if len(gpus) == 0 && !set { // nobody asked for llvmpipe: it is a last resort
		f = f.As(checks.Info)
		if betterRouteFails(m) {
			return f.RemarkOn(checks.Setup.OfDriver(d))
		}
	}
	return f.At(checks.Setup.OfDriver(d))
}

// betterRouteFails reports, for a machine with no device, whether another driver or a GPU was meant to give it one.
func betterRouteFails(m *checks.Machine) bool {
	meantToWork := func(d *facts.Driver) bool {
		kind := m.KindOf(d)
		if kind == nil {
			return false
		}
		needsNoGPU := kind.Fallback != nil
		doesNotLoad := d.Path != "" && d.Loaded == ""
		return needsNoGPU || doesNotLoad
	}
	isGPU := func(h host.Hardware) bool { return m.Owner(h) != nil }
	return slices.ContainsFunc(m.Drivers, meantToWork) ||
		slices.ContainsFunc(m.Hardware, isGPU) ||
		slices.ContainsFunc(m.Kinds, m.HasUnusedHardware)
}

// makerHasDriver reports whether a GPU's vendor advises other packages than Rusticl's, which is then the better advice.
// Fedora's stand for all, since Debian's differ by release.
func makerHasDriver(m *checks.Machine, h host.Hardware) bool {
	return m.SupportFor(h).Install[checks.Fedora] != route.Packages[checks.Fedora]
}
