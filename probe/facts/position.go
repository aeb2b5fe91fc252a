package facts

import (
	"fmt"

	"cldoctor/probe/host"
)

// PlaceKind is the way in which a person names a position.
type PlaceKind string

// The kinds. Each but the last is also a flag of check.
const (
	AsUser    PlaceKind = "user"
	AsProcess PlaceKind = "pid"
	AsUnit    PlaceKind = "unit"
	AsFlatpak PlaceKind = "flatpak"
	// AsLaunched is where the launcher of a program under run puts it.
	AsLaunched PlaceKind = "launcher"
)

// Place names a position to go to.
type Place struct {
	Kind PlaceKind
	Name string
	// Without are the keys of a unit's settings to leave out, for a trial.
	Without []string
	// Run, if set, is a program that ran there, and that the diagnosis is about.
	Run *Run
}

// Position is where the facts were gathered, if that is not the shell that cldoctor was started from.
type Position struct {
	Kind PlaceKind `json:"kind"`
	// PID and Program are those of the process whose position it is.
	PID     int    `json:"pid,omitempty"`
	Program string `json:"program,omitempty"`
	// Unit, Flatpak and Snap say what sets the position up, where that is known.
	Unit    string `json:"unit,omitempty"`
	Flatpak string `json:"flatpak,omitempty"`
	Snap    string `json:"snap,omitempty"`
	// OwnMounts means that a process sees other mounts than the shell.
	OwnMounts bool `json:"own_mounts,omitempty"`
	// NoNewPrivileges means that a setuid helper gains nothing there.
	NoNewPrivileges bool `json:"no_new_privileges,omitempty"`
	// Settings are those that confine a unit, as KEY=VALUE.
	Settings []string `json:"settings,omitempty"`
	// Obstacles are the keys of those with which a device is lost, and without which it works.
	Obstacles []string `json:"obstacles,omitempty"`
	// LeftOut is what the check could not take on.
	LeftOut []string `json:"left_out,omitempty"`
	// Shell is how things stand outside.
	Shell Shell `json:"shell"`
}

// Shell is as much of the shell's facts as it takes to tell a position from it.
type Shell struct {
	Host host.System `json:"host"`
	// Variables are patterns for the names that were looked for in its environment.
	Variables []string `json:"variables,omitempty"`
	// Tested is false if something hung in the position, and was then left alone. The rest is empty then.
	Tested bool `json:"tested,omitempty"`
	// Gains are the devices that run kernels in the shell, and do not in the position.
	Gains []Gain `json:"gains,omitempty"`
	// Nodes are those that the hardware needs.
	Nodes map[string]host.Node `json:"nodes,omitempty"`
	// Created are those of them that did not exist before the shell's drivers were loaded.
	Created []string `json:"created,omitempty"`
	// Extensions are those that a Flatpak needs for the hardware, by its address.
	Extensions map[string]string `json:"extensions,omitempty"`
}

// Gain is a device that only the shell can use.
type Gain struct {
	Key  string `json:"key"`
	Name string `json:"name"`
	// Address is that of its hardware, if that is known.
	Address string `json:"address,omitempty"`
	// Library is its driver's file, and Source what registers that.
	Library string `json:"library,omitempty"`
	Source  string `json:"source,omitempty"`
}

// Sandbox is what to call a position's container if it does not say so itself, or "" if it has none.
func (p *Position) Sandbox() string {
	switch {
	case p.Snap != "":
		return "snap"
	case p.OwnMounts && p.Unit == "":
		return "sandbox"
	}
	return ""
}

// Whom names the position that the facts hold for, or is "" for the shell.
func (f *Facts) Whom() string {
	switch p := f.Position; {
	case p == nil:
		return ""
	case p.Kind == AsProcess:
		return fmt.Sprintf("process %d (%s)", p.PID, p.Program)
	case p.Kind == AsLaunched && p.OwnMounts:
		return "programs under " + p.Program
	case p.Kind == AsUnit:
		return p.Unit
	case p.Kind == AsFlatpak:
		return "the Flatpak " + p.Flatpak
	}
	return "user " + f.Host.User
}
