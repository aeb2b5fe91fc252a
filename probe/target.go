// Package probe gathers the facts about a machine, and carries out trials. It judges nothing.
package probe

import (
	"context"
	"io"
	"time"

	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Target is the only way to a machine. Nothing that gathers or judges facts looks
// at cldoctor's own process, so a tree or a test's fake serves as well as this shell.
type Target interface {
	Files() host.Root
	// Describe says which system it is, and for which user. It leaves Env to the caller.
	Describe() host.System
	// Environment is all the variables of a program that is started there.
	Environment() map[string]string
}

// Running is a Target on which processes can be started.
type Running interface {
	Target
	// With is the same target with another environment.
	With(environment map[string]string) Running

	// OpenNode opens a device node and closes it again.
	OpenNode(path string) host.Node
	WorkFolder(folder string) host.WorkFolder
	KernelLog() []string
	Installation(ctx context.Context, packages []string) host.Installation
	// AskTool is what a vendor's query tool prints, or "".
	AskTool(ctx context.Context, command []string) string
	// Trusted reports whether only root or the user can have put a file there.
	Trusted(path string) bool
	// FreeMemory is the bytes that new processes can have, or 0 if unknown.
	FreeMemory() uint64

	// Workers starts the processes that load drivers. They obey the settings as those change.
	Workers(*Settings) Workers
	// Command finds the file that a command's first word runs. privileged means that it ignores LD_PRELOAD.
	Command(word string) (path string, privileged bool)
	// Simulator is Oclgrind's runtime library, or "".
	Simulator() string
	// Run runs a person's program, and records its OpenCL calls.
	Run(ProgramRun) (*facts.Run, error)
	// Enter starts a second cldoctor in an application's position. Closing the connection says why that failed, if it did.
	Enter(context.Context, facts.Place) (*facts.Position, io.ReadWriteCloser, error)
}

// Tree is a root file system that is not running.
type Tree host.Root

// Files gives its folder.
func (t Tree) Files() host.Root { return host.Root(t) }

// Describe reads its release.
func (t Tree) Describe() host.System {
	system := t.Files().Release()
	system.Sysroot = string(t)
	return system
}

// Environment is empty.
func (Tree) Environment() map[string]string { return nil }

// Workers run driver code in processes of their own, under deadlines.
type Workers interface {
	// List loads a library, and asks about its platforms and devices.
	List(context.Context, Load, cl.Depth) (facts.Listing, []*facts.Platform)
	// Locate is the file that the dynamic linker takes for a library's name, or "".
	Locate(ctx context.Context, name string) string
	// Exercise runs the wanted probes of the battery.
	Exercise(ctx context.Context, s Subject, wanted func(probe string) bool) ([]facts.Outcome, *battery.WorkGroup)
	// Repeat runs a step once. Unless it is watched, only the result and the output are filled in.
	Repeat(ctx context.Context, step Step, watched bool) facts.Watch
	// TryProgram builds or loads a person's program, and creates its kernels.
	TryProgram(context.Context, Subject, facts.Program) *facts.ProgramResult
	// Err is the first time that no worker could be started. What was returned says nothing about drivers then.
	Err() error
}

// Settings bind every worker of a command.
type Settings struct {
	Vetoes []facts.Veto
	// Timeout bounds each call; 0 means a default that suits the call.
	Timeout time.Duration
	// Compilers are those that are known to need more time or smaller kernels.
	Compilers []Compiler
	// CacheVariables are those that move a driver's cache.
	CacheVariables []string
	// Progress is called before each step.
	Progress func(subject, step string)
}

// Compiler is what is known of the compiler of the platforms whose name contains Platform.
type Compiler struct {
	Platform string
	// Slow means that a build can take minutes.
	Slow bool
	// MostPieces is how many of the battery's pieces it takes in one kernel, or 0 for any number.
	MostPieces int
}

// Load is a library and the environment to load it in.
type Load struct {
	Library string
	Role    cl.Role
	// Lazy tries lazy binding if immediate binding fails.
	Lazy  bool
	Set   map[string]string
	Unset []string
	// Scratch names variables to point at a private folder that is removed afterwards.
	Scratch []string
	// Links are symbolic links to put into that folder, by name.
	Links map[string]string
	// Drivers, unless nil, are registered in a private vendors folder, and no others are.
	Drivers []string
	// Observed, if set, has the worker watched, and takes what is seen.
	Observed *facts.Watch
	// PlaceCrash has the worker record where it crashes. It is for a repeat, since it takes signal handlers.
	PlaceCrash bool
}

// Subject is a device and the way to it.
type Subject struct {
	Load
	Position         Position
	Platform, Device cl.Properties
}

// Step is one probe on a subject. With no Probe, it is listing the devices of the subject's library.
type Step struct {
	Subject
	Probe string
}

// Position finds a device again in a new worker.
type Position struct {
	Platform, Device int
}

// ProgramRun says how to run a person's program.
type ProgramRun struct {
	Command []string
	// Timeout bounds each OpenCL call; 0 is no bound.
	Timeout time.Duration
	// Simulator, if set, takes the place of the real drivers.
	Simulator string
	// Variables are patterns for the names of those to record.
	Variables []string
	// Files are patterns for the names of the programs and libraries to notice in its processes, and
	// Options for the arguments to record of those. One with a blank is for two arguments.
	Files, Options []string
	// Forbidden, if set, gives parts of the names of the platforms on which a
	// process with these variables must launch nothing.
	Forbidden func(env map[string]string) []string
}
