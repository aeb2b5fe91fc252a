package probe

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
)

// Machine answers questions about one machine and keeps each answer among its
// Facts. A Machine made by Replay has only those facts to answer from.
type Machine struct {
	*facts.Facts
	// Unknowns counts the questions that the facts had no answer to.
	Unknowns int
	// Observations counts the answers that were added to the facts.
	Observations int

	live *live
}

// live is the access to a target that new observations need. A replayed Machine has none.
type live struct {
	ctx context.Context // a Machine lives for one command
	Plan
	target Target
	root   host.Root
	linker *library.Linker

	// These are nil for a tree.
	running   Running
	workers   Workers
	kernelLog func() []string

	driversLoaded bool
	// presentBefore is the nodes and modules from before that, until Appeared has compared them.
	presentBefore []string
}

// Plan says what to look at and what to try.
type Plan struct {
	// Library replaces the libOpenCL that the search would find.
	Library string
	// Variables are patterns for the names of those to record in any case.
	Variables []string
	// LibraryFolders is where vendors install libraries. One that is not absolute lies below the system's own.
	LibraryFolders []string
	// LoaderFolders is where their toolkits keep loaders. Without any, only the search path is looked at.
	LoaderFolders []string
	// Hardware chooses the hardware to record.
	Hardware func(host.Hardware) bool
	// Selects and Wants choose the devices to exercise and the probes to run.
	Selects  func(facts.Device) bool
	Wants    func(probe string) bool
	Settings Settings
}

// Replay makes a Machine of saved facts.
func Replay(saved *facts.Facts) *Machine { return &Machine{Facts: saved} }

// Look reads a target's files. It loads no driver.
func Look(ctx context.Context, target Target, plan Plan) (*Machine, error) {
	l := &live{ctx: ctx, Plan: plan, target: target, root: target.Files()}
	arch, err := archOf(l.root)
	if err != nil {
		return nil, err
	}
	m := &Machine{
		Facts: &facts.Facts{Host: target.Describe(), Drivers: []*facts.Driver{}, Platforms: []*facts.Platform{}},
		live:  l,
	}
	m.Host.Arch = arch.String()
	m.Host.Env = map[string]string{}
	m.recordVariables(plan.Variables...)
	l.linker = library.NewLinker(l.root, arch, m.Host.Env)
	if running, ok := target.(Running); ok {
		l.running = running
		l.workers = running.Workers(&l.Settings)
		l.kernelLog = sync.OnceValue(running.KernelLog)
		m.Hardware = l.root.Hardware(plan.Hardware)
	}
	m.findLoaders()
	return m, nil
}

// Forbid makes vetoes bind every worker from now on.
func (m *Machine) Forbid(vetoes []facts.Veto) {
	m.Vetoes = vetoes
	m.live.Settings.Vetoes = vetoes
}

// BeforeLoading says that drivers are about to run, so that the kernel log is read again afterwards.
func (m *Machine) BeforeLoading() {
	if !m.live.driversLoaded {
		m.live.presentBefore = append([]string{}, nodesAndModules(m.live.root)...)
	}
	m.live.driversLoaded = true
	m.live.kernelLog = sync.OnceValue(m.live.running.KernelLog)
}

// Err is why the facts cannot be trusted: the command was interrupted, or no worker could be started.
func (m *Machine) Err() error {
	if err := context.Cause(m.live.ctx); err != nil || m.live.workers == nil {
		return err
	}
	return m.live.workers.Err()
}

// archOf takes a system's architecture from the first of its usual files that is readable ELF.
func archOf(root host.Root) (library.Arch, error) {
	programs := []string{"/bin/sh", "/usr/bin/env", "/bin/busybox", "/sbin/init"}
	if root == "" {
		self, _ := os.Executable()
		programs = []string{"/proc/self/exe", self, os.Args[0], "/bin/sh"}
	} else {
		for _, pattern := range []string{"/lib*/ld-*", "/usr/lib*/ld-*", "/usr/lib*/lib*.so*", "/usr/lib/*/lib*.so*"} {
			programs = append(programs, root.Glob(pattern)...)
		}
	}
	for _, program := range programs {
		if arch, defect := library.ArchOf(root, program); defect == "" && arch.Machine != elf.EM_NONE {
			return arch, nil
		}
	}
	return library.Arch{}, fmt.Errorf("%s holds no /bin/sh and no library, so it is no root file system", root)
}

// LoaderNames are the names that programs open, the usual one first.
var LoaderNames = []string{"libOpenCL.so.1", "libOpenCL.so"}

// findLoaders records the loader that programs get, the other loaders, and the registered drivers.
func (m *Machine) findLoaders() {
	l := m.live
	var onPath []string
	for _, name := range LoaderNames {
		// A damaged file ends the search, so it is the one that programs get.
		if path, defect := l.linker.Resolve(name, ""); defect == library.NotELF || defect == library.Truncated {
			onPath = append(onPath, path)
		}
		onPath = append(onPath, l.linker.Copies(name)...)
	}
	if l.Library != "" {
		onPath = slices.Insert(onPath, 0, l.Library)
	}
	// In conda and on NixOS each program has the path of its loader built in.
	var builtIn []string
	if prefix := m.Host.Env["CONDA_PREFIX"]; strings.HasPrefix(prefix, "/") {
		builtIn = l.root.Glob(prefix + "/lib/" + LoaderNames[0])
	}
	if slices.Contains(m.Host.OSLike, "nixos") && len(builtIn) == 0 {
		builtIn = l.root.Glob("/nix/store/*-ocl-icd-*/lib/" + LoaderNames[0])
	}
	if len(builtIn) > 0 {
		onPath = append(onPath, builtIn[0])
	}
	if len(onPath) == 0 && m.Running() { // the real dynamic linker may find what our search missed
		if path := l.workers.Locate(l.ctx, LoaderNames[0]); path != "" {
			onPath = []string{path}
		}
	}

	if len(onPath) == 0 {
		m.Loader = icd.Default().Read(l.root, l.linker, m.Host.Env)
	}
	seen := map[string]bool{}
	var offPath []string
	if l.LoaderFolders != nil {
		offPath = l.linker.Find(LoaderNames, l.LoaderFolders)
	}
	for i, path := range append(onPath, offPath...) {
		if seen[l.root.Real(path)] {
			continue
		}
		loader := icd.Identify(l.root, path).Read(l.root, l.linker, m.Host.Env)
		seen[loader.Real] = true
		loader.OnPath = i < len(onPath)
		if i == 0 && loader.OnPath {
			m.Loader = loader
		} else {
			m.OtherLoaders = append(m.OtherLoaders, loader)
		}
	}

	if m.Loader.Family == icd.Direct {
		m.Drivers = append(m.Drivers, &facts.Driver{Name: m.Loader.Path, Path: m.Loader.Path, Direct: true})
	}
	for _, entry := range m.Loader.Drivers() {
		name := strings.ToValidUTF8(string(entry.Name), "\uFFFD")
		m.Drivers = append(m.Drivers, &facts.Driver{Name: name, Source: entry.Source, Path: entry.Library})
	}
}
