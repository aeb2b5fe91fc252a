package trace

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/worker"
	"cldoctor/probe/xclbin"
)

// state mirrors struct state in shim/shim.h, up to its subjects.
type state struct {
	Forked, Contexts, Launches, Finished, Failures, Threads, Refusals          uint32
	Progress, Transfers, Exited, ExitStatus, Subjects, TypesSought, TypesFound uint32

	Library          [1024]byte
	Platform, Device [256]byte
	Recent           [16][64]byte
	Thread           [256]struct {
		Calls    uint32
		Function [60]byte
		Load     uint32
	}
}

func text(field []byte) string { return strings.ToValidUTF8(unix.ByteSliceToString(field), "\uFFFD") }

// record is the folder that the preloaded library writes to.
type record string

func (r record) files(suffix string) []string {
	entries, _ := os.ReadDir(string(r)) // an unreadable record is an empty one
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) && entry.Type().IsRegular() {
			paths = append(paths, filepath.Join(string(r), entry.Name()))
		}
	}
	return paths
}

// publish puts a file into the record whole, for processes of any user to read.
func (r record) publish(name string, data []byte) error {
	file, err := os.CreateTemp(string(r), "*.new")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Chmod(0o644), file.Close(), os.Rename(file.Name(), filepath.Join(string(r), name)))
}

// newRecord makes the record's folder inside a scratch folder. Only root's program can go on as another
// user, who must then be able to write there. The name keeps out all others, who cannot list scratch.
func newRecord(scratch string) (record, error) {
	var secret [16]byte
	if os.Geteuid() != 0 {
		return record(scratch), nil
	}
	random, err := os.Open("/dev/urandom")
	if err == nil {
		defer random.Close()
		_, err = io.ReadFull(random, secret[:])
	}
	if err != nil {
		return record(scratch), nil //nolint:nilerr // only another user's calls go unseen
	}
	folder := filepath.Join(scratch, hex.EncodeToString(secret[:]))
	return record(folder), errors.Join(os.Mkdir(folder, 0o700), os.Chmod(folder, os.ModeSticky|0o733))
}

// open opens a file of a record, where another user can have put a link or a FIFO.
func open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
}

func read(path string) []byte {
	const most = 256 << 20
	file, err := open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, most)) // what cannot be read is not there
	return data
}

func readState(path string) (s state, ok bool) {
	file, err := open(path)
	if err != nil {
		return s, false
	}
	defer file.Close()
	// Not binary.Read, whose reflection would take time from the running program.
	_, err = io.ReadFull(file, unsafe.Slice((*byte)(unsafe.Pointer(&s)), unsafe.Sizeof(s)))
	return s, err == nil
}

// stillRunning reports whether the process that wrote a state file still holds its lock.
func stillRunning(path string) bool {
	file, err := open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}

// pidOf reads the process out of a record's file name, as its own PID namespace numbers it.
func pidOf(path string) int {
	digits, _, _ := strings.Cut(filepath.Base(path), "-")
	pid, _ := strconv.Atoi(digits)
	return pid
}

// sibling is another file of the process that wrote path.
func sibling(path, suffix string) string {
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	return filepath.Join(filepath.Dir(path), stem+".0."+suffix)
}

// environmentOf is the environment of the process that wrote path, less our library.
func environmentOf(path string) map[string]string {
	env := map[string]string{}
	all := readFields(sibling(path, "environment"))
	for name := range all {
		env[name] = all.text(name)
	}
	delete(env, "")
	shim := filepath.Join(filepath.Dir(path), shimName)
	env["LD_PRELOAD"] = strings.Trim(strings.Replace(env["LD_PRELOAD"], shim, "", 1), " :")
	if env["LD_PRELOAD"] == "" {
		delete(env, "LD_PRELOAD")
	}
	return env
}

// inProgress names a call that some thread is in, or "".
func (s *state) inProgress() string {
	for _, thread := range s.Thread {
		if function := text(thread.Function[:]); function != "" {
			return function
		}
	}
	return ""
}

// fault makes the failure of a process that died or hung.
func (s *state) fault(file string, fault facts.Fault) facts.Failure {
	recent := make([]string, len(s.Recent))
	for i := range recent {
		recent[i] = text(s.Recent[i][:])
	}
	history := &facts.History{Mistakes: mistakesBefore(file, math.MaxUint64)}
	for _, thread := range s.Thread {
		if thread.Load != 0 && thread.Function[0] != 0 && text(thread.Function[:]) == fault.Call.Function {
			history.Binary = loadedBinary(file, uint64(thread.Load))
		}
	}
	return facts.Failure{
		History:     history,
		Function:    fault.Call.Function,
		Fault:       &fault,
		Forked:      s.Forked != 0,
		Platform:    text(s.Platform[:]),
		Device:      text(s.Device[:]),
		InFlight:    inFlight(recent, s.Launches, s.Finished),
		Environment: environmentOf(file),
		Time:        math.MaxUint64, // sorts after every failed call
		Sequel:      &facts.Sequel{Process: pidOf(file)},
	}
}

// inFlight reads the ring of recent launches, oldest first.
func inFlight(recent []string, launches, finished uint32) []string {
	var names []string
	ringSize := uint32(len(recent))
	unfinished := max(launches-finished, 1) // if all have finished, the last one is named
	for back := min(unfinished, launches, ringSize); back > 0; back-- {
		name := recent[(launches-back)%ringSize]
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// fields is a failure's file: each key's values, in order.
type fields map[string][]string

func (f fields) text(key string) string {
	if len(f[key]) == 0 {
		return ""
	}
	return f[key][0]
}

func (f fields) number(key string) uint64 {
	n, _ := strconv.ParseUint(f.text(key), 10, 64)
	return n
}

func (f fields) numbers(key string) []uint64 {
	var all []uint64
	for _, value := range f[key] {
		n, _ := strconv.ParseUint(value, 10, 64)
		all = append(all, n)
	}
	return all
}

func readFields(path string) fields {
	data := bytes.TrimRight(read(path), "\x00")
	f := fields{}
	for field := range strings.SplitSeq(strings.ToValidUTF8(string(data), "\uFFFD"), "\x00") {
		key, value, _ := strings.Cut(field, "=")
		f[key] = append(f[key], value)
	}
	return f
}

// sequel is what a process did after a failure. status is the whole program's.
func (s *state) sequel(path string, f fields, status int) *facts.Sequel {
	if s.Exited != 0 {
		status = int(s.ExitStatus)
	}
	return &facts.Sequel{
		Process:     pidOf(path),
		Launches:    int(s.Launches - uint32(f.number("launches"))),
		Progress:    int(s.Progress - uint32(f.number("progress"))),
		Transfers:   int(s.Transfers - uint32(f.number("transfers"))),
		FoundDevice: uint64(s.TypesFound)&f.number("device_type") != 0,
		ExitStatus:  status,
	}
}

func readFailure(path string, exitStatus int) facts.Failure {
	f := readFields(path)
	status, _ := strconv.ParseInt(f.text("status"), 10, 32)
	failure := facts.Failure{
		Function:    f.text("function"),
		Status:      cl.Status(status),
		Event:       f.number("event") != 0,
		Forked:      f.number("forked") != 0,
		Platform:    f.text("platform"),
		Device:      f.text("device"),
		Kernel:      f.text("kernel"),
		Time:        f.number("time"),
		Environment: environmentOf(path),
		History:     f.history(path),
		InFlight:    inFlight(f["recent"], uint32(f.number("launches")), uint32(f.number("finished"))),
	}
	s, _ := readState(sibling(path, "state"))
	failure.Sequel = s.sequel(path, f, exitStatus)
	if failure.Device == "" && failure.Platform == "" {
		failure.Platform, failure.Device = text(s.Platform[:]), text(s.Device[:])
	}
	switch {
	case f["index"] != nil:
		failure.Argument = f.argument()
	case f["dimensions"] != nil:
		failure.Launch = f.launch()
	case f["allocation_limit"] != nil:
		failure.Buffer = &facts.RefusedBuffer{Size: f.number("size"), Limit: f.number("allocation_limit")}
	case slices.Contains([]string{"clBuildProgram", "clCompileProgram", "clLinkProgram"}, failure.Function):
		log, source := worker.Excerpt(buildlog.Tidy(f.text("log"))), f.text("source")
		failure.Build = &facts.FailedBuild{
			Options: f.text("options"), Log: log, Diagnostics: buildlog.Parse(log, source, f.text("folder")),
			Source: source, Folder: f.text("folder"),
		}
	case failure.Function == "clCreateProgramWithBinary":
		binaryPath := strings.TrimSuffix(path, "failure") + "binary"
		failure.Binary = &facts.RefusedBinary{Board: aocxBoard(binaryPath)}
		if file, err := xclbin.Open(binaryPath); err == nil {
			file.Path = "the program's xclbin"
			if loaded := failure.History.Binary; loaded != nil && loaded.File != "" {
				file.Path = loaded.File
			}
			failure.Binary.Xclbin = file
		} else if !os.IsNotExist(err) {
			failure.Binary.NotXclbin = strings.Replace(err.Error(), binaryPath, "the binary", 1)
		}
	}
	return failure
}

func (f fields) argument() *facts.RefusedArgument {
	a := &facts.RefusedArgument{
		Index: f.number("index"), Count: f.number("arguments"), Size: f.number("size"),
		Type: f.text("type"), Name: f.text("name"),
	}
	if a.Type == "" {
		a.Type, a.Name = declaration(f.text("source"), f.text("kernel"), a.Index, a.Count)
	}
	if a.Type != "" {
		a.Means = meaning(a.Type, f.text("source"), f.text("options"))
	}
	return a
}

func (f fields) launch() *facts.RefusedLaunch {
	return &facts.RefusedLaunch{
		Dimensions:       f.number("dimensions"),
		Global:           f.numbers("global"),
		Local:            f.numbers("local"),
		Required:         f.numbers("required"),
		Unset:            f.numbers("unset"),
		DeviceLimit:      f.number("device_limit"),
		KernelLimit:      f.number("kernel_limit"),
		DimensionLimits:  f.numbers("dimension_limit"),
		LocalMemory:      f.number("local_memory"),
		LocalMemoryLimit: f.number("local_memory_limit"),
	}
}
