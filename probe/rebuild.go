package probe

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cldoctor/probe/buildlog"
	"cldoctor/probe/facts"
)

// simplest builds under any option that a compiler accepts. Its names are ones that no -D redefines.
const simplest = "__kernel void cldoctor_simplest(__global int *cldoctor_out) { *cldoctor_out = 1; }\n"

// Rebuild experiments with a person's file that a device has refused.
func (m *Machine) Rebuild(d facts.Device, program facts.Program) {
	if r := m.newRebuilder(d, program); r != nil {
		r.noteFolders(d.Program.Log)
		r.narrow(true)
		d.Program.Rebuilds = &r.Rebuilds
	}
}

// RebuildRecorded experiments with a build that failed on a device while a program ran.
func (m *Machine) RebuildRecorded(d facts.Device, failed *facts.FailedBuild) {
	r := m.newRebuilder(d, facts.Program{Source: failed.Source, Options: failed.Options, Folder: failed.Folder})
	if r == nil {
		return
	}
	failed.Rebuilds = &r.Rebuilds
	r.noteFolders(failed.Log)
	if !m.live.root.Stat(failed.Folder).Exists() {
		r.program.Folder = ""
	}

	// The program may have removed its headers since, or have had them in memory. Then a worker fails for other reasons.
	repeats := false
	if failed.Source != "" {
		again := r.build(d, r.program)
		r.Unrepeated = again.Result == facts.Passed
		sameError := buildlog.FirstError(again.Diagnostics).Line == buildlog.FirstError(failed.Diagnostics).Line
		repeats = again.Bad() && sameError
	}
	if r.Unrepeated {
		return
	}
	r.narrow(repeats)
	if repeats && !r.Cured && len(r.Refused) == 0 {
		r.tryOthers()
	}
}

// rebuilder builds variants of one program, each in a new worker.
type rebuilder struct {
	facts.Rebuilds
	m       *Machine
	device  facts.Device
	program facts.Program
	options []string

	tried    map[variant]*facts.ProgramResult
	deadline time.Time
}

type variant struct{ device, source, options string }

// newRebuilder returns nil for a device that must be left alone, or whose compiler builds nothing.
func (m *Machine) newRebuilder(d facts.Device, program facts.Program) *rebuilder {
	const patience = 2 * time.Minute
	if m.whySkipped(d) != "" || d.Hung() || len(d.SteadyFailures()) > 0 {
		return nil
	}
	return &rebuilder{
		m: m, device: d, program: program, options: buildlog.SplitOptions(program.Options),
		tried: map[variant]*facts.ProgramResult{}, deadline: time.Now().Add(patience),
	}
}

// noteFolders records where to look for a file that the compiler missed. Other reports do without these paths.
func (r *rebuilder) noteFolders(log string) {
	if buildlog.Unopened(log) != "" {
		r.Folder, _ = filepath.Abs(r.program.Folder) // without it the search is only shorter
		r.Beside = r.program.Beside
	}
}

// build tries one variant. Once a build has said nothing about its program, no other is started.
func (r *rebuilder) build(d facts.Device, program facts.Program) *facts.ProgramResult {
	const mostBuilds = 48
	key := variant{d.Key, program.Source, program.Options}
	if result, known := r.tried[key]; known {
		return result
	}
	if len(r.tried) >= mostBuilds || time.Now().After(r.deadline) {
		r.Stopped = cmp.Or(r.Stopped, "they took too long")
	}
	if r.Stopped != "" {
		return &facts.ProgramResult{}
	}
	result := r.m.tryProgram(d, program)
	r.tried[key] = result
	notCompiled := result.Result != facts.Passed && !result.ReachedCompiler()
	if result.Result == facts.TimedOut || result.FromOutside() || (notCompiled && d.Key == r.device.Key) {
		r.Stopped = cmp.Or(result.Detail, "a build could not be started")
	}
	return result
}

func (r *rebuilder) withOptions(program facts.Program, options []string) *facts.ProgramResult {
	program.Options = strings.Join(options, " ")
	return r.build(r.device, program)
}

func (r *rebuilder) programBuilds(options []string) bool {
	return r.withOptions(r.program, options).Result == facts.Passed
}

func (r *rebuilder) simplestBuilds(options []string) bool {
	program := r.program
	program.Source, program.IL = simplest, nil
	return r.withOptions(program, options).Result == facts.Passed
}

// narrow finds the options at fault. The simplest kernel comes first, because it needs
// none of them. withProgram means that the program is known to fail in a worker.
func (r *rebuilder) narrow(withProgram bool) {
	if len(r.options) == 0 {
		return
	}
	r.Accepted = r.simplestBuilds(r.options)
	if !r.Accepted && r.simplestBuilds(nil) {
		r.Refused = r.mustGo(r.options, r.options, r.simplestBuilds)
	}
	if withProgram && (r.Accepted || len(r.Refused) > 0) {
		r.cure(without(r.options, r.Refused))
	}
}

// cure looks for a change to accepted options with which the program builds.
func (r *rebuilder) cure(options []string) {
	if len(r.Refused) > 0 {
		result := r.withOptions(r.program, options)
		if r.Cured = result.Result == facts.Passed; r.Cured {
			return
		}
		if first := buildlog.FirstError(result.Diagnostics); first.Message != "" {
			r.Remaining = &first
		}
	}
	if plain := unquoted(options); !slices.Equal(plain, options) && r.programBuilds(plain) {
		r.Quoted, r.Cured, r.Remaining = without(options, plain), true, nil
		return
	}
	if len(r.Refused) > 0 {
		return // what is left is another fault
	}
	for _, suspects := range suspectGroups(options) {
		if r.programBuilds(without(options, suspects)) {
			r.Breaking = r.mustGo(options, suspects, r.programBuilds)
			r.Cured = len(r.Breaking) > 0
			return
		}
	}
	r.FailsBare = r.Stopped == ""
}

// suspectGroups lists what to leave out of a program's options: all of them, all
// but the macros and folders that it may need, and then each of a few by itself.
func suspectGroups(options []string) [][]string {
	const few = 8
	groups := [][]string{options}
	mayBeNeeded := func(option string) bool {
		return strings.HasPrefix(option, "-D") || buildlog.IncludeFolder(option) != ""
	}
	if switches := slices.DeleteFunc(slices.Clone(options), mayBeNeeded); len(switches) > 0 {
		groups = append(groups, switches)
	}
	if len(options) <= few {
		groups = slices.AppendSeq(groups, slices.Chunk(options, 1))
	}
	return groups
}

// mustGo narrows suspects down by halves. The options build without the suspects, and fail with
// them. They also build without those that it returns, and fail with any one of these put back.
func (r *rebuilder) mustGo(options, suspects []string, builds func([]string) bool) []string {
	out := fewest(suspects, func(out []string) bool { return builds(without(options, out)) })
	if r.Stopped != "" {
		return nil
	}
	return out
}

// tryOthers looks for another device that builds the program.
func (r *rebuilder) tryOthers() {
	const most = 3
	others := slices.DeleteFunc(r.m.Listed(), func(d facts.Device) bool {
		return d.Name() == r.device.Name() || !d.Reachable()
	})
	for _, d := range others[:min(most, len(others))] {
		if r.build(d, r.program).Result == facts.Passed {
			r.BuildsOn = d.Name()
			return
		}
	}
}

// unquoted takes the quotes off the folders of -I, which some compilers take for part of the name.
func unquoted(options []string) []string {
	plain := slices.Clone(options)
	for i, option := range options {
		if folder := buildlog.IncludeFolder(option); folder != "" && strings.ContainsAny(option, `"'`) {
			plain[i] = "-I" + folder
		}
	}
	return plain
}
