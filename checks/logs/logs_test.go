package logs

import (
	"strings"
	"testing"

	"cldoctor/checks"
)

func TestAMessageIsFoundOnceWhereverChunksEnd(t *testing.T) {
	needle := checks.Sure("needle").Where(`before needle after`)
	rules := []*checks.Rule{{ID: "test.needle", Messages: []checks.Message{needle}}}
	for offset := chunkSize - 3*margin; offset < chunkSize+margin; offset += 7 {
		s := newScanner(rules)
		log := strings.Repeat("\xff", offset) + "before needle after" + strings.Repeat("x", 2*margin)
		err := s.scan(strings.NewReader(log))
		if err != nil || s.sightings[0].count != 1 {
			t.Fatalf("at %d: seen %d times, %v", offset, s.sightings[0].count, err)
		}
	}
}
