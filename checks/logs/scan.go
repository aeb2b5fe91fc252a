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
	// margin is how much of a line is looked at on each side of a match.
	margin = 300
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
	// codes are the error codes in order of appearance, and codeLines the first line that has each.
	codes     []cl.Status
	codeLines map[cl.Status]string

	// texts are what is searched for. The handlers at the same index get each line that has the text.
	texts    []string
	handlers [][]func(line []byte)
}

func newScanner(rules []*checks.Rule) *scanner {
	s := &scanner{present: map[string]bool{}, codeLines: map[cl.Status]string{}}
	for _, rule := range rules {
		for _, message := range rule.Messages {
			s.watchMessage(rule, message)
		}
	}
	s.watchCodes()
	return s
}

func (s *scanner) watchMessage(rule *checks.Rule, message checks.Message) {
	seen := &sighting{rule: rule, message: message, fits: message.Narrowing()}
	s.sightings = append(s.sightings, seen)
	s.watch(message.Text, seen.see)
	if message.Needs != "" {
		s.watch(message.Needs, func([]byte) { s.present[message.Needs] = true })
	}
}

// watchCodes looks for each error code by its name and by its number.
func (s *scanner) watchCodes() {
	for _, status := range cl.Statuses() {
		if status == cl.Success {
			continue
		}
		s.watch(shortName(status), func(line []byte) {
			if s.isNew(status) && namesCode(line, status) {
				s.seeCode(status, line)
			}
		})
	}
	for _, word := range failureWords {
		s.watch(word, func(line []byte) {
			if status := numberedCode(line); status != cl.Success && s.isNew(status) {
				s.seeCode(status, line)
			}
		})
	}
}

func (s *scanner) isNew(status cl.Status) bool { return s.codeLines[status] == "" }

func (s *scanner) seeCode(status cl.Status, line []byte) {
	s.codes = append(s.codes, status)
	s.codeLines[status] = clean(line)
}

// watch has handle called with each line that has the text.
func (s *scanner) watch(text string, handle func(line []byte)) {
	i := slices.Index(s.texts, text)
	if i < 0 {
		i = len(s.texts)
		s.texts = append(s.texts, text)
		s.handlers = append(s.handlers, nil)
	}
	s.handlers[i] = append(s.handlers[i], handle)
}

// scan reads the log in chunks, since a line can be of any length.
//
// A match in a chunk's last margin may lack the rest of its line, and is left to the next chunk.
// That one starts with this margin and two before it, for the match's own text and what precedes it.
func (s *scanner) scan(log io.Reader) error {
	automaton, err := ahocorasick.NewBuilder().AddStrings(s.texts).Build()
	if err != nil {
		return err
	}
	log = transform.NewReader(log, unicode.BOMOverride(transform.Nop)) // UTF-16, as Windows saves it
	buffer := make([]byte, chunkSize)
	// The buffer starts with this many bytes of the chunk before, and the matches up to handled are done.
	carried, handled := 0, 0
	for {
		n, err := io.ReadFull(log, buffer[carried:])
		last := err == io.EOF || err == io.ErrUnexpectedEOF
		if err != nil && !last {
			return err
		}
		chunk := buffer[:carried+n]
		end := len(chunk)
		if !last {
			end -= margin
		}
		for _, match := range automaton.FindAllOverlapping(chunk) {
			if match.End <= handled || match.End > end {
				continue
			}
			line := lineAround(chunk, match.Start, match.End)
			for _, handle := range s.handlers[match.PatternID] {
				handle(line)
			}
		}
		if last {
			return nil
		}
		handled = 2 * margin
		carried = copy(buffer, chunk[end-handled:])
	}
}

// lineAround is the line that has chunk[start:end], as far as it lies within the margins.
func lineAround(chunk []byte, start, end int) []byte {
	from, to := max(0, start-margin), min(len(chunk), end+margin)
	from += bytes.LastIndexByte(chunk[from:start], '\n') + 1
	if i := bytes.IndexByte(chunk[end:to], '\n'); i >= 0 {
		to = end + i
	}
	return chunk[from:to]
}
