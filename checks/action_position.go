package checks

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks/shell"
	"cldoctor/probe/facts"
)

// The commands of a remedy are typed into the shell, also where the fault lies in an application's position.

// DropIn adds settings to a service, and restarts it.
type DropIn struct {
	Unit     string
	Settings []string
}

func (a DropIn) commands(*Machine) []shell.Command {
	folder := "/etc/systemd/system/" + a.Unit + ".d"
	oneLine := strings.NewReplacer("\n", " ", "\r", " ")
	write := shell.Words("printf", append([]string{`%s\n`, "[Service]"}, Map(a.Settings, oneLine.Replace)...)...)
	return []shell.Command{
		shell.Line("sudo mkdir -p %s", folder),
		// The last file wins.
		shell.Line(write.Format+" | sudo tee -a %s", append(write.Values, folder+"/zz-opencl.conf")...),
		shell.Line("sudo systemctl daemon-reload && sudo systemctl try-restart %s", a.Unit),
	}
}

// Override changes the sandbox of a Flatpak, with options of flatpak override.
type Override struct {
	ID      string
	Options []string
}

func (a Override) commands(*Machine) []shell.Command {
	if a.ID == "" {
		return commentedOut("on the host, with the application's ID after it",
			[]shell.Command{shell.Words("flatpak override --user", a.Options...)})
	}
	return []shell.Command{shell.Words("flatpak override --user", append(slices.Clone(a.Options), a.ID)...)}
}

// OnHost is an action for the shell, wherever the fault lies.
type OnHost struct{ Action }

// Unit is the service whose position the facts hold for, or "".
func (m *Machine) Unit() string {
	if m.Position == nil {
		return ""
	}
	return m.Position.Unit
}

// InFlatpak reports whether the facts are from inside a Flatpak.
func (m *Machine) InFlatpak() bool { return m.Host.Container == "flatpak" }

var flatpakName = regexp.MustCompile(`^name=[\w.-]+$`)

// FlatpakID is the application whose sandbox the facts are from, if that is known.
func (m *Machine) FlatpakID() (id string) {
	if m.Position != nil && m.Position.Flatpak != "" {
		return m.Position.Flatpak
	}
	m.Known(func() {
		if lines := m.Lines("/.flatpak-info", flatpakName); len(lines) > 0 {
			id = strings.TrimPrefix(lines[0], "name=")
		}
	})
	return id
}

// typedByRoot reports whether the shell that commands are typed into needs no sudo.
func (m *Machine) typedByRoot() bool {
	typist := m.Host
	if m.Position != nil {
		typist = m.Position.Shell.Host
	}
	return typist.Root && !typist.Sudo
}

// placed is a finding's remedy in the terms of whatever sets up the position.
func (m *Machine) placed(f Finding) Remedy {
	remedy := f.Remedy
	if m.Position == nil {
		return remedy
	}
	belongsToHost := slices.Contains([]Layer{Hardware, KernelDriver, DeviceNode}, f.Layer)
	var actions []Action
	var change facts.Change
	var settings []string
	for _, action := range remedy.actions {
		switch action := action.(type) {
		case Set, Unset, Prepend, EmptyFolder:
			if m.Unit() == "" && !m.InFlatpak() {
				actions = append(actions, elsewhere{"where the application is started", action})
				continue
			}
			m.Known(func() { action.(triable).apply(m, &change) })
		case JoinGroups:
			if m.Unit() == "" {
				actions = append(actions, action)
				continue
			}
			settings = append(settings, "SupplementaryGroups="+strings.Join(action, " "))
		case DropIn:
			settings = append(settings, action.Settings...)
		case Override, OnHost:
			actions = append(actions, action)
		default:
			if m.Unit() == "" && m.Host.Container != m.Position.Shell.Host.Container && !belongsToHost {
				action = elsewhere{"inside its container or sandbox", action}
			}
			actions = append(actions, action)
		}
	}
	if options := flatpakOptions(change); m.InFlatpak() && options != nil {
		actions = append(actions, Override{m.FlatpakID(), options})
	} else if settings = append(settings, m.unitSettings(change)...); settings != nil {
		actions = append(actions, DropIn{m.Unit(), settings})
	}
	remedy.actions = actions
	return remedy
}

// unitSettings are those that give a service the variables of a change.
func (m *Machine) unitSettings(change facts.Change) (settings []string) {
	for _, name := range slices.Sorted(maps.Keys(change.Set)) {
		assignment := strconv.Quote(name + "=" + change.Set[name])
		settings = append(settings, "Environment="+strings.ReplaceAll(assignment, "%", "%%"))
	}
	for _, name := range change.Unset {
		settings = append(settings, "UnsetEnvironment="+name)
	}
	for _, name := range change.Scratch {
		settings = append(settings, "CacheDirectory=%N-opencl", "Environment="+name+"=%C/%N-opencl")
	}
	return settings
}

func flatpakOptions(change facts.Change) (options []string) {
	for _, name := range slices.Sorted(maps.Keys(change.Set)) {
		options = append(options, "--env="+name+"="+change.Set[name])
	}
	for _, name := range change.Unset {
		options = append(options, "--unset-env="+name)
	}
	for _, name := range change.Scratch {
		options = append(options, "--env="+name+"=/tmp") // each sandbox has its own
	}
	return options
}

// elsewhere is an action that would do nothing in the shell, or the wrong thing.
type elsewhere struct {
	where string
	Action
}

func (a elsewhere) commands(m *Machine) []shell.Command {
	return commentedOut(a.where, a.Action.commands(m))
}
