package cmd_test

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// machine is a copy-on-write view of the real one, without its OpenCL drivers,
// and with /sys, /proc, /dev and /boot for the script to fill.
type machine struct {
	root string
	env  map[string]string
	user *syscall.Credential
	// ulimit holds that command's options for the user, if any.
	ulimit string
	// init is the ID of its first process, once it is booted.
	init string
	// compared is set once two runs on it have been found equal.
	compared bool
}

// realDrivers are taken off every machine, and put back by `install`.
var realDrivers = map[string][]string{
	"pocl": {
		"/usr/lib/*/libpocl.so*", "/etc/OpenCL/vendors/pocl.icd",
		"/var/lib/dpkg/info/pocl-opencl-icd*", "/var/lib/dpkg/info/libpocl2:*",
	},
	"mesa": {
		"/usr/lib/*/libRusticlOpenCL.so*", "/usr/lib/*/libMesaOpenCL.so*",
		"/etc/OpenCL/vendors/mesa.icd", "/etc/OpenCL/vendors/rusticl.icd", "/var/lib/dpkg/info/mesa-opencl-icd*",
	},
	"intel": {
		"/usr/lib/*/intel-opencl/libigdrcl.so", "/etc/OpenCL/vendors/intel.icd", "/var/lib/dpkg/info/intel-opencl-icd*",
	},
	"xrt": {"/usr/lib/*/libxilinxopencl.so*"},
	"other": {
		"/usr/lib/*/libnvidia-opencl.so*", "/usr/lib/*/libamdocl64.so*", "/etc/OpenCL/vendors/*",
		"/.dockerenv", "/etc/modprobe.d/*", "/etc/ld.so.conf.d/*cuda*",
	},
	"apt": {"/var/lib/apt/lists/*", "/etc/apt/sources.list*"}, // for the script to give an index of its own
}

func glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	return paths
}

func newMachine(env *testscript.Env, cache string) error {
	layers := filepath.Join(env.WorkDir, ".layers")
	m := &machine{
		root: filepath.Join(layers, "root"),
		env:  map[string]string{"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "USER": "root"},
	}
	var failures []error
	do := func(err error) { failures = append(failures, err) }
	mount := func(source, target, kind string, flags uintptr, options string) {
		do(os.MkdirAll(target, 0o755))
		do(syscall.Mount(source, target, kind, flags, options))
	}
	mount("tmpfs", layers, "tmpfs", 0, "")
	env.Defer(func() {
		m.killAll()
		_ = syscall.Unmount(layers, syscall.MNT_DETACH)
	})
	do(os.Mkdir(layers+"/upper", 0o755))
	do(os.Mkdir(layers+"/work", 0o755))
	mount("overlay", m.root, "overlay", 0, "lowerdir=/,upperdir="+layers+"/upper,workdir="+layers+"/work")
	if err := errors.Join(failures...); err != nil {
		return err // nothing below may touch the real machine
	}
	for _, folder := range []string{"/sys", "/proc", "/dev", "/boot", "/opt", "/home", "/root", "/run", "/usr/local"} {
		mount("tmpfs", m.path(folder), "tmpfs", 0, "mode=755")
	}
	for _, folder := range []string{"/var/log", "/work", "/tmp", "/var/tmp", "/dev/shm"} {
		mount("tmpfs", m.path(folder), "tmpfs", 0, "mode=1777")
	}
	mount("/proc", m.path("/run/proc"), "", syscall.MS_BIND|syscall.MS_REC, "")
	mount(cache, m.path("/root/.cache"), "", syscall.MS_BIND, "")
	mount(fixtures, m.path("/usr/local/bin"), "", syscall.MS_BIND, "")
	mount("devpts", m.path("/dev/pts"), "devpts", 0, "newinstance,ptmxmode=666")
	for _, name := range []string{"self", "cpuinfo", "meminfo", "mounts"} {
		do(os.Symlink("/run/proc/"+name, m.path("/proc/"+name)))
	}
	do(os.Symlink("/proc/self/fd", m.path("/dev/fd")))
	do(os.Symlink("pts/ptmx", m.path("/dev/ptmx")))
	for _, name := range []string{"/dev/null", "/dev/zero", "/dev/urandom", "/dev/tty"} {
		do(os.WriteFile(m.path(name), nil, 0o666))
		do(syscall.Mount(name, m.path(name), "", syscall.MS_BIND, ""))
	}
	mount("/sys/devices/system/cpu", m.path("/sys/devices/system/cpu"), "", syscall.MS_BIND, "")

	for _, pocl := range glob("/usr/lib/*/libpocl.so.2") {
		// The stand-in computes with it. Without the extension's name, no search takes it for a driver.
		data, err := os.ReadFile(pocl)
		data = bytes.ReplaceAll(data, []byte("cl_khr_icd"), []byte("cl_khr_off"))
		do(errors.Join(err, os.WriteFile(m.path(filepath.Dir(pocl), "backend.so"), data, 0o755)))
	}
	driverPatterns := slices.Concat(slices.Collect(maps.Values(realDrivers))...)
	for _, path := range glob(driverPatterns...) {
		do(os.RemoveAll(m.path(path)))
	}
	do(m.write("/etc/os-release", "PRETTY_NAME=\"Debian GNU/Linux 12\"\nID=debian\nVERSION_ID=\"12\"\n"))
	do(m.write("/proc/sys/kernel/osrelease", "6.1.0\n"))
	do(m.adopt(env.WorkDir))
	env.Values["machine"] = m
	env.Setenv("ROOT", m.root)
	return errors.Join(failures...)
}

// adopt moves a script's files in: those below root/ to their paths, the others to the working folder.
func (m *machine) adopt(folder string) error {
	return fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			if strings.HasPrefix(name, ".") && name != "." {
				return fs.SkipDir
			}
			return err
		}
		if path, absolute := strings.CutPrefix(name, "root/"); absolute {
			return copyFile(filepath.Join(folder, name), m.path(path))
		}
		return copyFile(filepath.Join(folder, name), m.path("/work", name))
	})
}

func (m *machine) path(elements ...string) string {
	return filepath.Join(append([]string{m.root}, elements...)...)
}

// write replaces a link, which could lead out of the machine.
func (m *machine) write(path, text string) error { return replace(m.path(path), []byte(text)) }

func replace(path string, data []byte) error {
	_ = os.Remove(path)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o755))
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	return errors.Join(err, replace(to, data))
}

type result struct {
	stdout, stderr string
	status         int
}

// run runs a program on the machine; user nil is root.
func (m *machine) run(user *syscall.Credential, words ...string) (result, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command("/usr/bin/env", words...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = "/work", &stdout, &stderr, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: m.root, Credential: user, Setsid: true}
	if m.init != "" {
		cmd.Args, cmd.Dir = slices.Concat(cmd.Args[:1], m.entering(user), words), "/"
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}
	for name, value := range m.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return result{}, err
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, nil
}

func (m *machine) processes() (pids []int) {
	for _, link := range glob("/proc/[0-9]*/root") {
		if target, _ := os.Readlink(link); target == m.root {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (m *machine) killAll() {
	for _, pid := range m.processes() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
