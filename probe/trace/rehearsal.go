package trace

import (
	"slices"
	"strings"

	"cldoctor/probe/facts"
)

// unwrittenReads finds the lines that Oclgrind complained of in the trial of a launch and not in its
// control, which differ only in whether buffers are written. shim/rehearsal.c runs them.
func (r record) unwrittenReads() (found []facts.Complaint) {
	for _, file := range r.files(".rehearsal") {
		f, stem := readFields(file), strings.TrimSuffix(file, "rehearsal")
		control := complaintsIn(stem + "control")
		for _, c := range complaintsIn(stem + "trial") {
			same := func(other facts.Complaint) bool { return placeOf(other) == placeOf(c) }
			if slices.ContainsFunc(control, same) || slices.ContainsFunc(found, same) ||
				!strings.Contains(c.Message, "ninitialized") || strings.Contains(c.Message, "FATAL") {
				continue
			}
			c.Text = "" // the copy was made from a binary
			if c.File == "" {
				c.Text = strings.TrimSpace(at(strings.Split(f.text("source"), "\n"), uint64(c.Line-1)))
			}
			for i, index := range f.numbers("unwritten") {
				_, name := declaration(f.text("source"), f.text("kernel"), index, f.number("arguments"))
				c.Unwritten = append(c.Unwritten, facts.UnwrittenBuffer{
					Index: index, Name: name,
					Written: at(f.numbers("written"), uint64(i)), Size: at(f.numbers("bytes"), uint64(i)),
				})
			}
			found = append(found, c)
		}
	}
	return found
}

func complaintsIn(path string) []facts.Complaint {
	log, err := open(path)
	if err != nil {
		return nil
	}
	defer log.Close()
	return ReadSimulation(log).Lines
}
