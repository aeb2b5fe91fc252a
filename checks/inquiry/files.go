package inquiry

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/packages"
)

var fileCodes = []cl.Status{cl.DeviceNotFound, cl.BuildProgramFailure, cl.OutOfHostMemory}

var fileMissing = Rules.Add(checks.Rule{
	ID: "driver.file-missing", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "a file or program that a driver needs is missing",
	Why: "Drivers open libraries, headers and data, and start compilers and linkers, long after they were loaded. " +
		"cldoctor watched this one look for the file in vain. Images that were made smaller often lack one.",
	Advice: "Install the package that has the file.",
	Codes:  fileCodes,
})

var fileDenied = Rules.Add(checks.Rule{
	ID: "driver.file-denied", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "a driver may not use a file that it needs",
	Why:     "The file, or a folder above it, is closed to this user. A strict umask during installation does that.",
	Advice:  "Let everyone use it.",
	Codes:   fileCodes,
})

var fileDamaged = Rules.Add(checks.Rule{
	ID: "driver.file-damaged", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "a file that a driver uses is cut short or altered",
	Why: "It does not match its package's checksum, or ends before its own structure does. A full disk, an " +
		"interrupted update or a worn SD card does that.",
	Advice: "Reinstall what it belongs to.",
	Codes:  fileCodes,
})

// files finds those that the driver could not get, and those that are not as they should be.
func (q *inquiry) files() (clues []clue) {
	refusals, used := q.seen.Refusals, q.seen.Used
	if q.seen.Blind != "" {
		refusals, used = q.namedPaths()
	}
	refusals = checks.Filter(refusals, func(r facts.Refusal) bool {
		opens := slices.Contains([]facts.Act{facts.Look, facts.Read, facts.Start}, r.Act)
		return opens && r.Path != "" && !r.OnNode()
	})
	var owners map[string]packages.File
	q.Known(func() {
		owners = q.Packaged(append(checks.Map(refusals, func(r facts.Refusal) string { return r.Path }), used...)...)
	})
	add := func(find func() (clue, bool)) {
		var c clue
		var found bool
		if q.Known(func() { c, found = find() }) && found {
			c.Finding = q.adopt(c.Finding)
			clues = append(clues, c)
		}
	}

	for _, r := range slices.Backward(refusals) {
		switch owner := owners[r.Path]; {
		case r.IsSearch():
			add(func() (clue, bool) { return q.missing(r, owner) })
		case owner.State == packages.Altered || r.Error == "ENOEXEC":
			add(func() (clue, bool) { return q.damaged(r.Path, owner, r.Later), true })
		default:
			add(func() (clue, bool) { return q.denied(r, owner) })
		}
	}
	for i, path := range used {
		later := len(used) - 1 - i
		add(func() (clue, bool) {
			if !q.isDamaged(path, owners[path], later == 0) {
				return clue{}, false
			}
			return q.damaged(path, owners[path], later), true
		})
	}
	return clues
}

// namesFile reports whether a rule is a vendor's name for the lack of some file.
func namesFile(rule *checks.Rule) bool {
	return rule.Open && rule.Variables == nil && rule.Messages != nil && !rule.Symptom
}

// adopt gives a finding the ID of the rule whose message the driver printed, and that rule's remedy if it has none.
func (q *inquiry) adopt(f checks.Finding) checks.Finding {
	rule, found := checks.First(knownRules(q.Machine), func(rule *checks.Rule) bool {
		return namesFile(rule) && len(rule.Signs(q.OutputOf(q.driver)...)) > 0
	})
	if !found || f.Suspected || !q.Wants(rule.ID) {
		return f
	}
	if f.Remedy.Text == fileMissing.Advice && rule.Actions != nil {
		f = f.Fix(rule.Advice, rule.Actions...)
	}
	return f.Under(rule)
}

// who is the driver, or the program of its that made a call.
func (q *inquiry) who(r facts.Refusal) string {
	if r.Program == "" {
		return "it"
	}
	return filepath.Base(r.Program) + ", which it starts,"
}

func (q *inquiry) missing(r facts.Refusal, owner packages.File) (clue, bool) {
	c := clue{broken: owner.State == packages.Missing, named: q.names(r), replaced: r.Settled, later: r.Later}
	gaveUp := r.Later == 0 && (q.owns(r.Path) || r.Act == facts.Start)
	if !c.broken && (r.Settled || r.OfKernel() || (!c.named && !gaveUp)) {
		return c, false
	}
	reach, what := q.Reach(r.Path), r.Path
	if r.Elsewhere > 0 && !c.broken && reach.Link == "" {
		what = filepath.Base(r.Path)
	}
	f := fileMissing.Found("%s needs %s, which is missing", q.name, what)
	if q.seen.Blind == "" {
		f = f.Seenf("%s looked for %s%s", q.who(r), r.Path, inOtherFolders(r.Elsewhere))
	}
	f = f.Seen(q.quoting(filepath.Base(r.Path))...)
	switch {
	case reach.Whole(): // it is a program that cannot start
		f = f.Titled("%s cannot start %s, whose interpreter is missing", q.name, r.Path)
		c.Finding = f.Fix("Install the interpreter that this shows:", checks.Manual("file %s", r.Path))
		return c, r.Act == facts.Start
	case reach.Link != "":
		f = f.Seenf("%s is a link that leads to %s, which does not exist", reach.Link, reach.Path)
	case reach.Gap() != r.Path && what == r.Path:
		f = f.Seenf("the folder %s does not exist", reach.Gap())
	}

	if c.broken {
		f = f.Seen(q.replacement(r)...).Seenf("%s belongs to the installed package %s", owner.Path, owner.Package)
		c.Finding = f.Fix("Reinstall that package.", checks.ReinstallPackage(owner))
		return c, true
	}
	twin := q.copyOf(r, reach)
	if !c.named && reach.Link == "" && twin == "" {
		f = f.Guess().Seen("it read nothing more after that")
	}
	c.Finding = q.supplying(f, r, reach, twin)
	return c, true
}

// replacement is the file that the driver used in place of one that it could not get.
func (q *inquiry) replacement(r facts.Refusal) []string {
	used := checks.Filter(q.seen.Used, func(path string) bool { return filepath.Base(path) == filepath.Base(r.Path) })
	return checks.Map(used, func(path string) string { return "it got " + path + " instead" })
}

func inOtherFolders(count int) string {
	if count == 0 {
		return ""
	}
	return ", and in other folders"
}

func (q *inquiry) denied(r facts.Refusal, owner packages.File) (clue, bool) {
	c := clue{broken: owner.Owned() || q.owns(r.Path), named: q.names(r), replaced: r.Settled, later: r.Later}
	refused := slices.Contains([]host.Errno{host.Denied, host.NotPermitted, "EIO", "ELOOP", "ETXTBSY"}, r.Error)
	if !refused || (r.Settled && !owner.Owned()) || (!c.broken && !c.named && (r.Later > 0 || r.OfKernel())) {
		return c, false
	}
	reach := q.Reach(r.Path)
	verb := map[facts.Act]string{facts.Look: "reach", facts.Read: "read", facts.Start: "start"}[r.Act]
	f := fileDenied.Found("%s may not %s %s", q.name, verb, r.Path)
	f = f.Seenf("%s got %s", q.who(r), r.Error.Words()).Seen(q.ownerAndMode(r.Path))
	f = f.Seen(q.replacement(r)...).Seen(q.quoting(filepath.Base(r.Path))...)
	if !c.broken && !c.named {
		f = f.Guess().Seen("it read nothing more after that")
	}

	blocked := q.Stat(reach.Nearest).Real
	switch {
	case r.Error == "EIO":
		f = f.Titled("%s cannot %s %s", q.name, verb, r.Path)
		f = f.Fix("Its disk or server is failing. Read the kernel log.", checks.Manual("sudo dmesg | tail"))
	case r.Error != host.Denied || reach.Allows(r.Act == facts.Start):
		f = f.Fix("Its mode allows that, so look for an ACL, a noexec mount or a security policy:",
			checks.Manual("getfacl %s", blocked), checks.Manual("findmnt -T %s", blocked),
			checks.Manual("sudo dmesg | grep -i denied"))
	case !owner.Owned() && !q.owns(r.Path): // it may be closed for a reason
		f = f.Fix("Get access to it from its owner.", checks.Manual("ls -ld %s", blocked))
	case r.Act == facts.Start && reach.Whole():
		f = f.FixBy(checks.Manual("sudo chmod a+rx %s", blocked))
	default:
		f = f.FixBy(checks.MakeReadable{blocked})
	}
	c.Finding = f
	return c, true
}

// ownerAndMode describes a file, or the folder that keeps this user from it.
func (q *inquiry) ownerAndMode(path string) string {
	reach := q.Reach(path)
	owner := fmt.Sprint("user ", reach.UID)
	if reach.UID == 0 {
		owner = "root"
	}
	file := cmp.Or(q.Stat(reach.Nearest).Real, reach.Nearest)
	return fmt.Sprintf("%s has mode %s, and belongs to %s", file, reach.Mode, owner)
}

// isDamaged needs more than a checksum to blame a library of the system's. Images and people patch those.
func (q *inquiry) isDamaged(path string, owner packages.File, last bool) bool {
	switch {
	case owner.State == packages.Intact:
		return false
	case slices.Contains(q.seen.Cut, path):
		return true
	case owner.State != packages.Altered:
		return last && !owner.Owned() && q.owns(path) && q.Reach(path).Size == 0
	}
	crashedThere := slices.ContainsFunc(general.CrashesOf(q.Machine, q.driver), func(crash *facts.Crash) bool {
		site, _ := crash.Site()
		return site.Library == owner.Path
	})
	return !isLibrary(path) || crashedThere || q.owns(path) || q.mentions(filepath.Base(path)) || q.Reach(path).Size == 0
}

func (q *inquiry) damaged(path string, owner packages.File, later int) clue {
	c := clue{broken: true, named: q.mentions(filepath.Base(path)), later: later}
	state := "is damaged"
	switch cut := slices.Contains(q.seen.Cut, path) || owner.Size < owner.Expected; {
	case q.Reach(path).Size == 0:
		state = "is empty"
	case cut:
		state = "is cut short"
	case owner.State == packages.Altered:
		state = "differs from its package"
	}
	f := fileDamaged.Found("%s uses %s, which %s", q.name, path, state)
	if real := q.Stat(path).Real; filepath.Base(real) != filepath.Base(path) {
		f = f.Seenf("it leads to %s", real)
	}
	f = f.Seenf("it has %d bytes", q.Reach(path).Size)
	if owner.State == packages.Altered {
		f = f.Seenf("it does not match the checksum of the package %s", owner.Package)
		f = f.Fix("Reinstall that package.", checks.ReinstallPackage(owner))
	} else {
		f = f.Fix("Copy the file again from where the driver came from, or run its installer again.")
	}
	// People edit these, and drivers do without them.
	if host.Matches(filepath.Base(path), "*.conf", "*.cfg", "*.ini", "*.json", "*.xml") && !c.named && later > 0 {
		f = f.Guess()
	}
	c.Finding = f.Seen(q.quoting(filepath.Base(path))...)
	return c
}
