package position

import (
	"regexp"

	"cldoctor/checks"
	"cldoctor/checks/apps"
)

var snapDenies = Rules.Add(checks.Rule{
	ID: "snap.no-gpu", Severity: checks.Warning, Certainty: checks.Guessed,
	Summary: "a snap is not connected to the GPU",
	Why:     "A strictly confined snap reaches the GPU's nodes only through the interface opengl.",
	Advice:  "Connect the interface.",
})

var snapCheck = &checks.Check{
	Name: "snaps", Needs: checks.NeedsDrivers, Run: inShell(snaps), Rules: []*checks.Rule{snapDenies},
}

var (
	unconfined = regexp.MustCompile(`^confinement:\s*(classic|devmode)`)
	plugsGPU   = regexp.MustCompile(`\bopengl\b`)
	// snapd heads the udev rules of each connected interface with its name.
	connected = regexp.MustCompile(`^# opengl$`)
)

func snaps(m *checks.Machine) (found []checks.Finding) {
	if len(working(m)) == 0 || !m.Exists("/snap") {
		return nil
	}
	for _, app := range apps.All {
		for _, name := range app.Snaps {
			metadata, rules := "/snap/"+name+"/current/meta/snap.yaml", "/etc/udev/rules.d/70-snap."+name+".rules"
			if !m.Exists(metadata) || len(m.Lines(metadata, unconfined)) > 0 || len(m.Lines(rules, connected)) > 0 {
				continue
			}
			f := snapDenies.Found("the snap %s is not connected to the GPU", name).Guess()
			f = f.Seenf("%s has no rules for opengl", rules)
			f = f.FixBy(checks.Manual("sudo snap connect %s", name+":opengl"))
			if len(m.Lines(metadata, plugsGPU)) == 0 {
				f = f.Seen("it does not ask for that interface").Fix("Use the distribution's own build of the application.")
			}
			found = append(found, f)
		}
	}
	return found
}
