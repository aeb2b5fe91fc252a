package trace

import (
	"slices"
	"strings"

	"cldoctor/probe/facts"
)

// hindsight is what the record adds to Oclgrind's log. It is read first, since the log outlasts it.
type hindsight struct {
	unwritten []facts.Complaint
	sources   map[string]string // by kernel
}

func (r record) hindsight() hindsight {
	h := hindsight{r.unwrittenReads(), map[string]string{}}
	for _, file := range r.files(".source") {
		f := readFields(file)
		h.sources[f.text("kernel")] = f.text("source")
	}
	return h
}

func (h hindsight) complete(simulation *facts.Simulation) *facts.Simulation {
	for i, c := range simulation.Lines {
		lines := strings.Split(h.sources[c.Kernel], "\n")
		if first, last := min(c.Line, c.Rival), max(c.Line, c.Rival); c.Fenceless && c.File == "" && last <= len(lines) {
			between := strings.Join(lines[max(first-1, 0):last], "\n")
			simulation.Lines[i].Fenceless = strings.Contains(strings.ToLower(between), "barrier")
		}
	}
	simulation.Lines = append(simulation.Lines, h.unwritten...)
	return simulation
}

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
