package probe

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
	"cldoctor/probe/process"
	"cldoctor/probe/worker"
)

// Machine answers questions about one machine and keeps each answer among its
// Facts. A Machine made by Replay has only those facts to answer from.
type Machine struct {
	*Facts
	// Unanswered counts the questions that the facts had no answer to.
	Unanswered int
	// Asked counts the answers that were added to the facts.
	Asked int

	live *live
}

// live is what it takes to find out something new.
type live struct {
	ctx context.Context // a Machine lives for one command
	Plan
	linker    *library.Linker
	kernelLog func() []string
}

// Plan says what to look at and what to try.
type Plan struct {
	// Root is a tree to look at in place of this machine. Nothing in it is run.
	Root host.Root
	// Library replaces the libOpenCL that the search would find.
	Library string
	// Variables are patterns for the names of those to record.
	Variables []string
	// LoaderFolders is where vendors' toolkits keep loaders of their own. Without any, only the search path is looked at.
	LoaderFolders []string
	Hardware      func(host.Hardware) bool
	// Selects and Wants choose the devices to exercise and the probes to run.
	Selects func(Device) bool
	Wants   func(probe string) bool
	Runner  *worker.Runner
}

// Replay makes a Machine of saved facts.
func Replay(facts *Facts) *Machine { return &Machine{Facts: facts} }

// Look reads the machine's files. It loads no driver.
func Look(ctx context.Context, plan Plan) (*Machine, error) {
	arch, err := archOf(plan.Root)
	if err != nil {
		return nil, err
	}
	m := &Machine{Facts: &Facts{Host: plan.Root.Describe(plan.Variables), Drivers: []*Driver{}, Platforms: []*worker.Platform{}}}
	if m.Host.Limits.Processes > 0 {
		process.ReserveThreads()
	}
	m.live = &live{ctx, plan, library.NewLinker(plan.Root, arch, m.Host.Env), sync.OnceValue(host.KernelLog)}
	if m.Host.Arch = arch.String(); m.Running() {
		m.Hardware = plan.Root.Hardware(plan.Hardware)
	}
	m.findLoaders()
	return m, nil
}

// Running reports whether the machine is a running one, and not a tree.
func (f *Facts) Running() bool { return f.Host.Sysroot == "" }

// Forbid makes vetoes bind every worker from now on.
func (m *Machine) Forbid(vetoes []worker.Veto) {
	m.Vetoes, m.live.Runner.Vetoes = vetoes, vetoes
}

func archOf(root host.Root) (library.Arch, error) {
	programs := []string{"/bin/sh", "/usr/bin/env", "/bin/busybox", "/sbin/init"}
	if root == "" {
		self, _ := os.Executable()
		programs = []string{self, os.Args[0], "/bin/sh"}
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
	// In conda and on NixOS each program carries the path of its loader.
	var carried []string
	if prefix := m.Host.Env["CONDA_PREFIX"]; strings.HasPrefix(prefix, "/") {
		carried = l.Root.Glob(prefix + "/lib/" + LoaderNames[0])
	}
	if slices.Contains(m.Host.OSLike, "nixos") && len(carried) == 0 {
		carried = l.Root.Glob("/nix/store/*-ocl-icd-*/lib/" + LoaderNames[0])
	}
	onPath = append(onPath, carried[:min(1, len(carried))]...)
	if len(onPath) == 0 && m.Running() { // the dynamic linker has the last word
		if path := l.Runner.Locate(l.ctx, LoaderNames[0]); path != "" {
			onPath = []string{path}
		}
	}

	if len(onPath) == 0 {
		m.Loader = icd.Default().Read(l.Root, l.linker, m.Host.Env)
	}
	seen := map[string]bool{}
	var offPath []string
	if l.LoaderFolders != nil {
		offPath = l.linker.Find(LoaderNames, l.LoaderFolders)
	}
	for i, path := range append(onPath, offPath...) {
		if seen[l.Root.Real(path)] {
			continue
		}
		loader := icd.Identify(l.Root, path).Read(l.Root, l.linker, m.Host.Env)
		seen[loader.Real], loader.OnPath = true, i < len(onPath)
		if i == 0 && loader.OnPath {
			m.Loader = loader
		} else {
			m.OtherLoaders = append(m.OtherLoaders, loader)
		}
	}

	if m.Loader.Family == icd.Direct {
		m.Drivers = append(m.Drivers, &Driver{Name: m.Loader.Path, Path: m.Loader.Path, Direct: true})
	}
	for _, entry := range m.Loader.Drivers() {
		m.Drivers = append(m.Drivers, &Driver{Name: strings.ToValidUTF8(string(entry.Name), "\uFFFD"), Source: entry.Source, Path: entry.Library})
	}
}
