package cmd_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/shell"
	"cldoctor/probe/host"
	"cldoctor/report"
)

var everyKnockOut = flag.String("knock-out", "", "try every knock-out whose name matches this, and not a sample")

// knockOut is one way to break a machine.
type knockOut struct {
	name string
	// do and undo are commands for root, and prefix goes before the user's.
	do, undo, prefix string
	// names are words of which the first error must have one.
	names []string
}

// knock-out KIND N breaks the machine in one way at a time: by its files, folders, variables or limits.
// Wherever the plain application then fails, the first error of check must name what was broken.
// It stops after N such failures, of a seeded sample.
func (s script) knockOut(args []string) {
	all := map[string]func() []knockOut{
		"files": s.fileKnockOuts, "folders": s.folderKnockOuts, "variables": s.variableKnockOuts, "limits": limitKnockOuts,
	}[args[0]]()
	wanted, err := strconv.Atoi(args[1])
	s.Check(err)
	if *everyKnockOut != "" {
		wanted = len(all)
		chosen := regexp.MustCompile(*everyKnockOut)
		all = checks.Filter(all, func(k knockOut) bool { return chosen.MatchString(args[0] + " " + k.name) })
	}
	rand.New(rand.NewPCG(12, uint64(len(s.Name())))).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })

	var broke, missed int
	for _, k := range all {
		if broke == wanted {
			break
		}
		s.asRoot(k.do)
		if breaks, named, said := s.try(k); breaks {
			broke++
			if !named {
				missed++
			}
			s.say("%s: named %t: %s", k.name, named, said)
		}
		s.asRoot(k.undo)
	}
	s.say("%s: %d of %d that break the application are named", args[0], broke-missed, broke)
	if *everyKnockOut == "" && (missed > 0 || broke < wanted) { // a whole run is a measurement, and goes on
		s.Fatalf("%d of %d knock-outs of %s were named, and %d were asked for", broke-missed, broke, args[0], wanted)
	}
}

// say shows progress at once in a whole run, which takes long.
func (s script) say(format string, args ...any) {
	if *everyKnockOut != "" {
		fmt.Printf(s.Name()+": "+format+"\n", args...)
		return
	}
	s.Logf(format, args...)
}

// cold runs a command with nothing in the user's cache.
func (s script) cold(command string) result {
	s.asRoot(`find "$HOME"/.cache -mindepth 1 -delete 2>/dev/null || true`)
	r, err := s.run(s.user, "bash", "-c", command)
	s.Check(err)
	return r
}

func (s script) try(k knockOut) (breaks, named bool, said string) {
	if s.cold(k.prefix+" timeout 60 app").status == 0 {
		return false, false, ""
	}
	ran := s.cold(k.prefix + " cldoctor check --json --no-redact")
	text, said := ran.stderr, ran.stderr
	if r, err := report.Read(strings.NewReader(ran.stdout)); err == nil {
		text, said = "", r.Verdict.Summary
		if f, found := checks.First(r.Findings, func(f checks.Finding) bool { return f.Severity == checks.Error }); found {
			text = strings.Join(slices.Concat([]string{f.Title}, f.Evidence, f.Remedy.Commands), "\n")
			said = fmt.Sprintf("%s (%s) %s", f.ID, f.Certainty, f.Title)
			if f.Certainty == checks.Unexplained || strings.HasPrefix(f.Remedy.Text, "Ruled out") { // it is only a lead there
				return true, false, said + "\n" + text
			}
		}
	}
	named = slices.ContainsFunc(k.names, func(name string) bool { return strings.Contains(text, name) })
	if !named {
		said += "\n" + text
	}
	return true, named, said
}

var tracedCall = regexp.MustCompile(`(?m)^\d+ +(\w+)\((?:AT_FDCWD, )?"(/[^"]+)"(.*)\) = \d+$`)

// traced lists the files that strace sees the healthy application read or start, and the folders that it writes in.
func (s script) traced(command string) (read, written []string) {
	ran := s.cold("strace -f -z -e trace=openat,open,execve,mkdir -o /work/trace " + command)
	trace, err := os.ReadFile(s.path("/work/trace"))
	s.Check(err)
	if ran.status != 0 {
		s.Fatalf("%s fails on the healthy machine:\n%s%s", command, ran.stdout, ran.stderr)
	}
	root := host.Root(s.root)
	for _, call := range tracedCall.FindAllStringSubmatch(string(trace), -1) {
		switch path := call[2]; {
		case call[1] == "mkdir" || strings.Contains(call[3], "O_CREAT"):
			written = append(written, filepath.Dir(path))
		case root.Stat(path).Kind == host.Regular && !regexp.MustCompile(`^/(proc|sys|run|tmp|home)/`).MatchString(path):
			read = append(read, path)
		}
	}
	return read, written
}

func (s script) fileKnockOuts() (all []knockOut) {
	root := host.Root(s.root)
	read, _ := s.traced("app")
	names := map[string][]string{}
	for _, path := range read {
		names[root.Real(path)] = append(names[root.Real(path)], filepath.Base(path), filepath.Base(root.Real(path)))
	}
	// Without these, nothing starts that could break the machine, mend it or report on it.
	needed, _ := s.traced("bash -c 'timeout 9 cldoctor --version; mv --version; cp --version; find --version'")
	for _, path := range append(needed, "/usr/local/bin/app", "/lib64/ld-linux-x86-64.so.2") {
		delete(names, root.Real(path))
	}

	for _, file := range slices.Sorted(maps.Keys(names)) {
		path := shell.Quote(file)
		aside, back := "cp -p "+path+" /run/whole; ", "rm -f "+path+"; cp -p /run/whole "+path
		for way, command := range map[string]string{
			"removed": "rm " + path,
			"locked":  "chmod 600 " + path,
			"cut":     fmt.Sprintf("truncate -s $(( $(stat -c %%s %s) / 2 )) %[1]s", path),
		} {
			all = append(all, knockOut{name: way + " " + file, do: aside + command, undo: back, names: names[file]})
		}
	}
	slices.SortFunc(all, func(a, b knockOut) int { return strings.Compare(a.name, b.name) })
	return all
}

func (s script) folderKnockOuts() (all []knockOut) {
	home := s.env["HOME"]
	_, written := s.traced("app")
	s.asRoot("mkdir -p " + home + "/.cache; chown $USER " + home + "/.cache")
	for _, folder := range []string{home, home + "/.cache", "/tmp"} {
		if !slices.ContainsFunc(written, func(path string) bool { return host.Within(path, folder) }) {
			continue
		}
		for way, options := range map[string]string{
			"read-only": "ro,mode=777", "closed": "mode=755", "full": "size=4k,mode=777", "noexec": "noexec,mode=777",
		} {
			mount := "mount -t tmpfs -o " + options + " tmpfs " + folder
			all = append(all, knockOut{name: way + " " + folder, do: mount, undo: "umount " + folder, names: []string{folder}})
		}
	}
	slices.SortFunc(all, func(a, b knockOut) int { return strings.Compare(a.name, b.name) })
	return all
}

func (s script) variableKnockOuts() (all []knockOut) {
	printed := s.cold("LD_PRELOAD=/usr/local/bin/getenv.so app").stderr
	asked := regexp.MustCompile(`(?m)^getenv (\w+)$`).FindAllStringSubmatch(printed, -1)
	names := checks.Map(asked, func(match []string) string { return match[1] })
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		for _, value := range []string{"nonsense", "1"} {
			if name != "PATH" { // the shell needs that too
				all = append(all, knockOut{name: name + "=" + value, prefix: name + "=" + value, names: []string{name}})
			}
		}
	}
	return all
}

func limitKnockOuts() (all []knockOut) {
	for _, limit := range []string{
		"-v 1000000", "-v 400000", "-d 100000", "-d 210000", "-n 5", "-n 8", "-n 24", "-f 0", "-f 4", "-s 48", "-s 128",
		"-s 400000000", "-u 2", "-l 0",
	} {
		names := []string{"ulimit " + limit[:2], "or " + limit[:2]}
		all = append(all, knockOut{name: limit, prefix: "ulimit " + limit + ";", names: names})
	}
	return all
}
