package trace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Guard tells each process of a program on which platforms it must launch nothing.
// shim/guard.c is the other end. A nil Guard forbids nothing.
type Guard struct {
	// Forbidden gives parts of those platforms' names, for a process with these variables.
	Forbidden func(env map[string]string) []string
	// Own is cldoctor's variables, which stand in for those of a process that cannot tell its own.
	Own map[string]string

	judged map[string]bool
}

const judging = "judging"

func (g *Guard) verdict(env map[string]string) []byte {
	var lines strings.Builder
	for _, platform := range g.Forbidden(env) {
		lines.WriteString(platform + "\n")
	}
	return []byte(lines.String())
}

func (g *Guard) post(rec record) error {
	if g == nil {
		return nil
	}
	g.judged = map[string]bool{}
	return errors.Join(rec.publish("verdict", g.verdict(g.Own)), rec.publish(judging, nil))
}

// judge answers the processes that have begun to use OpenCL since the last time.
func (g *Guard) judge(rec record) {
	if g == nil {
		return
	}
	for _, file := range rec.files(".state") {
		if !g.judged[file] {
			g.judged[file] = true
			_ = rec.publish(filepath.Base(sibling(file, "verdict")), g.verdict(environmentOf(file))) // or the general one serves
		}
	}
}

// leave keeps the processes that outlive the program from waiting for an answer.
func (g *Guard) leave(rec record) {
	if g != nil {
		_ = os.Remove(filepath.Join(string(rec), judging))
	}
}
