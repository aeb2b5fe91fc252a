package inquiry

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var badFolder = Rules.Add(checks.Rule{
	ID: "driver.folder", Severity: checks.Warning,
	Summary: "a driver cannot use a folder that it works in",
	Why: "Drivers compile in a temporary folder, and keep the results in a cache. Many fail in some unrelated way " +
		"when that is missing, read-only, full or mounted noexec, or holds a damaged file.",
	Advice: "Give it a folder that this user can write to and run code from.",
	Codes:  []cl.Status{cl.BuildProgramFailure, cl.OutOfHostMemory},
})

// badFolder words the folder that the variables of a cure move.
func (q *inquiry) badFolder(cure []facts.Tweak) checks.Finding {
	variable := cure[0].Variable
	folder := q.folderOf(variable)
	f := q.ruleFor(variable, badFolder).Found("%s cannot use its folder %s", q.name, folder).Specific()
	if refusal, found := q.refusalAround(folder); found {
		f = f.Seen(q.whyNotStored(refusal)...)
	} else if evidence := q.whyUnfit(folder); evidence != nil {
		f = f.Seen(evidence...)
	} else {
		f = f.Seen("it works with an empty one elsewhere, so this one is full, damaged or cannot be created")
	}
	parent := q.usableTemporaryFolder()
	return f.Fix(badFolder.Advice, checks.Map(cure, func(t facts.Tweak) checks.Action {
		return checks.EmptyFolder{Variable: t.Variable, Parent: parent}
	})...)
}

// folderOf is the folder that a variable moves: its value, or else where the driver was seen to go without it.
func (q *inquiry) folderOf(variable string) string {
	var value string
	q.Known(func() { value = q.Getenv(variable) })
	if value != "" || variable == "TMPDIR" {
		return cmp.Or(value, "/tmp")
	}
	caches := cmp.Or(q.Getenv("XDG_CACHE_HOME"), filepath.Join("/", q.Getenv("HOME"), ".cache"))
	refused := checks.Filter(q.seen.Refusals, facts.Refusal.IsStoring)
	for _, path := range append(checks.Map(q.seen.Refusals, func(r facts.Refusal) string { return r.Path }), q.seen.Used...) {
		if rest, inside := strings.CutPrefix(path, caches+"/"); inside {
			own, _, _ := strings.Cut(rest, "/")
			return filepath.Join(caches, own)
		}
	}
	if len(refused) > 0 && !host.Within(caches, refused[0].Path) {
		return filepath.Dir(refused[0].Path)
	}
	return filepath.Join(caches, q.stem()) // as most drivers name theirs
}

// refusalAround is the first thing that was refused in a folder, or on the way to it.
func (q *inquiry) refusalAround(folder string) (facts.Refusal, bool) {
	return checks.First(q.seen.Refusals, func(r facts.Refusal) bool {
		around := host.Within(r.Path, folder) || host.Within(folder, r.Path)
		return around && (r.IsStoring() || r.Error == host.Denied)
	})
}

// whyNotStored names the folder and not the file, whose name is often random.
func (q *inquiry) whyNotStored(r facts.Refusal) []string {
	if r.Act == facts.Read {
		return []string{"reading " + r.Path + " gives " + r.Error.Words(), q.ownerAndMode(r.Path)}
	}
	folder := filepath.Dir(r.Path)
	if q.Reach(r.Path).Whole() && q.Reach(r.Path).Kind == host.Folder {
		folder = r.Path
	}
	reach := q.Reach(folder)
	switch {
	case r.Act == facts.Map:
		return []string{"code cannot be run from there: the file system is mounted noexec, or a policy forbids it"}
	case r.Error == host.NotFound && !reach.Whole():
		return []string{reach.Gap() + " does not exist"}
	case r.Error == host.Denied:
		return []string{"writing in " + reach.Nearest + " gives " + r.Error.Words(), q.ownerAndMode(reach.Nearest)}
	}
	return []string{"writing there gives " + r.Error.Words()}
}

// whyUnfit is what the kernel says of a folder without being asked to write in it.
func (q *inquiry) whyUnfit(folder string) (evidence []string) {
	q.Known(func() {
		switch place := q.WorkFolder(folder); {
		case place.Error != "":
			evidence = []string{"writing in " + place.Nearest + " gives " + place.Error.Words()}
		case place.NoExec:
			evidence = []string{place.Nearest + " is mounted noexec"}
		}
	})
	return evidence
}

// usableTemporaryFolder is one in which code can be kept and run, or "" if none is known.
func (q *inquiry) usableTemporaryFolder() (folder string) {
	usable := func(folder string) bool {
		_, refused := q.refusalIn(folder)
		return q.WorkFolder(folder) == host.WorkFolder{Nearest: folder} && !refused
	}
	q.Known(func() { folder, _ = checks.First([]string{"/tmp", "/var/tmp", "/dev/shm"}, usable) })
	return folder
}

// refusalIn finds a file that could not be stored in the folder itself, which can be full.
func (q *inquiry) refusalIn(folder string) (facts.Refusal, bool) {
	return checks.First(q.seen.Refusals, func(r facts.Refusal) bool {
		return r.IsStoring() && (r.Path == folder || filepath.Dir(r.Path) == folder)
	})
}

// takingBack gives a folder that root has made in the user's home its better remedy, which cannot be tried.
func (q *inquiry) takingBack(f checks.Finding, variable string) checks.Finding {
	folder := q.folderOf(variable)
	if refusal, found := q.refusalAround(folder); found && host.Within(refusal.Path, folder) {
		folder = filepath.Dir(refusal.Path)
	}
	var place host.WorkFolder
	q.Known(func() { place = q.WorkFolder(folder) })
	// A service's home can be /, and no system folder is to be given away.
	home := q.Getenv("HOME")
	if !place.OwnedByRoot || home == "" || home == "/" || !strings.HasPrefix(place.Nearest, home+"/") {
		return f
	}
	top := place.Nearest
	for parent := filepath.Dir(top); parent != home && q.ownedByRoot(parent); parent = filepath.Dir(top) {
		top = parent
	}
	f = f.Seenf("%s belongs to root, as after a program was run with sudo -E", top)
	return f.Fix("Take the folder back.", checks.TakeBack(top))
}

func (q *inquiry) ownedByRoot(folder string) (is bool) {
	q.Known(func() { is = q.WorkFolder(folder).OwnedByRoot })
	return is
}

// folders finds a failure to write that no variable gets round, or not on its own.
func (q *inquiry) folders() (clues []clue) {
	for _, r := range slices.Backward(q.seen.Refusals) {
		named := q.names(r) || q.mentions(filepath.Dir(r.Path))
		if !r.IsStoring() || r.Error == "EFBIG" || (r.Later > 0 && !named) {
			continue
		}
		folder := filepath.Dir(r.Path)
		reach := q.Reach(folder)
		f := badFolder.Found("%s cannot write in %s", q.name, folder).Seen(q.whyNotStored(r)...).Seen(q.quoting(folder)...)
		switch {
		case r.Act == facts.Map:
			f = f.Titled("%s may not run code from %s", q.name, folder)
			f = f.Fix("Mount it with exec, or move the files. This shows the mount:", checks.Manual("findmnt -T %s", folder))
		case r.Error == "EROFS":
			f = f.Fix("Mount something writable there. This shows the present mount:", checks.Manual("findmnt -T %s", folder))
		case r.Error == "ENOSPC" || r.Error == "EDQUOT":
			f = f.Fix("Make room there.", checks.Manual("df -h %s", folder))
		case !reach.Whole():
			f = f.Fix("Make the folder, for this user.", checks.Manual("sudo mkdir -p %s", folder), checks.TakeBack(folder))
		default:
			f = f.Fix("Let this user write in it.", checks.LetWrite(folder))
		}
		return []clue{{Finding: f.Known(checks.Inferred), named: named, later: r.Later}}
	}
	return nil
}
