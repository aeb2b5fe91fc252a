package inquiry

import (
	"path/filepath"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

func isLibrary(path string) bool { return host.Matches(filepath.Base(path), "lib*.so", "lib*.so.*") }

// copyOf looks for a missing file where it may have been put instead. It returns "" if there is none.
func (q *inquiry) copyOf(r facts.Refusal, reach host.Reach) string {
	name, prefix := filepath.Base(r.Path), q.prefix()
	if strings.ContainsAny(reach.Path+name+prefix, `*?[\`) {
		return ""
	}
	var patterns []string
	if !isLibrary(name) && filepath.Ext(name) == "" {
		patterns = []string{"/usr/bin/" + name, "/usr/local/bin/" + name, "/usr/sbin/" + name, "/opt/*/bin/" + name}
	}
	if gap := reach.Gap(); gap != reach.Path { // a folder of another release, such as llvm-16 for llvm-15
		stem := strings.TrimRight(filepath.Base(gap), "0123456789.-_")
		patterns = append(patterns, filepath.Join(reach.Nearest, stem+"*", strings.TrimPrefix(reach.Path, gap)))
	}
	if prefix != "" {
		patterns = append(patterns, prefix+"/"+name, prefix+"/*/"+name, prefix+"/share/*/"+name, prefix+"/lib*/*/"+name)
	}
	if rest, inUsr := strings.CutPrefix(reach.Path, "/usr/"); inUsr { // it was built for another prefix
		patterns = append(patterns, "/usr/local/"+rest, "/usr/"+strings.TrimPrefix(rest, "local/"))
	}
	for _, pattern := range patterns {
		if path, found := checks.First(q.Glob(pattern), q.Exists); found && path != r.Path {
			return path
		}
	}
	if isLibrary(name) {
		path, _ := checks.First(q.Installed([]string{name}, "*", "*/lib"), func(path string) bool { return path != r.Path })
		return path
	}
	return ""
}

// supplying gives the remedy for a missing file that no installed package has. twin is a copy of it, or "".
func (q *inquiry) supplying(f checks.Finding, r facts.Refusal, reach host.Reach, twin string) checks.Finding {
	if twin == "" {
		if q.owns(r.Path) && !q.PackageOf(q.driver.File()).Owned() {
			return f.Fix("It belongs with the driver. Copy it from where that came from, or run its installer again.")
		}
		return f.Fix(fileMissing.Advice, checks.FindPackage(reach.Path))
	}

	f = f.Seenf("%s exists", twin)
	variable := "PATH"
	if isLibrary(twin) {
		variable = "LD_LIBRARY_PATH"
	}
	if isLibrary(twin) || filepath.Ext(twin) == "" {
		search := checks.Prepend{Variable: variable, Elements: []string{filepath.Dir(twin)}}
		if tried, cures := q.Confirm(f.Fix("Put its folder on the search path.", search), q.Recovers(q.driver)); cures {
			return tried.Known(checks.Observed)
		}
	}
	const advice = "If that is the same, put it where the driver looks."
	if there, alike := strings.CutSuffix(twin, strings.TrimPrefix(reach.Path, reach.Gap())); alike {
		return f.Fix(advice, checks.Manual("sudo ln -s %s %s", there, reach.Gap()))
	}
	return f.Fix(advice, checks.Manual("sudo install -D %s %s", twin, reach.Path))
}
