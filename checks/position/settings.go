package position

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

var obstacle = Rules.Add(checks.Rule{
	ID: "position.setting", Severity: checks.Warning,
	Summary: "a setting of the unit keeps a device from working",
	Why: "Drivers compile code and run it, start helpers and keep caches, and a hardened service may do little of " +
		"that. cldoctor finds the setting by checking again with and without each.",
	Advice: "Lift the setting in a drop-in. That leaves the service less confined.",
})

// obstacles is the finding for the settings that trials have convicted.
func obstacles(m *checks.Machine, devices string) checks.Finding {
	p := m.Position
	guilty := checks.Filter(p.Settings, func(setting string) bool {
		key, _, _ := strings.Cut(setting, "=")
		return slices.Contains(p.Obstacles, key)
	})
	f := obstacle.Found("%s= keeps %s from using %s", strings.Join(p.Obstacles, "= and "), p.Unit, devices).Seen(guilty...)
	f = f.Seen("with the unit's other settings alone, kernels run there")
	return f.FixBy(checks.DropIn{Unit: p.Unit, Settings: checks.Map(p.Obstacles, lifted)})
}

// lifted is the setting that gives a key its default again.
func lifted(key string) string {
	special := map[string]string{
		"DevicePolicy": "auto", "ProtectProc": "default", "ProcSubset": "all", "CapabilityBoundingSet": "~",
	}
	switch {
	case special[key] != "":
		return key + "=" + special[key]
	case host.Matches(key, "Limit*", "*Max"):
		return key + "=infinity"
	case host.Matches(key, "RestrictAddressFamilies", "RestrictFileSystems", "RestrictNetworkInterfaces"):
		return key + "="
	case host.Matches(key, "Private*", "Protect*", "Restrict*", "NoNewPrivileges", "MemoryDeny*", "LockPersonality"):
		return key + "=no"
	}
	return key + "="
}
