package pocl

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

const cacheVariable = "POCL_CACHE_DIR"

var cacheRule = rules.Add(checks.Rule{
	ID:       "pocl.cache",
	Severity: checks.Warning,
	Summary:  "PoCL cannot use its cache folder",
	Why: "PoCL compiles each kernel into a library in its cache, and loads it from there. It has no fallback: " +
		"without a writable folder that allows execution it shows no device, fails every build, or aborts. " +
		"Services and containers with a foreign user ID run into this.",
	Advice:  "Give it a folder that this user can write to and run code from.",
	Actions: []checks.Action{checks.EmptyFolder{Variable: cacheVariable}},
	Codes:   []cl.Status{cl.DeviceNotFound, cl.BuildProgramFailure},
	Messages: []checks.Message{
		checks.Sure("Could not create top directory"),
		checks.Sure("Cache directory initialization failed"),
		checks.Sure("strlen(cache_topdir) > 0"),
		checks.Sure("failed to map").Where(`dlopen\(.*\.so`),
	},
})

var cacheCheck = &checks.Check{Name: "cache", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{cacheRule}, Run: cache}

func cache(m *checks.Machine) []checks.Finding {
	return checks.Each(m, failingDrivers(m), func(d *facts.Driver) []checks.Finding { return cacheOf(m, d) })
}

func cacheOf(m *checks.Machine, d *facts.Driver) []checks.Finding {
	f := cacheRule.Finding().At(checks.Setup.OfDriver(d))
	goal := m.Recovers(d)
	folder := cacheFolder(m)
	if folder == "" {
		f = f.Titled("%s is set and empty, which PoCL cannot work with", cacheVariable)
		f = f.Fix("Unset it.", checks.Unset{cacheVariable})
		return []checks.Finding{m.Prove(f, goal)}
	}

	f = f.Titled("PoCL cannot use its cache folder %s", folder)
	f = f.FixBy(checks.EmptyFolder{Variable: cacheVariable, Parent: usableTemporaryFolder(m)})
	place := m.WorkFolder(folder)
	switch {
	case place.Error != "":
		f = m.Prove(f.Seenf("writing in %s gives %s", place.Nearest, place.Error), goal)
	case place.NoExec:
		f = m.Prove(f.Seenf("%s is mounted noexec", place.Nearest), goal)
	default: // the folder looks fine, so only the trial can tell
		tried, cures := m.Confirm(f, goal)
		if !cures {
			return nil
		}
		f = tried.Seen("it works with an empty cache elsewhere, so this one is full, damaged or cannot be created")
	}

	// The trial has shown the cause. This is the better remedy, though it cannot be tried and so has no proof.
	if place.OwnedByRoot && inHome(m, place.Nearest) {
		f = f.Seenf("%s belongs to root, as after a program was run with sudo -E", place.Nearest)
		f = f.Fix("Take the folder back.", checks.TakeBack(place.Nearest))
	}
	return []checks.Finding{f}
}

// cacheFolder follows PoCL's own order.
func cacheFolder(m *checks.Machine) string {
	switch {
	case m.IsSet(cacheVariable):
		return m.Getenv(cacheVariable)
	case m.Getenv("XDG_CACHE_HOME") != "":
		return m.Getenv("XDG_CACHE_HOME") + "/pocl/kcache"
	case m.IsSet("HOME"):
		return m.Getenv("HOME") + "/.cache/pocl/kcache"
	}
	return "/tmp/pocl/kcache"
}

// usableTemporaryFolder is one in which code can be kept and run, or "" if none is known.
func usableTemporaryFolder(m *checks.Machine) (folder string) {
	usable := func(folder string) bool { return m.WorkFolder(folder) == host.WorkFolder{Nearest: folder} }
	m.Known(func() { folder, _ = checks.First([]string{"/tmp", "/var/tmp", "/dev/shm"}, usable) })
	return folder
}

// inHome is false for a service whose home is /, so that no system folder is given away.
func inHome(m *checks.Machine, path string) bool {
	home := m.Getenv("HOME")
	return home != "" && home != "/" && strings.HasPrefix(path, home+"/")
}
