package checks

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks/shell"
	"cldoctor/probe"
	"cldoctor/probe/facts"
)

// Remedy is what to do. Its commands, its trial and its redacted form all come from one list of actions.
type Remedy struct {
	Text     string   `json:"text"`
	Commands []string `json:"commands,omitempty"`
	// Masked means that something private was taken out of the commands, which must be put back before they run.
	Masked bool  `json:"masked,omitempty"`
	Proof  Proof `json:"proof,omitempty"`
	// Reached is how far the driver got in the trial.
	Reached Reach `json:"reached,omitempty"`

	// Script is Commands with their values apart. A report that was read from a file has none.
	Script  []shell.Command `json:"-"`
	actions []Action
}

// Action is one step of a remedy.
type Action interface {
	// commands are what a person types for it.
	commands(*Machine) []shell.Command
}

// triable is an Action whose effect a worker can have for itself, with nothing changed on the machine.
type triable interface {
	apply(*Machine, *facts.Change)
}

// Remedy is the rule's own, which holds on any machine.
func (r *Rule) Remedy() Remedy {
	anywhere := &Machine{Machine: probe.Replay(&facts.Facts{})}
	return anywhere.spell(Remedy{Text: r.Advice, actions: r.Actions})
}

// Spelled is the finding with its commands written for no machine in particular.
func (f Finding) Spelled() Finding {
	f.Remedy = (&Rule{Advice: f.Remedy.Text, Actions: f.Remedy.actions}).Remedy()
	return f
}

// Dangles reports whether the remedy leaves a person with nothing to do: it has no text, or announces
// commands and has none.
func (r Remedy) Dangles() bool {
	text := strings.TrimSpace(r.Text)
	return text == "" || (len(r.Commands) == 0 && (strings.HasSuffix(text, ":") || slices.ContainsFunc(r.actions, isStep)))
}

// isStep is false for an Install of nothing, as of a driver that no distribution packages.
func isStep(action Action) bool {
	install, is := action.(Install)
	return !is || slices.ContainsFunc(install, func(p Packages) bool { return len(p) > 0 })
}

// spell writes a remedy's commands. Where a saved report lacks a fact for that, the usual case serves.
func (m *Machine) spell(r Remedy) Remedy {
	r.Script, r.Commands = nil, nil
	m.Known(func() {
		for _, action := range r.actions {
			commands := action.commands(m)
			if m.overridden(action) {
				commands = commentedOut("in the command or script that sets it", commands)
			}
			r.Script = append(r.Script, commands...)
		}
	})
	for i, command := range r.Script {
		if m.typedByRoot() {
			r.Script[i] = command.WithoutSudo()
		}
		r.Commands = append(r.Commands, r.Script[i].String())
	}
	return r
}

// Manual is a command that cldoctor can neither try nor adapt. See shell.Line for its format.
func Manual(format string, values ...string) Action { return manual{shell.Line(format, values...)} }

// Reboot restarts the machine.
var Reboot = Manual("sudo reboot")

type manual []shell.Command

func (a manual) commands(m *Machine) []shell.Command { return m.whenBooted(a...) }

// whenBooted keeps commands that are meant for a tree's own machine from being pasted into this one.
func (m *Machine) whenBooted(commands ...shell.Command) []shell.Command {
	if m.Running() {
		return commands
	}
	return commentedOut("on the tree's own machine", commands)
}

func commentedOut(where string, commands []shell.Command) []shell.Command {
	return Map(commands, func(c shell.Command) shell.Command { return shell.Line("# "+where+": "+c.Format, c.Values...) })
}

// overridden reports whether an action changes a variable that the person's command
// sets for itself, so that typing it into their shell would do nothing.
func (m *Machine) overridden(action Action) bool {
	step, can := action.(triable)
	if !can || m.Run == nil || len(m.Run.Overrides) == 0 {
		return false
	}
	var change facts.Change
	step.apply(m, &change)
	return slices.ContainsFunc(m.Run.Overrides, func(name string) bool {
		_, set := change.Set[name]
		return set || slices.Contains(change.Unset, name) || slices.Contains(change.Scratch, name)
	})
}

// entryAt is how a command here names an entry of a folder, without following it if it is a link.
func (m *Machine) entryAt(path string) string {
	if m.Running() {
		return path
	}
	return filepath.Join(m.fileAt(filepath.Dir(path)), filepath.Base(path))
}

// fileAt is how a command here names what a path leads to. A tree's absolute links would lead out of it.
func (m *Machine) fileAt(path string) string {
	switch {
	case m.Running():
		return path
	case path == filepath.Dir(path):
		return m.Host.Sysroot
	case m.Exists(path):
		return m.Host.Sysroot + m.Stat(path).Real
	}
	return m.entryAt(path)
}

// freeName is stem and suffix, with a number between them if that is what it takes to name no existing file.
func (m *Machine) freeName(stem, suffix string) string {
	path := stem + suffix
	for n := 2; m.Exists(path); n++ {
		path = stem + "-" + strconv.Itoa(n) + suffix
	}
	return path
}
