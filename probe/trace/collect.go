package trace

import (
	"cmp"
	"math"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/library"
	"cldoctor/probe/process"
)

var crashSignals = []string{"SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE", "SIGTRAP"}

// signalStatusBase plus a signal's number is the status that a shell reports for a child that it killed.
const signalStatusBase = 128

// collect reads the record of a program that has ended, and whose own process was pid. env is what it started with.
func collect(r *facts.Run, rec record, pid int, hang *facts.Failure, env map[string]string) {
	for _, file := range rec.files(".failure") {
		r.Failures = append(r.Failures, readFailure(file, r.ExitStatus))
	}
	collectStory(r, rec)
	collectApplications(r, rec)
	for _, file := range rec.files(".state") {
		s, _ := readState(file)
		r.Library = cmp.Or(r.Library, text(s.Library[:]))
		r.Refused += int(s.Refusals)
		r.Mistakes = append(r.Mistakes, mistakesBefore(file, math.MaxUint64)...)
		r.Contexts += int(s.Contexts)
		r.Launches += int(s.Launches)

		signal := syscall.Signal(max(r.ExitStatus-signalStatusBase, 0))
		fault := facts.Fault{Signal: unix.SignalName(signal)}
		fault.Call.Function = s.inProgress()
		crashed := slices.Contains(crashSignals, fault.Signal)
		inCall := fault.Call.Function != ""
		isMain := pidOf(file) == pid
		ownSignal, place := rec.crashOf(pidOf(file))
		if ownSignal == fault.Signal || !isMain {
			fault.Crash = place
		}
		singleThreaded := s.Threads == 1
		forkWithoutContext := s.Forked != 0 && s.Contexts == 0
		switch {
		case hang != nil || stillRunning(file): // it did not die by itself
		case crashed && (inCall || isMain || ownSignal == fault.Signal):
			r.Failures = append(r.Failures, s.fault(file, fault))
		case fault.Signal != "" || !inCall: // nothing ties its end to OpenCL
		case isMain && singleThreaded: // no other thread can have called exit
			fault.ExitStatus = r.ExitStatus
			r.Failures = append(r.Failures, s.fault(file, fault))
		case !isMain && (r.ExitStatus != 0 || singleThreaded || forkWithoutContext):
			fault.Vanished = true
			r.Failures = append(r.Failures, s.fault(file, fault))
		}
	}
	if hang != nil {
		r.Failures = append(r.Failures, *hang)
	} else if r.ExitStatus != 0 {
		r.Failures = append(r.Failures, rec.earlyCrashes(env)...)
	}
	slices.SortStableFunc(r.Failures, func(a, b facts.Failure) int { return cmp.Compare(a.Time, b.Time) })
	numberProcesses(r.Failures)
	collectPosition(r, rec)
}

// numberProcesses replaces process IDs with 1, 2 and so on, so that two runs give the same report.
func numberProcesses(failures []facts.Failure) {
	numbers := map[int]int{}
	for _, failure := range failures {
		if sequel := failure.Sequel; sequel != nil {
			numbers[sequel.Process] = cmp.Or(numbers[sequel.Process], len(numbers)+1)
			sequel.Process = numbers[sequel.Process]
		}
	}
}

// Locate is the file that a command's first word runs, or "".
func Locate(program string) string {
	path, _ := exec.LookPath(program) // which gives the path too for one that is found through "." in PATH
	return path
}

// Privileged reports whether the dynamic linker ignores LD_PRELOAD for a program's file.
func Privileged(path string) bool {
	info, err := os.Stat(path)
	setsID := err == nil && info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0
	_, err = unix.Getxattr(path, "security.capability", nil)
	hasCapabilities := err == nil
	return setsID || hasCapabilities
}

// whyUnreachable says why the recording library cannot be loaded into a program, or is "".
func whyUnreachable(program string) string {
	program = Locate(program)
	ours, _ := library.ArchOf("", process.Self())
	theirs, defect := library.ArchOf("", program)
	switch {
	case Privileged(program):
		return "it is setuid, setgid or has file capabilities, so the dynamic linker ignores LD_PRELOAD"
	case defect == "" && (theirs.Machine != ours.Machine || theirs.Class != ours.Class):
		return "it is " + theirs.String() + " and this cldoctor is " + ours.String()
	case defect == "" && library.Interpreter(host.Root(""), program) == "":
		return "it is linked statically"
	}
	return ""
}
