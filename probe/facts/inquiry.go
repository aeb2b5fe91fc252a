package facts

import (
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// Watch is what a failing driver did when its failing step was run once more, under observation.
type Watch struct {
	// Blind is why its system calls could not be watched.
	Blind string `json:"blind,omitempty"`
	// Passed means that the step did not fail this time, and Hung that it never returned.
	Passed bool `json:"passed,omitempty"`
	Hung   bool `json:"hung,omitempty"`
	// Stopped means that a call failed or crashed, and Gone that no device has the subject's name.
	Stopped, Gone bool `json:"-"`
	// Output is what it printed and logged, with the variables in Debug set.
	Output string   `json:"output,omitempty"`
	Debug  []string `json:"debug,omitempty"`

	// Refusals are in order of time. A search that ended well is left out.
	Refusals []Refusal `json:"refusals,omitempty"`
	// Used are the files that it read or started, in order of their last use. Cut are those that end too early.
	Used []string `json:"used,omitempty"`
	Cut  []string `json:"cut,omitempty"`
	// Limits are those that it ran under.
	Limits map[host.Resource]uint64 `json:"limits,omitempty"`
	// Asked are the variables that it asked for, and that are set.
	Asked []string `json:"asked,omitempty"`
	// Unset are those that are not. There are hundreds, so they go into no report.
	Unset []string `json:"-"`
}

// Refusal is a system call that failed.
type Refusal struct {
	Act Act `json:"act"`
	// Path is a file, and Address a socket that is none. Both are "" for memory and for a new thread.
	Path    string     `json:"path,omitempty"`
	Address string     `json:"peer,omitempty"`
	Error   host.Errno `json:"error"`
	// Program made the call, if that was not the driver's own process.
	Program string `json:"program,omitempty"`
	// Number is an ioctl's request, or the bytes of a mapping.
	Number uint64 `json:"number,omitempty"`
	// Accepted counts the other requests that the node carried out.
	Accepted int `json:"accepted,omitempty"`
	// Elsewhere counts the other folders in which a file of this name was sought.
	Elsewhere int `json:"elsewhere,omitempty"`
	// Later counts the files that were read afterwards, and the stages that were reached. With none, the driver gave up here.
	Later int `json:"later"`
	// Settled means that a file of this name was found after all.
	Settled bool `json:"settled,omitempty"`
}

// IsSearch reports whether a file was sought, and is not there.
func (r Refusal) IsSearch() bool {
	opens := r.Act == Look || r.Act == Read || r.Act == Start || (r.Act == Write && r.OnNode())
	return opens && (r.Error == host.NotFound || r.Error == "ENOTDIR")
}

// OnNode reports whether it is about a device node.
func (r Refusal) OnNode() bool {
	return host.Within(r.Path, "/dev") && !host.Within(r.Path, "/dev/shm")
}

// OfKernel reports whether it is about one of the kernel's own files, of which many are sought and few matter.
func (r Refusal) OfKernel() bool { return host.Within(r.Path, "/proc") || host.Within(r.Path, "/sys") }

// IsStoring reports whether a file or folder could not be made or filled, or code could not be run from it.
func (r Refusal) IsStoring() bool {
	stores := r.Act == Write || (r.Act == Map && r.Error == host.NotPermitted)
	return stores && r.Path != "" && !r.OnNode() && !r.OfKernel()
}

// Act is what a system call was for.
type Act string

// The acts.
const (
	Look    Act = "look"
	Read    Act = "read"
	Write   Act = "write"
	Start   Act = "start"
	Map     Act = "map"
	Lock    Act = "lock"
	Connect Act = "connect"
	Control Act = "ioctl"
	Spawn   Act = "spawn"
)

// Tweak is one small change to the variables. With only Variable, that is unset.
type Tweak struct {
	Variable string `json:"variable"`
	// Element is taken out of the variable's list.
	Element string `json:"element,omitempty"`
	// Fresh points the variable at an empty folder.
	Fresh bool `json:"fresh,omitempty"`
}

// Experiment is what came of running a driver's failing step again with things changed.
type Experiment struct {
	// Cure is the fewest tweaks under which the step passed. Without one, none of Tried helps.
	Cure  []Tweak `json:"cure,omitempty"`
	Tried []Tweak `json:"tried,omitempty"`
	// Others counts the further variables that were unset together. Their names are private.
	Others int  `json:"others,omitempty"`
	Hung   bool `json:"hung,omitempty"`
}

// Tweaked is the change that tweaks make to an environment.
func Tweaked(env map[string]string, tweaks []Tweak) (change Change) {
	for _, tweak := range tweaks {
		name := tweak.Variable
		rest := slices.DeleteFunc(Elements(name, env[name]), func(element string) bool {
			return tweak.Element == "" || slices.Contains(tweaks, Tweak{Variable: name, Element: element})
		})
		switch {
		case tweak.Fresh:
			change.Scratch = append(change.Scratch, name)
		case len(rest) > 0:
			change = change.Setting(name, strings.Join(rest, ":"))
		case !slices.Contains(change.Unset, name):
			change.Unset = append(change.Unset, name)
		}
	}
	return change
}

// Elements splits a variable's list, less its empty elements.
func Elements(name, value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ':' || (r == ' ' && name == "LD_PRELOAD") })
}
