package trace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// guard tells each process of a program on which platforms it must launch nothing.
// shim/guard.c is the other end. A nil guard forbids nothing.
type guard struct {
	forbidden func(env map[string]string) []string
	// defaultEnv stands in for the variables of a process that cannot report them.
	defaultEnv map[string]string
	answered   map[string]bool
}

func newGuard(forbidden func(env map[string]string) []string, defaultEnv map[string]string) *guard {
	if forbidden == nil {
		return nil
	}
	return &guard{forbidden: forbidden, defaultEnv: defaultEnv, answered: map[string]bool{}}
}

// judgingFile exists for as long as processes can expect a verdict of their own.
const judgingFile = "judging"

// verdict lists the platforms that are forbidden under these variables, one to a line.
func (g *guard) verdict(env map[string]string) []byte {
	var lines strings.Builder
	for _, platform := range g.forbidden(env) {
		lines.WriteString(platform + "\n")
	}
	return []byte(lines.String())
}

// start publishes the default verdict, and announces that each process will get its own.
func (g *guard) start(rec record) error {
	if g == nil {
		return nil
	}
	return errors.Join(rec.publish("verdict", g.verdict(g.defaultEnv)), rec.publish(judgingFile, nil))
}

// answerNew answers the processes that have begun to use OpenCL since the last time.
func (g *guard) answerNew(rec record) {
	if g == nil {
		return
	}
	for _, file := range rec.files(".state") {
		if !g.answered[file] {
			g.answered[file] = true
			name := filepath.Base(sibling(file, "verdict"))
			_ = rec.publish(name, g.verdict(environmentOf(file))) // on failure the default verdict applies
		}
	}
}

// stop keeps the processes that outlive the program from waiting for an answer.
func (g *guard) stop(rec record) {
	if g != nil {
		_ = os.Remove(filepath.Join(string(rec), judgingFile))
	}
}
