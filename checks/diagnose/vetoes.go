package diagnose

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/library"
)

// vetoesUnder asks the vendors what a process with these variables must not do.
// A panic here is not caught, since it would lift a veto.
func (s *session) vetoesUnder(env map[string]string) (vetoes []facts.Veto) {
	own := s.Host.Env
	defer func() { s.Host.Env = own }()
	s.Host.Env = env
	s.forEachVendor(func(v *checks.Vendor) {
		if v.Vetoes != nil {
			vetoes = append(vetoes, v.Vetoes(s.Machine)...)
		}
	})
	return vetoes
}

// forbidden names the platforms on which a launch could do harm under these variables.
func (s *session) forbidden(env map[string]string) []string {
	harmful := checks.Filter(s.vetoesUnder(env), facts.Veto.Harmful)
	return checks.Map(harmful, func(v facts.Veto) string { return v.Platform })
}

// concludeUnder explains a withheld program by the variables that it had, or would have had.
func (s *session) concludeUnder(env map[string]string) (*checks.Result, error) {
	s.Host.Env = env
	s.Forbid(s.vetoesUnder(env))
	return s.conclude()
}

// mayVeto reports whether any process of a program could meet a veto, with whatever variables.
func (s *session) mayVeto() bool {
	couldVeto := func(v *checks.Vendor) bool { return v.Vetoes != nil && len(s.HardwareOf(v)) > 0 }
	return slices.ContainsFunc(s.Vendors, couldVeto) || len(s.forbidden(s.Host.Env)) > 0
}

var assignment = regexp.MustCompile(`(?:^|[\s;&|(])(\w+)=("[^"]*"|'[^']*'|[^\s;&|)]*)`)

// withAssignments is env with what a command sets through env, sudo or a shell,
// of the variables that match the patterns. sudo would drop the guard.
func withAssignments(env map[string]string, command, patterns []string) map[string]string {
	env = maps.Clone(env)
	for _, match := range assignment.FindAllStringSubmatch(strings.Join(command, " "), -1) {
		if host.Matches(match[1], patterns...) {
			env[match[1]] = strings.Trim(match[2], `"'`)
		}
	}
	return env
}

// endangered reports whether a command could reach a driver whose kernels a veto forbids.
func (s *session) endangered(target probe.Running, command []string, env map[string]string) bool {
	forbidden := s.forbidden(env)
	return slices.ContainsFunc(s.Kinds, func(kind *checks.DriverKind) bool {
		if !slices.Contains(forbidden, kind.Platform) {
			return false
		}
		path, _ := target.Command(command[0])
		named := slices.ContainsFunc(slices.Concat(command, s.Library(path).Dependencies), func(word string) bool {
			return s.KindOfLibrary(word[strings.LastIndexByte(word, '=')+1:]) == kind
		})
		// On the hardware that it is meant for, a program can also open it by name.
		onDisk := slices.ContainsFunc(s.Hardware, kind.Drives) && len(s.OnDisk(kind)) > 0
		return named || len(s.DriversOf(kind)) > 0 || onDisk
	})
}

// staysOnSimulator reports whether a program is sure to get the preloaded simulator: it
// links OpenCL itself. A script, sudo or any other wrapper can drop or replace the preload.
func (s *session) staysOnSimulator(target probe.Running, program string) bool {
	path, privileged := target.Command(program)
	linksOpenCL := slices.ContainsFunc(s.Library(path).Dependencies, func(dependency string) bool {
		return strings.HasPrefix(filepath.Base(dependency), "libOpenCL.so") || s.KindOfLibrary(dependency) != nil
	})
	return linksOpenCL && !privileged && library.Interpreter(target.Files(), path) != ""
}
