package watch_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
	"cldoctor/probe/watch"
)

const (
	roleVariable, folderVariable = "WATCH_TEST_ROLE", "WATCH_TEST_FOLDER"

	request = 0xc0086400
)

// Only the first thread and those that start later are watched. A worker has no others.
func init() { runtime.LockOSThread() }

// TestMain is also the process that is watched, and the program that this starts.
func TestMain(m *testing.M) {
	folder := os.Getenv(folderVariable)
	switch os.Getenv(roleVariable) {
	case "driver":
		_, _ = io.ReadAll(os.Stdin) // until it is watched
		behaveAsDriver(folder)
	case "compiler":
		_, _ = os.ReadFile(folder + "/header.h")
	default:
		os.Exit(m.Run())
	}
}

// behaveAsDriver makes calls that are meant to fail.
func behaveAsDriver(folder string) {
	_, _ = os.ReadFile(folder + "/first/data.bin")
	_, _ = os.ReadFile(folder + "/data.bin")
	_, _ = os.Stat(folder + "/cached")
	_ = os.WriteFile(folder+"/cached", nil, 0o600)
	_ = os.Mkdir(folder+"/data.bin/cache", 0o700)

	compiler := exec.Command(folder + "/compiler")
	compiler.Env = append(os.Environ(), roleVariable+"=compiler")
	_ = compiler.Run()

	_ = os.Chdir(folder)
	_ = unix.Exec("linker", nil, nil)
	zero, _ := unix.Open("/dev/zero", unix.O_RDONLY, 0)
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(zero), request, 0)
	socket, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	_ = unix.Connect(socket, &unix.SockaddrUnix{Name: folder + "/daemon"})
	_ = unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: 1 << 20, Max: 1 << 20})
	_, _ = unix.Mmap(-1, 0, 1<<30, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	unix.Exit(0)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWatch(t *testing.T) {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	self, err := os.ReadFile(os.Args[0])
	must(t, err)
	must(t, os.WriteFile(folder+"/compiler", self, 0o700))
	must(t, os.WriteFile(folder+"/data.bin", []byte("data"), 0o600))

	driver := exec.Command(os.Args[0])
	driver.Env = append(os.Environ(), roleVariable+"=driver", folderVariable+"="+folder)
	start, err := driver.StdinPipe()
	must(t, err)
	output, err := driver.StdoutPipe()
	must(t, err)
	must(t, driver.Start())
	watcher, err := watch.Attach(driver.Process.Pid)
	must(t, start.Close())
	if err != nil {
		t.Skip(err)
	}
	_, _ = io.ReadAll(output) // until it has ended
	used, refusals := watcher.Seen()

	used = slices.DeleteFunc(used, func(path string) bool { return filepath.Dir(path) != folder })
	if want := []string{folder + "/data.bin", folder + "/compiler"}; !slices.Equal(used, want) {
		t.Errorf("it used %q, want %q", used, want)
	}
	for i, r := range refusals {
		refusals[i].Later = min(r.Later, 1)
	}
	for _, want := range []facts.Refusal{
		{Act: facts.Read, Path: folder + "/first/data.bin", Error: "ENOENT", Later: 1, Settled: true},
		{Act: facts.Write, Path: folder + "/data.bin/cache", Error: "ENOTDIR", Later: 1},
		{Act: facts.Read, Path: folder + "/header.h", Error: "ENOENT", Program: folder + "/compiler"},
		{Act: facts.Start, Path: folder + "/linker", Error: "ENOENT"},
		{Act: facts.Control, Path: "/dev/zero", Error: "ENOTTY", Number: request},
		{Act: facts.Connect, Path: folder + "/daemon", Error: "ENOENT"},
		{Act: facts.Map, Error: "ENOMEM", Number: 1 << 30},
	} {
		if !slices.Contains(refusals, want) {
			t.Errorf("%+v is not among\n%s", want, lines(refusals))
		}
	}
	if slices.ContainsFunc(refusals, func(r facts.Refusal) bool { return r.Path == folder+"/cached" }) {
		t.Errorf("a miss in a cache counts as a refusal:\n%s", lines(refusals))
	}
}

func lines(refusals []facts.Refusal) (text string) {
	for _, r := range refusals {
		text += fmt.Sprintf("%+v\n", r)
	}
	return text
}
