package trace

import (
	"cmp"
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

// collect reads the record of a program that has ended, and whose own process was pid.
func collect(r *facts.Run, rec record, pid int, hang *facts.Failure) {
	for _, file := range rec.files(".failure") {
		r.Failures = append(r.Failures, readFailure(file))
	}
	for _, file := range rec.files(".state") {
		s, _ := readState(file)
		r.Library = cmp.Or(r.Library, text(s.Library[:]))
		r.Refused += int(s.Refusals)
		r.Contexts, r.Launches = r.Contexts+int(s.Contexts), r.Launches+int(s.Launches)

		// A shell reports its child's signal as 128 and its number.
		fault := facts.Fault{Signal: unix.SignalName(syscall.Signal(max(r.ExitStatus-128, 0)))}
		fault.Call.Function = s.inProgress()
		crashed := slices.Contains(crashSignals, fault.Signal)
		switch {
		case hang != nil || alive(file):
		case crashed && (fault.Call.Function != "" || pidOf(file) == pid):
			r.Failures = append(r.Failures, s.fault(file, fault))
		case fault.Signal != "" || fault.Call.Function == "":
		case pidOf(file) == pid && s.Threads == 1: // no other thread can have called exit
			fault.ExitStatus = r.ExitStatus
			r.Failures = append(r.Failures, s.fault(file, fault))
		case pidOf(file) != pid && (r.ExitStatus != 0 || s.Threads == 1 || s.Forked != 0 && s.Contexts == 0):
			fault.Vanished = true
			r.Failures = append(r.Failures, s.fault(file, fault))
		}
	}
	if hang != nil {
		r.Failures = append(r.Failures, *hang)
	}
	slices.SortStableFunc(r.Failures, func(a, b facts.Failure) int { return cmp.Compare(a.Time, b.Time) })
	if len(rec.files(".mark")) == 0 {
		r.Unseen = whyUnseen(r.Program)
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
	_, noCapabilities := unix.Getxattr(path, "security.capability", nil)
	return err == nil && info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0 || noCapabilities == nil
}

func whyUnseen(program string) string {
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
	return "it ended before its libraries were loaded, or it runs in a sandbox"
}
