package probe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
)

// Change is what a trial does differently. It lasts for that trial's workers only.
type Change struct {
	// Driver is the library that the trial is about. It is registered if it is
	// not yet, and drivers that crash are left out so that they spoil nothing.
	Driver string `json:"driver,omitempty"`
	// Only is exactly the drivers to register.
	Only []string `json:"only,omitempty"`
	// Loader is another libOpenCL to go through.
	Loader string `json:"loader,omitempty"`

	Set   map[string]string `json:"set,omitempty"`
	Unset []string          `json:"unset,omitempty"`
	// Scratch names variables to point at an empty private folder.
	Scratch []string `json:"scratch,omitempty"`
	// Links are symbolic links to put into that folder, by name.
	Links map[string]string `json:"links,omitempty"`

	// Devices that appear get the battery, unless ListOnly. So do those whose Key is in Retest.
	ListOnly bool     `json:"list_only,omitempty"`
	Retest   []string `json:"retest,omitempty"`
}

// Setting is the change with one more variable set.
func (c Change) Setting(name, value string) Change {
	set := map[string]string{}
	maps.Copy(set, c.Set)
	set[name], c.Set = value, set
	return c
}

func (c Change) key() string {
	key, _ := json.Marshal(c) // cannot fail for these types
	return string(key)
}

// Trial is what a Change led to.
type Trial struct {
	Change Change `json:"change"`
	// Refused is why it was not tried.
	Refused string `json:"refused,omitempty"`
	worker.Listing
	Platforms []*worker.Platform `json:"platforms,omitempty"`
}

// Devices lists the devices that the trial saw.
func (t *Trial) Devices() []Device { return devicesOf(t.Platforms, t) }

// Gained lists the devices that a trial saw and that no driver lists as things are.
func (f *Facts) Gained(t *Trial) []Device { return without(t.Devices(), f.Listed()) }

// Again is the change that tests a device once more, to which a remedy is then added.
func (f *Facts) Again(d Device) Change {
	change := Change{Driver: f.FileOf(d)}
	if d.Trial != nil {
		change = d.Trial.Change
	}
	change.Retest = []string{d.Key}
	return change
}

// Try lists the devices again with something changed, and tests those that appear.
func (m *Machine) Try(change Change) *Trial {
	if i := slices.IndexFunc(m.Trials, func(t *Trial) bool { return t.Change.key() == change.key() }); i >= 0 {
		return m.Trials[i]
	}
	if m.live == nil && change.ListOnly { // a saved trial that went further has listed them too
		change.ListOnly = false
		return m.Try(change)
	}
	trial := &Trial{Change: change}
	switch {
	case !m.Running():
		trial.Refused = "nothing in a tree is run"
		return trial
	case m.live == nil:
		trial.Refused = "the report does not hold this trial"
		m.Unanswered++
		return trial
	}
	if trial.Refused = m.objection(change); trial.Refused == "" {
		m.run(trial)
	}
	m.Trials = append(m.Trials, trial)
	m.Asked++
	return trial
}

// objection is why a change is not safe to try, or "".
func (m *Machine) objection(change Change) string {
	const mostTrials = 64
	if len(m.Trials) >= mostTrials {
		return "too many trials"
	}
	named := slices.Concat(change.Only, []string{change.Driver})
	for _, driver := range m.Drivers {
		if m.hung(driver) && (slices.Contains(named, driver.File()) || change.Driver == "" && change.Only == nil) {
			return driver.Name + " hung, and is left alone"
		}
	}
	if slices.ContainsFunc(m.Trials, func(t *Trial) bool { return t.Hung() || slices.ContainsFunc(t.Devices(), Device.Hung) }) {
		return "an earlier trial hung"
	}

	// What the loader loads anyway needs no trust; all else does.
	paths := slices.DeleteFunc(append(named, change.Loader), func(path string) bool {
		return path == "" || slices.ContainsFunc(m.Drivers, func(d *Driver) bool { return d.File() == path })
	})
	for name, value := range change.Set {
		for _, element := range filepath.SplitList(value) {
			isPath := strings.HasPrefix(element, "/") || name == "LD_PRELOAD" || name == "LD_LIBRARY_PATH"
			if isPath && !slices.Contains(filepath.SplitList(os.Getenv(name)), element) {
				paths = append(paths, element)
			}
		}
	}
	paths = slices.AppendSeq(paths, maps.Values(change.Links))
	slices.Sort(paths)
	for _, path := range paths {
		if !host.Trusted(path) {
			return path + " is in the working directory, or where another user can write"
		}
	}
	return ""
}

func (m *Machine) run(trial *Trial) {
	l, change := m.live, trial.Change
	target := worker.Target{Library: cmp.Or(change.Loader, m.Loader.Path), Role: cl.API, Scratch: change.Scratch}
	drivers := change.Only
	switch loaderWorks := m.Loader.Path != "" && m.Loader.LoadsDrivers(); {
	case change.Driver == "" || change.Driver == m.Loader.Path:
	case loaderWorks || change.Loader != "":
		if drivers = m.Calm(); !slices.Contains(drivers, change.Driver) {
			drivers = append(drivers, change.Driver)
		}
	default:
		target.Library, target.Role, target.Lazy = change.Driver, cl.ICD, true
	}
	if target.Library == "" {
		trial.Refused = "there is no loader to try it with"
		return
	}
	if drivers != nil {
		folder := worker.NewScratch()
		defer func() { _ = os.RemoveAll(folder) }()
		if err := register(folder, drivers); err != nil {
			trial.Refused = "there is no place for a private vendors folder"
			return
		}
		change = change.Setting("OCL_ICD_VENDORS", folder+"/") // old loaders need the slash
		change.Unset = append(slices.Clone(change.Unset), "OCL_ICD_FILENAMES")
	}
	target.Set, target.Unset, target.Links = change.Set, change.Unset, change.Links

	depth := cl.Limits
	if change.ListOnly {
		depth = cl.Identity
	}
	trial.Listing, trial.Platforms = l.Runner.List(l.ctx, target, depth)
	if change.ListOnly || trial.Aborted {
		return
	}
	known := m.Devices()
	for _, d := range trial.Devices() {
		if isNew := len(without([]Device{d}, known)) > 0; isNew && l.Selects(d) || slices.Contains(change.Retest, d.Key) {
			var rest []worker.Outcome
			fresh := m.fresh(d.subject(target))
			if !timedOut(fresh) {
				rest, d.WorkGroup = m.battery(d.subject(target))
			}
			d.Probes = merge(fresh, rest)
		}
	}
}

func register(folder string, drivers []string) error {
	if folder == "" {
		return os.ErrNotExist
	}
	for i, driver := range drivers {
		if err := os.WriteFile(fmt.Sprintf("%s/%d.icd", folder, i), []byte(driver+"\n"), 0o600); err != nil {
			return err
		}
	}
	return nil
}
