package logs

import (
	"strings"
	"testing"

	"cldoctor/checks"
)

func TestAMessageIsFoundOnceWhereverChunksEnd(t *testing.T) {
	rules := []*checks.Rule{{ID: "test.needle", Messages: []checks.Message{checks.Sure("needle").Where(`before needle after`)}}}
	for offset := chunkSize - 3*context; offset < chunkSize+context; offset += 7 {
		s := newScanner(rules)
		err := s.scan(strings.NewReader(strings.Repeat("\xff", offset) + "before needle after" + strings.Repeat("x", 2*context)))
		if err != nil || s.sightings[0].count != 1 {
			t.Fatalf("at %d: seen %d times, %v", offset, s.sightings[0].count, err)
		}
	}
}
