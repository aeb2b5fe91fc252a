package position

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/apps"
	"cldoctor/probe/host"
)

// service is the unit of a known application, as its files have it.
type service struct {
	name    string
	enabled bool
	// looksOnce means that it looks for GPUs at its start, and never again.
	looksOnce bool
	// settings has, for each key, the values since the last empty one.
	settings map[string][]string
}

// unitFolders has the one that wins last.
var unitFolders = []string{"/lib/systemd/system", "/usr/lib/systemd/system", "/run/systemd/system", "/etc/systemd/system"}

// Other lines, such as Environment=, can hold what is private.
var accessSetting = regexp.MustCompile(
	`^\s*(User|Group|SupplementaryGroups|DynamicUser|PrivateDevices|DevicePolicy|DeviceAllow|NoNewPrivileges)\s*=` +
		`|^\s*BindPaths=.*/dev`)

func services(m *checks.Machine) (all []service) {
	for _, app := range apps.All {
		for _, name := range app.Units {
			s := service{name: name, looksOnce: app == apps.BOINC || app == apps.FoldingAtHome, settings: map[string][]string{}}
			files := unitFiles(m, name)
			// systemd makes a unit of an init script.
			script := "/etc/init.d/" + strings.TrimSuffix(name, ".service")
			if len(files) == 0 && len(m.Glob(script)) == 0 {
				continue
			}
			s.enabled = len(files) == 0 || m.Exists("/etc/systemd/system/multi-user.target.wants/"+name) ||
				m.Exists("/etc/systemd/system/graphical.target.wants/"+name)
			for _, file := range files {
				s.read(m.Lines(file, accessSetting))
			}
			all = append(all, s)
		}
	}
	return all
}

// unitFiles lists a unit's file and then its drop-ins, in the order in which they apply.
func unitFiles(m *checks.Machine, name string) (files []string) {
	for _, folder := range unitFolders {
		if found := m.Glob(folder + "/" + name); len(found) > 0 {
			files = found
		}
	}
	if len(files) == 0 {
		return nil
	}
	dropIns := map[string]string{}
	for _, folder := range unitFolders {
		for _, path := range m.Glob(folder + "/" + name + ".d/*.conf") {
			dropIns[filepath.Base(path)] = path
		}
	}
	for _, base := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[base])
	}
	return files
}

func (s service) read(lines []string) {
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		s.settings[key] = append(s.settings[key], value)
		if value == "" {
			delete(s.settings, key)
		}
	}
}

func (s service) last(key string) string {
	if values := s.settings[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (s service) isOn(key string) bool {
	return slices.Contains([]string{"1", "yes", "true", "on"}, strings.ToLower(s.last(key)))
}

// allows reports whether the device policy may let a node through. A class such as char-drm is taken to.
func (s service) allows(node string) bool {
	allowed := s.settings["DeviceAllow"]
	if len(allowed) == 0 {
		return s.last("DevicePolicy") != "closed" && s.last("DevicePolicy") != "strict"
	}
	return slices.ContainsFunc(allowed, func(entry string) bool {
		path, _, _ := strings.Cut(entry, " ")
		return path == node || host.Matches(path, "char-*", "/dev/char/*", "/dev/*/by-*/*")
	})
}

// lacksGroup reports whether the service's user is known to be outside a node's group.
func (s service) lacksGroup(m *checks.Machine, node host.Node) bool {
	user := s.last("User")
	given := strings.Fields(strings.Join(append(s.settings["SupplementaryGroups"], s.last("Group")), " "))
	switch {
	case node.AllMayUse || !node.GroupMayUse || node.Group == "" || node.GID == 0 || user == "root":
		return false
	case slices.Contains(given, node.Group) || slices.Contains(given, strconv.Itoa(int(node.GID))):
		return false
	case user == "" || len(m.GroupsOf(user)) == 0:
		return s.isOn("DynamicUser")
	}
	return !slices.Contains(m.GroupsOf(user), node.GID)
}

var unitDenies = Rules.Add(checks.Rule{
	ID: "service.no-gpu", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "the unit of an application keeps it from the GPU",
	Why: "A service has its own user and groups, and PrivateDevices=, DevicePolicy= and DeviceAllow= take nodes away. " +
		"This is read from its files; cldoctor check --unit tries it.",
	Advice: "Give the service the GPU in a drop-in.",
})

var unitCheck = &checks.Check{
	Name: "units", Needs: checks.NeedsDrivers, Run: inShell(units), Rules: []*checks.Rule{unitDenies},
}

// units reports the services that can use no GPU at all. One that is given some of several is meant to be so.
func units(m *checks.Machine) (found []checks.Finding) {
	if len(nodesInUse(m)) == 0 {
		return nil
	}
	for _, s := range checks.Filter(services(m), func(s service) bool { return s.enabled }) {
		f := unitDenies.Found("%s cannot use the GPU, by its unit", s.name)
		var settings []string
		for _, h := range working(m) {
			seen, needed := s.obstaclesTo(m, m.SupportFor(h).Nodes)
			if len(needed) == 0 {
				settings = nil
				break
			}
			f, settings = f.Seen(seen...), append(settings, needed...)
		}
		if settings != nil {
			f = f.Seenf("to try it: sudo cldoctor check --unit %s", s.name)
			found = append(found, f.FixBy(checks.DropIn{Unit: s.name, Settings: distinct(settings)}))
		}
	}
	return found
}

// obstaclesTo says what keeps a service from nodes, and which settings take that away.
func (s service) obstaclesTo(m *checks.Machine, nodes []string) (seen, settings []string) {
	for _, path := range nodes {
		if s.isOn("PrivateDevices") && s.last("BindPaths") == "" {
			seen, settings = append(seen, "PrivateDevices= hides "+path), append(settings, "PrivateDevices=no")
		}
		if !s.allows(path) {
			seen, settings = append(seen, "its device policy denies "+path), append(settings, "DeviceAllow="+path+" rw")
		}
		if node := m.Node(path); s.lacksGroup(m, node) {
			seen = append(seen, "its user is not in the group "+node.Group+" of "+path)
			settings = append(settings, "SupplementaryGroups="+node.Group)
		}
	}
	return seen, settings
}
