package logs

import (
	"slices"

	"cldoctor/checks"
)

// weight is how strongly a log points to a rule.
type weight int

const (
	// symptom is the message of a rule that many causes lead to.
	symptom weight = iota
	// hint is a message that other causes print too.
	hint
	// backedHint is a hint, with the other text that it needs.
	backedHint
	// sure is a message that no other cause prints.
	sure
)

// candidate is a rule with the lines that point to it.
type candidate struct {
	rule   *checks.Rule
	lines  []string
	weight weight
}

// candidates lists the rules whose messages were seen, the likeliest first.
func (s *scanner) candidates() (all []*candidate) {
	byRule := map[*checks.Rule]*candidate{}
	for _, seen := range s.sightings {
		lacksOtherText := seen.message.Needs != "" && !s.present[seen.message.Needs]
		if seen.count == 0 || lacksOtherText {
			continue
		}
		c := byRule[seen.rule]
		if c == nil {
			c = &candidate{rule: seen.rule}
			byRule[seen.rule] = c
			all = append(all, c)
		}
		c.weight = max(c.weight, seen.weight())
		c.lines = append(c.lines, notAmong(seen.lines, c.lines)...)
	}
	slices.SortStableFunc(all, likelierFirst)
	return all
}

func (s *sighting) weight() weight {
	switch {
	case s.rule.Symptom:
		return symptom
	case s.message.Sure:
		return sure
	case s.message.Needs != "":
		return backedHint
	}
	return hint
}

// likelierFirst orders by weight. Sure causes keep the order of their rules, and of the others the gravest leads.
func likelierFirst(a, b *candidate) int {
	if a.weight != b.weight || a.weight == sure {
		return int(b.weight - a.weight)
	}
	return slices.Index(checks.Severities, a.rule.Severity) - slices.Index(checks.Severities, b.rule.Severity)
}

// notAmong lists the lines that known does not have.
func notAmong(lines, known []string) []string {
	return checks.Filter(lines, func(line string) bool { return !slices.Contains(known, line) })
}
