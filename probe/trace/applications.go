package trace

import (
	"errors"
	"slices"
	"strings"

	"cldoctor/probe"
	"cldoctor/probe/facts"
)

// seek tells shim/recognise.c what to look for.
func (r record) seek(options probe.ProgramRun) error {
	return errors.Join(
		r.publish("files", []byte(strings.Join(options.Files, "\n"))),
		r.publish("options", []byte(strings.Join(options.Options, "\n"))),
	)
}

// collectApplications reads what it found. The options are those of the last process to have any.
func collectApplications(r *facts.Run, rec record) {
	madeNoCall := r.Story.Environment == nil
	for _, file := range inOrder(rec.files(".notes")) {
		notes := readFields(file)
		r.Files = append(r.Files, notes["file"]...)
		if notes["option"] != nil {
			r.Options = notes["option"]
		}
		if madeNoCall && notes["file"] != nil {
			r.Story.Environment = environmentOf(file)
		}
	}
	r.Files = slices.Compact(slices.Sorted(slices.Values(r.Files)))
}
