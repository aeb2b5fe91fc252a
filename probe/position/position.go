// Package position starts a second cldoctor, the visitor, where an application stands: as a user, beside
// a process, under a unit's settings or in a Flatpak. Drivers are loaded only there, with the rights of that place.
//
// The visitor's file may have no path there, so it goes along as a descriptor. Only the three standard ones
// pass through systemd-run and flatpak: input is a socket to this cldoctor, and output is the file.
package position

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
	"cldoctor/probe/process"
)

// Command is the argument that makes cldoctor a visitor.
const Command = "visit"

const visitorFile = "/proc/self/fd/1"

// ErrNeedsRoot means that this user may not enter a position.
var ErrNeedsRoot = errors.New("only root can go there")

// route is the way into a position.
type route struct {
	position facts.Position
	command  *exec.Cmd
	// env, if set, becomes the visitor's once it runs, so that nothing in it acts on a process with our rights.
	env []string
	// started, if set, is called before the visitor is spoken to.
	started func(pid int, socket io.Writer) error
}

// Enter starts a visitor, and returns the connection to it. Closing that says why the visitor failed, if it did.
func Enter(ctx context.Context, place facts.Place) (*facts.Position, io.ReadWriteCloser, error) {
	var r *route
	var err error
	switch place.Kind {
	case facts.AsUser:
		r, err = asUser(place.Name)
	case facts.AsProcess:
		r, err = besideProcess(ctx, place.Name)
	case facts.AsUnit:
		r, err = underUnit(ctx, place.Name, place.Without)
	case facts.AsFlatpak:
		r, err = inFlatpak(place.Name)
	case facts.AsLaunched:
		r, err = throughLauncher(place.Run.Elsewhere)
	default:
		err = fmt.Errorf("%q is no kind of position", place.Kind)
	}
	if err != nil {
		return nil, nil, err
	}
	r.position.Kind = place.Kind
	v, err := r.follow(ctx)
	if err != nil {
		return nil, nil, err
	}
	return &r.position, v, nil
}

// visit is the connection to a running visitor.
type visit struct {
	*os.File
	command *exec.Cmd
	printed lastWords
}

func (r *route) follow(ctx context.Context) (*visit, error) {
	defer closeAll(r.command.ExtraFiles)
	self, err := copyOfSelf()
	if err != nil {
		return nil, err
	}
	defer self.Close()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(ends[0], true) // for deadlines; it cannot fail on an open descriptor
	v := &visit{File: os.NewFile(uintptr(ends[0]), "visitor"), command: r.command}
	theirs := os.NewFile(uintptr(ends[1]), "socket")

	command := r.command
	command.Stdin, command.Stdout, command.Stderr = theirs, self, &v.printed
	command.Dir, command.WaitDelay = cmp.Or(command.Dir, "/"), time.Second
	command.SysProcAttr = cmp.Or(command.SysProcAttr, &syscall.SysProcAttr{})
	command.SysProcAttr.Setsid = true // or another user could type into our terminal
	command.ExtraFiles = closingOthers(command.ExtraFiles)
	err = command.Start()
	theirs.Close()
	if err != nil {
		return nil, errors.Join(err, v.File.Close())
	}
	context.AfterFunc(ctx, func() { _ = v.SetDeadline(time.Now()) })

	if r.started != nil {
		err = r.started(command.Process.Pid, v)
	}
	if err != nil {
		_ = v.Close() // it only says that no order came
		return nil, err
	}
	env := strings.Join(r.env, "\x00")
	_, _ = v.Write(append(binary.NativeEndian.AppendUint32(nil, uint32(len(env))), env...)) // reading fails too then
	return v, nil
}

// Close lets the visitor clean up and exit.
func (v *visit) Close() error {
	const grace = 10 * time.Second
	v.File.Close()
	impatience := time.AfterFunc(grace, func() { _ = unix.Kill(-v.command.Process.Pid, unix.SIGKILL) })
	defer impatience.Stop()
	if err := v.command.Wait(); err != nil {
		words := strings.TrimPrefix(string(bytes.TrimSpace(v.printed)), "cldoctor: ")
		return errors.New(cmp.Or(words, "it ended with "+err.Error()))
	}
	return nil
}

// lastWords keeps the end of what is written to it.
type lastWords []byte

func (w *lastWords) Write(data []byte) (int, error) {
	const most = 1000
	*w = append(*w, data...)
	*w = (*w)[max(0, len(*w)-most):]
	return len(data), nil
}

// copyOfSelf is a sealed copy of cldoctor's file: every user can run it, and not even a container's root can change it.
func copyOfSelf() (*os.File, error) {
	self, err := os.Open(process.Self())
	if err != nil {
		return nil, err
	}
	const flags = unix.MFD_CLOEXEC | unix.MFD_ALLOW_SEALING
	fd, err := unix.MemfdCreate("cldoctor", flags|unix.MFD_EXEC)
	if err != nil { // before Linux 6.3
		fd, err = unix.MemfdCreate("cldoctor", flags)
	}
	if err != nil { // before Linux 3.17
		return self, nil //nolint:nilerr // the file itself serves
	}
	defer self.Close()
	sealed := os.NewFile(uintptr(fd), "cldoctor")
	defer sealed.Close()
	if _, err := io.Copy(sealed, self); err != nil {
		return nil, err
	}
	const seals = unix.F_SEAL_SEAL | unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_WRITE
	if _, err := unix.FcntlInt(sealed.Fd(), unix.F_ADD_SEALS, seals); err != nil {
		return nil, err
	}
	return os.Open(fmt.Sprint("/proc/self/fd/", fd)) // a file that is open for writing may not run
}

// closingOthers pads a command's extra files with nil, which closes the descriptors that cldoctor has inherited.
func closingOthers(files []*os.File) []*os.File {
	const standard = 3
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		for err == nil && flags&unix.FD_CLOEXEC == 0 && standard+len(files) <= fd {
			files = append(files, nil)
		}
	}
	return files
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// Arrive is a visitor's first step. It takes on the position's variables, and returns the connection.
func Arrive() (io.ReadWriter, error) {
	var size uint32
	if _, err := unix.Getsockname(unix.Stdin); err != nil || binary.Read(os.Stdin, binary.NativeEndian, &size) != nil {
		return nil, errors.New("this command is for cldoctor's own use; see check --user, --pid, --unit and --flatpak")
	}
	env := make([]byte, size)
	if _, err := io.ReadFull(os.Stdin, env); err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(string(env), "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		if _, set := os.LookupEnv(name); !set { // getenv takes the first
			_ = os.Setenv(name, value) // a process can have overwritten its variables with anything
		}
	}
	return os.Stdin, nil
}
