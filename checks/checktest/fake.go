// Package checktest tests checks on a fake target, with no root and no OpenCL.
//
// A Fake is a Debian 12 with ocl-icd and no driver, on which a Case builds a
// machine. Its files are real ones in a temporary folder, so the models of the
// linker and the loader read them; its drivers are Go values. See Run.
package checktest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Fake is a probe.Running. Its exported fields are for a Case to set.
type Fake struct {
	Env map[string]string
	// System has the user, the kernel, the container and the limits. The release and board come from the files.
	System host.System
	// Log is the kernel's. A driver can add to it.
	Log []string
	// Nodes are how device nodes open, and WorkFolders how folders serve, if not well.
	Nodes       map[string]host.Node
	WorkFolders map[string]host.WorkFolder
	// Tools has what the commands that start with each key print.
	Tools map[string]string
	// Program is what running a person's program comes to.
	Program facts.Run

	// There builds an application's position on a new fake, and says what it is.
	There func(there *Fake, place facts.Place) facts.Position
	// LaunchesThere is Launches for all of those.
	LaunchesThere map[string]int

	// Loads counts the workers that loaded each driver's file, and Launches those that ran kernels on it.
	Loads, Launches map[string]int

	t       testing.TB
	root    string
	drivers map[string]Driver
	vendors []*checks.Vendor
}

// Loader is the path of the fake's libOpenCL.
const Loader = "/usr/lib/libOpenCL.so.1"

// New makes a Fake.
func New(t testing.TB) *Fake {
	root, err := filepath.EvalSymlinks(t.TempDir())
	f := &Fake{
		Env:    map[string]string{"HOME": "/home/alice", "PATH": "/usr/bin"},
		System: host.System{Kernel: "6.1.0", Machine: "x86_64", User: "alice"},
		Nodes:  map[string]host.Node{}, WorkFolders: map[string]host.WorkFolder{},
		Loads: map[string]int{}, Launches: map[string]int{}, LaunchesThere: map[string]int{},
		t: t, root: root, drivers: map[string]Driver{},
	}
	f.must(err)
	f.Write("/etc/os-release", "ID=debian\nVERSION_ID=12\n")
	f.Folder("/etc/OpenCL/vendors")
	f.Library("/bin/sh", Library{})
	f.Library(Loader, Library{Strings: []string{"/etc/OpenCL/vendors", "OPENCL_VENDOR_PATH"}})
	f.Link("/usr/lib/libOpenCL.so", "libOpenCL.so.1")
	return f
}

func (f *Fake) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// Folder makes a folder.
func (f *Fake) Folder(path string) { f.must(os.MkdirAll(f.root+path, 0o755)) }

// Remove removes files, links or folders.
func (f *Fake) Remove(paths ...string) {
	for _, path := range paths {
		f.must(os.RemoveAll(f.root + path))
		delete(f.Nodes, path)
	}
}

// Write makes a file.
func (f *Fake) Write(path, text string) {
	f.Folder(filepath.Dir(path))
	f.must(errors.Join(os.RemoveAll(f.root+path), os.WriteFile(f.root+path, []byte(text), 0o644)))
}

// Link makes a symbolic link.
func (f *Fake) Link(path, to string) {
	f.Folder(filepath.Dir(path))
	f.must(errors.Join(os.RemoveAll(f.root+path), os.Symlink(to, f.root+path)))
}

// Register writes NAME.icd.
func (f *Fake) Register(name, library string) {
	f.Write("/etc/OpenCL/vendors/"+name+".icd", library+"\n")
}

// Board writes the root of a device tree.
func (f *Fake) Board(model string, compatible ...string) {
	f.Write("/proc/device-tree/model", model+"\x00")
	f.Write("/proc/device-tree/compatible", strings.Join(compatible, "\x00")+"\x00")
}

// Platform adds a device of the device tree. kernelDriver may be "".
func (f *Fake) Platform(address, kernelDriver string, compatible ...string) {
	f.Write("/sys/bus/platform/devices/"+address+"/of_node/compatible", strings.Join(compatible, "\x00")+"\x00")
	f.bind("platform", address, kernelDriver)
}

// PCI adds a display controller with an ID such as "10de:2503", and its render node if one is named.
func (f *Fake) PCI(address, id, kernelDriver string, renderNode ...string) {
	folder := "/sys/bus/pci/devices/" + address
	vendor, device, _ := strings.Cut(id, ":")
	const vgaClass = "030000"
	for name, value := range map[string]string{"vendor": vendor, "device": device, "class": vgaClass} {
		f.Write(folder+"/"+name, "0x"+value+"\n")
	}
	f.bind("pci", address, kernelDriver)
	for _, name := range renderNode {
		f.Folder(folder + "/drm/" + name)
		f.Node("/dev/dri/"+name, Open)
	}
}

func (f *Fake) bind(bus, address, kernelDriver string) {
	link := fmt.Sprintf("/sys/bus/%s/devices/%s/driver", bus, address)
	if old := f.Files().Link(link); old != "" {
		f.Remove(link, fmt.Sprintf("/sys/bus/%s/drivers/%s/%s", bus, filepath.Base(old), address))
	}
	if kernelDriver != "" {
		f.Folder(fmt.Sprintf("/sys/bus/%s/drivers/%s/%s", bus, kernelDriver, address))
		f.Link(link, "../../drivers/"+kernelDriver)
	}
}

// The usual states of a node.
var (
	Open     = host.Node{Mode: "0666", Group: "root", GroupMayUse: true, AllMayUse: true}
	ForGroup = host.Node{Error: host.Denied, Mode: "0660", Group: "video", GID: 44, GroupMayUse: true}
	ForRoot  = host.Node{Error: host.Denied, Mode: "0600", Group: "root"}
)

// Node adds a device node.
func (f *Fake) Node(path string, state host.Node) {
	f.Write(path, "")
	f.Nodes[path] = state
}

// Files is the folder that stands for /.
func (f *Fake) Files() host.Root { return host.Root(f.root) }

// Describe completes System from the files.
func (f *Fake) Describe() host.System {
	system, release := f.System, f.Files().Release()
	system.OS, system.OSLike = release.OS, release.OSLike
	system.OSVersion, system.OSCodename = release.OSVersion, release.OSCodename
	system.Board = f.Files().Line("/proc/device-tree/model")
	return system
}

// Environment is Env.
func (f *Fake) Environment() map[string]string { return f.Env }

// With shares all but Env.
func (f *Fake) With(env map[string]string) probe.Running {
	other := *f
	other.Env = maps.Clone(env)
	return &other
}

// OpenNode looks in Nodes.
func (f *Fake) OpenNode(path string) host.Node {
	if node, exists := f.Nodes[path]; exists {
		return node
	}
	return host.Node{Error: host.NotFound}
}

// WorkFolder looks in WorkFolders.
func (f *Fake) WorkFolder(folder string) host.WorkFolder {
	if place, listed := f.WorkFolders[folder]; listed {
		return place
	}
	return host.WorkFolder{Nearest: folder}
}

// KernelLog is Log.
func (f *Fake) KernelLog() []string { return f.Log }

// Installation is that of a machine with no package index.
func (f *Fake) Installation(context.Context, []string) host.Installation { return host.Installation{} }

// Trusted is true of every file.
func (f *Fake) Trusted(string) bool { return true }

// FreeMemory is unknown, so that workers take turns.
func (f *Fake) FreeMemory() uint64 { return 0 }

// Command takes a word for a path.
func (f *Fake) Command(word string) (path string, privileged bool) { return word, false }

// Simulator is Oclgrind's library, if a Case has put that there.
func (f *Fake) Simulator() string {
	if path := "/usr/lib/oclgrind/liboclgrind-rt.so"; f.Files().Stat(path).Exists() {
		return path
	}
	return ""
}

// Run gives Program, whose processes had the fake's variables unless they have their own.
func (f *Fake) Run(job probe.ProgramRun) (*facts.Run, error) {
	run := f.Program
	run.Program = job.Command[0]
	for i, failure := range run.Failures {
		if failure.Environment == nil {
			run.Failures[i].Environment = f.Env
		}
	}
	return &run, nil
}
