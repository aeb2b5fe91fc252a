package position

import (
	"errors"
	"os"
	"os/exec"
	"slices"

	"cldoctor/probe/facts"
)

// throughLauncher has the launcher of a program start the visitor in the program's place, with the same rights.
func throughLauncher(e *facts.Elsewhere) (*route, error) {
	if len(e.Route) == 0 {
		return nil, errors.New("cldoctor cannot repeat the way by which it got there")
	}
	r := &route{command: exec.Command(e.Route[0], slices.Concat(e.Route[1:], []string{visitorFile, Command})...)}
	r.command.Dir, _ = os.Getwd() // its arguments can be relative to that
	r.position.Program, r.position.OwnMounts = e.Launcher, e.Sandbox
	return r, nil
}
