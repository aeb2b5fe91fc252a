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
	// own stands in for the variables of a process that cannot tell its own.
	own    map[string]string
	judged map[string]bool
}

func newGuard(forbidden func(env map[string]string) []string, own map[string]string) *guard {
	if forbidden == nil {
		return nil
	}
	return &guard{forbidden, own, map[string]bool{}}
}

const judging = "judging"

func (g *guard) verdict(env map[string]string) []byte {
	var lines strings.Builder
	for _, platform := range g.forbidden(env) {
		lines.WriteString(platform + "\n")
	}
	return []byte(lines.String())
}

func (g *guard) post(rec record) error {
	if g == nil {
		return nil
	}
	return errors.Join(rec.publish("verdict", g.verdict(g.own)), rec.publish(judging, nil))
}

// judge answers the processes that have begun to use OpenCL since the last time.
func (g *guard) judge(rec record) {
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
func (g *guard) leave(rec record) {
	if g != nil {
		_ = os.Remove(filepath.Join(string(rec), judging))
	}
}
