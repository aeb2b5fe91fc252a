package position

/*
#cgo CFLAGS: -Wall
#include "enter.h"
*/
import "C"

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
)

// besideProcess goes to where a running process stands. That process is only read about.
func besideProcess(ctx context.Context, number string) (*route, error) {
	pid, err := strconv.Atoi(number)
	if err != nil || pid <= 0 {
		return nil, fmt.Errorf("%q is no process ID; pgrep NAME finds one", number)
	}
	p, err := openProcess(pid)
	if err != nil {
		return nil, fmt.Errorf("there is no process %d", pid)
	}
	defer p.Close()
	r, err := p.route(ctx)
	switch {
	case errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0:
		return nil, ErrNeedsRoot
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH):
		return nil, fmt.Errorf("process %d has ended, or is part of the kernel", pid)
	}
	return r, err
}

func (p running) route(ctx context.Context) (*route, error) {
	status := p.status()
	environment, err := p.read("environ")
	if err != nil {
		return nil, err
	}
	// Its variables were chosen by somebody with fewer rights than it has.
	if p.gainedRights() || !slices.Equal(status["Uid"], p.status()["Uid"]) {
		return nil, errors.New("it gained rights when it started, as sudo does; name the application's own process")
	}
	rights, groups, err := rightsIn(status)
	if err != nil {
		return nil, err
	}
	cgroups, err := p.cgroups()
	if err != nil {
		return nil, err
	}
	files, err := p.places()
	if err != nil {
		return nil, err
	}
	r := &route{command: exec.Command(visitorFile), env: strings.Split(environment, "\x00")}
	r.command.Env, r.command.ExtraFiles = []string{C.ENTER_VARIABLE + "=" + Command}, files
	r.position = p.describe(ctx, status, r.env)

	rights.namespaces = C.uint32_t(len(files) - (C.FIRST_NAMESPACE_FD - C.ROOT_FD))
	if r.position.OwnMounts {
		rights.changes_root = 1
	}
	order := slices.Clone(unsafe.Slice((*byte)(unsafe.Pointer(&rights)), C.sizeof_struct_rights))
	order, _ = binary.Append(order, binary.NativeEndian, groups) // cannot fail for numbers

	limits, _ := p.read("limits")
	r.started = func(helper int, socket io.Writer) error {
		if err := join(cgroups, helper); err != nil && os.Geteuid() == 0 {
			return err
		} else if err != nil {
			r.position.LeftOut = append(r.position.LeftOut, "its cgroup, which can deny devices and which only root can join")
		}
		if copyLimits(limits, helper) != nil {
			r.position.LeftOut = append(r.position.LeftOut, "some of its resource limits")
		}
		_, err := socket.Write(order)
		return err
	}
	return r, nil
}

// rightsIn reads a process's rights from its status. Only root can take on other IDs than its own.
func rightsIn(status fields) (rights C.struct_rights, groups []uint32, err error) {
	const effective = 1
	if len(status["Uid"]) <= effective || len(status["Gid"]) <= effective {
		return rights, nil, unix.ESRCH
	}
	own := fieldsOfSelf()
	for _, key := range []string{"Uid", "Gid", "Groups"} {
		if os.Geteuid() != 0 && !slices.Equal(status[key], own[key]) {
			return rights, nil, ErrNeedsRoot
		}
	}
	mask := func(key string) C.uint64_t {
		bits, _ := strconv.ParseUint(status.text(key), 16, 64) // an old kernel lacks some, which are then empty
		return C.uint64_t(bits)
	}
	groups = ids(status["Groups"])
	return C.struct_rights{
		inheritable: mask("CapInh"), permitted: mask("CapPrm"), bounding: mask("CapBnd"), ambient: mask("CapAmb"),
		uid: C.uint32_t(id(status["Uid"][effective])), gid: C.uint32_t(id(status["Gid"][effective])),
		groups: C.uint32_t(len(groups)), no_new_privileges: C.uint32_t(id(status.text("NoNewPrivs"))),
	}, groups, nil
}

var limitLine = regexp.MustCompile(`(?m)^Max [a-z ]+? +(\d+|unlimited) +(\d+|unlimited)`)

// copyLimits gives a process the limits of a table in /proc, which has them in the order of their numbers.
func copyLimits(table string, pid int) (err error) {
	value := func(text string) uint64 {
		if number, err := strconv.ParseUint(text, 10, 64); err == nil {
			return number
		}
		return unix.RLIM_INFINITY
	}
	for resource, match := range limitLine.FindAllStringSubmatch(table, -1) {
		err = cmp.Or(err, unix.Prlimit(pid, resource, &unix.Rlimit{Cur: value(match[1]), Max: value(match[2])}, nil))
	}
	return err
}

var (
	serviceCgroup = regexp.MustCompile(`(?m):/system\.slice/(?:[^/\n]+\.slice/)*([^/\n]+\.service)$`)
	snapCgroup    = regexp.MustCompile(`/snap\.([a-z0-9-]+)\.`)
)

// describe says what has set a process's position up, and what of it a visitor goes without.
func (p running) describe(ctx context.Context, status fields, env []string) facts.Position {
	position := facts.Position{
		PID: p.pid, Program: status.text("Name"), NoNewPrivileges: status.text("NoNewPrivs") == "1",
		OwnMounts: p.differs("ns/mnt") || p.differs("root"),
	}
	cgroup, _ := p.read("cgroup")
	// A cron job is in cron's cgroup too, but does not have the variables of that service.
	ofService := slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "INVOCATION_ID=") })
	if match := snapCgroup.FindStringSubmatch(cgroup); match != nil {
		position.Snap = match[1]
	} else if match := serviceCgroup.FindStringSubmatch(cgroup); match != nil && ofService && !p.differs("ns/pid") {
		if u, err := loadUnit(ctx, match[1]); err == nil {
			position.Unit, position.Settings = match[1], u.confinement()
		}
	}

	if filters := "Seccomp_filters"; status.text("Seccomp") == "2" && status.text(filters) != fieldsOfSelf().text(filters) {
		position.LeftOut = append(position.LeftOut, "its filter of system calls")
	}
	label, _ := p.read("attr/current")
	if own, _ := os.ReadFile("/proc/self/attr/current"); label != string(own) {
		position.LeftOut = append(position.LeftOut, "its security label, "+strings.Trim(label, "\x00\n"))
	}
	return position
}
