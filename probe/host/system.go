package host

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// System is who and where we are.
type System struct {
	// Sysroot is set if this is a tree that is not running.
	Sysroot string `json:"sysroot,omitempty"`
	Board   string `json:"board,omitempty"`
	OS      string `json:"os,omitempty"`
	// OSLike is ID and then ID_LIKE from os-release.
	OSLike    []string `json:"os_like,omitempty"`
	OSVersion string   `json:"os_version,omitempty"`
	// OSCodename is that of the Debian or Ubuntu release that it is built on.
	OSCodename string `json:"os_codename,omitempty"`
	Kernel     string `json:"kernel,omitempty"`
	Machine    string `json:"machine,omitempty"`
	// Arch is that of the programs here, which can be 32-bit on a 64-bit Machine.
	Arch string `json:"architecture,omitempty"`
	// Container is the kind of container or sandbox, if in one.
	Container string `json:"container,omitempty"`
	// User is whom remedies are for: under sudo, the one who called it.
	User   string `json:"user,omitempty"`
	Root   bool   `json:"root"`
	Sudo   bool   `json:"sudo,omitempty"`
	Limits Limits `json:"limits,omitzero"`
	// Env holds the variables that bear on OpenCL, and no others.
	Env map[string]string `json:"env"`
}

// Release reads which distribution a root file system holds.
func (r Root) Release() System {
	release := parseRelease(cmp.Or(r.Line("/etc/os-release"), r.Line("/usr/lib/os-release")))
	return System{
		OS:         cmp.Or(release["PRETTY_NAME"], release["NAME"]),
		OSLike:     strings.Fields(strings.ToLower(release["ID"] + " " + release["ID_LIKE"])),
		OSVersion:  release["VERSION_ID"],
		OSCodename: cmp.Or(release["UBUNTU_CODENAME"], release["DEBIAN_CODENAME"], release["VERSION_CODENAME"]),
	}
}

// Describe reads the facts of this machine and user.
func Describe() System {
	var r Root
	s := r.Release()
	var uname unix.Utsname
	if unix.Uname(&uname) == nil {
		s.Kernel, s.Machine = unix.ByteSliceToString(uname.Release[:]), unix.ByteSliceToString(uname.Machine[:])
	}
	s.Kernel = cmp.Or(r.Line("/proc/sys/kernel/osrelease"), s.Kernel) // uname can be told to lie
	s.Board, s.Container = r.Line(r.DeviceTree()+"/model"), r.container()
	s.Root = os.Geteuid() == 0
	s.User, s.Sudo = userName(), s.Root && os.Getenv("SUDO_USER") != ""
	s.Limits = readLimits()
	return s
}

func parseRelease(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			values[key] = strings.Trim(value, `"'`)
		}
	}
	return values
}

func userName() string {
	if caller := os.Getenv("SUDO_USER"); caller != "" && os.Geteuid() == 0 {
		return caller
	}
	if current, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		return current.Username
	}
	return "" // a container's user often has no name
}

func (r Root) container() string {
	for _, mark := range []struct{ path, kind string }{
		{"/.flatpak-info", "flatpak"},
		{"/.singularity.d", "apptainer"},
		{"/run/.containerenv", "podman"},
		{"/.dockerenv", "docker"},
	} {
		if r.Stat(mark.path).Exists() {
			return mark.kind
		}
	}
	if os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		return "kubernetes"
	}
	if kind := cmp.Or(r.Line("/run/systemd/container"), os.Getenv("container")); kind != "wsl" {
		return kind
	}
	return ""
}
