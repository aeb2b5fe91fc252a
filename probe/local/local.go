// Package local is the target that cldoctor itself runs on: this machine, for this user.
package local

import (
	"context"
	"io"
	"os"
	"strings"

	"cldoctor/probe"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/position"
	"cldoctor/probe/process"
	"cldoctor/probe/trace"
	"cldoctor/probe/worker"
)

type target struct {
	env map[string]string
}

// Shell is this machine with the variables that cldoctor was started with.
func Shell() probe.Running {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if _, seen := env[name]; !seen { // getenv takes the first
			env[name] = value
		}
	}
	return target{env}
}

func (target) Files() host.Root                         { return "" }
func (t target) Environment() map[string]string         { return t.env }
func (target) With(env map[string]string) probe.Running { return target{env} }
func (target) OpenNode(path string) host.Node           { return host.OpenNode(path) }
func (target) WorkFolder(folder string) host.WorkFolder { return host.TryWorkFolder(folder) }
func (target) KernelLog() []string                      { return host.KernelLog() }
func (target) Trusted(path string) bool                 { return host.Trusted(path) }
func (target) FreeMemory() uint64                       { return host.FreeMemory() }
func (target) Simulator() string                        { return trace.FindSimulator() }

func (target) Describe() host.System {
	system := host.Describe()
	if system.Limits.Processes > 0 {
		process.ReserveThreads()
	}
	return system
}

func (target) Installation(ctx context.Context, packages []string) host.Installation {
	return host.AskApt(ctx, packages)
}

func (t target) AskTool(ctx context.Context, command []string) string {
	return host.AskTool(ctx, t.env, command)
}

func (t target) Workers(settings *probe.Settings) probe.Workers {
	return &worker.Runner{Settings: settings, Env: t.env}
}

func (target) Command(word string) (path string, privileged bool) {
	path = trace.Locate(word)
	return path, trace.Privileged(path)
}

func (t target) Run(job probe.ProgramRun) (*facts.Run, error) { return trace.Start(job, t.env) }

func (target) Enter(ctx context.Context, place facts.Place) (*facts.Position, io.ReadWriteCloser, error) {
	return position.Enter(ctx, place)
}
