package cmd_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// bootScript makes a machine the root of its namespaces, with a real /proc, as sandboxes and services need.
const bootScript = `cd "$1"
mount --make-rprivate /
mount -t proc proc proc
mkdir -p sys/fs/cgroup run/old
mount -t cgroup2 cgroup2 sys/fs/cgroup
for node in full random; do : >dev/$node; mount --bind /dev/$node dev/$node; done
pivot_root . run/old
umount -l /run/old /run/proc
`

// systemdScript starts a systemd that has only the script's units and D-Bus, and cannot change the kernel.
const systemdScript = `mount --bind -o ro /proc/sys /proc/sys
for folder in /lib/systemd/system /lib/systemd/system-generators; do mount -t tmpfs -o mode=755 tmpfs $folder; done
cd /lib/systemd/system
printf '[Unit]\nDescription=None\n' | tee sysinit.target basic.target >/dev/null
printf '[Unit]\nRequires=dbus.service\n' >test.target
printf '[Socket]\nListenStream=/run/dbus/system_bus_socket\n' >dbus.socket
printf '[Unit]\nRequires=dbus.socket\n[Service]\nExecStart=dbus-daemon --system --nofork --address=systemd:\n' >dbus.service
container=test exec setpriv --bounding-set -sys_boot,-sys_module,-sys_time /lib/systemd/systemd --unit=test.target
`

// boot [systemd]: later commands run in the machine's own namespaces, and may leave processes there.
func (s script) boot(args []string) {
	start, ready := ": >/run/booted; exec sleep infinity", "/run/booted"
	if slices.Contains(args, "systemd") {
		start, ready = systemdScript, "/run/dbus/system_bus_socket"
		for _, wanted := range glob(s.path("/etc/systemd/system/*.wants"), s.path("/etc/systemd/system/dbus*")) {
			s.Check(os.RemoveAll(wanted))
		}
	}
	cgroup := s.newCgroup()
	defer cgroup.Close()
	boot := exec.Command("unshare", "--mount", "--pid", "--net", "--ipc", "--uts", "--cgroup", "--kill-child",
		"sh", "-ec", bootScript+start, "sh", s.root)
	boot.Env, boot.Stderr = []string{"PATH=" + s.env["PATH"]}, os.Stderr
	boot.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd()), Setsid: true}
	s.Check(boot.Start())
	s.Defer(func() {
		_ = boot.Process.Kill()
		_ = boot.Wait()
	})
	s.await("the boot", func() bool { return glob(s.path(ready)) != nil })
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", boot.Process.Pid))
	s.Check(err)
	s.init = strings.TrimSpace(string(children))
	if ready != "/run/booted" {
		s.asRoot("systemctl start dbus; rm /run/systemd/container")
	}
}

// newCgroup makes one below the test's own, and removes it afterwards.
func (s script) newCgroup() *os.File {
	own, err := os.ReadFile("/proc/self/cgroup")
	s.Check(err)
	_, path, _ := strings.Cut("\n"+string(own), "\n0::")
	roots := glob("/sys/fs/cgroup/cgroup.controllers", "/sys/fs/cgroup/unified/cgroup.controllers")
	if roots == nil {
		s.Fatalf("boot needs cgroup2")
	}
	folder, err := os.MkdirTemp(filepath.Join(filepath.Dir(roots[0]), strings.TrimSpace(path)), "cldoctor-test-")
	s.Check(err)
	s.Check(os.Chmod(folder, 0o755))
	s.Defer(func() {
		s.await("the shutdown", func() bool { return exec.Command("find", folder, "-type", "d", "-delete").Run() == nil })
	})
	file, err := os.Open(folder)
	s.Check(err)
	return file
}

func (s script) await(what string, happened func() bool) {
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("%s did not happen", what)
		}
	}
}

// start COMMAND: runs `COMMAND sleep N` in the background of a booted machine, and sets $PID to that of sleep.
func (s script) start(args []string) {
	sleep := fmt.Sprint("sleep ", time.Now().UnixNano())
	s.succeed(s.execute("bash", "-c", args[0]+" "+sleep+" </dev/null >/dev/null 2>&1 &"))
	s.await("the start", func() bool {
		s.Setenv("PID", strings.TrimSpace(s.asRoot("pgrep -xf '(/usr/bin/)?"+sleep+"' || true")))
		return s.Getenv("PID") != ""
	})
}

// entering is the words that run a command on a booted machine.
func (m *machine) entering(user *syscall.Credential) []string {
	words := []string{"nsenter", "--all", "--target", m.init, "env", "--chdir=/work"}
	if user == nil {
		return words
	}
	var groups []string
	for _, group := range user.Groups {
		groups = append(groups, strconv.Itoa(int(group)))
	}
	return append(words, "setpriv", fmt.Sprint("--reuid=", user.Uid), fmt.Sprint("--regid=", user.Gid),
		"--groups="+strings.Join(groups, ","))
}
