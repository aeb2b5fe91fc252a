package logs

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/coregx/ahocorasick"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cldoctor/checks"
	"cldoctor/probe/cl"
)

const (
	chunkSize = 128 << 10
	// context is how much of a line is looked at on each side of a match.
	context = 300
	// mostLines is how many different lines are kept for one message.
	mostLines = 3
	// mostRepeats is how often a message is examined before it is taken as known.
	mostRepeats = 50
)

// sighting is where one message was seen.
type sighting struct {
	rule    *checks.Rule
	message checks.Message
	fits    func(line string) bool
	count   int
	lines   []string
}

func (s *sighting) see(line []byte) {
	if s.count >= mostRepeats || !s.fits(string(line)) {
		return
	}
	if text := clean(line); len(s.lines) < mostLines && !slices.Contains(s.lines, text) {
		s.lines = append(s.lines, text)
	}
	s.count++
}

func clean(line []byte) string { return strings.TrimSpace(strings.ToValidUTF8(string(line), "?")) }

// scanner looks for every message at once, in one pass and in constant memory.
type scanner struct {
	sightings []*sighting
	// present holds the texts that other messages need.
	present map[string]bool
	// codes holds a line for each error code, in order of appearance.
	codes     []cl.Status
	codeLines map[cl.Status]string

	texts    []string
	handlers [][]func(line []byte)
}

func newScanner(rules []*checks.Rule) *scanner {
	s := &scanner{present: map[string]bool{}, codeLines: map[cl.Status]string{}}
	for _, rule := range rules {
		for _, message := range rule.Messages {
			seen := &sighting{rule: rule, message: message, fits: message.Narrowing()}
			s.sightings = append(s.sightings, seen)
			if s.on(message.Text, seen.see); message.Needs != "" {
				s.on(message.Needs, func([]byte) { s.present[message.Needs] = true })
			}
		}
	}
	for _, status := range cl.Statuses()[1:] {
		s.on(strings.TrimPrefix(status.Name(), "CL_"), func(line []byte) {
			if s.codeLines[status] == "" && namesCode(line, status) {
				s.seeCode(status, line)
			}
		})
	}
	for _, word := range []string{"fail", "Fail", "FAIL", "rror", "Err", "ERR", "err=", "err ", "returned", "(-", "-1001"} {
		s.on(word, func(line []byte) {
			if status := numberedCode(line); status != cl.Success && s.codeLines[status] == "" {
				s.seeCode(status, line)
			}
		})
	}
	return s
}

func (s *scanner) seeCode(status cl.Status, line []byte) {
	s.codes, s.codeLines[status] = append(s.codes, status), clean(line)
}

func (s *scanner) on(text string, handle func(line []byte)) {
	i := slices.Index(s.texts, text)
	if i < 0 {
		i, s.texts, s.handlers = len(s.texts), append(s.texts, text), append(s.handlers, nil)
	}
	s.handlers[i] = append(s.handlers[i], handle)
}

func (s *scanner) scan(log io.Reader) error {
	automaton, err := ahocorasick.NewBuilder().AddStrings(s.texts).Build()
	if err != nil {
		return err
	}
	log = transform.NewReader(log, unicode.BOMOverride(transform.Nop))
	// Each round leaves the end of its chunk to the next, which then has the text around it.
	buffer, kept, done := make([]byte, chunkSize), 0, 0
	for {
		n, err := io.ReadFull(log, buffer[kept:])
		chunk, last := buffer[:kept+n], err == io.EOF || err == io.ErrUnexpectedEOF
		if err != nil && !last {
			return err
		}
		end := len(chunk)
		if !last {
			end -= context
		}
		for _, match := range automaton.FindAllOverlapping(chunk) {
			if match.End > done && match.End <= end {
				line := lineAround(chunk, match.Start, match.End)
				for _, handle := range s.handlers[match.PatternID] {
					handle(line)
				}
			}
		}
		if last {
			return nil
		}
		kept = copy(buffer, chunk[end-2*context:])
		done = 2 * context
	}
}

func lineAround(chunk []byte, start, end int) []byte {
	from, to := max(0, start-context), min(len(chunk), end+context)
	from += bytes.LastIndexByte(chunk[from:start], '\n') + 1
	if i := bytes.IndexByte(chunk[end:to], '\n'); i >= 0 {
		to = end + i
	}
	return chunk[from:to]
}
