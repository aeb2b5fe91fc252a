package inquiry

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/checks/logs"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var trouble = regexp.MustCompile(
	`(?i)err|fail|fatal|abort|cannot|can't|could ?n.?t|unable|invalid|missing|denied|refused|corrupt|no such|\bnot\b|n't|\?`)

// complaintsIn picks the lines that speak of trouble.
func complaintsIn(output []string) (lines []string) {
	for line := range strings.Lines(strings.Join(output, "\n")) {
		if line = strings.TrimSpace(line); trouble.MatchString(line) && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// about lists the complaints that have a name or path as a whole word.
func (q *inquiry) about(word string) []string {
	whole := regexp.MustCompile(`(^|[^\w.+-])` + regexp.QuoteMeta(word) + `($|[^\w.+-]|\.\W|\.$)`)
	return checks.Filter(q.said, whole.MatchString)
}

func (q *inquiry) mentions(word string) bool { return len(word) > 1 && len(q.about(word)) > 0 }

// names reports whether the driver complains of the file that it was refused. A name such as "lib" can mean anything.
func (q *inquiry) names(r facts.Refusal) bool {
	name := filepath.Base(r.Path)
	if stem, isLibrary := strings.CutPrefix(strings.TrimSuffix(strings.TrimSuffix(name, ".so"), ".a"), "lib"); isLibrary {
		if stem != "" && q.mentions("-l"+stem) {
			return true
		}
	}
	if strings.Contains(name, ".") || r.Act == facts.Start {
		return q.mentions(name)
	}
	quoted := slices.ContainsFunc([]string{`"`, `'`}, func(quote string) bool { return q.mentions(quote + name + quote) })
	endsThere := func(line string) bool { return !strings.Contains(line, r.Path+"/") }
	return quoted || slices.ContainsFunc(q.about(r.Path), endsThere)
}

// quoting is the first complaint about one of the words, as evidence.
func (q *inquiry) quoting(words ...string) []string {
	for _, word := range words {
		if lines := q.about(word); word != "" && len(lines) > 0 {
			return []string{"it said: " + lines[0]}
		}
	}
	return nil
}

var (
	absolutePath = regexp.MustCompile(`(?:^|[\s'"(\x60=])(/[\w.+@-]+(?:/[\w.+@-]*[\w+])+)(:\d|)`)
	noProgram    = regexp.MustCompile(`Executable "([\w.+-]+)" doesn't exist|(?:^|: )([\w.+-]+): (?:command )?not found$`)
	notFound     = regexp.MustCompile(
		`(?i)no such|not found|n.?t exist|missing|n.?t (open|find|load|read)|(failed|unable) to`)
)

// namedPaths stands in for a watch that could not be made. It tests the paths
// that the driver complains of, and takes it to use those and the libraries that it links.
func (q *inquiry) namedPaths() (refusals []facts.Refusal, used []string) {
	const most = 8
	q.Known(func() { used = append([]string{q.driver.File()}, q.Library(q.driver.Name).Dependencies...) })
	for _, line := range q.said[:min(len(q.said), most)] {
		if match := noProgram.FindStringSubmatch(line); match != nil {
			path := filepath.Join("/usr/local/bin", match[1]+match[2])
			refusals = append(refusals, facts.Refusal{Act: facts.Start, Path: path, Error: host.NotFound, Elsewhere: 1})
		}
		for _, match := range absolutePath.FindAllStringSubmatch(line, most) {
			path, isPlaceInSource := match[1], match[2] != ""
			var reach host.Reach
			switch known := q.Known(func() { reach = q.Reach(path) }); {
			case !known || strings.Contains(path, "/cldoctor-"):
			case strings.Contains(line, "Permission denied"):
				refusals = append(refusals, facts.Refusal{Act: facts.Read, Path: path, Error: host.Denied})
			case reach.Whole():
				used = append(used, path)
			case notFound.MatchString(line) && !isPlaceInSource && !host.Matches(filepath.Ext(path), ".c", ".cc", ".cpp", ".rs"):
				refusals = append(refusals, facts.Refusal{Act: facts.Read, Path: path, Error: host.NotFound})
			}
		}
	}
	return refusals, used
}

var moduleUnloaded = Rules.Add(checks.Rule{
	ID: "driver.module", Severity: checks.Warning, Certainty: checks.Inferred,
	Summary: "the kernel module that a driver asks for is not loaded",
	Why:     "The driver names the module as it gives up, and the kernel does not have it loaded.",
	Advice:  "Load the module. If that fails, its message and the kernel log say why.",
	Codes:   []cl.Status{cl.PlatformNotFound, cl.DeviceNotFound},
})

var moduleName = regexp.MustCompile(`(?i)(?:modprobe|insmod) '?([\w-]+)|([\w-]+)\.ko\b|` +
	`kernel (?:module|driver) ['"\x60]([\w-]+)|` +
	`([\w-]+)['"]? kernel (?:module|driver)|module ['"\x60]?([\w-]+)['"]? (?:is )?(?:not )?loaded`)

// modules tests the kernel modules that the driver's complaints name.
func (q *inquiry) modules() (clues []clue) {
	for _, line := range q.said {
		match := moduleName.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		name := strings.ReplaceAll(strings.ToLower(strings.Join(match[1:], "")), "-", "_")
		if slices.Contains([]string{"the", "a", "is", "not", "no", "to", "of", "load", "open", "linux", "gpu"}, name) {
			continue
		}
		q.Known(func() {
			if !q.Exists("/sys/module") || q.Exists("/sys/module/"+name) {
				return
			}
			f := moduleUnloaded.Found("%s asks for the kernel module %s, which is not loaded", q.name, name)
			f = f.Seen("it said: " + line).FixBy(checks.Manual("sudo modprobe %s", name))
			if q.LacksModule(name) {
				f = f.Seenf("Linux %s has no module of that name", q.Host.Kernel)
				f = f.Fix("Install the driver's kernel module for this kernel. If DKMS builds it, this shows how that went:",
					checks.Manual("dkms status"))
			}
			clues = append(clues, clue{Finding: f, named: true})
		})
	}
	return clues
}

// messages holds what the driver printed against all that `explain` knows, of any vendor.
func (q *inquiry) messages() (clues []clue) {
	output := strings.Join(q.OutputOf(q.driver), "\n")
	rules := checks.Filter(knownRules(q.Machine), func(rule *checks.Rule) bool {
		return !rule.Symptom && !rule.InSource && !rule.Open && !q.isOwn(rule, output)
	})
	found, _ := logs.Explain(strings.NewReader(output), rules) // reading a string cannot fail
	for _, f := range found {
		// The watch says more of a library or a node than a message that other causes print too.
		ofVendor := !slices.ContainsFunc(general.Rules, f.Is)
		if slices.ContainsFunc(rules, f.Is) && (ofVendor || !f.Suspected) {
			clues = append(clues, clue{Finding: f.FromMessage(), named: true, later: 1})
		}
	}
	return clues
}

// isOwn reports whether the general checks have raised a rule already, as the vendor's own.
func (q *inquiry) isOwn(rule *checks.Rule, output string) bool {
	kind := q.KindOf(q.driver)
	return kind != nil && slices.Contains(*kind.Vendor().Rules, rule) && len(rule.Signs(output)) > 0
}
